"""Texts cut into pieces of like size, so that a book is measured as the texts of training were."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from stylejobs.model.grams import grams

_MAX_CHARACTERS = 5000

Embedder = Callable[[Sequence[str]], np.ndarray]


@dataclass(frozen=True)
class Pieces:
    strings: list[str]
    owners: np.ndarray
    """For each piece, in rising order, the index of its text."""
    embeddings: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str], embed: Embedder) -> "Pieces":
        cut = [_cut(text) for text in texts]
        strings = [piece for pieces in cut for piece in pieces]
        return cls(strings, np.repeat(range(len(cut)), list(map(len, cut))), embed(strings))

    @cached_property
    def characters(self) -> np.ndarray:
        return np.array(list(map(len, self.strings)), np.float32)

    @cached_property
    def grams(self) -> list[dict[str, np.ndarray]]:
        return list(map(grams, self.strings))

    def sum_by_text(self, values: np.ndarray) -> np.ndarray:
        """Add up each text's rows of `values`, weighted by the pieces' lengths."""
        starts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        return np.add.reduceat((values.T * self.characters).T, starts)


def _cut(text: str) -> list[str]:
    count = -(-len(text) // _MAX_CHARACTERS)
    ends = [k * len(text) // count for k in range(1, count)]
    # Between words, in a script that has spaces.
    ends = [max(end, text.find(" ", end, end + 50)) for end in ends]
    return [text[start:end] for start, end in pairwise([0, *ends, len(text)])]
