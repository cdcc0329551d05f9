"""Operating points, and fitting probabilities and thresholds. Both tasks use these."""

from collections.abc import Collection
from typing import Literal, get_args

import numpy as np

OperatingPoint = Literal["cautious", "benchmark"]
OPERATING_POINTS: tuple[OperatingPoint, ...] = get_args(OperatingPoint)

CAUTIOUS_FALSE_ALARMS = 0.05
"""The share of held-out boundaries or pairs that `cautious` may get wrong."""


def fit_logistic(
    terms: np.ndarray,
    labels: np.ndarray,
    rising: list[bool],
    texts: int | None = None,
    ridge: np.ndarray | float = 0.0,
    importance: np.ndarray | None = None,
) -> list[float]:
    """Weights for the columns of `terms` that give log odds. `rising` ones stay at 0 or above.

    Where the rows are pairs among some `texts`, only that many count as independent, and both
    labels weigh the same, which makes the log odds a log likelihood ratio. `ridge` is the
    precision of a normal prior around 0, for each weight. Rows count by their `importance`.
    """
    from scipy.optimize import minimize  # Slow to import, and scoring does not need it.

    alike = np.where(labels, labels.sum(), (~labels).sum())
    independent = np.minimum(alike, texts) if texts else alike
    # Platt's (1999) softened targets stop a small, separable sample from claiming certainty.
    targets = np.where(labels, independent + 1, 1) / (independent + 2)
    shares = np.ones(len(labels)) if importance is None else importance
    by_label = 2 * np.where(labels, shares[labels].sum(), shares[~labels].sum())
    shares = shares / (by_label if texts else shares.sum())

    def cross_entropy(weights: np.ndarray) -> tuple[float, np.ndarray]:
        z, pull = terms @ weights, ridge * weights / len(labels)
        loss = shares @ (np.logaddexp(0, z) - targets * z) + pull @ weights / 2
        return loss, shares * (sigmoid(z) - targets) @ terms + pull

    bounds = [(0 if up else None, None) for up in rising]
    fitted = minimize(cross_entropy, np.zeros(len(rising)), jac=True, bounds=bounds, tol=1e-10)
    return fitted.x.tolist()


def check_thresholds(thresholds: Collection[str]) -> None:
    if set(thresholds) != set(OPERATING_POINTS):
        raise ValueError(f"needs a threshold for each of {', '.join(OPERATING_POINTS)}")


def sigmoid(z: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -z))


def best_threshold(probabilities: np.ndarray) -> float:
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
