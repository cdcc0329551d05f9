"""Paths and URIs that may lead into a zip archive, such as `pan24.zip/pan24/hard`."""

import os
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from importlib.resources.abc import Traversable
from pathlib import Path, PurePosixPath
from typing import cast

from stylejobs.errors import InputError
from stylejobs.storage import Place

_HIDDEN = (".", "__MACOSX")

Folders = Iterator[tuple[PurePosixPath, list[str]]]
"""Each folder that holds files, and their names."""


@dataclass(frozen=True)
class Location:
    """A file or folder: `inner` below `root`, which is a folder or a zip archive."""

    root: Path | Place
    inner: PurePosixPath

    @classmethod
    def of(cls, name: str | Path) -> "Location":
        place = Place.of(name)
        for path in (place.path, *place.path.parents):
            if path.suffix.lower() == ".zip" and (archive := replace(place, path=path)).is_file():
                return cls(archive.local or archive, place.path.relative_to(path))
        if not place.exists():
            raise InputError(f"{place} does not exist. Check the path.")
        if place.local:
            resolved = place.local.resolve()
            return cls(resolved.parent, PurePosixPath(resolved.name))
        return cls(place.parent, PurePosixPath(place.name))

    def __str__(self) -> str:
        return str(self.root / self.inner)

    def below(self, name: PurePosixPath) -> "Location":
        return Location(self.root, self.inner / name)

    def path(self, name: str | PurePosixPath = "") -> Traversable:
        """What to open for the file `name` of `files()`."""
        inner = str(self.inner / name)
        found = self._archive().joinpath(inner) if self._zipped else self.root / inner
        return cast(Traversable, found)

    def files(self) -> list[PurePosixPath]:
        """Every file below, relative and sorted, but for hidden ones. A file gives one: `.`."""
        return sorted((f / name for f, names in self.folders() for name in names), key=str)

    def folders(self) -> Folders:
        """The same files, a folder at a time."""
        if self.path().is_file():
            yield PurePosixPath(), [""]
        elif self._zipped:
            prefix = f"{self.inner}/" if self.inner.name else ""
            members = self._archive().root.namelist()
            yield from _by_folder(m.removeprefix(prefix) for m in members if m.startswith(prefix))
        elif isinstance(top := self.root / self.inner, Place):
            yield from _by_folder(map(str, top.files()))
        else:
            for folder, below, files in os.walk(top, onerror=_refuse, followlinks=True):
                below[:] = sorted(name for name in below if not name.startswith(_HIDDEN))
                if names := sorted(name for name in files if not name.startswith(_HIDDEN)):
                    yield PurePosixPath(Path(folder).relative_to(top)), names

    @cached_property
    def _zipped(self) -> bool:
        return self.root.name.lower().endswith(".zip") and self.root.is_file()

    @cached_property
    def _modified_ns(self) -> int:
        root = self.root
        return root.stat().st_mtime_ns if isinstance(root, Path) else root.info().mtime_ns

    def _archive(self) -> zipfile.Path:
        try:
            return _open_archive(self.root, self._modified_ns)
        except (OSError, zipfile.BadZipFile) as error:
            raise InputError(f"Cannot open {self.root}: {error}. Download it again.") from None


@lru_cache(maxsize=4)
def _open_archive(file: Path | Place, modified_ns: int) -> zipfile.Path:
    """Cached, because opening reads the archive's whole index."""
    # Members are small and read in no order, so a large buffer would fetch mostly others.
    archive = zipfile.ZipFile(file if isinstance(file, Path) else file.open("rb", 2**14))
    archive.filename = str(file)
    return zipfile.Path(archive)


def _by_folder(paths: Iterable[str]) -> Folders:
    names = defaultdict(list)
    for path in sorted(paths):
        folder, _, name = path.rpartition("/")
        if name and not any(part.startswith(_HIDDEN) for part in path.split("/")):
            names[folder].append(name)
    return ((PurePosixPath(folder), own) for folder, own in names.items())


def _refuse(error: OSError) -> None:
    raise InputError(f"Cannot list {error.filename}: {error.strerror}.")
