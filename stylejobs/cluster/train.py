"""Running the training loop on Ray Train's workers, and starting them again when one is lost."""

import logging
import os
import tempfile
import time
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray.train
from ray.train.v2.api.config import RunConfig, ScalingConfig

from stylejobs.cluster.controller import Introduction, Trainer, free_orphans
from stylejobs.cluster.desk import Desk
from stylejobs.cluster.hardware import Reminder, Workers
from stylejobs.cluster.nodes import this_node
from stylejobs.cluster.parcel import Parcel
from stylejobs.cluster.rendezvous import torch_config
from stylejobs.errors import InputError, PassingError
from stylejobs.imports import lasting_imports
from stylejobs.model.manifest import Origin
from stylejobs.training.journal import Journal, News
from stylejobs.training.run import Run
from stylejobs.training.settings import Settings

_MAX_FAILURES = 5
"""In a row, with no new checkpoint between them."""
_PAUSE_S = 10
_POLL_S = 0.2
_ABORT_S = 10
_ELASTIC_START_S = 10
"""Ray 2.61 sizes an elastic group by a view of the cluster that is up to 20 s old. After a node is
lost, it would wait a minute for workers that cannot come."""
CPU_ENVIRONMENT = {
    # oneDNN compiles a kernel for each length of sequence, and by default keeps only 1,024.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "16384",
    "LRU_CACHE_CAPACITY": "16384",
    # Kernels fragment glibc's heap. Ray brings jemalloc on Linux; a node without it ignores this.
    "LD_PRELOAD": str(Path(ray.__file__).parent / "core/libjemalloc.so"),
    # The next step reuses the pages that one frees. Keeping them for good would grow without bound.
    "MALLOC_CONF": "thp:always,oversize_threshold:0,dirty_decay_ms:10000",
}

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Order:
    """All that the workers need."""

    settings: Settings
    origin: Origin
    parts: dict[str, list[ray.ObjectRef]]
    encoder: Parcel | None
    """A folder, which other nodes may lack. Each fetches a Hub id for itself."""
    workers: Workers
    checkpoint_s: float
    rungs: tuple[float, ...] = ()


def train(order: Order, run: Run) -> Generator[News, None, float]:
    """Go on from the run's checkpoint, yield its news, and return the held-out score.

    Closing the generator ends the workers.
    """
    logging.getLogger("ray.train").setLevel(logging.ERROR)
    failures, checkpoint = 0, run.checkpoint()
    with closing(Journal(run.folder)) as journal:
        while True:
            if checkpoint:
                log.info("Continuing from %s.", checkpoint.name)
            try:
                return (yield from _attempt(order, run, journal))
            except ray.train.TrainingFailedError as error:
                before, checkpoint = checkpoint, run.checkpoint()
                failures = failures + 1 if checkpoint == before else 1
                cause = _cause(error)
                mistake = isinstance(cause, InputError)
                if failures == _MAX_FAILURES or (mistake and not isinstance(cause, PassingError)):
                    if mistake:
                        raise cause from None
                    log.error("Giving up. The same command goes on from the last checkpoint.")
                    raise
                log.warning("A worker failed: %s", str(cause).strip().partition("\n")[0])
                time.sleep(_PAUSE_S * (failures - 1))


def _attempt(order: Order, run: Run, journal: Journal) -> Generator[News, None, float]:
    options = {"num_cpus": 0, "max_concurrency": 4, "label_selector": this_node()}
    desk: Any = ray.remote(Desk).options(**options).remote(run)
    reminder, controller, begun = Reminder(order.workers), None, False
    # The pool is left first: a thread that calls Ray after its shutdown ends the whole process.
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as pool:
        fitting: Future[Any] = pool.submit(
            _trainer(order, desk, Path(scratch)).named(str(run.folder)).fit
        )
        try:
            running = True
            while running:
                running = bool(wait([fitting], _POLL_S).not_done)
                reminder.tick()
                if not begun:
                    free_orphans()
                for item in ray.get(desk.collect.remote()):
                    if isinstance(item, dict):
                        begun = True
                        journal.record(item)
                        yield item
                    elif isinstance(item, str):  # The name of a folder that was kept.
                        journal.upload()
                    else:
                        controller = item
        finally:
            _end(fitting, desk, controller)
    return fitting.result().return_value


def _trainer(order: Order, desk: Any, scratch: Path) -> Trainer:
    workers = order.workers
    if workers.least:
        os.environ.setdefault("RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S", str(_ELASTIC_START_S))
    callbacks: list[Any] = [Introduction(desk)]
    return Trainer(
        lambda: _work(order, desk),
        torch_config=torch_config(scratch),
        scaling_config=ScalingConfig(
            num_workers=(workers.least, workers.count) if workers.least else workers.count,
            use_gpu=workers.gpu,
            resources_per_worker={"CPU": workers.cpus} | ({"GPU": 1} if workers.gpu else {}),
            label_selector=workers.selector,
            # Taking in new workers loses the steps since the last checkpoint.
            elastic_resize_monitor_interval_s=1.1 * order.checkpoint_s + 30,
        ),
        run_config=RunConfig(
            storage_path=str(scratch),
            callbacks=callbacks,
            worker_runtime_env={} if workers.gpu else {"env_vars": CPU_ENVIRONMENT},
        ),
    )


def _work(order: Order, desk: Any) -> Any:
    with lasting_imports():  # Of transformers, which only workers need.
        from stylejobs.cluster.worker import work

    return work(order, desk)


def _end(fitting: Future[Any], desk: Any, controller: Any) -> None:
    while not fitting.done():
        if controller is None:
            mail = ray.get(desk.collect.remote())
            controller = next((i for i in mail if isinstance(i, ray.actor.ActorHandle)), None)
            wait([fitting], _POLL_S)
            continue
        controller.abort.remote()
        if wait([fitting], _ABORT_S).not_done:  # It answers nothing while it waits for nodes.
            ray.kill(controller)
            wait([fitting])
    ray.kill(desk)


def _cause(error: Exception) -> BaseException:
    """Once one rank has failed, the others fail for having lost it."""
    if isinstance(error, ray.train.WorkerGroupError):
        return max(error.worker_failures.values(), key=lambda e: isinstance(e, InputError))
    return getattr(error, "controller_failure", error)
