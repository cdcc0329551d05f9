"""The stages run in this process, for the few examples that calibrate a model."""

from collections.abc import Callable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from stylejobs.corpora.sources import Source
from stylejobs.documents.sentences import Unit
from stylejobs.pairs import plan, stages, text_stages
from stylejobs.pairs.counts import Count, TextCount, add_up, check_labels
from stylejobs.pairs.dealing import deal
from stylejobs.training.settings import Settings


def read_documents(sources: list[Source], unit: Unit) -> tuple[pa.Table, list[Count]]:
    """All of them as `held_out`."""
    tables = []
    if problems := [source for source in sources if source.kind == "problem"]:
        tables.append(_read(stages.read_problems, problems))
    if authored := [source for source in sources if source.kind != "problem"]:
        passages = _read(stages.read_passages, authored)
        tables += [stages.compose_pile(own, 0, unit) for own in _groups(passages, "corpus")]
    documents = stages.with_part(pa.concat_tables(tables), "held_out")
    counts = add_up(stages.tally(documents).to_pylist())
    check_labels(counts, ["held_out"])
    return documents, counts


def read_piles(
    sources: list[Source], check_texts: int, training: Settings | None = None
) -> tuple[pa.Table, list[TextCount]]:
    texts = _read(text_stages.read_texts, sources)
    dealt = deal(text_stages.entries([texts]), check_texts, training=training)
    seated = text_stages.seat_texts(texts, text_stages.seats(dealt))
    piles = [text_stages.fill_pile(own, dealt.piles) for own in _groups(seated, "pile")]
    return pa.concat_tables(piles), dealt.counts


def _read(reader: Callable[..., Iterator[pa.Table]], sources: list[Source]) -> pa.Table:
    locations = list(dict.fromkeys(source.location for source in sources))
    tables = plan.file_tables(sources, locations, share=0, seed=0)
    blocks = [block for files in tables for block in reader(files, locations)]
    stages.check_read(blocks, sources[0].location)
    return pa.concat_tables(blocks)


def _groups(table: pa.Table, column: str) -> Iterator[pa.Table]:
    values = sorted(table[column].unique().to_pylist())
    return (table.filter(pc.field(column) == value) for value in values)
