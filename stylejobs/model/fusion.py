"""From a comparison of texts to a likelihood ratio, and from that to a decision."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from stylejobs.evaluation.measures import measure
from stylejobs.model.calibration import (
    CAUTIOUS_FALSE_ALARMS,
    OperatingPoint,
    check_thresholds,
    fit_logistic,
    sigmoid,
)
from stylejobs.model.reference import TOPIC, Comparison

Decision = Literal["same", "different", "no answer"]

MIN_CHARACTERS = 150
_HALF_RELIABLE_CHARACTERS = 2500
_FAMILIAR, _FOREIGN = 2.0, 3.5
"""In standard deviations of register: evidence counts in full up to one, and not past the other."""
_CAUTIOUS_RATIO = 4.0


@dataclass(frozen=True)
class Verdict:
    probability: float
    """That one person wrote all the texts, where that was as likely as not beforehand."""
    decision: Decision
    log_likelihood_ratio: float
    """Natural logarithm. Above 0, the texts speak for one author."""
    reason: str

    @property
    def pan_value(self) -> float:
        return 0.5 if self.decision == "no answer" else self.probability


@dataclass(frozen=True, kw_only=True)
class Spread:
    """A statistic's mean and deviation in calibration, for the least and for the most text."""

    means: list[float]
    deviations: list[float]

    @classmethod
    def fit(cls, values: np.ndarray, mix: np.ndarray) -> "Spread":
        means = np.linalg.lstsq(mix, values)[0]
        errors = abs(values - mix @ means) * np.sqrt(np.pi / 2)
        deviations = np.linalg.lstsq(mix, errors)[0].clip(errors.mean() / 4 + 1e-6)
        return cls(means=means.tolist(), deviations=deviations.tolist())

    def scores(self, values: np.ndarray, mix: np.ndarray) -> np.ndarray:
        return (values - mix @ self.means) / (mix @ self.deviations)


@dataclass(frozen=True, kw_only=True)
class Fusion:
    views: list[str]
    short_weights: list[float]
    """A weight for each view's similarity, then an intercept, for the least text calibrated on."""
    long_weights: list[float]
    """The same for the most text. Other amounts lie between the two."""
    reliabilities: tuple[float, float]
    """Those of the least and the most text."""
    limit: float
    """Bounds the log ratio: n texts cannot show that an error is rarer than one in n."""
    registers: list[Spread]
    """For each of a comparison's `registers`; none where the genre goes unchecked."""
    thresholds: dict[OperatingPoint, tuple[float, float]]
    """No answer is given from the first log ratio to the second."""

    def __post_init__(self) -> None:
        check_thresholds(self.thresholds)
        if not len(self.short_weights) == len(self.long_weights) == len(self.views) + 1:
            raise ValueError("needs a weight for each view, and an intercept")

    def familiarity(self, comparison: Comparison) -> np.ndarray:
        """From 1 for texts like those of calibration, to 0 for foreign ones.

        Two texts of another genre depart from the reference alike, and would pass for one author's.
        Texts of two genres would pass for two authors'.
        """
        mix = _mix(comparison, self.reliabilities)
        scores = [s.scores(comparison.registers[:, n], mix) for n, s in enumerate(self.registers)]
        return np.interp(np.max([np.zeros(len(mix)), *scores], 0), [_FAMILIAR, _FOREIGN], [1, 0])

    def log_ratios(self, comparison: Comparison) -> np.ndarray:
        raw = _terms(comparison, self.reliabilities) @ [*self.short_weights, *self.long_weights]
        trust = self.familiarity(comparison) * (comparison.characters.min(1) >= MIN_CHARACTERS)
        return np.where(trust, self.limit * np.tanh(raw / self.limit) * trust, 0)

    def verdicts(self, comparison: Comparison, point: OperatingPoint) -> list[Verdict]:
        rows = self.log_ratios(comparison), comparison.characters, self.familiarity(comparison)
        return [_verdict(*row, self.thresholds[point]) for row in zip(*rows, strict=True)]


