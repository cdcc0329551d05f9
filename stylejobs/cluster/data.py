"""From corpus files to bundles, on Ray Data. The driver sees only names, counts and hashes."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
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
from stylejobs.errors import InputError
from stylejobs.model.tokens import TokenLayout
from stylejobs.pairs import plan, stages
from stylejobs.pairs.counts import Count, check_labels
from stylejobs.pairs.splits import BOILERPLATE_DOCUMENTS, USED_PARTS, Part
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
class Documents:
    dataset: Dataset
    counts: list[Count]


def read_documents(sources: Sequence[Source], settings: Settings) -> Documents:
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

    totals: dict[tuple[str, str], Counter[str]] = {}
    for row in _map(documents, stages.tally).iter_rows():
        totals.setdefault((row.pop("corpus"), row.pop("part")), Counter()).update(row)
    counts = [Count(corpus=c, part=p, **total) for (c, p), total in sorted(totals.items())]
    check_labels(counts)
    return Documents(documents, counts)


def bundle_parts(
    documents: Documents, layout: TokenLayout, settings: Settings
) -> dict[Part, Dataset]:
    """Bundles for each part, materialized: Train's workers leave no CPU for a lazy dataset."""
    bundles = _map(
        documents.dataset, stages.bundle, layout=layout, limit=settings.bundle_tokens
    ).materialize()
    batches = bundles.select_columns(["shortened_texts"]).iter_batches(batch_size=None)
    if shortened := sum(batch["shortened_texts"].sum() for batch in batches):
        log.info("Training reads %d long paragraphs up to max_tokens only.", shortened)
    return {part: _map(bundles, _only, part=part).materialize() for part in USED_PARTS}


def _map(dataset: Dataset, stage: Callable[..., Any], **arguments: Any) -> Dataset:
    return dataset.map_batches(stage, batch_format="pyarrow", batch_size=None, fn_kwargs=arguments)


def _only(batch: pa.Table, part: Part) -> pa.Table:
    return batch.filter(pc.field("part") == part)


def _read(
    reader: Callable[..., Any], sources: list[Source], locations: list[Location], settings: Settings
) -> Dataset:
    files = plan.file_table(sources, locations, settings.held_out_share, settings.seed)
    size = 1 if all(source.kind == "table" for source in sources) else _FILES_A_TASK
    tasks = [files.take(np.arange(len(files))[i : i + size]) for i in range(0, len(files), size)]
    dataset = _map(ray.data.from_arrow(tasks), reader, locations=locations).materialize()
    if not dataset.count():
        raise InputError(f"{sources[0].location} holds no text. Check the path.")
    for batch in dataset.select_columns(["error"]).iter_batches(
        batch_format="pyarrow", batch_size=None
    ):
        if errors := batch["error"].drop_null():
            raise InputError(errors[0].as_py())
    return dataset


def _composed(passages: Dataset, settings: Settings) -> Dataset:
    columns = ["corpus", "part", "author"]
    rows = passages.select_columns(columns).iter_rows()
    counts = Counter((row["corpus"], row["part"], row["author"]) for row in rows)
    parts, piles = plan.split_authors(counts, settings.held_out_share, settings.seed)
    return (
        _map(passages, stages.deal_passages, parts=parts, piles=piles)
        .groupby("pile")
        .map_groups(stages.compose_pile, batch_format="pyarrow", fn_kwargs={"seed": settings.seed})
        .materialize()
    )


def _leaks(documents: Dataset) -> frozenset[int]:
    """The fingerprints, other than boilerplate's, that validation shares with other parts."""

    def collect(among: np.ndarray | None) -> np.ndarray:
        found = _map(documents, stages.pick_fingerprints, among=among)
        batches = [batch["fingerprint"] for batch in found.iter_batches(batch_size=None)]
        return np.concatenate([np.empty(0, np.int64), *batches])

    shared, counts = np.unique(collect(among=collect(among=None)), return_counts=True)
    return frozenset(shared[counts < BOILERPLATE_DOCUMENTS].tolist())
