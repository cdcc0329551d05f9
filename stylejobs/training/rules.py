"""Fitting a detector's rules to labelled documents that it was not trained on."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from stylejobs.documents.sentences import Unit
from stylejobs.evaluation.metrics import macro_f1
from stylejobs.model.calibration import (
    CAUTIOUS_FALSE_ALARMS,
    OperatingPoint,
    best_threshold,
    fit_logistic,
    sigmoid,
)
from stylejobs.model.grouping import group
from stylejobs.model.rules import Evidence, Examine, Rules, log_mean, terms, weighed
from stylejobs.pairs.examples import Example
from stylejobs.scoring.detection import roles_of

_DOCUMENT_FALSE_ALARMS = 0.1
"""The share of the held-out documents by one author that `cautious` may flag."""

# `cautious` weighs neither typing, nor how often the training documents change author, nor the
# experts, which take student essays for PAN's hard tier and then miss their changes.
_TERMS: dict[OperatingPoint, list[str]] = {
    "cautious": ["classifier", "habits", "contrast"],
    "benchmark": [
        "classifier",
        "habits",
        "layout",
        "classifier experts",
        "layout experts",
        "neighbours",
        "document",
    ],
}
_RIDGE = 2.0
"""Holds back all terms but the classifier, unless many boundaries speak for them."""
_ENOUGH_BOUNDARIES = 50
_CANDIDATES = 16


def fit_rules(
    examples: Sequence[Example], examine: Examine, judged: Callable[[Example], Example]
) -> tuple[Rules, float]:
    """Also the macro-F1 of `benchmark` on the examples, which must hold both labels.

    `judged` leaves an example with the paragraphs that `cautious` compares.
    """
    runs = (example.longest_run() for example in examples if any(example.changes))
    whole = [example for example in chain(examples, runs) if example.changes]
    everything = [example for example in map(judged, whole) if example.changes]
    if len({any(example.changes) for example in everything}) < 2:  # As where all text is short.
        everything = whole
    found = cached({}, examine, [example.paragraphs for example in chain(examples, everything)])
    given, evidence = found[: len(examples)], found[len(examples) :]
    several = np.array([any(example.changes) for example in everything])

    weights: dict[OperatingPoint, dict[str, float]] = {
        "benchmark": _weights(examples, given, "benchmark"),
        "cautious": _weights(everything, evidence, "cautious"),
    }
    probabilities = [sigmoid(weighed(terms(own), weights["benchmark"])) for own in given]
    benchmark = best_threshold(np.concatenate(probabilities))
    changes = [own > benchmark for own in probabilities]
    means = np.array([log_mean(weighed(terms(own), weights["cautious"])) for own in evidence])
    columns = np.column_stack([means, np.ones(len(means))])
    slope, intercept = fit_logistic(columns, several, [True, False], len(several))
    rules = Rules(
        weights=weights,
        thresholds={"benchmark": benchmark, "cautious": 0.5},
        document_slope=slope,
        document_intercept=intercept,
        document_threshold=0.5,
        same_author_similarity=_same_author_similarity(examples, given, changes),
    )
    by_one = [own for own, mixed in zip(evidence, several, strict=True) if not mixed]
    f1 = macro_f1(_labels(examples), np.concatenate(changes))
    return replace(rules, document_threshold=_document_threshold(rules, by_one)), f1


def judged_part(scripts: Collection[str], unit: Unit, example: Example) -> Example:
    roles = roles_of(example.document, scripts, "cautious", unit)
    return example.only([number for number, role in enumerate(roles) if role == "prose"])


def cached(
    known: dict[tuple[str, ...], Evidence], examine: Examine, documents: Sequence[Sequence[str]]
) -> list[Evidence]:
    """Most documents are the same at both operating points."""
    keys = list(map(tuple, documents))
    fresh = [key for key in dict.fromkeys(keys) if key not in known]
    if fresh:
        known.update(zip(fresh, examine(fresh), strict=True))
    return [known[key] for key in keys]


def _labels(examples: Sequence[Example]) -> np.ndarray:
    return np.concatenate([example.changes for example in examples]).astype(bool)


def _weights(
    examples: Sequence[Example], evidence: Sequence[Evidence], point: OperatingPoint
) -> dict[str, float]:
    found = list(map(terms, evidence))
    names = [name for name in _TERMS[point] if name in found[0]]
    if "habits" not in names:  # No stylometer: the classifier decides alone, as Liu et al.'s does.
        names = [name for name in names if name.startswith("classifier")]
    names.append("intercept")
    columns = np.column_stack([np.concatenate([own[name] for own in found]) for name in names])
    rising = [
        name == "classifier" or (point == "cautious" and name != "intercept") for name in names
    ]
    ridge = _RIDGE * np.isin(names, ["classifier", "intercept"], invert=True)
    labels = _labels(examples)
    texts, importance = (len(labels), _evened(examples)) if point == "cautious" else (None, None)
    fitted = fit_logistic(columns, labels, rising, texts, ridge, importance)
    return dict(zip(names, fitted, strict=True))


def _evened(examples: Sequence[Example]) -> np.ndarray:
    """For each boundary a weight, so that each label of each corpus counts the same, given enough.

    Otherwise the largest corpus would decide, and looking like one that is full of changes would
    count as evidence of a change.
    """
    kinds = [(example.corpus, label) for example in examples for label in example.changes]
    counts = Counter(kinds)
    return np.array([min(1, _ENOUGH_BOUNDARIES / counts[kind]) for kind in kinds], float)


def _document_threshold(rules: Rules, by_one: Sequence[Evidence]) -> float:
    """The lowest, from 0.5, that keeps to both rates of false alarms."""
    judged = [rules.judge(own, "cautious") for own in by_one]
    judged.sort(key=lambda own: -own.multi_author_probability)
    flags = np.array([own.changes.sum() for own in judged])
    too_many = ((flags > 0).cumsum() > _DOCUMENT_FALSE_ALARMS * len(judged)) | (
        flags.cumsum() > CAUTIOUS_FALSE_ALARMS * sum(len(own.changes) for own in judged)
    )
    return judged[too_many.argmax()].multi_author_probability if too_many.any() else 0.5


def _same_author_similarity(
    examples: Sequence[Example], evidence: Sequence[Evidence], changes: Sequence[np.ndarray]
) -> float:
    """The one that counts authors best, between neighbours' medians with and without a change."""
    cosines = np.concatenate([(e.embeddings[:-1] * e.embeddings[1:]).sum(1) for e in evidence])
    style_change = _labels(examples)
    low, high = np.median(cosines[style_change]), np.median(cosines[~style_change])
    counted = [
        (example.authors, own.embeddings, flags)
        for example, own, flags in zip(examples, evidence, changes, strict=True)
        if example.authors
    ]

    def cost(similarity: float) -> tuple[int, float]:
        errors = (abs(max(group(e, flags, similarity)) + 1 - count) for count, e, flags in counted)
        return sum(errors), abs(similarity - (low + high) / 2)

    return min(np.linspace(low, high, _CANDIDATES + 1).tolist(), key=cost)
