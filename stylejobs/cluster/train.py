"""Running the training loop on Ray Train's workers."""

import contextlib
import os
import tempfile
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import asdict
from pathlib import Path
from typing import Any

import ray.train
import torch
from ray.data import DataIterator, Dataset
from ray.train import Checkpoint, CheckpointConfig, DataConfig, RunConfig, ScalingConfig
from ray.train.torch import TorchTrainer
from ray.util.queue import Empty, Queue

from stylejobs.cluster.hardware import Workers
from stylejobs.errors import InputError
from stylejobs.model.manifest import Origin
from stylejobs.pairs.shard import Shard
from stylejobs.pairs.splits import USED_PARTS, Part
from stylejobs.training.fit import fit
from stylejobs.training.loop import Metrics, make_accelerator
from stylejobs.training.settings import Settings


def train(
    parts: Mapping[Part, Dataset],
    settings: Settings,
    origin: Origin,
    workers: Workers,
    run_folder: Path,
    listen: Callable[[Metrics], None],
) -> Path:
    """Train, pass rank 0's news to `listen`, and return the finished model's folder."""
    news = Queue(actor_options={"num_cpus": 0})
    trainer = TorchTrainer(
        _work,
        train_loop_config={
            "settings": asdict(settings),
            "origin": origin,
            "workers": workers,
            "news": news,
        },
        scaling_config=ScalingConfig(
            num_workers=workers.count,
            use_gpu=workers.gpu,
            resources_per_worker={"CPU": workers.cpus} | ({"GPU": 1} if workers.gpu else {}),
        ),
        datasets={str(part): dataset for part, dataset in parts.items()},
        dataset_config=_FixedShards(),
        run_config=RunConfig(
            name=run_folder.name,
            storage_path=str(run_folder.parent),
            # The best encoder so far, and at the end the model.
            checkpoint_config=CheckpointConfig(num_to_keep=1),
        ),
    )
    result = _in_background(trainer.fit)
    finished = False
    while not finished:
        finished = result.done()
        with contextlib.suppress(Empty):
            while True:
                listen(news.get(timeout=0.5))
    try:
        return Path(result.result().checkpoint.path)
    except ray.train.WorkerGroupError as error:
        mistakes = [e for e in error.worker_failures.values() if isinstance(e, InputError)]
        raise (mistakes[0] if mistakes else error) from None


def _in_background(call: Callable[[], Any]) -> Future[Any]:
    """On the main thread, `fit` would take over Ctrl-C and exit with status 0 (Ray 2.61)."""
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class _FixedShards(DataConfig):
    """Ray's own split drops rows to make shards equal, and deals them out differently each run."""

    def configure(
        self, datasets: dict[str, Dataset], world_size: int, *_: Any, **__: Any
    ) -> list[dict[str, DataIterator]]:
        shards: list[dict[str, DataIterator]] = [{} for _ in range(world_size)]
        for name, dataset in datasets.items():
            cuts = [dataset.count() * rank // world_size for rank in range(1, world_size)]
            pieces = dataset.split_at_indices(cuts) if cuts else [dataset]
            for shard, piece in zip(shards, pieces, strict=True):
                shard[name] = piece.iterator()
        return shards


class _RayReporter:
    def __init__(self, news: Queue) -> None:
        self._news = news
        self._first = ray.train.get_context().get_world_rank() == 0

    def log(self, stage: str, done: float, **metrics: float) -> None:
        if self._first:
            self._news.put({"stage": stage, "done": done, **metrics})

    def checkpoint(self, name: str, metrics: Metrics, write: Callable[[Path], None]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            if self._first:
                write(Path(folder))
            checkpoint = Checkpoint.from_directory(folder) if self._first else None
            ray.train.report(metrics, checkpoint, checkpoint_dir_name=name)


def _work(config: dict[str, Any]) -> None:
    settings, workers = Settings(**config["settings"]), config["workers"]
    accelerator = make_accelerator(settings, gpu=workers.gpu)
    torch.set_num_threads(min(workers.cpus, os.cpu_count() or 1))
    shards = []
    for part in USED_PARTS:
        blocks = ray.train.get_dataset_shard(part)
        shards.append(Shard(list(blocks.iter_batches(batch_size=None, batch_format="pyarrow"))))
    train, held_out, validation = shards
    reporter = _RayReporter(config["news"])
    fit(accelerator, settings, config["origin"], train, held_out, validation, reporter)
