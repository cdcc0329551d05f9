"""Fitting and scoring a verifier on top of a frozen encoder."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

import numpy as np

from stylejobs.errors import InputError
from stylejobs.evaluation.measures import measure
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


def fit_verifier(
    held_out: Sequence[Pile], others: Sequence[Pile], embed: Embedder, seed: int, *, fused: bool
) -> tuple[Reference, Fusion, float]:
    """Calibrate on trials among `held_out`. Those texts and the `others` make the reference.

    The third result is PAN's `overall` on those trials.
    """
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
        compared = reference.compare(pieces, trials)
        fusion = fit_cosine(compared, _labels(trials), list(reference.spaces), count)
        return reference, fusion, _overall(fusion, compared, trials)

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
    folds = np.where(writers <= authors[:count].max(), writers % _FOLDS, -1)
    comparisons, scored = [], []
    for left_out in combinations(np.unique(folds[:count]), 2):
        out = np.isin(folds, left_out)
        if own := [t for t in trials if out[t.known[0]] and out[t.questioned[0]]]:
            rest = Reference.fit(pieces, np.where(out, -1, usable))
            comparisons.append(rest.compare(pieces, own))
            scored += own
    reference = Reference.fit(pieces, usable)
    compared = Comparison(*map(np.concatenate, zip(*comparisons, strict=True)))
    fusion = fit_fusion(compared, _labels(scored), list(reference.spaces), count)
    return reference, fusion, _overall(fusion, compared, scored)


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


def _overall(fusion: Fusion, compared: Comparison, trials: Sequence[Trial]) -> float:
    answers = [verdict.pan_value for verdict in fusion.verdicts(compared, "benchmark")]
    return measure(_labels(trials), np.array(answers)).overall


def _labels(trials: Sequence[Trial]) -> np.ndarray:
    return np.array([trial.same_author for trial in trials])


def _moved(trial: Trial, move: Callable[[int], int]) -> Trial:
    return Trial(list(map(move, trial.known)), list(map(move, trial.questioned)), trial.same_author)


def _excerpt(text: str, random: np.random.Generator) -> str:
    """Whole words, of a length drawn evenly on a log scale."""
    words = text.split(" ")
    share = min(1, MIN_CHARACTERS / len(text)) ** random.uniform(0.2, 1)
    count = max(1, round(share * len(words)))
    start = random.integers(len(words) - count + 1)
    return " ".join(words[start : start + count]).strip() or text
