"""Folders that travel between nodes through Ray's object store, and need no shared disk."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import ray

from stylejobs.storage import Content, Place


@dataclass(frozen=True)
class Parcel:
    """It lasts as long as the process that made it."""

    name: str
    pieces: dict[PurePosixPath, list[ray.ObjectRef]]

    @classmethod
    def of(cls, name: str, files: Mapping[PurePosixPath, Content]) -> "Parcel":
        return cls(name, {file: list(map(ray.put, content)) for file, content in files.items()})

    def files(self) -> dict[PurePosixPath, Content]:
        return {file: map(ray.get, pieces) for file, pieces in self.pieces.items()}

    @contextmanager
    def unpacked(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="stylejobs-") as scratch:
            Place.of(folder := Path(scratch) / self.name).fill(self.files())
            yield folder
