"""The commands that take labelled examples: calibrate and evaluate."""

import json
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

    recalibrate(load(model, int8=False), data, output)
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
    found = solutions.evaluate(truth, predictions)
    click.echo(json.dumps(found.as_dict()) if as_json else found.summary())
