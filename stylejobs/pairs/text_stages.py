"""The steps from files to piles and bundles for verification, each a function of an Arrow batch."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa

from stylejobs.corpora import cases
from stylejobs.corpora.authored import author_name
from stylejobs.corpora.location import Location
from stylejobs.corpora.text import clean
from stylejobs.model.tokens import TokenLayout
from stylejobs.pairs.authorship import Entry
from stylejobs.pairs.bundles import Bundle
from stylejobs.pairs.dealing import Deal
from stylejobs.pairs.huang import huang_pairs
from stylejobs.pairs.liu import Pair
from stylejobs.pairs.piles import PILE_SCHEMA, Pile, Trial
from stylejobs.pairs.splits import draw
from stylejobs.pairs.stages import authored_texts, blocks
from stylejobs.pairs.table import BUNDLE_SCHEMA, bundle_row
from stylejobs.training.settings import Settings

TEXT_SCHEMA = pa.schema(
    dict.fromkeys(["corpus", "author", "case", "text", "genre", "error"], pa.string())
    | dict.fromkeys(["validation", "questioned", "same_author"], pa.bool_())
    | dict.fromkeys(["row", "key"], pa.int64())
)
_HELD_OUT_BUNDLE_TOKENS = 100_000
"""Enough to rank checkpoints, and quick enough to do so often."""


def read_texts(files: pa.Table, locations: Sequence[Location]) -> Iterator[pa.Table]:
    """A row for each occurrence of a text. Only its first in a file holds the text itself."""

    def rows() -> Iterator[dict[str, Any]]:
        for file in files.to_pylist():
            origin = {"corpus": file["corpus"], "validation": file["part"] == "validation"}
            seen: dict[bytes, dict[str, int]] = {}
            for number, row in enumerate(_occurrences(file, locations[file["location"]])):
                if (digest := sha256(row["text"].encode()).digest()) in seen:
                    yield origin | row | seen[digest] | {"text": None}
                elif text := clean(row["text"]):
                    place = draw(file["location"], file["file"], number)
                    seen[digest] = {"key": draw(text.split()), "row": place}
                    yield origin | row | seen[digest] | {"text": text}

    return blocks(rows(), TEXT_SCHEMA)


def entries(batches: Iterable[pa.Table]) -> list[Entry]:
    columns = list(Entry._fields)
    return [Entry(**row) for batch in batches for row in batch.select(columns).to_pylist()]


def seats(deal: Deal) -> dict[int, list[tuple[int, int]]]:
    """For each row that is needed: the piles that it goes to, and its position in each."""
    found = defaultdict(list)
    for pile, rows in enumerate(deal.rows):
        for position, row in enumerate(rows):
            found[row].append((pile, position))
    return dict(found)


def seat_texts(batch: pa.Table, seats: dict[int, list[tuple[int, int]]]) -> pa.Table:
    batch = batch.filter(batch["text"].is_valid())
    rows = batch["row"].to_pylist()
    found = [(index, *seat) for index, row in enumerate(rows) for seat in seats.get(row, [])]
    index, pile, position = np.array(found, np.int64).reshape(-1, 3).T
    seated = batch.select(["text", "genre"]).take(index)
    return seated.append_column("pile", pa.array(pile)).append_column("seat", pa.array(position))


def fill_pile(seated: pa.Table, piles: Sequence[Pile]) -> pa.Table:
    """One row: the pile that all these texts were seated in."""
    columns = seated.sort_by("seat").to_pydict()
    pile = replace(piles[columns["pile"][0]], texts=columns["text"], genres=columns["genre"])
    return pa.Table.from_pylist([pile.row()], PILE_SCHEMA)


def piles_in(batch: pa.Table) -> Iterator[Pile]:
    return (Pile.of_row(batch.slice(row, 1).to_pylist()[0]) for row in range(len(batch)))


def randomness(pile: Pile, seed: int) -> np.random.Generator:
    return np.random.default_rng(draw(seed, pile.texts[0]))


def bundle(batch: pa.Table, layout: TokenLayout, settings: Settings) -> Iterator[pa.Table]:
    """Tokenize and pair the texts of `train` and `held_out` piles."""

    def rows() -> Iterator[dict[str, Any]]:
        for pile in piles_in(batch):
            if pile.part not in ("train", "held_out"):
                continue
            texts, longest = layout.tokenize(pile.texts), layout.max_text_tokens
            shortened = tokens = 0
            if settings.batch_pairs:
                shortened = sum(len(text) > longest for text in texts)
                bundles = _single_pairs(pile, [text[:longest] for text in texts], settings)
            else:
                bundles = _by_topic(pile, [_windows(text, longest) for text in texts], settings)
            for piece in bundles:
                yield (row := bundle_row(piece, pile.part, shortened))
                shortened, tokens = 0, tokens + row["tokens"]
                if pile.part == "held_out" and tokens > _HELD_OUT_BUNDLE_TOKENS:
                    break

    return blocks(rows(), BUNDLE_SCHEMA)


def checks(batch: pa.Table, settings: Settings) -> pa.Table:
    """The piles that calibrate and score a model. Of `train`, only its `seen` pairs."""
    piles = []
    for pile in piles_in(batch):
        if pile.part != "train":
            piles.append(pile)
        elif settings.seen_share:
            trials = [Trial([i], [j], bool(same)) for i, j, same in _split(pile, settings)[1]]
            piles.append(replace(pile, part="seen", cases=trials))
    return pa.Table.from_pylist([pile.row() for pile in piles], PILE_SCHEMA)


def _split(pile: Pile, settings: Settings) -> tuple[list[Pair], list[Pair]]:
    pairs = huang_pairs(pile, randomness(pile, settings.seed))
    seen = round(settings.seen_share * len(pairs))
    return pairs[seen:], pairs[:seen]


def _single_pairs(pile: Pile, texts: list[list[int]], settings: Settings) -> Iterator[Bundle]:
    for i, j, same_author in _split(pile, settings)[0]:
        yield Bundle([texts[i], texts[j]], [(0, 1, same_author)])


def _by_topic(pile: Pile, windows: list[list[list[int]]], settings: Settings) -> Iterator[Bundle]:
    from stylejobs.pairs.topics import Topics  # Imports sklearn, which the other stages spare.

    topics = Topics(pile, randomness(pile, settings.seed))
    return topics.bundles(windows, settings.bundle_authors, settings.bundle_texts)


def _windows(text: list[int], longest: int) -> list[list[int]]:
    """Equal slices, as the encoder reads a long text."""
    count = max(1, -(-len(text) // longest))
    return [text[a:b] for a, b in pairwise(k * len(text) // count for k in range(count + 1))]


def _occurrences(file: dict[str, Any], location: Location) -> Iterator[dict[str, Any]]:
    if file["kind"] != "cases":
        alone = {"case": "", "genre": "", "questioned": False, "same_author": False}
        for author, text in authored_texts(file, location):
            yield alone | {"author": author, "text": text}
        return
    folder = location.below(PurePosixPath(file["file"]).parent)
    for case, truth in cases.read_labelled(folder, location.path(file["file"])):
        genres = case.discourse_types or truth.discourse_types or case.fandoms or ("", "")
        for side, texts in enumerate([case.known, [case.questioned]]):
            for text in texts:
                yield {
                    "author": author_name(truth.authors[side]) if truth.authors else "",
                    "text": text,
                    "genre": genres[side],
                    "case": case.place,
                    "questioned": bool(side),
                    "same_author": truth.same,
                }
