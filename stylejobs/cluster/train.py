"""Running the training loop on Ray Train's workers."""

import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa
import ray.train
import torch
from ray.data import Dataset
from ray.train import Checkpoint, CheckpointConfig, RunConfig, ScalingConfig
from ray.train.torch import TorchTrainer
from ray.util.queue import Queue

from stylejobs.cluster.hardware import Workers
from stylejobs.cluster.rendezvous import torch_config
from stylejobs.errors import InputError
from stylejobs.model.manifest import Origin
from stylejobs.pairs.piles import Pile
from stylejobs.pairs.shard import Shard
from stylejobs.pairs.text_stages import piles_in
from stylejobs.training.fit import train_detector, train_verifier
from stylejobs.training.loop import Metrics, make_accelerator
from stylejobs.training.settings import Settings


def train(
    parts: dict[str, Dataset],
    settings: Settings,
    origin: Origin,
    workers: Workers,
    run_folder: Path,
    listen: Callable[[Metrics], None],
) -> Path:
    """Train, pass rank 0's news to `listen`, and return the finished model's folder."""
    news = Queue(actor_options={"num_cpus": 0})
    scratch = tempfile.TemporaryDirectory()
    trainer = TorchTrainer(
        _work,
        torch_config=torch_config(Path(scratch.name)),
        train_loop_config={
            "settings": asdict(settings),
            "origin": origin,
            "workers": workers,
            "news": news,
            "blocks": {
                name: _shards(dataset, workers.count, split=name != "piles")
                for name, dataset in parts.items()
            },
        },
        scaling_config=ScalingConfig(
            num_workers=workers.count,
            use_gpu=workers.gpu,
            resources_per_worker={"CPU": workers.cpus} | ({"GPU": 1} if workers.gpu else {}),
        ),
        run_config=RunConfig(
            name=run_folder.name,
            storage_path=str(run_folder.parent),
            # The best encoder so far, and at the end the model.
            checkpoint_config=CheckpointConfig(num_to_keep=1),
        ),
    )
    finished = threading.Event()
    with scratch, ThreadPoolExecutor(1) as pool:
        relaying = pool.submit(_relay, news, listen, finished)
        try:
            model = _fit(trainer)
        finally:
            # A thread that calls Ray after its shutdown ends the whole process.
            finished.set()
    relaying.result()
    return model


def _fit(trainer: TorchTrainer) -> Path:
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        checkpoint = trainer.fit().checkpoint
    except ray.train.WorkerGroupError as error:
        mistakes = [e for e in error.worker_failures.values() if isinstance(e, InputError)]
        raise (mistakes[0] if mistakes else error) from None
    except SystemExit:
        # `fit` takes over Ctrl-C, ends the workers and exits with a status of its own (Ray 2.61).
        raise KeyboardInterrupt from None
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
    assert checkpoint is not None
    return Path(checkpoint.path)


def _relay(news: Queue, listen: Callable[[Metrics], None], finished: threading.Event) -> None:
    last = False
    while not last:
        last = finished.wait(0.5)
        for item in news.get_nowait_batch(news.size()):
            listen(item)


def _shards(dataset: Dataset, ranks: int, *, split: bool) -> list[list[ray.ObjectRef]]:
    """Each rank's Arrow blocks.

    Train's own split drops rows to make shards equal, and deals them out differently each run. A
    `DataConfig` of ours would run once the workers hold every CPU, and hang (Ray 2.61).
    """
    if ranks == 1 or not split:
        return [dataset.to_arrow_refs()] * ranks
    cuts = [dataset.count() * rank // ranks for rank in range(1, ranks)]
    return [piece.to_arrow_refs() for piece in dataset.split_at_indices(cuts)]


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
    reporter = _RayReporter(config["news"])

    def blocks(name: str) -> Iterable[pa.Table]:
        return filter(len, map(ray.get, config["blocks"][name][accelerator.process_index]))

    def shard(name: str) -> Shard:
        return Shard(list(blocks(name)))

    def piles() -> Iterable[Pile]:
        return (pile for block in blocks("piles") for pile in piles_in(block))

    common = accelerator, settings, config["origin"], shard("train"), shard("held_out")
    if settings.task == "verify":
        train_verifier(*common, piles, reporter)
    else:
        train_detector(*common, shard("validation"), reporter)
