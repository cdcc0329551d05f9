"""The command line. Each command imports what it needs, so that `--help` is instant."""

import io
import json
import logging
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from stylejobs import InputError, load

_PATH = click.Path(path_type=Path)
_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, an object a line.")
_model_option = click.option(
    "--model", required=True, help="A model folder, or a Hugging Face Hub id."
)
_overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace OUT/model once the new one is whole."
)
_point_option = click.option(
    "--operating-point",
    "point",
    type=click.Choice(["cautious", "benchmark"]),
    help="Few false alarms, or PAN's best score.  [default: cautious; benchmark with -i]",
)


class _Command(click.Command):
    """Logs to standard error. The user's mistake exits with 2, and Ctrl-C with 130."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Let `--known` take several files, as click's options cannot."""
        spread: list[str] = []
        for argument in args:
            more = spread[-2:-1] == ["--known"] and not argument.startswith("-")
            spread += ["--known", argument] if more else [argument]
        return super().parse_args(ctx, spread)

    def invoke(self, ctx: click.Context) -> Any:
        log = logging.getLogger("stylejobs")
        log.handlers, log.propagate = [logging.StreamHandler()], False
        log.setLevel(logging.INFO)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # A terminal may lack a document's script.
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(2)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            sys.exit(130)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="stylejobs")
def main() -> None:
    """Find where the author changes in a document, and whether texts share one, from style."""


@main.command(cls=_Command)
@click.option(
    "--task", type=click.Choice(["change", "verify"]), default="change", show_default=True
)
@click.option("--data", type=_PATH, multiple=True, help="A corpus; repeat to pool several.")
@click.option("--recipe", help="default, quick, liu2024 or huang2023. The demo takes quick.")
@click.option("--config", type=_PATH, help="A YAML or JSON file of settings.")
@click.option("--set", "assignments", metavar="KEY=VALUE", multiple=True, help="One setting.")
@click.option("--workers", type=click.IntRange(min=1), default=1, show_default=True)
@click.option("--device", type=click.Choice(["auto", "cpu", "gpu"]), default="auto")
@click.option("--out", type=_PATH, default="output", show_default=True, help="Gets OUT/model.")
@_overwrite_option
def train(
    task: Any,
    data: tuple[Path, ...],
    recipe: str | None,
    config: Path | None,
    assignments: tuple[str, ...],
    workers: int,
    device: Any,
    out: Path,
    overwrite: bool,
) -> None:
    """Train a model on Ray. With no --data, train on a small demo corpus."""
    from stylejobs.cluster.job import run_training
    from stylejobs.model.card import score_table
    from stylejobs.model.manifest import read_manifest
    from stylejobs.training.output import Output
    from stylejobs.training.recipes import resolve

    recipe = recipe or ("default" if data else "quick")
    settings = resolve(recipe, config, assignments, task)
    output = Output(out, overwrite=overwrite)
    run_training(data, recipe, settings, output, workers=workers, device=device)
    click.echo(f"Scores on the validation part:\n{score_table(read_manifest(output.model))}")
    if not data:
        click.echo("Presidents differ in era and topic too: this score is not of style alone.")
    click.echo(f"Model: {output.model}")


@main.command(cls=_Command)
@click.argument("files", type=_PATH, nargs=-1)
@_model_option
@click.option("-i", "--input", "source", type=_PATH, help="A folder of PAN problems.")
@click.option("-o", "--output", "target", type=_PATH, help="The folder for their solutions.")
@_point_option
@_json_option
def detect(
    files: tuple[Path, ...],
    model: str,
    source: Path | None,
    target: Path | None,
    point: Any,
    as_json: bool,
) -> None:
    """Find the changes of author in text FILES, or in PAN problems with -i and -o."""
    from stylejobs.corpora.text import read_paragraphs

    if source and target and not files and not as_json:
        from stylejobs.scoring.files import solve_problems

        count = solve_problems(load(model), source, target, point or "benchmark")
        click.echo(f"Wrote {count} solutions to {target}", err=True)
    elif files and not source and not target:
        documents = [read_paragraphs(file) for file in files]
        from stylejobs.scoring.files import summary

        detections = load(model).detect_many(documents, point or "cautious")
        for file, paragraphs, found in zip(files, documents, detections, strict=True):
            if as_json:
                click.echo(json.dumps({"file": str(file), **asdict(found)}))
            else:
                click.echo(summary(str(file), paragraphs, found))
    else:
        raise click.UsageError("Give either FILES, with or without --json, or both -i and -o.")


