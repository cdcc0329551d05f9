"""JSON Lines files, a record at a time."""

from collections.abc import Iterator
from importlib.resources.abc import Traversable
from typing import Any

from pydantic_core import from_json

from stylejobs.corpora.text import stream_lines
from stylejobs.errors import InputError


def read_records(file: Traversable) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each object with the number of its line. Empty lines are skipped."""
    for number, line in enumerate(stream_lines(file), 1):
        if line.strip():
            yield number, parse_record(line, f"{file}, line {number}")


def parse_record(line: str, place: str) -> dict[str, Any]:
    try:
        record = from_json(line.encode(errors="surrogateescape"))
    except ValueError as error:
        cause = str(error).replace("line 1 column", "column")
        raise InputError(f"{place} is not one JSON object: {cause}.") from None
    if not isinstance(record, dict):
        raise InputError(f"{place} is not one JSON object. Fix that line.")
    return record
