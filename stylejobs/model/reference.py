"""How a population writes: what is usual, and what varies even within one author.

Two texts are compared by how they depart from the usual. Directions in which one author's texts
differ among themselves, which are mostly topics, count for less.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stylejobs.model.grams import BUCKETS
from stylejobs.model.pieces import Pieces
from stylejobs.pairs.piles import Trial

EMBEDDING = "embedding"
TOPIC = "topic"
"""The words with nothing shrunk. It tells how much of a likeness a shared subject explains."""
VIEWS = (EMBEDDING, "characters", "words", "shapes", TOPIC)
_COLUMNS = {"characters": 16_000, "words": 8000, "shapes": 8000, TOPIC: 8000}
_DIRECTIONS = dict.fromkeys(VIEWS, 64) | {EMBEDDING: 128, TOPIC: 0}
_REGISTER_COLUMNS = 50
"""The commonest shapes are function words and punctuation, whose rates tell genres apart."""


class Space(NamedTuple):
    """One view of texts."""

    columns: np.ndarray
    """The n-gram buckets that are counted; none for the embedding."""
    mean: np.ndarray
    scale: np.ndarray
    directions: np.ndarray
    """(directions, features): orthonormal, and the main ones of variation within an author."""
    shrink: np.ndarray
    """The share of each direction that is taken away."""


class Comparison(NamedTuple):
    """A row for each trial."""

    similarities: np.ndarray
    """A cosine for each view."""
    characters: np.ndarray
    """Of the known and of the questioned side."""
    registers: np.ndarray
    """How far the sides depart from the usual register together, and (log) from each other."""


@dataclass(frozen=True)
class Reference:
    spaces: dict[str, Space]

    @classmethod
    def fit(cls, pieces: Pieces, authors: np.ndarray) -> "Reference":
        """`authors` has one entry for each text; only those from 0 up take part."""
        rows = np.flatnonzero(authors[pieces.owners] >= 0)
        writers = authors[pieces.owners[rows]]
        spaces = {}
        for view in VIEWS:
            columns = _widespread(pieces, view, rows, writers)
            features = _features(pieces, view, columns, rows)
            spaces[view] = _fit_space(features, writers, columns, _DIRECTIONS[view])
        return cls(spaces)

    @classmethod
    def plain(cls, width: int) -> "Reference":
        """The embeddings as they are, and no n-grams."""
        none = np.zeros((0, width), np.float32)
        zeros = np.zeros(width, np.float32)
        return cls({EMBEDDING: Space(np.zeros(0, np.int32), zeros, zeros + 1, none, zeros[:0])})

    @classmethod
    def of_arrays(cls, arrays: Mapping[str, np.ndarray], views: Sequence[str]) -> "Reference":
        return cls({v: Space(*(arrays[f"{v}.{name}"] for name in Space._fields)) for v in views})

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            f"{view}.{name}": np.ascontiguousarray(array)
            for view, space in self.spaces.items()
            for name, array in space._asdict().items()
        }

    def compare(
        self, pieces: Pieces, trials: Sequence[Trial] | Sequence[tuple[list[int], list[int]]]
    ) -> Comparison:
        """A side of several texts counts as the mean of their pieces."""
        rows = np.arange(len(pieces.owners))
        characters = pieces.sum_by_text(np.ones(len(rows)))
        products, register = [], np.zeros((len(characters), 1))
        for view, space in self.spaces.items():
            scaled = (_features(pieces, view, space.columns, rows) - space.mean) / space.scale
            vectors = scaled - (scaled @ space.directions.T * space.shrink) @ space.directions
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
            texts = pieces.sum_by_text(vectors)
            products.append(texts @ texts.T)
            if view == "shapes":
                register = pieces.sum_by_text(scaled[:, :_REGISTER_COLUMNS])
        stacked = np.stack(products, axis=-1)

        def product(a: list[int], b: list[int]) -> np.ndarray:
            return stacked[np.ix_(a, b)].sum((0, 1), dtype=np.float64)

        found = []
        for a, b, *_ in trials:
            cosines = product(a, b) / np.sqrt((product(a, a) * product(b, b)).clip(1e-9))
            sizes = characters[a].sum(), characters[b].sum()
            u, v = register[a].sum(0) / sizes[0], register[b].sum(0) / sizes[1]
            found.append((cosines, sizes, (np.mean(u * v), np.log(np.mean((u - v) ** 2) + 0.01))))
        return Comparison(*map(np.array, zip(*found, strict=True)))


def _features(pieces: Pieces, view: str, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    if view == EMBEDDING:
        return pieces.embeddings[rows]
    # Every other bucket goes to one more column, which is dropped.
    column_of = np.full(BUCKETS, len(columns), np.int16)
    column_of[columns] = np.arange(len(columns))
    counts = np.empty((len(rows), len(columns)), np.float32)
    for own, row in zip(counts, rows, strict=True):
        own[:] = np.bincount(column_of[pieces.grams[row][view]], minlength=len(columns) + 1)[:-1]
    # The root evens out the noise of frequent and rare n-grams.
    return np.sqrt(counts / counts.sum(1, keepdims=True).clip(1))


def _widespread(pieces: Pieces, view: str, rows: np.ndarray, writers: np.ndarray) -> np.ndarray:
    """The n-grams that many authors use. One author's frequent ones are mostly their subject."""
    if view == EMBEDDING:
        return np.zeros(0, np.int32)
    spread = np.zeros(BUCKETS, np.float32)
    for writer in np.unique(writers):
        own = [np.unique(pieces.grams[row][view]) for row in rows[writers == writer]]
        buckets, counts = np.unique(np.concatenate(own), return_counts=True)
        spread[buckets] += np.log1p(counts)
    used = np.flatnonzero(spread)
    return used[np.argsort(-spread[used], kind="stable")[: _COLUMNS[view]]].astype(np.int32)


def _fit_space(features: np.ndarray, writers: np.ndarray, columns: np.ndarray, rank: int) -> Space:
    from sklearn.utils.extmath import randomized_svd  # Slow to import, and scoring spares it.

    variance = features.var(0)
    scale = np.sqrt(variance + 0.1 * np.median(variance) + 1e-12)
    within = features / scale
    for writer in np.unique(writers):
        within[writers == writer] -= within[writers == writer].mean(0)
    rank = min(rank, (len(writers) - len(np.unique(writers))) // 4, features.shape[1] // 4)
    _, spread, directions = randomized_svd(within, max(rank, 1), n_iter=2, random_state=0)
    shrink = 1 - (spread[-1] + 1e-9) / (spread + 1e-9)
    return Space(columns, features.mean(0), scale, directions, shrink)
