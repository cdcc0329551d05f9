"""Piles: distinct texts with what is proven about their authors, few enough to hold in memory."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa


class Trial(NamedTuple):
    """A labelled question, as indices of texts."""

    known: list[int]
    questioned: list[int]
    same_author: bool


PILE_SCHEMA = pa.schema(
    {
        "corpus": pa.string(),
        "part": pa.string(),
        "texts": pa.list_(pa.string()),
        "genres": pa.list_(pa.string()),
        "authors": pa.list_(pa.int64()),
        "rivals": pa.list_(pa.list_(pa.int64())),
        "cases": pa.list_(
            pa.struct(
                {
                    "known": pa.list_(pa.int32()),
                    "questioned": pa.list_(pa.int32()),
                    "same_author": pa.bool_(),
                }
            )
        ),
    }
)


@dataclass(frozen=True, kw_only=True)
class Pile:
    corpus: str
    part: str
    authors: list[int]
    """For each text. One from 0 up has a name; one below 0 is known only through labels."""
    rivals: list[list[int]] = field(default_factory=list)
    """Pairs of authors whom a label proves different. Named authors need no such proof."""
    cases: list[Trial] = field(default_factory=list)
    """The trials to report, where they are given."""
    texts: list[str] = field(default_factory=list)
    genres: list[str] = field(default_factory=list)
    """Each text's discourse type or fandom, or an empty string."""

    @classmethod
    def of_row(cls, row: dict[str, Any]) -> "Pile":
        return replace(cls(**row), cases=[Trial(**case) for case in row["cases"]])

    def row(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in PILE_SCHEMA.names}

    @cached_property
    def by_author(self) -> dict[int, np.ndarray]:
        own = defaultdict(list)
        for text, author in enumerate(self.authors):
            own[author].append(text)
        return {author: np.array(texts) for author, texts in own.items()}

    @cached_property
    def differ(self) -> np.ndarray:
        """(texts, texts): whether two texts are proven to have different authors."""
        authors = np.array(self.authors)
        named = authors >= 0
        proven = (authors[:, None] != authors) & named[:, None] & named
        for a, b in self.rivals:
            proven[np.ix_(self.by_author[a], self.by_author[b])] = True
        return proven | proven.T

    def label_counts(self) -> tuple[int, int]:
        """Same-author and different-author: the given cases, or else all the proven pairs."""
        if self.cases:
            same = sum(case.same_author for case in self.cases)
            return same, len(self.cases) - same
        sizes = {author: len(texts) for author, texts in self.by_author.items()}
        named = [size for author, size in sizes.items() if author >= 0]
        different = (sum(named) ** 2 - sum(size**2 for size in named)) // 2
        different += sum(sizes[a] * sizes[b] for a, b in self.rivals)
        return sum(size * (size - 1) // 2 for size in sizes.values()), different
