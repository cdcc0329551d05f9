"""What the commands share."""

import io
import logging
import sys
from pathlib import Path
from typing import Any

import click

from stylejobs.errors import InputError

PATH = click.Path(path_type=Path)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, an object a line.")
model_option = click.option(
    "--model",
    required=True,
    envvar="STYLEJOBS_MODEL",
    show_envvar=True,
    help="A model folder, its URI, or a Hugging Face Hub id.",
)
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace OUT/model once the new one is whole."
)
point_option = click.option(
    "--operating-point",
    "point",
    type=click.Choice(["cautious", "benchmark"]),
    help="Few false alarms, or PAN's best score.  [default: cautious; benchmark with -i]",
)
unit_option = click.option(
    "--unit",
    type=click.Choice(["paragraph", "sentence"]),
    help="What documents are cut into.  [default: the model's]",
)
device_option = click.option("--device", type=click.Choice(["auto", "cpu", "gpu"]), default="auto")


class Command(click.Command):
    """Logs to standard error. The user's mistake exits with 2, and Ctrl-C with 130."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Let `--known` take several files, as click's options cannot, and `serve` two models."""
        several = "--model" if self.name == "serve" else "--known"
        spread: list[str] = []
        for argument in args:
            more = spread[-2:-1] == [several] and not argument.startswith("-")
            spread += [several, argument] if more else [argument]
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
