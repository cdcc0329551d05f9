"""From corpus files to bundles, on Ray Data. The driver sees only names, counts and hashes."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import ray
from ray.data import DataContext, Dataset, TaskPoolStrategy
from ray.data.context import ShuffleStrategy

from stylejobs.cluster.hardware import reader_selector
from stylejobs.cluster.nodes import this_machine_cpus
from stylejobs.corpora.location import Location
from stylejobs.corpora.sources import Source
from stylejobs.model.tokens import TokenLayout
from stylejobs.pairs import plan, stages, text_stages
from stylejobs.pairs.authorship import Entry
from stylejobs.pairs.counts import Count, TextCount, add_up, check_labels
from stylejobs.pairs.dealing import deal
from stylejobs.pairs.splits import BOILERPLATE_DOCUMENTS, Part
from stylejobs.training.settings import Settings

_FILES_A_TASK = 1000
_EXAMPLE_PARAGRAPHS = {"train": 200_000, "held_out": 50_000, "validation": math.inf}
"""About the most that train the stylometer, calibrate the model, and score it."""
_LEAST_EXAMPLES = 200
_WHOLE_BLOCKS: dict[str, Any] = {"batch_format": "pyarrow", "batch_size": None}

Blocks = dict[str, list[ray.ObjectRef]]
"""Arrow tables, by part."""

log = logging.getLogger(__name__)


def _configure(selector: dict[str, str] | None) -> None:
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    context = DataContext.get_current()
    context.enable_progress_bars = False
    # A run must depend on its seed, and not on which task finishes first.
    context.execution_options.preserve_order = True
    context.execution_options.label_selector = selector
    # The default hash shuffle first starts a pool of actors, which takes longer than our job.
    context.shuffle_strategy = ShuffleStrategy.SORT_SHUFFLE_PULL_BASED


@dataclass(frozen=True)
class Corpus:
    dataset: Dataset
    """Of documents, or of piles."""
    counts: list[Count] | list[TextCount]


def read_corpus(
    sources: Sequence[Source], settings: Settings, selector: dict[str, str] | None = None
) -> Corpus:
    """This and all later work on the corpus runs on the nodes that the label `selector` allows."""
    _configure(selector)
    return (_read_piles if settings.task == "verify" else _read_documents)(sources, settings)


def _read_documents(sources: Sequence[Source], settings: Settings) -> Corpus:
    """Read, split and check every corpus, composing documents where texts have authors."""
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


def _read_piles(sources: Sequence[Source], settings: Settings) -> Corpus:
    """Read every corpus, reduce it to distinct texts, and split those by author."""
    locations = list(dict.fromkeys(source.location for source in sources))
    texts = _read(text_stages.read_texts, list(sources), locations, settings)
    entries = text_stages.entries(_columns(texts, *Entry._fields))
    dealt = deal(entries, settings.check_texts, training=settings)
    seated = _map(texts, text_stages.seat_texts, seats=text_stages.seats(dealt))
    return Corpus(_map_piles(seated, text_stages.fill_pile, piles=dealt.piles), dealt.counts)


def digests(corpus: Corpus) -> dict[str, str]:
    """For each corpus, a hash of its texts, labels and split. Where it lies plays no part."""
    sums: Counter[str] = Counter()
    for row in _map(corpus.dataset, stages.digest).iter_rows():
        sums[row["corpus"]] += row["digest"]
    return {name: f"{total % 2**48:012x}" for name, total in sums.items()}


def bundle_parts(corpus: Corpus, layout: TokenLayout, settings: Settings) -> Blocks:
    """What the workers read, made in advance: they leave no CPU for a lazy dataset."""
    parts = {}
    if settings.task == "verify":
        bundles = _map(corpus.dataset, text_stages.bundle, layout=layout, settings=settings)
        parts["piles"] = _kept(_map(corpus.dataset, text_stages.checks, settings=settings))
    else:
        bundles = _map(corpus.dataset, stages.bundle, layout=layout, settings=settings)
        shares = _example_shares(corpus.counts)
        parts["documents"] = _kept(_map(corpus.dataset, stages.examples, shares=shares))
    bundles = bundles.materialize()
    batches = _columns(bundles, "shortened_texts")
    if shortened := sum(batch["shortened_texts"].to_numpy().sum() for batch in batches):
        log.info("Training reads %d long texts up to max_tokens only.", shortened)
    for part in ("train", "held_out"):
        parts[part] = _kept(_map(bundles, _only, part=part))
    return parts


def _example_shares(counts: Sequence[Count | TextCount]) -> dict[str, float]:
    shares = {}
    for part, most in _EXAMPLE_PARAGRAPHS.items():
        own = [count for count in counts if isinstance(count, Count) and count.part == part]
        paragraphs, documents = sum(c.paragraphs for c in own), sum(c.documents for c in own)
        shares[part] = max(most / paragraphs, _LEAST_EXAMPLES / documents)
    return shares


def _kept(dataset: Dataset) -> list[ray.ObjectRef]:
    """Its blocks on this node, so that the nodes that made them may be lost or shut down."""
    blocks = dataset.materialize().to_arrow_refs()
    return blocks if len(ray.nodes()) == 1 else [ray.put(ray.get(block)) for block in blocks]


def _columns(dataset: Dataset, *names: str) -> Iterable[pa.Table]:
    return dataset.select_columns(list(names)).iter_batches(batch_format="pyarrow", batch_size=None)


def _map(dataset: Dataset, stage: Callable[..., Any], **arguments: Any) -> Dataset:
    return dataset.map_batches(stage, fn_kwargs=arguments, **_WHOLE_BLOCKS)


def _map_piles(dataset: Dataset, stage: Callable[..., Any], **arguments: Any) -> Dataset:
    piles = dataset.groupby("pile")
    return piles.map_groups(stage, batch_format="pyarrow", fn_kwargs=arguments).materialize()


def _only(batch: pa.Table, part: str) -> pa.Table:
    return batch.filter(pc.field("part") == part)


def _read(
    reader: Callable[..., Any], sources: list[Source], locations: list[Location], settings: Settings
) -> Dataset:
    size = 1 if all(source.kind in ("table", "cases") for source in sources) else _FILES_A_TASK
    tasks: list[Any] = [
        ray.put(files.take(np.arange(start, min(start + size, len(files)))))
        for files in plan.file_tables(sources, locations, settings.held_out_share, settings.seed)
        for start in range(0, len(files), size)
    ]
    options: dict[str, Any] = {}
    if any(isinstance(location.root, Path) for location in locations):
        # Other nodes may lack these files, and a head node may offer no CPU.
        pool = TaskPoolStrategy(size=min(len(tasks), int(this_machine_cpus())))
        options = {"label_selector": reader_selector(), "num_cpus": 0, "compute": pool}
    dataset = (
        ray.data.from_arrow_refs(tasks)
        .map_batches(reader, fn_kwargs={"locations": locations}, **_WHOLE_BLOCKS, **options)
        .materialize()
    )
    stages.check_read(_columns(dataset, "error"), sources[0].location)
    return dataset


def _composed(passages: Dataset, settings: Settings) -> Dataset:
    columns = ["corpus", "part", "author"]
    rows = passages.select_columns(columns).iter_rows()
    counts = Counter((row["corpus"], row["part"], row["author"]) for row in rows)
    parts, piles = plan.split_authors(counts, settings.held_out_share, settings.seed)
    dealt = _map(passages, stages.deal_passages, parts=parts, piles=piles)
    return _map_piles(dealt, stages.compose_pile, seed=settings.seed, unit=settings.unit)


def _leaks(documents: Dataset) -> dict[str, frozenset[int]]:
    """No part may share text with `validation`, nor `held_out` with `train`."""
    reported = _shared(documents, "validation")
    return {"train": reported, "held_out": reported | _shared(documents, "held_out")}


def _shared(documents: Dataset, part: Part) -> frozenset[int]:
    """The fingerprints, other than boilerplate's, that a part shares with those before it."""

    def collect(among: np.ndarray | None) -> np.ndarray:
        found = _map(documents, stages.pick_fingerprints, part=part, among=among)
        batches = [batch["fingerprint"] for batch in found.iter_batches(batch_size=None)]
        return np.concatenate([np.empty(0, np.int64), *batches])

    shared, counts = np.unique(collect(among=np.unique(collect(among=None))), return_counts=True)
    return frozenset(shared[counts < BOILERPLATE_DOCUMENTS].tolist())
