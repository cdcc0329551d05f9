"""Labelled documents as text, for what is fitted and scored after the encoder."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields

import pyarrow as pa
import pyarrow.compute as pc

from stylejobs.pairs.liu import groups_of
from stylejobs.pairs.splits import Part


@dataclass(frozen=True)
class Example:
    corpus: str
    paragraphs: list[str]
    changes: list[int]
    authors: int | None = None

    def longest_run(self) -> "Example":
        """A document by one author, which many corpora lack. It may have a single paragraph."""
        run = max(groups_of(self.changes), key=len)
        return Example(self.corpus, self.paragraphs[run.start : run.stop], [0] * (len(run) - 1), 1)


def examples_in(blocks: Iterable[pa.Table], part: Part) -> Iterator[Example]:
    """Those that have a boundary."""
    for block in blocks:
        rows = block.filter(pc.field("part") == part).select([f.name for f in fields(Example)])
        yield from (Example(**row) for row in rows.to_pylist() if row["changes"])
