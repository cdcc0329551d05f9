"""The steps from files to bundles, each a function of one Arrow batch.

A reader reports a bad file as a row with an `error`, so that its message reaches the user as it
is, and not inside a remote traceback.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from stylejobs.corpora import pan
from stylejobs.corpora.authored import author_name, read_table
from stylejobs.corpora.location import Location
from stylejobs.corpora.text import read_text
from stylejobs.documents.sentences import Unit, sentences
from stylejobs.errors import InputError
from stylejobs.model.tokens import TokenLayout
from stylejobs.model.typesetting import plain
from stylejobs.pairs.bundles import Bundle, cut
from stylejobs.pairs.compose import compose, passages
from stylejobs.pairs.counts import add_up
from stylejobs.pairs.liu import liu_pairs, longest_group
from stylejobs.pairs.splits import Part, draw, fingerprints
from stylejobs.pairs.table import BUNDLE_SCHEMA, bundle_row
from stylejobs.training.settings import Settings

_COMMON = {"corpus": pa.string(), "part": pa.string(), "key": pa.int64(), "error": pa.string()}
_PARAGRAPHS = {"paragraphs": pa.list_(pa.string())}
PASSAGE_SCHEMA = pa.schema(_COMMON | _PARAGRAPHS | {"author": pa.string()})
_LABELS = {"changes": pa.list_(pa.int8()), "authors": pa.int64()}
DOCUMENT_SCHEMA = pa.schema(
    _COMMON | _PARAGRAPHS | _LABELS | {"fingerprints": pa.list_(pa.int64())}
)
_BLOCK_ROWS = 2048


def read_problems(files: pa.Table, locations: Sequence[Location]) -> Iterator[pa.Table]:
    """Documents from PAN problems."""

    def rows() -> Iterator[dict[str, Any]]:
        for file in files.to_pylist():
            location = locations[file["location"]]
            paragraphs, truth = pan.read_labelled(
                location.path(file["file"]), location.path(file["label"])
            )
            yield _document(file, paragraphs, truth.changes, truth.authors)

    return blocks(rows(), DOCUMENT_SCHEMA)


def read_passages(files: pa.Table, locations: Sequence[Location]) -> Iterator[pa.Table]:
    """Passages from texts labelled by author."""

    def rows() -> Iterator[dict[str, Any]]:
        for file in files.to_pylist():
            for author, text in authored_texts(file, locations[file["location"]]):
                for number, passage in enumerate(passages(text, draw(author, text.split()[:20]))):
                    key = draw(author, number, passage)
                    yield file | {"author": author, "paragraphs": passage, "key": key}

    return blocks(rows(), PASSAGE_SCHEMA)


def authored_texts(file: dict[str, Any], location: Location) -> Iterator[tuple[str, str]]:
    path = location.path(file["file"])
    texts = [(file["label"], read_text(path))] if file["kind"] == "text" else read_table(path)
    return ((author_name(name), text) for name, text in texts)


def check_read(batches: Iterable[pa.Table], location: Location) -> None:
    """Raise the first error that a reader reported."""
    rows = 0
    for batch in batches:
        if errors := batch["error"].drop_null():
            raise InputError(errors[0].as_py())
        rows += len(batch)
    if not rows:
        raise InputError(f"{location} holds no text. Check the path.")


def deal_passages(
    batch: pa.Table, parts: Mapping[tuple[str, str], Part], piles: Mapping[tuple[str, str], int]
) -> pa.Table:
    """Give each passage its author's part, and a pile of that corpus and part to be composed in."""
    rows = batch.select(["corpus", "author", "part", "key"]).to_pylist()
    for row in rows:
        if row["part"] != "validation":
            row["part"] = parts[row["corpus"], row["author"]]
    pile = [draw(r["corpus"], r["part"], r["key"] % piles[r["corpus"], r["part"]]) for r in rows]
    return _with_parts(batch, [row["part"] for row in rows]).append_column("pile", pa.array(pile))


def compose_pile(pile: pa.Table, seed: int, unit: Unit) -> pa.Table:
    """Documents from the passages of one pile."""
    rows = pile.sort_by("key").to_pylist()
    seed, documents = draw(seed, rows[0]["key"]), []
    for n, units in enumerate(compose(((row["author"], row["paragraphs"]) for row in rows), seed)):
        if unit == "sentence":
            units = [(author, text[span]) for author, text in units for span in sentences(text)]
        authors, texts = zip(*units, strict=True)
        changes = [int(a != b) for a, b in pairwise(authors)]
        documents.append(
            _document(rows[0] | {"key": draw(seed, n)}, texts, changes, len({*authors}))
        )
    return pa.Table.from_pylist(documents, DOCUMENT_SCHEMA)


