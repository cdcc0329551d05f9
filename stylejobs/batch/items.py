"""The things to score, in an order that stays the same, so that a killed job can continue."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from stylejobs.corpora import cases
from stylejobs.corpora.location import Location
from stylejobs.corpora.records import parse_record
from stylejobs.corpora.sources import Task
from stylejobs.corpora.text import read_bytes, stream_lines
from stylejobs.documents.files import SUFFIXES, suffix
from stylejobs.errors import InputError
from stylejobs.storage import not_a_uri

_TABLES = (".jsonl", ".ndjson", ".parquet")
FIELDS = ("id", "text", "paragraphs", "known", "questioned", "pair")
_ROWS_A_READ = 64
_READ_BUFFER_BYTES = 2**20


class File(NamedTuple):
    raw: bytes
    name: str


@dataclass(frozen=True, slots=True)
class Item:
    """It holds all that scoring needs, because other nodes may lack the input."""

    source: str
    """Its file, and its line or row."""
    content: dict[str, Any] | File | InputError
    """A record, a document's file, or why it could not be read."""


@dataclass(frozen=True)
class Collection:
    location: Location
    files: list[str]
    """Documents and tables."""
    case_folders: dict[PurePosixPath, list[PurePosixPath]]
    ignored: int
    """The number of files of other kinds."""

    @classmethod
    def find(cls, source: Path, task: Task, output: Path) -> "Collection":
        location = Location.of(not_a_uri(source, "-i"))
        found = location.files()
        labels = (*cases.TRUTHS, cases.ANSWERS) if task == "verify" else ()
        if location.path().is_file():
            # By the name that was given: a link may lead to a file with no ending.
            location, found, labels = Location.of(source.parent), [PurePosixPath(source.name)], ()
        endings = _TABLES + (SUFFIXES if task == "change" else ())
        folders = cases.case_folders(found) if task == "verify" else {}
        files = [
            str(file)
            for file in found
            if suffix(file.name) in endings
            and file.name.lower() not in labels
            and not file.name.startswith("~$")  # Word keeps one beside each open document.
            and location.path(file) != output
        ]
        if not (files or folders):
            other = ".txt, .md, .docx or .pdf files" if task == "change" else "case folders"
            raise InputError(f"{source} is no .jsonl or .parquet, and has no {other}. Check -i.")
        ignored = len(found) - len(files) - sum(map(len, folders.values()))
        return cls(location, files, folders, ignored)

    def stamp(self) -> str:
        """Changes when a file is added, removed or saved again."""
        digest, root = hashlib.sha256(), self.location.root
        for name in [*self.files, *(str(f) for own in self.case_folders.values() for f in own)]:
            path = self.location.path(name)
            try:
                status = (path if isinstance(path, Path) else Path(str(root))).stat()
                digest.update(ascii((name, status.st_size, status.st_mtime_ns)).encode())
            except OSError:
                continue  # Its row will give the reason.
        return digest.hexdigest()

    def __iter__(self) -> Iterator[Item]:
        for folder, files in self.case_folders.items():
            name = str(folder) if folder.name else self.location.inner.name
            try:
                case = cases.read_case(self.location, files)
                yield Item(name, {"known": case.known, "questioned": case.questioned})
            except InputError as error:
                yield Item(name, error)
        for name in self.files:
            try:
                if suffix(name) not in _TABLES:
                    file = self.location.path(name)
                    yield Item(name, File(read_bytes(file), str(file)))
                    continue
                records = self._rows(name) if suffix(name) == ".parquet" else self._lines(name)
                yield next(records, Item(name, InputError(f"{name} holds no record.")))
                yield from records
            except InputError as error:
                yield Item(name, error)

    def _lines(self, name: str) -> Iterator[Item]:
        for number, line in enumerate(stream_lines(self.location.path(name)), 1):
            if line.strip():
                source = f"{name}, line {number}"
                try:
                    yield Item(source, _wanted(parse_record(line, source)))
                except InputError as error:
                    yield Item(source, error)

    def _rows(self, name: str) -> Iterator[Item]:
        try:
            with self.location.path(name).open("rb") as stream:
                table = pq.ParquetFile(stream, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False)
                columns = [c for c in table.schema_arrow.names if c.strip().lower() in FIELDS]
                batches = table.iter_batches(_ROWS_A_READ, columns=columns or None)
                for number, row in enumerate((r for b in batches for r in b.to_pylist()), 1):
                    yield Item(f"{name}, row {number}", _wanted(row))
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise InputError(f"Cannot read the rest of {name} as Parquet: {error}") from None


def _wanted(record: dict[str, Any]) -> dict[str, Any]:
    fields = {key.strip().lower(): value for key, value in record.items()}
    return {name: fields[name] for name in FIELDS if fields.get(name) is not None}


def chunks(items: Iterator[Item], most: int, characters: int) -> Iterator[list[Item]]:
    chunk: list[Item] = []
    size = 0
    for item in items:
        chunk.append(item)
        size += len(item.content.raw if isinstance(item.content, File) else str(item.content))
        if len(chunk) == most or size >= characters:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
