"""Bundles as rows of an Arrow table, which a worker reads in place."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stylejobs.pairs.bundles import Bundle

BUNDLE_SCHEMA = pa.schema(
    {
        "part": pa.string(),
        "corpus": pa.string(),
        "tokens": pa.int64(),
        "shortened_texts": pa.int64(),
        "texts": pa.list_(pa.list_(pa.int32())),
        "pairs": pa.list_(pa.list_(pa.int32(), 3)),
    }
)


def bundle_row(bundle: Bundle, part: str, shortened_texts: int = 0) -> dict[str, Any]:
    tokens = sum(len(text) + 1 for text in bundle.texts)  # One for each text's separator.
    counts = {"tokens": tokens, "shortened_texts": shortened_texts}
    return {"part": part, **counts, **vars(bundle)}


class BundleTable:
    """A part of the corpus. Every worker sees all of it."""

    def __init__(self, blocks: Sequence[pa.Table]) -> None:
        self._table = pa.concat_tables(blocks) if blocks else BUNDLE_SCHEMA.empty_table()
        self._texts, self._pairs = self._table["texts"], self._table["pairs"]
        self._corpus = self._table["corpus"]
        self.corpora: list[str] = sorted(self._corpus.unique().to_pylist())
        self.tokens: np.ndarray = self._table["tokens"].to_numpy()
        self.text_counts: np.ndarray = pc.list_value_length(self._texts).to_numpy()
        self.pair_counts: np.ndarray = pc.list_value_length(self._pairs).to_numpy()

    def __len__(self) -> int:
        return len(self._table)

    def __getitem__(self, row: int) -> Bundle:
        pairs = list(map(tuple, self._pairs[row].as_py()))
        return Bundle(self._texts[row].as_py(), pairs, self._corpus[row].as_py())

    def __iter__(self) -> Iterator[Bundle]:
        return map(self.__getitem__, range(len(self)))

    def same_author_counts(self) -> np.ndarray:
        """For each row, how many of its pairs have one author."""
        labels = pc.list_element(pc.list_flatten(self._pairs), 2).to_numpy()
        return np.bincount(np.repeat(np.arange(len(self)), self.pair_counts), labels, len(self))

    def pick(self, row: int, pair_indices: Sequence[int]) -> Bundle:
        """Some of a row's pairs, with each text that they use, once."""
        pairs = [self._pairs[row][index].as_py() for index in pair_indices]
        used = sorted({text for pair in pairs for text in pair[:2]})
        return Bundle(
            [self._texts[row][text].as_py() for text in used],
            [(used.index(i), used.index(j), same_author) for i, j, same_author in pairs],
        )
