"""Scoring on Ray Data: one task streams the input to a pool of actors that hold the model."""

import logging
import pickle
import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import ray
from ray.data import ActorPoolStrategy, DataContext, ExecutionResources

from stylejobs.batch.items import Collection, chunks
from stylejobs.cluster.hardware import Workers, reader_selector
from stylejobs.cluster.nodes import hide_unassigned_gpus
from stylejobs.cluster.parcel import Parcel
from stylejobs.documents.sentences import Unit
from stylejobs.imports import lasting_imports
from stylejobs.model.calibration import OperatingPoint

_CHUNK_ITEMS = {False: 16, True: 256}
"""By whether workers have a GPU: a second or two of work, which is what a kill can lose."""
_CHUNK_CHARACTERS_AN_ITEM = 20_000
_BUFFER_MB_A_WORKER = 16


def scored_chunks(
    model: Parcel | Path,
    sha256: str,
    collection: Collection,
    done: int,
    point: OperatingPoint,
    unit: Unit | None,
    pool: Workers,
) -> Iterator[list[bytes]]:
    """The rows of all items after the first `done`, in order."""
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    context = DataContext.get_current()
    context.enable_progress_bars = False
    context.execution_options.preserve_order = True
    context.execution_options.label_selector = pool.selector
    # Each chunk is a block, and the reader waits for the actors instead of filling the store.
    context.target_max_block_size = context.target_min_block_size = 1
    buffer = _BUFFER_MB_A_WORKER * 2**20 * pool.count
    context.execution_options.resource_limits = ExecutionResources.for_limits(
        object_store_memory=buffer
    )
    most = _CHUNK_ITEMS[pool.gpu]

    def read(_: pa.Table) -> Iterator[pa.Table]:
        for chunk in chunks(islice(collection, done, None), most, most * _CHUNK_CHARACTERS_AN_ITEM):
            yield _block(chunk)

    # Ray 2.61 has no other way to give `max_task_retries`, and by default retries for ever.
    warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
    dataset = (
        ray.data.from_arrow(_block(None))
        # The actors hold every CPU, and only this node is sure to have the input.
        .map_batches(
            read,
            batch_format="pyarrow",
            batch_size=None,
            num_cpus=0,
            label_selector=reader_selector(),
        )
        .map_batches(
            _Scorer,
            fn_constructor_args=(model, sha256, point, unit, pool.cpus),
            batch_format="pyarrow",
            batch_size=None,
            compute=ActorPoolStrategy(min_size=1, initial_size=pool.count, max_size=pool.count),
            num_cpus=pool.cpus,
            num_gpus=int(pool.gpu),
            max_task_retries=3,
        )
    )
    for batch in dataset.iter_batches(batch_format="pyarrow", batch_size=None):
        yield from _unpacked(batch)


class _Scorer:
    def __init__(
        self,
        model: Parcel | Path,
        sha256: str,
        point: OperatingPoint,
        unit: Unit | None,
        threads: int,
    ) -> None:
        hide_unassigned_gpus()
        with (
            lasting_imports(),
            model.unpacked() if isinstance(model, Parcel) else nullcontext(model) as folder,
        ):
            from stylejobs.scoring.model import Model

            self._model, self._point, self._unit = Model(folder), point, unit
            self._model.encoder.use_threads(threads)
            if self._model.sha256 != sha256:
                raise RuntimeError("The model has changed since the job began.")

    def __call__(self, batch: pa.Table) -> Iterator[pa.Table]:
        from stylejobs.batch.rows import score_items

        for items in _unpacked(batch):
            yield _block(score_items(self._model, items, self._point, self._unit))


def _unpacked(block: pa.Table) -> Iterator[Any]:
    return map(pickle.loads, block["chunk"].to_pylist())


def _block(chunk: object) -> pa.Table:
    """Records may hold values of any type, which no Arrow column could. Only this job reads it."""
    return pa.table({"chunk": pa.array([pickle.dumps(chunk)], pa.large_binary())})
