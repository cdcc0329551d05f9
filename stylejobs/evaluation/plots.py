"""ROC and calibration curves of a verification."""

from pathlib import Path

from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from stylejobs.errors import InputError
from stylejobs.evaluation.answers import Evaluation


def write_plots(evaluation: Evaluation, file: Path) -> None:
    figure = Figure(figsize=(10, 4.8), layout="constrained")
    roc, calibration = figure.subplots(1, 2)
    roc.set(title="ROC", xlabel="different authors called the same", ylabel="same author found")
    calibration.set(title="Calibration", xlabel="answer", ylabel="share with the same author")
    systems = {"answers": evaluation.answers, "character 4-grams": evaluation.baseline}
    for name, answers in systems.items():
        if answers is not None:
            roc.plot(*roc_curve(evaluation.same_author, answers)[:2], label=name)
            curve = calibration_curve(
                evaluation.same_author, answers, n_bins=10, strategy="quantile"
            )
            calibration.plot(*curve[::-1], marker="o")
    for axes in (roc, calibration):
        axes.plot([0, 1], [0, 1], ":", color="grey")
    roc.legend(loc="lower right")
    try:
        figure.savefig(file, dpi=110)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot write {file}: {error}. Check --plot.") from None
