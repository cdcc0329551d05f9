"""Bundles: some tokenized texts, and labelled pairs of indices into them."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stylejobs.pairs.liu import Pair


@dataclass(frozen=True)
class Bundle:
    texts: list[list[int]]
    """Token ids, without special tokens."""
    pairs: list[Pair]
    corpus: str = ""

    def boundaries(self) -> "Bundle":
        """The same texts, with only the pairs of neighbours."""
        return replace(self, pairs=[pair for pair in self.pairs if pair[1] == pair[0] + 1])


def under_budget(sizes: Sequence[int] | np.ndarray, budget: int) -> Iterator[slice]:
    """Cut a list into runs that add up to at most `budget`. A larger item runs alone."""
    start = total = 0
    for index, size in enumerate(sizes):
        if index > start and total + size > budget:
            yield slice(start, index)
            start, total = index, 0
        total += size
    if start < len(sizes):
        yield slice(start, len(sizes))


def windows(sizes: Sequence[int], limit: int | None) -> Iterator[range]:
    """Cut paragraphs into runs whose sizes add up to at most `limit`.

    Each run starts with the last paragraph of the one before, so every boundary lies in exactly
    one. For that, a run always takes two paragraphs, even if they pass the limit.
    """
    start = 0
    while start < len(sizes) - 1:
        end, total = start + 2, sizes[start] + sizes[start + 1]
        while end < len(sizes) and (limit is None or total + sizes[end] <= limit):
            total += sizes[end]
            end += 1
        yield range(start, end)
        start = end - 1


def cut(document: Bundle, runs: Iterator[range]) -> Iterator[Bundle]:
    """Make a bundle of each run, with the pairs that lie inside it. Pairs must be sorted."""
    for run in runs:
        first, last = (bisect_left(document.pairs, (i,)) for i in (run.start, run.stop))
        pairs = [
            (i - run.start, j - run.start, same_author)
            for i, j, same_author in document.pairs[first:last]
            if j < run.stop
        ]
        yield Bundle(document.texts[run.start : run.stop], pairs, document.corpus)
