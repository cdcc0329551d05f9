"""From corpus files to bundles, on Ray Data. The driver sees only names, counts and hashes."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import ray
from ray.data import DataContext, Dataset
from ray.data.context import ShuffleStrategy

from stylejobs.corpora.location import Location
from stylejobs.corpora.sources import Source
from stylejobs.model.tokens import TokenLayout
from stylejobs.pairs import plan, stages, text_stages
from stylejobs.pairs.authorship import Entry
from stylejobs.pairs.counts import Count, TextCount, add_up, check_labels
from stylejobs.pairs.dealing import deal
from stylejobs.pairs.splits import BOILERPLATE_DOCUMENTS
from stylejobs.training.settings import Settings

_FILES_A_TASK = 1000

log = logging.getLogger(__name__)


def _configure() -> None:
    context = DataContext.get_current()
    context.enable_progress_bars = False
    # A run must depend on its seed, and not on which task finishes first.
    context.execution_options.preserve_order = True
    # The default hash shuffle first starts a pool of actors, which takes longer than our job.
    context.shuffle_strategy = ShuffleStrategy.SORT_SHUFFLE_PULL_BASED


@dataclass(frozen=True)
class Corpus:
    dataset: Dataset
    """Of documents, or of piles."""
    counts: list[Count] | list[TextCount]


def read_documents(sources: Sequence[Source], settings: Settings) -> Corpus:
    """Read, split and check every corpus, composing documents where texts have authors."""
    _configure()
    locations = list(dict.fromkeys(source.location for source in sources))
    datasets = []
    if problems := [source for source in sources if source.kind == "problem"]:
        datasets.append(_read(stages.read_problems, problems, locations, settings))
    if authored := [source for source in sources if source.kind != "problem"]:
        passages = _read(stages.read_passages, authored, locations, settings)
        datasets.append(_composed(passages, settings))
    documents = reduce(Dataset.union, datasets)
    documents = _map(
        documents, stages.set_aside, leaks=_leaks(documents), train_share=settings.train_share
    ).materialize()

    counts = add_up(_map(documents, stages.tally).iter_rows())
    check_labels(counts)
    return Corpus(documents, counts)


def read_piles(sources: Sequence[Source], settings: Settings) -> Corpus:
    """Read every corpus, reduce it to distinct texts, and split those by author."""
    _configure()
    locations = list(dict.fromkeys(source.location for source in sources))
    texts = _read(text_stages.read_texts, list(sources), locations, settings)
    entries = text_stages.entries(_columns(texts, *Entry._fields))
    dealt = deal(entries, settings.check_texts, training=settings)
    seated = _map(texts, text_stages.seat_texts, seats=text_stages.seats(dealt))
    return Corpus(_map_piles(seated, text_stages.fill_pile, piles=dealt.piles), dealt.counts)


def bundle_parts(corpus: Corpus, layout: TokenLayout, settings: Settings) -> dict[str, Dataset]:
    """What the workers read, materialized: they leave no CPU for a lazy dataset."""
    parts = {}
    if settings.task == "verify":
        bundles = _map(corpus.dataset, text_stages.bundle, layout=layout, settings=settings)
        parts["piles"] = _map(corpus.dataset, text_stages.checks, settings=settings).materialize()
    else:
        bundles = _map(corpus.dataset, stages.bundle, layout=layout, limit=settings.bundle_tokens)
    bundles = bundles.materialize()
    batches = _columns(bundles, "shortened_texts")
    if shortened := sum(batch["shortened_texts"].to_numpy().sum() for batch in batches):
        log.info("Training reads %d long texts up to max_tokens only.", shortened)
    for part in ["train", "held_out", *["validation"] * (settings.task == "change")]:
        parts[part] = _map(bundles, _only, part=part).materialize()
    return parts


def _columns(dataset: Dataset, *names: str) -> Iterable[pa.Table]:
    return dataset.select_columns(list(names)).iter_batches(batch_format="pyarrow", batch_size=None)


def _map(dataset: Dataset, stage: Callable[..., Any], **arguments: Any) -> Dataset:
    return dataset.map_batches(stage, batch_format="pyarrow", batch_size=None, fn_kwargs=arguments)


def _map_piles(dataset: Dataset, stage: Callable[..., Any], **arguments: Any) -> Dataset:
    piles = dataset.groupby("pile")
    return piles.map_groups(stage, batch_format="pyarrow", fn_kwargs=arguments).materialize()


def _only(batch: pa.Table, part: str) -> pa.Table:
    return batch.filter(pc.field("part") == part)


def _read(
    reader: Callable[..., Any], sources: list[Source], locations: list[Location], settings: Settings
) -> Dataset:
    files = plan.file_table(sources, locations, settings.held_out_share, settings.seed)
    size = 1 if all(source.kind in ("table", "cases") for source in sources) else _FILES_A_TASK
    tasks = [files.take(np.arange(len(files))[i : i + size]) for i in range(0, len(files), size)]
    dataset = _map(ray.data.from_arrow(tasks), reader, locations=locations).materialize()
    stages.check_read(_columns(dataset, "error"), sources[0].location)
    return dataset


def _composed(passages: Dataset, settings: Settings) -> Dataset:
    columns = ["corpus", "part", "author"]
    rows = passages.select_columns(columns).iter_rows()
    counts = Counter((row["corpus"], row["part"], row["author"]) for row in rows)
    parts, piles = plan.split_authors(counts, settings.held_out_share, settings.seed)
    dealt = _map(passages, stages.deal_passages, parts=parts, piles=piles)
    return _map_piles(dealt, stages.compose_pile, seed=settings.seed)


def _leaks(documents: Dataset) -> frozenset[int]:
    """The fingerprints, other than boilerplate's, that validation shares with other parts."""

    def collect(among: np.ndarray | None) -> np.ndarray:
        found = _map(documents, stages.pick_fingerprints, among=among)
        batches = [batch["fingerprint"] for batch in found.iter_batches(batch_size=None)]
        return np.concatenate([np.empty(0, np.int64), *batches])

    shared, counts = np.unique(collect(among=collect(among=None)), return_counts=True)
    return frozenset(shared[counts < BOILERPLATE_DOCUMENTS].tolist())