def pick_fingerprints(documents: pa.Table, part: Part, among: np.ndarray | None = None) -> pa.Table:
    """The fingerprints of one part's documents; or those of `train` that are `among` them, sorted.

    For `validation`, `held_out` counts as `train`.
    """
    others = ["train", "held_out"] if part == "validation" else ["train"]
    wanted = np.isin(documents["part"].to_numpy(), [part] if among is None else others)
    chosen = documents["fingerprints"].filter(wanted)
    found = chosen.combine_chunks().flatten().to_numpy()
    if among is not None:
        found = found[among.searchsorted(found) < among.searchsorted(found, "right")]
    return pa.table({"fingerprint": found})


def set_aside(
    documents: pa.Table, leaks: Mapping[str, frozenset[int]], train_share: float
) -> pa.Table:
    """Mark the documents that are `unused`, or `leaked`: with one of their part's `leaks`."""
    parts = []
    for row in documents.select(["part", "key", "fingerprints"]).to_pylist():
        if not leaks.get(row["part"], frozenset()).isdisjoint(row["fingerprints"]):
            parts.append("leaked")
        elif row["part"] == "train" and row["key"] >= train_share * 2**63:
            parts.append("unused")
        else:
            parts.append(row["part"])
    return _with_parts(documents, parts)


def tally(documents: pa.Table) -> pa.Table:
    """What the documents hold: paragraphs, changes, and pairs by Liu's rule."""
    rows = []
    for row in documents.select(["corpus", "part", "changes"]).to_pylist():
        changes = row.pop("changes")
        labels = [same_author for _, _, same_author in liu_pairs(changes)]
        counts = {"documents": 1, "paragraphs": len(changes) + 1, "changes": sum(changes)}
        same = sum(labels)
        rows.append(row | counts | {"same_pairs": same, "different_pairs": len(labels) - same})
    return pa.Table.from_pylist(list(map(vars, add_up(rows))))


def digest(batch: pa.Table) -> pa.Table:
    """Hashes of documents or piles, whose sum for a corpus is the same in any order."""
    sums: Counter[str] = Counter()
    for row in batch.to_pylist():
        sums[row["corpus"]] += draw(row)
    return pa.Table.from_pylist([{"corpus": c, "digest": n % 2**48} for c, n in sums.items()])


def bundle(documents: pa.Table, layout: TokenLayout, settings: Settings) -> Iterator[pa.Table]:
    """Tokenize what fine-tuning reads, pair its paragraphs, and cut up long documents."""

    def rows() -> Iterator[dict[str, Any]]:
        for row in documents.to_pylist():
            if row["part"] not in ("train", "held_out"):
                continue
            training, given = row["part"] == "train", row["paragraphs"]
            texts = layout.tokenize(list(map(plain, given)) if settings.stylometry else given)
            # Backpropagation through a text of any length would need unbounded memory. The other
            # part is read whole, as `detect` reads it.
            kept = [text[: layout.max_text_tokens if training else None] for text in texts]
            shortened = sum(a != b for a, b in zip(kept, texts, strict=True))
            wholes = [Bundle(kept, liu_pairs(row["changes"]), row["corpus"])]
            repeated = draw(row["key"]) < settings.single_author_share * 2**63
            if training and repeated and any(row["changes"]):
                run = longest_group(row["changes"])
                pairs = liu_pairs([0] * (len(run) - 1))
                wholes.append(Bundle(kept[run.start : run.stop], pairs, row["corpus"]))
            for whole in wholes:
                for piece in cut(whole, layout.windows(whole.texts, settings.bundle_tokens)):
                    yield bundle_row(piece, row["part"], shortened)
                    shortened = 0

    return blocks(rows(), BUNDLE_SCHEMA)


def examples(documents: pa.Table, shares: Mapping[str, float]) -> pa.Table:
    """The documents that workers need as text: a share of each part that is named."""
    rows = documents.select(["part", "key"]).to_pylist()
    wanted = [draw(row["key"], 0) < shares.get(row["part"], 0) * 2**63 for row in rows]
    return documents.filter(pa.array(wanted, pa.bool_())).drop_columns("fingerprints")


def _document(
    origin: dict[str, Any], paragraphs: Sequence[str], changes: Sequence[int], authors: int | None
) -> dict[str, Any]:
    content = {"paragraphs": paragraphs, "changes": changes, "authors": authors}
    return origin | content | {"fingerprints": fingerprints(paragraphs)}


def with_part(table: pa.Table, part: Part) -> pa.Table:
    return _with_parts(table, [part] * len(table))


def _with_parts(table: pa.Table, parts: Sequence[str]) -> pa.Table:
    return table.set_column(table.column_names.index("part"), "part", pa.array(parts, pa.string()))


def blocks(rows: Iterable[dict[str, Any]], schema: pa.Schema) -> Iterator[pa.Table]:
    rows = iter(rows)
    try:
        while block := list(islice(rows, _BLOCK_ROWS)):
            yield pa.Table.from_pylist(block, schema)
    except InputError as error:
        yield pa.Table.from_pylist([{"error": str(error)}], schema)
