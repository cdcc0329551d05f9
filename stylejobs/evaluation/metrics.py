"""Measures for style change detection."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

_RESAMPLES = 1000
_CALIBRATION_BINS = 10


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


@dataclass(frozen=True, kw_only=True)
class Alarms:
    """What was flagged in documents by one author."""

    documents: int
    flagged_documents: int
    boundaries: int
    flagged_boundaries: int


def alarms(changes: Sequence[Sequence[int]]) -> Alarms:
    return Alarms(
        documents=len(changes),
        flagged_documents=sum(map(any, changes)),
        boundaries=sum(map(len, changes)),
        flagged_boundaries=sum(map(sum, changes)),
    )


def macro_f1(truth: ArrayLike, predicted: ArrayLike) -> float:
    """PAN's measure: the mean F1 of both classes. A class that neither side has counts as 0."""
    return _f1(_confusion(truth, predicted))


def score(truth: ArrayLike, predicted: ArrayLike) -> Score:
    """Compare two equally long lists of `style_change` labels."""
    _, false_alarms, missed, found = counts = _confusion(truth, predicted).tolist()
    return Score(
        f1=macro_f1(truth, predicted),
        boundaries=sum(counts),
        changes=missed + found,
        found=found,
        false_alarms=false_alarms,
    )


def resampled_f1(truths: Sequence[ArrayLike], predictions: Sequence[ArrayLike]) -> np.ndarray:
    """Macro-F1 on bootstrap samples of documents, because a document's errors go together.

    The samples depend only on the number of documents, so two systems' results are paired.
    """
    counts = np.array([_confusion(*pair) for pair in zip(truths, predictions, strict=True)])
    random = np.random.default_rng(0)
    samples = (random.integers(len(counts), size=len(counts)) for _ in range(_RESAMPLES))
    return np.array([_f1(counts[sample].sum(0)) for sample in samples])


def interval(resampled: np.ndarray) -> list[float]:
    """The middle 95%."""
    return np.quantile(resampled, [0.025, 0.975]).tolist()


def calibration_error(truth: ArrayLike, probabilities: ArrayLike) -> float:
    """Expected calibration error (Naeini et al., 2015), over equally wide bins.

    It is the mean, over boundaries, of the gap between their bin's probability and its share of
    changes.
    """
    p = np.asarray(probabilities, float)
    bins = np.minimum((p * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, p - np.asarray(truth, float))).sum() / len(p))


def _confusion(truth: ArrayLike, predicted: ArrayLike) -> np.ndarray:
    """Boundaries rightly passed, false alarms, changes missed and changes found."""
    return np.bincount(2 * np.asarray(truth, int) + np.asarray(predicted, int), minlength=4)


def _f1(counts: np.ndarray) -> float:
    twice_right, wrong = 2 * counts[[0, 3]], counts[1] + counts[2]
    return float(np.mean(twice_right / np.maximum(twice_right + wrong, 1)))