@main.command(cls=_Command)
@_model_option
@click.option("--known", type=_PATH, multiple=True, metavar="FILE...", help="Texts by one author.")
@click.option("--questioned", type=_PATH, metavar="FILE", help="The text in question.")
@click.option("-i", "--input", "source", type=_PATH, help="PAN's pairs.jsonl, or case folders.")
@click.option("-o", "--output", "target", type=_PATH, help="The folder for answers.jsonl.")
@_point_option
@_json_option
def verify(
    model: str,
    known: tuple[Path, ...],
    questioned: Path | None,
    source: Path | None,
    target: Path | None,
    point: Any,
    as_json: bool,
) -> None:
    """Did the author of the --known texts write the --questioned one? Or PAN's -i and -o."""
    from stylejobs.corpora.cases import read_side

    if source and target and not (known or questioned or as_json):
        from stylejobs.scoring.cases import answer_cases

        count = answer_cases(load(model), source, target, point or "benchmark")
        click.echo(f"Wrote {count} answers to {target}", err=True)
    elif known and questioned and not (source or target):
        sides = [read_side(file, "known") for file in known], read_side(questioned, "questioned")
        from stylejobs.scoring.cases import summary

        verdict = load(model).verify(*sides, point or "cautious")
        click.echo(json.dumps(asdict(verdict)) if as_json else summary(verdict))
    else:
        raise click.UsageError("Give either --known and --questioned, or both -i and -o.")


@main.command(cls=_Command)
@_model_option
@click.option("--data", type=_PATH, multiple=True, required=True, help="Labelled examples.")
@click.option("--out", type=_PATH, required=True, help="Gets OUT/model.")
@_overwrite_option
def calibrate(model: str, data: tuple[Path, ...], out: Path, overwrite: bool) -> None:
    """Fit a model's probabilities and thresholds to your own examples, with no retraining."""
    from stylejobs.training.output import Output

    output = Output(out, overwrite=overwrite)
    from stylejobs.training.recalibrate import recalibrate

    recalibrate(load(model), data, output)
    click.echo(f"Model: {output.model}")


@main.command(cls=_Command)
@click.option("--truth", type=_PATH, required=True, help="A folder with the truth files.")
@click.option("--predictions", type=_PATH, required=True, help="One of solutions or answers.")
@click.option("--plot", type=_PATH, help="Draw a verification's ROC and calibration to this PNG.")
@_json_option
def evaluate(truth: Path, predictions: Path, plot: Path | None, as_json: bool) -> None:
    """Score style change solutions or verification answers, as PAN does."""
    from stylejobs.evaluation import answers, solutions

    if answers.is_verification(truth):
        evaluation = answers.evaluate(truth, predictions)
        if plot:
            from stylejobs.evaluation.plots import write_plots

            write_plots(evaluation, plot)
        click.echo(json.dumps(evaluation.as_dict()) if as_json else evaluation.summary())
        return
    if plot:
        raise click.UsageError("--plot needs a verification's truth.jsonl or truth.txt.")
    pooled, folders = solutions.evaluate(truth, predictions)
    folders = folders if len(folders) > 1 else {}
    if as_json:
        by_folder = {name: asdict(score) for name, score in folders.items()}
        click.echo(json.dumps(asdict(pooled) | {"folders": by_folder}))
        return
    for name, score in [*folders.items(), ("all", pooled)]:
        click.echo(
            f"{name}: macro-F1 {score.f1:.3f} over {score.boundaries:,} boundaries; found "
            f"{score.found:,} of {score.changes:,} changes; {score.false_alarms:,} false alarms"
        )
