"""The commands that score on Ray: score and serve."""

import sys
from pathlib import Path
from typing import Any

import click

from stylejobs.cli.common import PATH, Command, device_option, model_option, unit_option
from stylejobs.imports import lasting_imports


@click.command(cls=Command)
@model_option
@click.option(
    "-i", "--input", "source", type=PATH, required=True, help="A folder, .jsonl or .parquet."
)
@click.option(
    "-o", "--output", "target", type=PATH, required=True, help="A .parquet, .jsonl or folder."
)
@click.option(
    "--operating-point",
    "point",
    type=click.Choice(["cautious", "benchmark"]),
    default="cautious",
    show_default=True,
)
@unit_option
@click.option("--workers", type=click.IntRange(min=1), help="[default: as many as fit]")
@device_option
@click.option("--overwrite", is_flag=True, help="Replace the output of another job.")
def score(model: str, source: Path, target: Path, point: Any, **options: Any) -> None:
    """Score a collection on Ray. The same command continues a job that was stopped.

    Exits with 1 if any row has an error.
    """
    with lasting_imports():
        from stylejobs.cluster.score_job import run_scoring

    results = run_scoring(model, source, target, point, **options)
    click.echo(
        f"{results.file} has {results.rows:,} rows, {results.errors:,} with an error.", err=True
    )
    sys.exit(1 if results.errors else 0)


@click.command(cls=Command)
@click.option(
    "--model", "models", multiple=True, required=True, help="A change model, a verifier, or both."
)
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other needs a token.")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@device_option
def serve(models: tuple[str, ...], host: str, port: int, device: Any) -> None:
    """Serve models over HTTP, with a page for dropping in a document."""
    from stylejobs.cluster.local_service import run_service

    run_service(models, host, port, device)
