"""The commands that take labelled examples: calibrate and evaluate."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from stylejobs import load
from stylejobs.cli.common import PATH, Command, json_option, model_option, overwrite_option


@click.command(cls=Command)
@model_option
@click.option("--data", multiple=True, required=True, help="Labelled examples.")
@click.option("--out", required=True, help="Gets OUT/model.")
@overwrite_option
def calibrate(model: str, data: tuple[str, ...], out: str, overwrite: bool) -> None:
    """Fit a model's probabilities and thresholds to your own examples, with no retraining."""
    from stylejobs.training.output import Output

    output = Output(out, overwrite=overwrite)
    from stylejobs.training.recalibrate import recalibrate

    recalibrate(load(model), data, output)
    click.echo(f"Model: {output.model}")


@click.command(cls=Command)
@click.option("--truth", type=PATH, required=True, help="A folder with the truth files.")
@click.option("--predictions", type=PATH, required=True, help="One of solutions or answers.")
@click.option("--plot", type=PATH, help="Draw a verification's ROC and calibration to this PNG.")
@json_option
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
