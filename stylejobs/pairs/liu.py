"""Liu's rule: the pairs of paragraphs whose authorship a document's labels prove."""

from collections.abc import Sequence
from itertools import pairwise

Pair = tuple[int, int, int]
"""Two indices into a list of texts, the lower first, and `same_author` as 1 or 0."""

MAX_GROUP = 64
"""Groups of up to this many paragraphs give every pair; a longer group gives no more than they."""


def _groups(changes: Sequence[int]) -> list[range]:
    """The runs of paragraphs with no change."""
    edges = [0, *(i + 1 for i, change in enumerate(changes) if change), len(changes) + 1]
    return [range(start, end) for start, end in pairwise(edges)]


def longest_group(changes: Sequence[int]) -> range:
    return max(_groups(changes), key=len)


def liu_pairs(changes: Sequence[int]) -> list[Pair]:
    """Pair the paragraphs within each group, and across each two adjacent groups.

    Groups further apart may or may not share an author, so they give no pair. `changes[i]` is 1
    where paragraphs i and i + 1 differ in author. Neighbouring paragraphs are always paired,
    however long their group.
    """
    groups = _groups(changes)
    pairs: list[Pair] = []
    for group in groups:
        reach = max(1, MAX_GROUP**2 // len(group))
        pairs += [(i, j, 1) for i in group for j in range(i + 1, min(i + 1 + reach, group.stop))]
    for before, after in pairwise(groups):
        pairs += [(i, j, 0) for i in before[-MAX_GROUP:] for j in after[:MAX_GROUP]]
    return sorted(pairs)
