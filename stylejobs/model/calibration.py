"""From the classifier's log odds to probabilities, and from those to decisions."""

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
        if set(self.thresholds) != set(OPERATING_POINTS):
            raise ValueError(f"needs a threshold for each of {', '.join(OPERATING_POINTS)}")

    def probabilities(self, log_odds: np.ndarray) -> np.ndarray:
        return _sigmoid(self.slope * log_odds.astype(np.float64) + self.intercept)

    def decisions(self, probabilities: np.ndarray, point: OperatingPoint) -> np.ndarray:
        return probabilities > self.thresholds[point]


def calibrate(log_odds: np.ndarray, style_change: np.ndarray) -> Calibration:
    """Fit Platt scaling and both thresholds. `style_change` is boolean, and holds both labels."""
    from scipy.optimize import minimize  # Slow to import, and scoring does not need it.

    log_odds = log_odds.astype(np.float64)
    changes, others = style_change.sum(), (~style_change).sum()
    # Platt's (1999) softened targets stop a small, separable sample from claiming certainty.
    targets = np.where(style_change, (changes + 1) / (changes + 2), 1 / (others + 2))

    def cross_entropy(line: np.ndarray) -> float:
        z = line[0] * log_odds + line[1]
        return float(np.mean(np.logaddexp(0, z) - targets * z))

    slope, intercept = minimize(cross_entropy, [1.0, 0.0], bounds=[(0, None), (None, None)]).x
    probabilities = _sigmoid(slope * log_odds + intercept)
    benchmark = _best_threshold(probabilities)
    quiet = np.quantile(probabilities[~style_change], 1 - CAUTIOUS_FALSE_ALARMS, method="higher")
    return Calibration(
        slope=float(slope),
        intercept=float(intercept),
        thresholds={"benchmark": benchmark, "cautious": max(float(quiet), benchmark, 0.5)},
    )


def _sigmoid(z: np.ndarray) -> np.ndarray:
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
