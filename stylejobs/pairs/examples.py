"""Labelled documents as text, for what is fitted and scored after the encoder."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import pairwise, takewhile

import pyarrow as pa
import pyarrow.compute as pc

from stylejobs.documents.document import Document
from stylejobs.pairs.liu import longest_group
from stylejobs.pairs.splits import Part


@dataclass(frozen=True)
class Example:
    corpus: str
    paragraphs: list[str]
    changes: list[int]
    authors: int | None = None

    @property
    def document(self) -> Document:
        return replace(Document.joined((text, "prose") for text in self.paragraphs), divided=True)

    def only(self, kept: Sequence[int]) -> "Example":
        """Some of its paragraphs, up to a gap of two changes, where an author may come back."""
        gaps = (sum(self.changes[a:b]) for a, b in pairwise(kept))
        changes = list(takewhile(lambda count: count < 2, gaps))
        return Example(self.corpus, [self.paragraphs[n] for n in kept[: len(changes) + 1]], changes)

    def longest_run(self) -> "Example":
        """A document by one author, which many corpora lack. It may have a single paragraph."""
        return self.only(longest_group(self.changes))


def examples_in(blocks: Iterable[pa.Table], part: Part) -> Iterator[Example]:
    """Those that have a boundary."""
    for block in blocks:
        rows = block.filter(pc.field("part") == part).select([f.name for f in fields(Example)])
        yield from (Example(**row) for row in rows.to_pylist() if row["changes"])
