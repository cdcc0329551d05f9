"""Measures for authorship verification. An answer of exactly 0.5 is no answer."""

from dataclasses import dataclass, fields

import numpy as np

_RESAMPLES = 1000
_SMALLEST_PROBABILITY = 1e-6
"""Entrants answer 0 and 1, and one such mistake would make Cllr infinite."""


@dataclass(frozen=True, kw_only=True)
class Measures:
    auc: float
    c_at_1: float
    """Peñas and Rodrigo (2011): no answer earns the accuracy that was reached over all cases."""
    f05u: float
    """Bevendorff et al. (2019): F0.5, with no answer counted as a missed same-author case."""
    f1: float
    """Over the answered cases."""
    brier: float
    """One minus the Brier score."""
    overall: float
    """The mean of the five above."""
    cllr: float
    """Brümmer and du Preez (2006), at even prior odds. Lower is better; silence gives 1."""
    unanswered: float
    """A share of the cases."""
    false_same: float
    """The share of different-author cases that were answered as same."""
    false_different: float
    """The share of same-author cases that were answered as different."""


def measure(same_author: np.ndarray, answers: np.ndarray) -> Measures:
    """`same_author` is boolean and holds both labels; `answers` are probabilities of it."""
    said_same, said_different = answers > 0.5, answers < 0.5
    tp, fp = (said_same & same_author).sum(), (said_same & ~same_author).sum()
    fn, tn = (said_different & same_author).sum(), (said_different & ~same_author).sum()
    count, silent = len(answers), (answers == 0.5).sum()
    same, different = answers[same_author], np.sort(answers[~same_author])
    beaten = different.searchsorted(same, "left") + different.searchsorted(same, "right")
    five = {
        "auc": beaten.mean() / 2 / len(different),
        "c_at_1": (tp + tn) / count * (1 + silent / count),
        "f05u": 1.25 * tp / (1.25 * tp + 0.25 * (fn + silent) + fp),
        "f1": 2 * tp / max(2 * tp + fp + fn, 1),
        "brier": 1 - np.mean((answers - same_author) ** 2),
    }
    costs = [-np.log2(p.clip(_SMALLEST_PROBABILITY)).mean() for p in (same, 1 - different)]
    return Measures(
        **{name: float(value) for name, value in five.items()},
        overall=float(np.mean(list(five.values()))),
        cllr=float(np.mean(costs)),
        unanswered=float(silent / count),
        false_same=float(fp / len(different)),
        false_different=float(fn / len(same)),
    )


def intervals(same_author: np.ndarray, answers: np.ndarray) -> tuple[Measures, Measures]:
    """The ends of 95% bootstrap intervals, with the cases of each label drawn again.

    Cases that share texts or authors are not independent, and then the truth is less sure.
    """
    random = np.random.default_rng(0)
    by_label = [np.flatnonzero(same_author), np.flatnonzero(~same_author)]
    draws = []
    for _ in range(_RESAMPLES):
        rows = np.concatenate([random.choice(own, len(own)) for own in by_label])
        draws.append(list(vars(measure(same_author[rows], answers[rows])).values()))
    names = [field.name for field in fields(Measures)]
    low, high = np.quantile(draws, [0.025, 0.975], axis=0).tolist()
    return Measures(**dict(zip(names, low, strict=True))), Measures(
        **dict(zip(names, high, strict=True))
    )
