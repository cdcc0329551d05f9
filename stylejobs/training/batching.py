"""The batches of an epoch, and each rank's share of them."""

import math
from collections import defaultdict

import numpy as np

from stylejobs.pairs.bundles import Bundle, under_budget
from stylejobs.pairs.table import BundleTable
from stylejobs.training.settings import Settings

_MAX_REPEATS = 4


def _rebalanced(table: BundleTable, least_share: float) -> np.ndarray:
    """Every row, and again those rich in a label that is rarer than `least_share`.

    CoSENT learns nothing from a batch that has one label only.
    """
    same, pairs = table.same_author_counts(), table.pair_counts
    rare = same if 2 * same.sum() < pairs.sum() else pairs - same
    share = max(rare.sum(), 1) / max(pairs.sum(), 1)
    repeats = np.clip(math.ceil(least_share / share), 1, _MAX_REPEATS)
    return np.repeat(np.arange(len(table)), np.where(rare > share * pairs, repeats, 1))


class Epoch:
    """A shuffled pass over a table.

    Its batches depend on the settings alone, so a step's number says where a run is in the data,
    and any number of ranks can go on from there.
    """

    def __init__(self, table: BundleTable, settings: Settings, number: int) -> None:
        self._table = table
        self._by_pair = settings.batch_pairs is not None
        self._pair_starts = np.concatenate([[0], table.pair_counts.cumsum()])
        random = np.random.default_rng([settings.seed, number])
        if size := settings.batch_pairs:
            self._order = random.permutation(self._pair_starts[-1])
            self._runs = [slice(start, start + size) for start in range(0, len(self._order), size)]
        else:
            self._order = random.permutation(_rebalanced(table, settings.rare_label_share))
            self._runs = list(under_budget(table.tokens[self._order], settings.batch_tokens))

    def __len__(self) -> int:
        return len(self._runs)

    def batch(self, step: int, rank: int = 0, ranks: int = 1) -> list[Bundle]:
        """One rank's share of a step's bundles. It is empty if there are too few to go round."""
        chosen = self._order[self._runs[step]]
        if self._by_pair:
            return self._pick(chosen[rank::ranks])
        sizes, loads = self._table.tokens[chosen], np.zeros(ranks)
        owners = np.empty(len(chosen))
        for index in np.argsort(-sizes, kind="stable"):
            owners[index] = least = loads.argmin()
            loads[least] += sizes[index]
        return [self._table[row] for row in chosen[owners == rank]]

    def _pick(self, pairs: np.ndarray) -> list[Bundle]:
        by_row = defaultdict(list)
        for pair, row in zip(
            pairs, self._pair_starts.searchsorted(pairs, "right") - 1, strict=True
        ):
            by_row[row].append(pair - self._pair_starts[row])
        return [self._table.pick(row, indices) for row, indices in by_row.items()]
