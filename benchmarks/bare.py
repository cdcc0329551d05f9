"""A job's data and training in this process, for the other benchmarks."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from stylejobs.cluster.private import ray_session
from stylejobs.corpora.sources import find_sources
from stylejobs.pairs.table import BundleTable
from stylejobs.training.settings import Settings


def split_corpus(paths: Sequence[str], settings: Settings) -> pa.Table:
    """The documents or piles that a job makes of a corpus. Ray has ended when this returns."""
    with ray_session(private=True):
        from stylejobs.cluster.data import read_corpus

        corpus = read_corpus(find_sources(paths, settings.task), settings)
        return pa.concat_tables(corpus.dataset.iter_batches(batch_format="pyarrow"))


def parts(bundles: pa.Table, share: float = 1.0) -> tuple[BundleTable, BundleTable]:
    """A random `share` of the training bundles, and all the held-out ones."""
    part, drawn = bundles["part"].to_numpy(), np.random.default_rng(0).random(len(bundles)) < share
    train, held_out = bundles.filter((part == "train") & drawn), bundles.filter(part == "held_out")
    return BundleTable([train]), BundleTable([held_out])


class Unheard:
    """A reporter that keeps nothing."""

    checkpoint_s = float("inf")

    def log(self, stage: str, done: float, **metrics: float) -> None:
        pass

    def keep(self, name: str, write: Callable[[Path], None]) -> None:
        pass

    def resume(self, read: Callable[[Path], None]) -> None:
        pass
