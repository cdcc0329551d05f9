"""The training job, from a user's request to a model folder."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from stylejobs.cluster.private import ray_session
from stylejobs.imports import lasting_imports
from stylejobs.model.card import data_table
from stylejobs.model.manifest import Origin
from stylejobs.storage import Place
from stylejobs.training.recipes import changed
from stylejobs.training.request import Base, Request
from stylejobs.training.run import Run

if TYPE_CHECKING:
    from stylejobs.cluster.train import Order

log = logging.getLogger(__name__)


def run_training(request: Request) -> None:
    encoder = request.settings.encoder
    with prepared(request, "run-", {}, [encoder]) as (folder, orders):
        finish(orders[encoder], Run(folder))
        request.output.publish(Run(folder))
    log.info("Metrics, curves and TensorBoard logs are in %s", folder)


@contextmanager
def prepared(
    request: Request, prefix: str, space: Mapping[str, str], encoders: list[str]
) -> Iterator[tuple[Place, Mapping[str, "Order"]]]:
    """On Ray: the folder to work in, and an order for each encoder. Cheap checks come first."""
    settings, output = request.settings, request.output
    decisive = {name: value for name, value in asdict(settings).items() if name != "int8"}
    job: dict[str, Mapping[str, Any]] = {"setting": decisive, "the space of": space}
    output.unfinished(prefix, job)
    with request.sources() as sources:
        with lasting_imports():
            bases = {name: Base.of(changed(settings, {"encoder": name})) for name in encoders}
        job["version of"] = {name: base.version for name, base in bases.items()}
        log.info("The model will be written to %s", output.model)
        with ray_session():
            with lasting_imports():
                from stylejobs.cluster.data import bundle_parts, digests, read_corpus
                from stylejobs.cluster.hardware import choose_workers
                from stylejobs.cluster.nodes import possible_nodes, running_nodes, total
                from stylejobs.cluster.parcel import Parcel
                from stylejobs.cluster.train import Order

            counts = request.workers, request.least_workers
            workers = choose_workers(possible_nodes(), request.device, *counts)
            if workers.count > (busy := settings.busy_workers):
                log.warning("A batch has work for about %d worker(s). Raise its size.", busy)
            if not total(running_nodes(), "CPU"):
                log.info("Waiting for a node with CPUs, to prepare the data on.")
            corpus = read_corpus(sources, settings, workers.selector)
            log.info("%s", data_table(corpus.counts))
            job["the data of"] = digests(corpus)
            output.unfinished(prefix, job)

            orders, parts = {}, {}
            for name, base in bases.items():
                if (tokenizer := base.layout.tokenizer.to_str()) not in parts:
                    parts[tokenizer] = bundle_parts(corpus, base.layout, settings)
                orders[name] = Order(
                    settings=settings,
                    origin=Origin(recipe=request.recipe, data=corpus.counts),
                    parts=parts[tokenizer],
                    encoder=Parcel.of(base.folder.name, base.files()) if base.folder else None,
                    workers=workers,
                    checkpoint_s=request.checkpoint_s,
                )
            del corpus  # Its blocks would keep their nodes from shutting down.
            log.info("Asking for %d %s worker(s).", workers.count, "GPU" if workers.gpu else "CPU")
            with output.take_up(prefix, job) as folder:
                yield folder, orders


def finish(order: "Order", run: Run) -> None:
    """Train until the run has its model, and show the progress."""
    from stylejobs.cluster.train import train
    from stylejobs.training.bars import Bars

    if not run.finished():
        with closing(Bars()) as bars, closing(train(order, run)) as news:
            for item in news:
                bars.show(item)
