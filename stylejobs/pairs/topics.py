"""Choosing texts so that topic is no shortcut to their author."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from stylejobs.pairs.bundles import Bundle
from stylejobs.pairs.huang import huang_pairs
from stylejobs.pairs.piles import Pile, Trial

_NEAR_DUPLICATE = 0.5
"""Texts this alike in content are two versions of one, and say nothing about style."""
_CANDIDATES = 3
_NEIGHBOURS = 20
_MAX_SIDE_TEXTS = 4


def closeness(texts: Sequence[str]) -> np.ndarray:
    """(texts, texts): the cosine of content words' tf-idf, from 0 to 1."""
    counter = HashingVectorizer(stop_words="english", alternate_sign=False, norm=None)
    vectors = TfidfTransformer(sublinear_tf=True).fit_transform(counter.transform(texts))
    return (vectors @ vectors.T).astype(np.float32).toarray()


class Topics:
    def __init__(self, pile: Pile, random: np.random.Generator) -> None:
        self._pile, self._random = pile, random
        content = closeness(pile.texts)
        self._duplicates = content > _NEAR_DUPLICATE
        # A shared discourse type counts for more than any shared words.
        genres = np.unique(pile.genres, return_inverse=True)[1]
        self._closeness = content + (genres[:, None] == genres)

    def bundles(
        self, windows: Sequence[list[list[int]]], authors: int, texts: int
    ) -> Iterator[Bundle]:
        """Use each text's `windows` about once, in bundles of some `authors` with some `texts`.

        The authors of a bundle meet on one topic, and each brings further texts on other topics.
        """
        left = np.array([len(own) for own in windows])
        order = [self._random.permutation(len(own)) for own in windows]
        while left.max() > 0:
            weights = left.clip(0) / left.clip(0).sum()
            firsts = [int(self._random.choice(len(left), p=weights))]
            while len(firsts) < authors and (rival := self._rival(firsts, left)) is not None:
                firsts.append(rival)
            chosen = [text for first in firsts for text in self._far_from(first, texts, left)]
            left[chosen] -= 1
            pairs = [
                (i, j, int(not self._pile.differ[a, b]))
                for (i, a), (j, b) in combinations(enumerate(chosen), 2)
                if self._pile.differ[a, b] or self._pile.authors[a] == self._pile.authors[b]
            ]
            if pairs:
                picked = [windows[t][order[t][left[t] % len(order[t])]] for t in chosen]
                yield Bundle(picked, pairs)

    def trials(self) -> list[Trial]:
        """Huang's pairs, one text against one, without near-duplicates."""
        pairs = huang_pairs(self._pile, self._random)
        trials = [Trial([i], [j], bool(same)) for i, j, same in pairs]
        distinct = [t for t in trials if not self._duplicates[t.known[0], t.questioned[0]]]
        # In a corpus of formulaic texts, every pair may look like two versions of one.
        return distinct if len({t.same_author for t in distinct}) == 2 else trials

    def varied_trials(self) -> list[Trial]:
        """Trials to calibrate on: some have a rival on the same topic, or several texts a side."""
        trials = []
        for (first,), (second,), same_author in self.trials():
            if not same_author and self._random.random() < 0.5:
                second = self._near(first, self._pile.differ[first])
            known, questioned = [first], [second]
            if self._random.random() < 0.25:
                known += self._more(first, questioned)
                questioned += self._more(second, known)
            trials.append(Trial(known, questioned, same_author))
        return trials

    def _near(self, text: int, allowed: np.ndarray) -> int:
        """One of the `allowed` texts that are closest in topic."""
        candidates = np.flatnonzero(allowed)
        nearest = candidates[np.argsort(-self._closeness[text, candidates], kind="stable")]
        return int(self._random.choice(nearest[: min(_NEIGHBOURS, 1 + len(nearest) // 10)]))

    def _rival(self, firsts: list[int], left: np.ndarray) -> int | None:
        allowed = self._pile.differ[firsts[0]].copy()
        for text in firsts:
            allowed[self._pile.by_author[self._pile.authors[text]]] = False
        if not allowed.any():
            return None
        fresh = allowed & (left > 0)
        return self._near(firsts[0], fresh if fresh.any() else allowed)

    def _far_from(self, first: int, count: int, left: np.ndarray) -> list[int]:
        """`first` and more texts by its author, each the least related of a few drawn."""
        chosen = [first]
        own = self._pile.by_author[self._pile.authors[first]]
        while len(chosen) < count and len(own := own[own != chosen[-1]]):
            weights = np.where(left[own] > 0, left[own], 0.01)
            drawn = self._random.choice(own, _CANDIDATES, p=weights / weights.sum())
            chosen.append(int(drawn[self._closeness[drawn[:, None], chosen].max(1).argmin()]))
        return chosen

    def _more(self, text: int, other_side: list[int]) -> list[int]:
        own = self._pile.by_author[self._pile.authors[text]]
        own = own[
            ~np.isin(own, [text, *other_side]) & ~self._duplicates[own[:, None], other_side].any(1)
        ]
        return self._random.permutation(own)[: self._random.integers(_MAX_SIDE_TEXTS)].tolist()
