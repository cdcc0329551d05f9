"""Measures for style change detection."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, kw_only=True)
class Score:
    f1: float
    """Macro-F1 over all boundaries."""
    boundaries: int
    changes: int
    found: int
    """Changes that were flagged."""
    false_alarms: int
    """Boundaries without a change that were flagged."""


def macro_f1(truth: ArrayLike, predicted: ArrayLike) -> float:
    """PAN's measure: the mean F1 of both classes. A class that neither side has counts as 0."""
    from sklearn.metrics import f1_score  # Slow to import, and `detect` does not need it.

    truth, predicted = np.asarray(truth, int), np.asarray(predicted, int)
    return float(f1_score(truth, predicted, labels=[0, 1], average="macro", zero_division=0))


def score(truth: ArrayLike, predicted: ArrayLike) -> Score:
    """Compare two equally long lists of `style_change` labels."""
    change, flagged = np.asarray(truth, bool), np.asarray(predicted, bool)
    return Score(
        f1=macro_f1(change, flagged),
        boundaries=len(change),
        changes=int(change.sum()),
        found=int((change & flagged).sum()),
        false_alarms=int((~change & flagged).sum()),
    )
