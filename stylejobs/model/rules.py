"""From the evidence on a document to probabilities, flags and authors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from stylejobs.model.calibration import OperatingPoint, check_thresholds, sigmoid
from stylejobs.model.grouping import group

_RATES = 8
_SIDE_PARAGRAPHS = 3
_CONTRAST_GAIN = 5
"""Brings a difference of cosines to the scale of log odds, which the fit's ridge assumes."""
_GATE_TRUST = 0.7
"""The two gates see much the same, so their plain sum would be too sure."""


@dataclass(frozen=True)
class Evidence:
    """On one document of two paragraphs or more."""

    log_odds: dict[str, np.ndarray]
    """For each boundary, uncalibrated: `classifier`, and a stylometer's `habits` and `layout`."""
    embeddings: np.ndarray
    """For each paragraph, of length 1."""
    opinions: dict[str, np.ndarray] = field(default_factory=dict)
    """For `classifier` and `layout`, those of the `Experts`, where there are any."""


Examine = Callable[[Sequence[Sequence[str]]], list[Evidence]]
"""Takes documents as lists of paragraphs."""


@dataclass(frozen=True)
class Judgement:
    probabilities: np.ndarray
    changes: np.ndarray
    multi_author_probability: float
    authors: list[int]
    """For each run of paragraphs between changes."""


@dataclass(frozen=True, kw_only=True)
class Rules:
    """docs/detection.md gives the method."""

    weights: dict[OperatingPoint, dict[str, float]]
    """Of the `terms`. They give `benchmark` log odds, and `cautious` a log likelihood ratio."""
    thresholds: dict[OperatingPoint, float]
    """A boundary is a change where its probability is above the threshold."""
    document_slope: float
    document_intercept: float
    document_threshold: float
    """`cautious` flags nothing unless the probability of several authors is above this."""
    same_author_similarity: float

    def __post_init__(self) -> None:
        check_thresholds(self.thresholds)
        check_thresholds(self.weights)

    def judge(self, evidence: Evidence, point: OperatingPoint) -> Judgement:
        known = terms(evidence)
        ratios = weighed(known, self.weights["cautious"])
        several = float(sigmoid(self.document_slope * log_mean(ratios) + self.document_intercept))
        if point == "benchmark":
            probabilities = sigmoid(weighed(known, self.weights[point]))
            changes = probabilities > self.thresholds[point]
        else:
            probabilities = several * given_a_change(ratios)
            changes = (probabilities > self.thresholds[point]) & (several > self.document_threshold)
        authors = group(evidence.embeddings, changes, self.same_author_similarity)
        return Judgement(probabilities, changes, several, authors)


def terms(evidence: Evidence) -> dict[str, np.ndarray]:
    """For each boundary, all that a model may weigh."""
    known = evidence.log_odds | _from_experts(evidence.opinions)
    own = known.get("classifier experts", known["classifier"])
    around = np.pad(own, 1)
    return known | {
        "neighbours": around[:-2] + around[2:],
        "document": np.full(len(own), own.mean()),
        "contrast": _CONTRAST_GAIN * contrast(evidence.embeddings),
        "intercept": np.ones(len(own)),
    }


def contrast(embeddings: np.ndarray) -> np.ndarray:
    """For each boundary, how much more alike the paragraphs near it are within sides than across.

    Genres differ in how alike one author's paragraphs are, and this difference is near 0 in all of
    them. Like a t statistic, it grows with the sides' sizes. It is 0 for two paragraphs alone.
    """
    count, reach = len(embeddings) - 1, _SIDE_PARAGRAPHS
    padded = np.pad(embeddings, [(reach - 1, reach - 1), (0, 0)])
    sums = np.lib.stride_tricks.sliding_window_view(padded, reach, axis=0).sum(2)
    left, right = sums[:count], sums[reach:]
    m = np.arange(1, count + 1).clip(max=reach)
    n = m[::-1]
    # A sum's squared length is its number of paragraphs, plus the cosines of its ordered pairs.
    cosines, pairs = np.vecdot(left, left) + np.vecdot(right, right) - m - n, m**2 + n**2 - m - n
    gap = cosines / pairs.clip(min=1) - np.vecdot(left, right) / (m * n)
    return np.where(pairs, gap * np.sqrt(m * n / (m + n)), 0)


def _from_experts(opinions: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Their mean log odds, each weighted by how like its corpus the whole document is."""
    if not opinions:
        return {}
    gate = _GATE_TRUST * np.sum([own[:, 1].mean(0) for own in opinions.values()], axis=0)
    shares = np.exp(gate - np.logaddexp.reduce(gate))
    return {f"{name} experts": own[:, 0] @ shares for name, own in opinions.items()}


def weighed(known: dict[str, np.ndarray], weights: dict[str, float]) -> np.ndarray:
    return np.sum([weight * known[name] for name, weight in weights.items()], axis=0)


def log_mean(log_ratios: np.ndarray) -> np.ndarray:
    """The log of the mean likelihood ratio: that for one change, at a place unknown.

    Under one author each ratio has an expectation of 1, and so has their mean, at any length and
    however the boundaries depend on each other. A product or a maximum would grow with the length.
    """
    return np.logaddexp.reduce(log_ratios) - np.log(len(log_ratios))


def given_a_change(log_ratios: np.ndarray) -> np.ndarray:
    """Each boundary's probability if the document has at least one change.

    How often its author changes is unknown, so this averages over rates from about one change in
    the document to one at every second boundary, each by how well it explains the ratios.
    """
    count = len(log_ratios)
    prior = np.linspace(-np.log(2 * count), 0, _RATES)[:, None]
    posterior = (prior + log_ratios).clip(-30, 30)
    # Minus the log probability of no change at all, after and before the evidence.
    after, before = np.logaddexp(0, posterior).sum(1), count * np.logaddexp(0, prior[:, 0])
    some_after, some_before = -np.expm1(-after), -np.expm1(-before)
    fit = after - before + np.log(some_after / some_before)
    shares = np.exp(fit - np.logaddexp.reduce(fit))
    return ((shares / some_after) @ sigmoid(posterior)).clip(max=1)
