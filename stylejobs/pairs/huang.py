"""Huang's rule: same-author pairs, and eight random different-author pairs for each text."""

from math import isqrt

import numpy as np

from stylejobs.pairs.liu import Pair
from stylejobs.pairs.piles import Pile

DIFFERENT_A_TEXT = 8


def huang_pairs(pile: Pile, random: np.random.Generator) -> list[Pair]:
    """Shuffled and distinct. Same-author pairs are sampled down to the number of the others."""
    different = set()
    for text, proven in enumerate(pile.differ):
        others = np.flatnonzero(proven)
        for other in random.choice(others, min(DIFFERENT_A_TEXT, len(others)), replace=False):
            different.add((min(text, int(other)), max(text, int(other)), 0))

    # Same-author pairs are numbered, author by author, and only the drawn numbers become pairs.
    groups = list(pile.by_author.values())
    starts = np.cumsum([0, *(len(texts) * (len(texts) - 1) // 2 for texts in groups)])
    pairs = sorted(different)
    for number in random.choice(starts[-1], min(starts[-1], len(different)), replace=False):
        group = starts.searchsorted(number, "right") - 1
        own = int(number - starts[group])
        j = (1 + isqrt(1 + 8 * own)) // 2
        pairs.append((int(groups[group][own - j * (j - 1) // 2]), int(groups[group][j]), 1))
    return [pairs[index] for index in random.permutation(len(pairs))]
