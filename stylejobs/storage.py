"""Files on any pyarrow file system: a local disk, S3, Google Cloud Storage, Azure or HDFS."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO, Any

from pyarrow import fs

from stylejobs.errors import InputError, PassingError

_CHUNK_BYTES = 2**25

Content = Iterable[bytes]
"""A file's bytes, a piece at a time."""


def is_uri(name: object) -> bool:
    return bool(re.match(r"[A-Za-z][\w+.-]+://", str(name)))


def not_a_uri(path: Path, option: str) -> Path:
    if str(path).partition("/")[0].endswith(":"):
        raise InputError(f"{option} is a URI. Give a path on the node that runs the job.")
    return path


@dataclass(frozen=True)
class Place:
    """A file or folder, with the part of `Path`'s interface that readers use."""

    uri: str = field(repr=False)
    """Any on its file system, and empty for the local one. It may hold keys."""
    path: PurePosixPath

    @classmethod
    def of(cls, name: str | Path) -> "Place":
        if not is_uri(name):
            return cls("", PurePosixPath(Path(name).expanduser().absolute()))
        if re.match(r"[^/]*//[^/@]*:[^/@]*/[^?]*@", str(name)):
            raise InputError("A key in a URI has a slash. Write it as %2F.")
        try:
            system, path = _parse(str(name))
        except (OSError, ValueError) as error:
            # pyarrow's message may repeat the URI, with its keys.
            cause = str(error).replace(str(name), "it")
            scheme = str(name).partition(":")[0]
            raise InputError(f"Cannot open the {scheme}:// URI: {cause}. Check it.") from None
        return cls("" if system.type_name == "local" else str(name), PurePosixPath(path))

    def __str__(self) -> str:
        return f"{self.uri.partition(':')[0]}://{self.path}" if self.uri else str(self.path)

    def __truediv__(self, name: str | PurePosixPath) -> "Place":
        return replace(self, path=self.path / name)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def parent(self) -> "Place":
        return replace(self, path=self.path.parent)

    @property
    def local(self) -> Path | None:
        return None if self.uri else Path(self.path)

    @property
    def _system(self) -> fs.FileSystem:
        return _parse(self.uri)[0] if self.uri else fs.LocalFileSystem()

    def info(self) -> fs.FileInfo:
        with self.trying("read"):
            return self._system.get_file_info(str(self.path))

    def exists(self) -> bool:
        return self.info().type != fs.FileType.NotFound

    def is_file(self) -> bool:
        return self.info().type == fs.FileType.File

    def is_dir(self) -> bool:
        return self.info().type == fs.FileType.Directory

    def listing(self, *, recursive: bool = False) -> dict[PurePosixPath, fs.FileInfo]:
        """What lies in this folder, by relative name."""
        selector = fs.FileSelector(str(self.path), allow_not_found=True, recursive=recursive)
        with self.trying("list"):
            found = sorted(self._system.get_file_info(selector), key=lambda info: info.path)
        return {PurePosixPath(info.path).relative_to(self.path): info for info in found}

    def children(self, prefix: str) -> list["Place"]:
        return [self / name for name in self.listing() if str(name).startswith(prefix)]

    def open(self, mode: str = "r", buffering: int = 2**20, **options: Any) -> IO[Any]:
        """For reading."""
        stream = io.BufferedReader(self._system.open_input_file(str(self.path)), buffering)
        return stream if "b" in mode else io.TextIOWrapper(stream, **options)

    def content(self) -> Content:
        with self.trying("read"), self.open("rb") as stream:
            yield from iter(lambda: stream.read(_CHUNK_BYTES), b"")

    def files(self) -> dict[PurePosixPath, Content]:
        """Every file below this folder. Each is read only when its content is."""
        found = self.listing(recursive=True)
        return {name: (self / name).content() for name, info in found.items() if info.is_file}

    def write(self, content: Content) -> None:
        """Replace this file whole, or not at all."""
        draft = self.parent / f".{self.name}.new"
        draft._write(content)
        draft.move(self)

    def fill(self, files: Mapping[PurePosixPath, Content], seal: str = "") -> None:
        """Write files below this folder. The one named `seal` appears only after all others."""
        for name, content in files.items():
            if str(name) != seal:
                (self / name)._write(content)
        if seal:
            (self / seal).write(files[PurePosixPath(seal)])

    def move(self, target: "Place") -> None:
        with target.trying("write"):
            self._system.move(str(self.path), str(target.path))

    def remove(self, seal: str = "") -> None:
        """Delete this file or folder, if it is there: first its `seal`."""
        if seal:
            (self / seal).remove()
        with self.trying("delete"):
            if self.exists():
                delete = self._system.delete_dir if self.is_dir() else self._system.delete_file
                delete(str(self.path))

    def _write(self, content: Content) -> None:
        with self.trying("write"):
            if self.local or self._system.type_name == "hdfs":  # Object stores have no folders.
                self._system.create_dir(str(self.path.parent))
            with self._system.open_output_stream(str(self.path), compression=None) as stream:
                for piece in content:
                    stream.write(piece)
            if self.local:
                with self.local.open("rb+") as written:
                    os.fsync(written.fileno())

    @contextmanager
    def trying(self, action: str) -> Iterator[None]:
        """Turn the file system's failure into a message for the user."""
        try:
            yield
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else error
            kind = PassingError if self.uri else InputError
            raise kind(f"Cannot {action} {self}: {cause}. Mend that first.") from None


@lru_cache
def _parse(uri: str) -> tuple[fs.FileSystem, str]:
    return fs.FileSystem.from_uri(uri)