def fit_fusion(
    comparison: Comparison, same_author: np.ndarray, views: list[str], texts: int
) -> Fusion:
    """Weigh the views on trials, among `texts` texts, whose authors the reference never saw."""
    low, high = np.quantile(_reliability(comparison), [0.01, 0.99]).tolist()
    terms = _terms(comparison, (low, high))
    # More alike in style never speaks against one author.
    rising = [*(view != TOPIC for view in views), False]
    weights = fit_logistic(terms, same_author, rising * 2, texts)
    mix, (together, apart) = _mix(comparison, (low, high)), comparison.registers.T
    limit = float(np.log(texts))
    return Fusion(
        views=views,
        short_weights=weights[: len(views) + 1],
        long_weights=weights[len(views) + 1 :],
        reliabilities=(low, high),
        limit=limit,
        registers=[
            Spread.fit(together[same_author], mix[same_author]),
            Spread.fit(apart[~same_author], mix[~same_author]),
        ],
        thresholds=_thresholds(limit * np.tanh(terms @ weights / limit), same_author),
    )


def fit_cosine(
    comparison: Comparison, same_author: np.ndarray, views: list[str], texts: int
) -> Fusion:
    """Huang's decision, cosine > 0.5, with only the steepness of the probability fitted."""
    (slope,) = fit_logistic(comparison.similarities - 0.5, same_author, [True], texts)
    weights = [max(slope, 0.01) * factor for factor in (1, -0.5)]
    limit = float(np.log(texts))
    ratios = limit * np.tanh(weights[0] * (comparison.similarities[:, 0] - 0.5) / limit)
    return Fusion(
        views=views,
        short_weights=weights,
        long_weights=weights,
        reliabilities=(0.0, 1.0),
        limit=limit,
        registers=[],
        thresholds=_thresholds(ratios, same_author) | {"benchmark": (0.0, 0.0)},
    )


def _reliability(comparison: Comparison) -> np.ndarray:
    """From 0 to 1, as the amount of text lets an author's habits show above chance."""
    characters = comparison.characters
    return np.sqrt((characters / (characters + _HALF_RELIABLE_CHARACTERS)).prod(1))


def _mix(comparison: Comparison, ends: tuple[float, float]) -> np.ndarray:
    """(trials, 2): the shares of the values for the least and for the most text."""
    length = np.interp(_reliability(comparison), ends, [0, 1])
    return np.column_stack([1 - length, length])


def _terms(comparison: Comparison, ends: tuple[float, float]) -> np.ndarray:
    mix = _mix(comparison, ends)
    terms = np.column_stack([comparison.similarities, np.ones(len(mix))])
    return np.hstack([terms * mix[:, :1], terms * mix[:, 1:]])


def _thresholds(
    ratios: np.ndarray, same_author: np.ndarray
) -> dict[OperatingPoint, tuple[float, float]]:
    def overall(margin: float) -> float:
        return measure(same_author, np.where(abs(ratios) > margin, sigmoid(ratios), 0.5)).overall

    margin = max((step / 10 for step in range(11)), key=overall)
    # Either answer can accuse someone: of another's text, or of not writing their own.
    least = float(np.log(_CAUTIOUS_RATIO))
    low = float(np.quantile(ratios[same_author], CAUTIOUS_FALSE_ALARMS, method="lower"))
    high = float(np.quantile(ratios[~same_author], 1 - CAUTIOUS_FALSE_ALARMS, method="higher"))
    return {"benchmark": (-margin, margin), "cautious": (min(low, -least), max(high, least))}


def _verdict(
    ratio: float, characters: np.ndarray, familiarity: float, band: tuple[float, float]
) -> Verdict:
    decision: Decision = "no answer"
    sides = ["known", "questioned"]
    odds = f"{np.exp(abs(ratio)):,.1f} times as likely"
    if characters.min() < MIN_CHARACTERS:
        reason = (
            f"There is too little text: the {sides[characters.argmin()]} side has "
            f"{characters.min():.0f} characters, and needs {MIN_CHARACTERS}."
        )
    elif ratio > band[1]:
        decision, reason = "same", f"These texts are {odds} from one author as from two."
    elif ratio < band[0]:
        decision, reason = "different", f"These texts are {odds} from two authors as from one."
    else:
        reason = "The evidence is too weak."
    if characters.min() >= MIN_CHARACTERS and familiarity < 0.5:
        reason += (
            " The texts are unlike those that the model was calibrated on, which weakens any "
            "evidence; `stylejobs calibrate` fits it to another genre."
        )
    return Verdict(float(sigmoid(np.array(ratio))), decision, float(ratio), reason)
