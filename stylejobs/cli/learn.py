"""The commands that make a model: train and tune."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from stylejobs.cli.common import Command, device_option, overwrite_option

if TYPE_CHECKING:
    from stylejobs.training.request import Request


def _workers(context: click.Context, option: click.Parameter, text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,6})(?:-([0-9]{1,6}))?", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]):
        raise click.BadParameter("give a number from 1, or a range such as 2-8.")
    return int(match[1]), int(match[2] or match[1])


_OPTIONS = [
    click.option(
        "--task", type=click.Choice(["change", "verify"]), default="change", show_default=True
    ),
    click.option("--data", multiple=True, help="A corpus's path or URI; repeat to pool several."),
    click.option(
        "--recipe", help="default, quick, large, fast, liu2024 or huang2023. The demo takes quick."
    ),
    click.option("--config", help="A YAML or JSON file of settings."),
    click.option("--set", "assignments", metavar="KEY=VALUE", multiple=True, help="One setting."),
    click.option(
        "--workers",
        default="1",
        metavar="N|MIN-MAX",
        callback=_workers,
        show_default=True,
        help="For a run. With a range, as many as there are nodes for.",
    ),
    device_option,
    click.option(
        "--checkpoint-minutes",
        type=click.FloatRange(0, 10**6),
        default=5,
        show_default=True,
        help="The most training that a failure can lose.",
    ),
    click.option("--out", default="output", show_default=True, help="Gets OUT/model. Or a URI."),
    overwrite_option,
]


def _shared_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@click.command(cls=Command)
@_shared_options
def train(**options: Any) -> None:
    """Train a model on Ray. The same command continues a run that was stopped.

    With no --data, train on a small demo corpus.
    """
    from stylejobs.cluster.job import run_training

    run_training(request := _request(**options))
    _show(request)


@click.command(cls=Command)
@_shared_options
@click.option("--trials", type=click.IntRange(1, 10_000), default=16, show_default=True)
@click.option("--space", help="A YAML or JSON file of the settings to vary.")
@click.option("--parallel", type=click.IntRange(min=1), help="Trials at once.  [default: by room]")
def tune(trials: int, space: str | None, parallel: int | None, **options: Any) -> None:
    """Search for the best settings on Ray. The same command continues a sweep that was stopped."""
    from stylejobs.cluster.tune_job import run_sweep

    click.echo(run_sweep(request := _request(**options), space, trials, parallel))
    click.echo(f"Settings for --config: {request.output.folder / 'best.yaml'}")
    _show(request)


def _request(
    task: Any,
    data: tuple[str, ...],
    recipe: str | None,
    config: str | None,
    assignments: tuple[str, ...],
    workers: tuple[int, int],
    device: Any,
    checkpoint_minutes: float,
    out: str,
    overwrite: bool,
) -> "Request":
    from stylejobs.training.output import Output
    from stylejobs.training.recipes import resolve
    from stylejobs.training.request import Request

    recipe = recipe or ("default" if data else "quick")
    return Request(
        data=data,
        recipe=recipe,
        settings=resolve(recipe, config, assignments, task),
        output=Output(out, overwrite=overwrite),
        least_workers=workers[0],
        workers=workers[1],
        device=device,
        checkpoint_s=60 * checkpoint_minutes,
    )


def _show(request: "Request") -> None:
    from stylejobs.model.card import score_table
    from stylejobs.model.manifest import read_manifest

    model = request.output.model
    click.echo(f"Scores on the validation part:\n{score_table(read_manifest(model))}")
    if not request.data:
        click.echo("Presidents differ in era and topic too: this score is not of style alone.")
    click.echo(f"Model: {model}")
