"""Fitting and scoring a verifier on top of a frozen encoder."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from stylejobs.errors import InputError
from stylejobs.evaluation.measures import measure
from stylejobs.model.calibration import OperatingPoint
from stylejobs.model.fusion import MIN_CHARACTERS, Fusion, fit_cosine, fit_fusion
from stylejobs.model.manifest import VerifyScores
from stylejobs.model.pieces import Embedder, Pieces
from stylejobs.model.reference import Comparison, Reference
from stylejobs.pairs.piles import Pile, Trial
from stylejobs.pairs.text_stages import randomness
from stylejobs.pairs.topics import Topics

_FOLDS = 4
_EXCERPT_TRIALS = 0.3
_SAMPLE_CHARACTERS = 20_000
"""Calibration takes this much of a text, so that a corpus of books needs no more than any other."""

_Fold = tuple[Reference, list[Trial]]


@dataclass(frozen=True)
class Fitted:
    """A verifier's head, and the trials that calibrated it."""

    reference: Reference
    fusion: Fusion
    pieces: Pieces
    folds: list[_Fold]
    """The trials, each with the reference that it is compared against."""
    compared: Comparison

    @property
    def labels(self) -> np.ndarray:
        return _labels(self.folds)

    def answers(self, point: OperatingPoint) -> np.ndarray:
        return np.array([own.pan_value for own in self.fusion.verdicts(self.compared, point)])

    @property
    def overall(self) -> float:
        """PAN's measure."""
        return measure(self.labels, self.answers("benchmark")).overall

    def embedded_with(self, embed: Embedder) -> "Fitted":
        """The same head and trials, with other embeddings of the trials' texts."""
        tried = [text for _, own in self.folds for t in own for text in t.known + t.questioned]
        rows = np.flatnonzero(np.isin(self.pieces.owners, tried))
        embeddings = self.pieces.embeddings.copy()
        embeddings[rows] = embed([self.pieces.strings[row] for row in rows])
        pieces = replace(self.pieces, embeddings=embeddings)
        return replace(self, pieces=pieces, compared=_compared(pieces, self.folds))


def fit_verifier(
    held_out: Sequence[Pile], others: Sequence[Pile], embed: Embedder, seed: int, *, fused: bool
) -> Fitted:
    """Calibrate on trials among `held_out`. Those texts and the `others` make the reference."""
    texts: list[str] = []
    names: list[tuple[str, int]] = []
    trials: list[Trial] = []
    for pile in [*held_out, *(others if fused else [])]:
        if pile.part == "held_out":
            drawn = Topics(pile, randomness(pile, seed)).varied_trials()
            trials += [_moved(trial, len(texts).__add__) for trial in drawn]
        texts += [text[:_SAMPLE_CHARACTERS] for text in pile.texts]
        names += [(pile.corpus, author) for author in pile.authors]
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    authors = np.array([numbers[name] for name in names])
    count = sum(len(pile.texts) for pile in held_out)

    if not fused:
        pieces = Pieces.of(texts, embed)
        reference = Reference.plain(pieces.embeddings.shape[1])
        compared = _compared(pieces, folds := [(reference, trials)])
        fusion = fit_cosine(compared, _labels(folds), list(reference.spaces), count)
        return Fitted(reference, fusion, pieces, folds, compared)

    if len(numbers) < _FOLDS:
        raise InputError(f"There are {len(numbers)} authors, and it takes {_FOLDS}. Add authors.")
    # Excerpts show how the evidence thins out with less text. They are no part of the reference.
    random = np.random.default_rng(seed)
    excerpts = [_excerpt(text, random) for text in texts[:count]]
    pieces = Pieces.of(texts + excerpts, embed)

    def shortened(text: int) -> int:
        return text + len(texts) * (random.random() < 0.7)

    trials = [_moved(t, shortened) if random.random() < _EXCERPT_TRIALS else t for t in trials]
    writers = np.concatenate([authors, authors[:count]])
    usable = np.concatenate([authors, np.full(count, -1)])

    # A reference that has seen a trial's authors makes them look further apart than strangers do.
    groups = np.where(writers <= authors[:count].max(), writers % _FOLDS, -1)
    folds = []
    for left_out in combinations(np.unique(groups[:count]), 2):
        out = np.isin(groups, left_out)
        if own := [t for t in trials if out[t.known[0]] and out[t.questioned[0]]]:
            folds.append((Reference.fit(pieces, np.where(out, -1, usable)), own))
    reference, compared = Reference.fit(pieces, usable), _compared(pieces, folds)
    fusion = fit_fusion(compared, _labels(folds), list(reference.spaces), count)
    return Fitted(reference, fusion, pieces, folds, compared)


def score_piles(
    piles: Iterable[Pile], reference: Reference, fusion: Fusion, embed: Embedder, seed: int
) -> dict[str, VerifyScores]:
    """PAN's measures for each corpus, on its given cases or else on pairs drawn from its texts."""
    labels: dict[str, list[bool]] = defaultdict(list)
    answers: dict[tuple[str, str], list[float]] = defaultdict(list)
    for pile in piles:
        if not (trials := pile.cases or Topics(pile, randomness(pile, seed)).trials()):
            continue
        name = pile.corpus + (", texts seen in training" if pile.part == "seen" else "")
        compared = reference.compare(Pieces.of(pile.texts, embed), trials)
        labels[name] += [trial.same_author for trial in trials]
        for point in fusion.thresholds:
            answers[name, point] += [v.pan_value for v in fusion.verdicts(compared, point)]
    return {
        name: {p: measure(np.array(own), np.array(answers[name, p])) for p in fusion.thresholds}
        for name, own in sorted(labels.items())
        if len(set(own)) == 2
    }


def _compared(pieces: Pieces, folds: Sequence[_Fold]) -> Comparison:
    each = [reference.compare(pieces, trials) for reference, trials in folds]
    return Comparison(*map(np.concatenate, zip(*each, strict=True)))


def _labels(folds: Sequence[_Fold]) -> np.ndarray:
    return np.array([trial.same_author for _, trials in folds for trial in trials])


def _moved(trial: Trial, move: Callable[[int], int]) -> Trial:
    return Trial(list(map(move, trial.known)), list(map(move, trial.questioned)), trial.same_author)


def _excerpt(text: str, random: np.random.Generator) -> str:
    """Whole words, of a length drawn evenly on a log scale."""
    words = text.split(" ")
    share = min(1, MIN_CHARACTERS / len(text)) ** random.uniform(0.2, 1)
    count = max(1, round(share * len(words)))
    start = random.integers(len(words) - count + 1)
    return " ".join(words[start : start + count]).strip() or text
