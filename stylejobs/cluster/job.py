"""The training job, from a user's options to a model folder."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from stylejobs.cluster.private import ray_session
from stylejobs.corpora.demo import write_demo
from stylejobs.corpora.sources import find_sources
from stylejobs.model.card import data_table
from stylejobs.model.manifest import Origin
from stylejobs.training.output import Output
from stylejobs.training.settings import Settings

if TYPE_CHECKING:
    from stylejobs.cluster.hardware import Device

log = logging.getLogger(__name__)


def run_training(
    data: Sequence[Path],
    recipe: str,
    settings: Settings,
    output: Output,
    *,
    workers: int,
    device: "Device",
) -> None:
    """Train on `data`, or on the demo corpus if there is none. The cheapest checks come first."""
    sources = find_sources(data or [write_demo(output.folder)], settings.task)

    from stylejobs.model.pretrained import inspect_encoder
    from stylejobs.model.tokens import TokenLayout
    from stylejobs.training.journal import Journal

    if (folder := Path(settings.encoder).expanduser()).is_dir():
        # Workers have another working directory.
        settings = replace(settings, encoder=str(folder.resolve()))
    _, tokenizer = inspect_encoder(settings.encoder, settings.layers, settings.max_tokens)
    layout = TokenLayout.of(tokenizer.backend_tokenizer, settings.max_tokens)

    log.info("The model will be written to %s", output.model)
    with ray_session():
        from stylejobs.cluster.data import bundle_parts, read_documents, read_piles
        from stylejobs.cluster.hardware import choose_workers, possible_nodes
        from stylejobs.cluster.train import train

        for name in ("ray.data", "ray.train"):
            logging.getLogger(name).setLevel(logging.ERROR)
        chosen = choose_workers(possible_nodes(), device, workers)
        corpus = (read_piles if settings.task == "verify" else read_documents)(sources, settings)
        origin = Origin(recipe=recipe, data=corpus.counts)
        log.info("%s", data_table(corpus.counts))
        parts = bundle_parts(corpus, layout, settings)
        log.info("Waiting for %d %s worker(s).", chosen.count, "GPU" if chosen.gpu else "CPU")
        run_folder = output.new_run()
        with closing(Journal(run_folder)) as journal:
            finished = train(parts, settings, origin, chosen, run_folder, journal.record)
    output.publish(finished)
    log.info("Metrics, curves and TensorBoard logs are in %s", run_folder)
