"""One rank's batches for an epoch."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from accelerate.utils import gather_object

from stylejobs.pairs.bundles import Bundle
from stylejobs.pairs.shard import Shard
from stylejobs.training.settings import Settings

_MAX_REPEATS = 4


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


def _rebalanced(shard: Shard, least_share: float) -> np.ndarray:
    """Every row, and again those rich in a label that is rarer than `least_share` over all ranks.

    CoSENT learns nothing from a batch that has one label only.
    """
    same, pairs = shard.same_author_counts(), shard.pair_counts
    all_same, all_pairs = np.sum(gather_object([(same.sum(), pairs.sum())]), axis=0)
    rare = same if 2 * all_same < all_pairs else pairs - same
    share = max(min(all_same, all_pairs - all_same), 1) / max(all_pairs, 1)
    repeats = np.clip(math.ceil(least_share / share), 1, _MAX_REPEATS)
    return np.repeat(np.arange(len(shard)), np.where(rare > share * pairs, repeats, 1))


class Epoch:
    """A shuffled pass over a shard. All ranks must build it together, to agree on its length.

    The ranks share the batch that the settings describe. One that runs out gets empty batches,
    because DDP hangs unless every rank takes every step.
    """

    def __init__(
        self, shard: Shard, settings: Settings, number: int, rank: int = 0, ranks: int = 1
    ) -> None:
        self._shard = shard
        self._by_pair = settings.batch_pairs is not None
        self._pair_starts = np.cumsum([0, *shard.pair_counts])
        random = np.random.default_rng([settings.seed, number, rank])
        if settings.batch_pairs:
            order = random.permutation(self._pair_starts[-1])
            share = max(1, len(range(rank, settings.batch_pairs, ranks)))
            runs = [slice(*ends) for ends in pairwise(range(0, len(order) + share, share))]
        else:
            order = random.permutation(_rebalanced(shard, settings.rare_label_share))
            runs = list(under_budget(shard.tokens[order], settings.batch_tokens // ranks))
        self._batches = [order[run] for run in runs]
        self._batches += [order[:0]] * (max(gather_object([len(runs)])) - len(runs))

    def __len__(self) -> int:
        return len(self._batches)

    def __iter__(self) -> Iterator[list[Bundle]]:
        for batch in self._batches:
            yield self._pick(batch) if self._by_pair else [self._shard[row] for row in batch]

    def _pick(self, pairs: np.ndarray) -> list[Bundle]:
        by_row = defaultdict(list)
        for pair, row in zip(
            pairs, self._pair_starts.searchsorted(pairs, "right") - 1, strict=True
        ):
            by_row[row].append(pair - self._pair_starts[row])
        return [self._shard.pick(row, indices) for row, indices in by_row.items()]
