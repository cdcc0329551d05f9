"""From the classifier's log odds to probabilities, and from those to decisions."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

OperatingPoint = Literal["cautious", "benchmark"]
OPERATING_POINTS: tuple[OperatingPoint, ...] = get_args(OperatingPoint)

CAUTIOUS_FALSE_ALARMS = 0.05
"""The share of held-out boundaries without a change that `cautious` may flag."""


@dataclass(frozen=True, kw_only=True)
class Calibration:
    slope: float
    intercept: float
    thresholds: dict[OperatingPoint, float]
    """A boundary is a change where its probability is above the threshold."""

    def __post_init__(self) -> None:
        check_thresholds(self.thresholds)

    def probabilities(self, log_odds: np.ndarray) -> np.ndarray:
        return sigmoid(self.slope * log_odds.astype(np.float64) + self.intercept)

    def decisions(self, probabilities: np.ndarray, point: OperatingPoint) -> np.ndarray:
        return probabilities > self.thresholds[point]


def calibrate(log_odds: np.ndarray, style_change: np.ndarray) -> Calibration:
    """Fit Platt scaling and both thresholds. `style_change` is boolean, and holds both labels."""
    log_odds = log_odds.astype(np.float64)
    terms = np.column_stack([log_odds, np.ones(len(log_odds))])
    slope, intercept = fit_logistic(terms, style_change, [True, False])
    probabilities = sigmoid(slope * log_odds + intercept)
    benchmark = _best_threshold(probabilities)
    quiet = np.quantile(probabilities[~style_change], 1 - CAUTIOUS_FALSE_ALARMS, method="higher")
    return Calibration(
        slope=slope,
        intercept=intercept,
        thresholds={"benchmark": benchmark, "cautious": max(float(quiet), benchmark, 0.5)},
    )


def fit_logistic(
    terms: np.ndarray, labels: np.ndarray, rising: list[bool], texts: int | None = None
) -> list[float]:
    """Weights for the columns of `terms` that give log odds. `rising` ones stay at 0 or above.

    Where the rows are pairs among some `texts`, only that many count as independent, and both
    labels weigh the same, which makes the log odds a log likelihood ratio.
    """
    from scipy.optimize import minimize  # Slow to import, and scoring does not need it.

    alike = np.where(labels, labels.sum(), (~labels).sum())
    independent = np.minimum(alike, texts) if texts else alike
    # Platt's (1999) softened targets stop a small, separable sample from claiming certainty.
    targets = np.where(labels, independent + 1, 1) / (independent + 2)
    shares = 0.5 / alike if texts else np.full(len(labels), 1 / len(labels))

    def cross_entropy(weights: np.ndarray) -> tuple[float, np.ndarray]:
        z = terms @ weights
        return shares @ (np.logaddexp(0, z) - targets * z), shares * (sigmoid(z) - targets) @ terms

    bounds = [(0 if up else None, None) for up in rising]
    fitted = minimize(cross_entropy, np.zeros(len(rising)), jac=True, bounds=bounds, tol=1e-10)
    return fitted.x.tolist()


def check_thresholds(thresholds: Collection[str]) -> None:
    if set(thresholds) != set(OPERATING_POINTS):
        raise ValueError(f"needs a threshold for each of {', '.join(OPERATING_POINTS)}")


def sigmoid(z: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -z))


def _best_threshold(probabilities: np.ndarray) -> float:
    """The cut with the best expected macro-F1.

    Probabilities stand in for the labels: the curve from the labels is flat and ragged near its
    top, so its peak is mostly noise.
    """
    p = np.sort(probabilities)
    below = np.arange(1, len(p))
    missed = np.cumsum(p)[:-1]
    f1_change = (p.sum() - missed) / (p.sum() + len(p) - below)
    f1_same = (below - missed) / (len(p) - p.sum() + below)
    best = int(np.argmax(f1_change + f1_same))
    return float(p[best : best + 2].mean())
