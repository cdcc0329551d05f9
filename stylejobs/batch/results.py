"""The output of a batch job, which appears whole, and its journal, from which it can continue."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from itertools import islice
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout
from pydantic_core import from_json

from stylejobs.documents.files import suffix
from stylejobs.errors import InputError
from stylejobs.training.output import lasting

_ROWS_A_GROUP = 2000
_ARROW = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


class Results:
    """Rows arrive in the order of the input, so their count says where to go on."""

    def __init__(self, target: Path) -> None:
        target = lasting(target, "-o")
        named = suffix(target.name) in (".jsonl", ".parquet")
        if target.suffix and not (named or target.is_dir()):
            raise InputError(f"-o {target} must end in .parquet or .jsonl, or be a folder.")
        self.file = target if named else target / "scores.parquet"
        self._work = self.file.with_name(f".{self.file.name}.job")
        self._journal, self._record = self._work / "rows.jsonl", self._work / "job.json"
        self._job: dict[str, Any] = {}
        self.rows = self.errors = 0
        self.finished = False

    @contextmanager
    def open(self, job: dict[str, str | None], *, overwrite: bool) -> Iterator[None]:
        """`job` names all that the rows depend on."""
        try:
            self._work.mkdir(parents=True, exist_ok=True)
            with FileLock(self._work / "lock", blocking=False):
                self._take_up(job, overwrite)
                yield
        except Timeout:
            raise InputError(f"Another job is writing {self.file}. Wait for it.") from None
        except OSError as error:
            if not error.strerror:
                raise
            raise InputError(
                f"Cannot write {self.file}: {error.strerror}. Mend that, and run this again."
            ) from None

    def append(self, lines: Sequence[bytes]) -> None:
        with self._journal.open("ab") as stream:
            stream.writelines(lines)
        for line in lines:
            self._count(line)

    def finish(self, result: type) -> None:
        """`result` is the dataclass whose fields the rows have."""
        whole = self._journal
        if suffix(self.file.name) == ".parquet":
            _write_parquet(self._journal, whole := self._work / "rows.parquet", result)
        with whole.open("rb+") as stream:
            os.fsync(stream.fileno())
        # Written first: with the journal gone, this is what tells that the output is this job's.
        self._write_record(
            {"rows": self.rows, "errors": self.errors, "bytes": whole.stat().st_size}
        )
        whole.replace(self.file)
        self._journal.unlink(missing_ok=True)

    def _take_up(self, job: dict[str, str | None], overwrite: bool) -> None:
        self._job = job
        before = json.loads(self._record.read_text()) if self._record.exists() else {}
        unfinished = before and self._journal.exists() and self._journal.stat().st_size
        changed = [name for name, value in job.items() if before and before.get(name) != value]
        ours = self.file.is_file() and self.file.stat().st_size == before.get("bytes")
        if unfinished and not changed:
            self._count_whole_lines()
        elif ours and not changed and not overwrite:
            self.rows, self.errors, self.finished = before["rows"], before["errors"], True
        elif (unfinished or self.file.exists()) and not overwrite:
            made = f", from a job with another {' and '.join(changed)}" if changed else ""
            raise InputError(
                f"{self.file} {'is partly written' if unfinished else 'exists'}{made}. "
                "Choose another -o, or add --overwrite."
            )
        else:
            self._journal.write_bytes(b"")
            self._write_record({})

    def _count_whole_lines(self) -> None:
        """A kill may have left half a line, and a power cut anything."""
        end = 0
        with self._journal.open("rb+") as stream:
            for line in stream:
                try:
                    self._count(line if line.endswith(b"\n") else b"")
                except ValueError:
                    break
                end += len(line)
            stream.truncate(end)

    def _count(self, line: bytes) -> None:
        self.errors += from_json(line)["error"] is not None
        self.rows += 1

    def _write_record(self, outcome: dict[str, int]) -> None:
        draft = self._record.with_suffix(".new")
        with draft.open("w") as stream:
            json.dump(self._job | outcome, stream)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(self._record)


def _write_parquet(journal: Path, file: Path, result: type) -> None:
    own = dict.fromkeys(["id", "source", "error"], pa.string())
    schema = pa.schema(own | {field.name: field.type for field in _arrow_type(result)})
    with journal.open("rb") as lines, pq.ParquetWriter(file, schema) as writer:
        while group := list(map(from_json, islice(lines, _ROWS_A_GROUP))):
            writer.write_table(pa.Table.from_pylist(group, schema))


def _arrow_type(hint: Any) -> pa.DataType:
    """Stated, because a group of rows that all failed would show no types."""
    if isinstance(hint, UnionType):  # With None, which any column may hold.
        return _arrow_type(get_args(hint)[0])
    if is_dataclass(hint):
        return pa.struct({field.name: _arrow_type(field.type) for field in fields(hint)})
    if get_origin(hint) is list:
        return pa.list_(_arrow_type(get_args(hint)[0]))
    return _ARROW.get(hint, pa.string())
