"""Tables of texts labelled by author: CSV, JSON Lines and Parquet."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Iterator
from importlib.resources.abc import Traversable
from itertools import islice
from pathlib import PurePath
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from stylejobs.corpora.records import read_records
from stylejobs.corpora.text import read_text
from stylejobs.errors import InputError

MAX_TABLE_MB = 1024
_HEADER_WITHIN_LINES = 20
_COLUMNS = ("author", "text")

Rows = Iterator[tuple[str, Any, Any]]
"""Where a row is, for messages; its author; its text."""


def read_table(file: Traversable) -> Iterator[tuple[str, str]]:
    """Yield (author, text). A row with neither is skipped; one with only one is an error."""
    for place, author, text in _READERS[PurePath(file.name).suffix.lower()](file):
        if isinstance(author, float) and author.is_integer():
            author = int(author)
        author = str(author) if isinstance(author, int) else author
        filled = [isinstance(value, str) and bool(value.strip()) for value in (author, text)]
        if all(filled):
            yield author, text
        elif any(filled) or not all(isinstance(value, str | None) for value in (author, text)):
            missing = _COLUMNS[filled.index(False)]
            raise InputError(f"{file}, {place}: '{missing}' is empty or not text. Fix that row.")


def author_name(name: str) -> str:
    """Two spellings of one name, taken for two authors, would put false labels in training."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def _positions(names: Iterable[str]) -> list[int] | None:
    """Where the author and the text are, if each is there exactly once."""
    clean = [name.strip().lower() for name in names]
    return (
        [clean.index(c) for c in _COLUMNS] if all(clean.count(c) == 1 for c in _COLUMNS) else None
    )


def _no_columns(where: object) -> InputError:
    return InputError(f"{where} needs one column named 'author' and one named 'text'.")


def _csv_rows(file: Traversable) -> Rows:
    csv.field_size_limit(MAX_TABLE_MB * 2**20)
    stream = io.StringIO(read_text(file, MAX_TABLE_MB), newline="")
    above, delimiter, header, (author, text) = _csv_header(stream, file)
    rows = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = above + 1
    try:
        for row in rows:
            if any(cell.strip() for cell in row[len(header) :]):
                raise csv.Error("more cells than the header has")
            if row != header:
                row += [""] * (len(header) - len(row))
                yield f"line {start}", row[author], row[text]
            start = above + rows.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{file}, line {start}: {error}. Put the text in double quotes, and double any inside."
        ) from None


def _csv_header(stream: io.StringIO, file: Traversable) -> tuple[int, str, list[str], list[int]]:
    """Read past any title to the header: its line number, separator, cells and our columns."""
    for number, line in enumerate(islice(stream, _HEADER_WITHIN_LINES), 1):
        for delimiter in ",;\t|":
            header = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if positions := _positions(header):
                return number, delimiter, header, positions
    raise _no_columns(file)


def _jsonl_rows(file: Traversable) -> Rows:
    for number, record in read_records(file):
        if not (positions := _positions(record)):
            raise _no_columns(f"{file}, line {number}")
        values = list(record.values())
        yield f"line {number}", values[positions[0]], values[positions[1]]


def _parquet_rows(file: Traversable) -> Rows:
    try:
        with file.open("rb") as stream:
            table = pq.ParquetFile(stream)
            names = table.schema_arrow.names
            if not (positions := _positions(names)):
                raise _no_columns(file)
            author, text = (names[position] for position in positions)
            batches = table.iter_batches(batch_size=256, columns=[author, text])
            for number, row in enumerate((r for batch in batches for r in batch.to_pylist()), 1):
                yield f"row {number}", row[author], row[text]
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {file} as Parquet: {error}") from None


_READERS = {
    ".csv": _csv_rows,
    ".tsv": _csv_rows,
    ".jsonl": _jsonl_rows,
    ".ndjson": _jsonl_rows,
    ".parquet": _parquet_rows,
}
TABLE_SUFFIXES = tuple(_READERS)
