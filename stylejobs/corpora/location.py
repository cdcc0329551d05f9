"""Paths that may lead into a zip archive, such as `pan24.zip/pan24/hard`."""

import os
import zipfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath

from stylejobs.errors import InputError


@dataclass(frozen=True)
class Location:
    """A file or folder: `inner` below `root`, which is a folder or a zip archive."""

    root: Path
    inner: PurePosixPath

    @classmethod
    def of(cls, path: Path) -> "Location":
        path = path.expanduser().absolute()
        for archive in (path, *path.parents):
            if archive.suffix.lower() == ".zip" and archive.is_file():
                return cls(archive, PurePosixPath(path.relative_to(archive)))
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        path = path.resolve()
        return cls(path.parent, PurePosixPath(path.name))

    def __str__(self) -> str:
        return str(self.root / self.inner)

    def below(self, name: PurePosixPath) -> "Location":
        return Location(self.root, self.inner / name)

    def path(self, name: str | PurePosixPath = "") -> Path | zipfile.Path:
        """What to open for the file `name` of `files()`."""
        inner = str(self.inner / name)
        return self._archive().joinpath(inner) if self.root.is_file() else self.root / inner

    def files(self) -> list[PurePosixPath]:
        """Every file below, relative and sorted, but for hidden ones. A file gives one: `.`."""
        if self.root.is_file():
            members = [m.filename for m in self._archive().root.infolist() if not m.is_dir()]
            paths = map(PurePosixPath, members)
            names = [p.relative_to(self.inner) for p in paths if p.is_relative_to(self.inner)]
        elif (top := self.root / self.inner).is_file():
            names = [PurePosixPath()]
        else:
            names = []
            for folder, _, files in os.walk(top, onerror=_refuse, followlinks=True):
                below = PurePosixPath(Path(folder).relative_to(top))
                names += [below / file for file in files]
        hidden = (".", "__MACOSX")
        return sorted((n for n in names if not any(p.startswith(hidden) for p in n.parts)), key=str)

    def _archive(self) -> zipfile.Path:
        try:
            return _open_archive(self.root, self.root.stat().st_mtime_ns)
        except (OSError, zipfile.BadZipFile) as error:
            raise InputError(f"Cannot open {self.root}: {error}. Download it again.") from None


@lru_cache(maxsize=4)
def _open_archive(path: Path, modified_ns: int) -> zipfile.Path:
    """Cached, because opening reads the archive's whole index."""
    return zipfile.Path(path)


def _refuse(error: OSError) -> None:
    raise InputError(f"Cannot list {error.filename}: {error.strerror}.")
