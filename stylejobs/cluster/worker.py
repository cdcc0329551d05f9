"""What each of Ray Train's workers does."""

import os
import tempfile
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import ray.train
import torch
from safetensors import SafetensorError

from stylejobs.cluster.parcel import Parcel
from stylejobs.cluster.train import Order
from stylejobs.errors import InputError
from stylejobs.pairs.examples import Example, examples_in
from stylejobs.pairs.piles import Pile
from stylejobs.pairs.splits import Part
from stylejobs.pairs.table import BundleTable
from stylejobs.pairs.text_stages import piles_in
from stylejobs.storage import Place
from stylejobs.training.fit import train_detector, train_verifier
from stylejobs.training.loop import make_accelerator

_THREADS_BESIDE_A_GPU = 4
"""For the stylometer and the int8 graph."""


def work(order: Order, desk: Any) -> float:
    """Return the held-out score."""
    accelerator = make_accelerator(order.settings, gpu=order.workers.gpu)
    threads = _THREADS_BESIDE_A_GPU if order.workers.gpu else order.workers.cpus
    torch.set_num_threads(min(threads, os.cpu_count() or 1))
    reporter = _Reporter(desk, order.checkpoint_s)

    def blocks(name: str) -> Iterable[pa.Table]:
        return filter(len, map(ray.get, order.parts[name]))

    def table(name: str) -> BundleTable:
        return BundleTable(list(blocks(name)))

    def piles() -> Iterable[Pile]:
        return (pile for block in blocks("piles") for pile in piles_in(block))

    def examples(part: Part) -> Iterable[Example]:
        return examples_in(blocks("documents"), part)

    sent = order.encoder.unpacked() if order.encoder else nullcontext(order.settings.encoder)
    with sent as encoder:
        settings = replace(order.settings, encoder=str(encoder))
        common = accelerator, settings, order.origin, table("train"), table("held_out")
        try:
            if settings.task == "verify":
                return train_verifier(*common, piles, reporter, order.rungs)
            return train_detector(*common, examples, reporter, order.rungs)
        except torch.OutOfMemoryError:
            batch = "batch_pairs" if settings.batch_pairs else "batch_tokens"
            raise InputError(f"A GPU is out of memory. Lower {batch}, or add --workers.") from None


class _Reporter:
    def __init__(self, desk: Any, checkpoint_s: float) -> None:
        self._desk, self.checkpoint_s = desk, checkpoint_s
        self._first = ray.train.get_context().get_world_rank() == 0

    def log(self, stage: str, done: float, **metrics: float) -> None:
        self._post({"stage": stage, "done": done, **metrics})

    def keep(self, name: str, write: Callable[[Path], None]) -> None:
        if not self._first:
            return
        with tempfile.TemporaryDirectory(prefix="stylejobs-") as folder:
            try:
                write(Path(folder))
            except (OSError, SafetensorError) as error:
                raise InputError(
                    f"A worker cannot write in {Path(folder).parent}: {error}. Make room there."
                ) from None
            parcel = Parcel.of(name, Place.of(folder).files())
        self._ask(self._desk.keep, parcel)
        self._post(name)

    def resume(self, read: Callable[[Path], None]) -> None:
        if parcel := self._ask(self._desk.checkpoint):
            with parcel.unpacked() as folder:
                read(folder)

    def _post(self, item: object) -> None:
        if self._first:
            self._ask(self._desk.post, item)

    @staticmethod
    def _ask(method: Any, *arguments: object) -> Any:
        if isinstance(answer := ray.get(method.remote(*arguments)), InputError):
            raise answer
        return answer
