"""A job's output folder: a folder for each run, and `model`, which appears whole or not at all."""

import os
import shutil
import tempfile
import time
from pathlib import Path

from stylejobs.errors import InputError
from stylejobs.model.manifest import MANIFEST

_RAY_COPY = "working_dir_files"


class Output:
    def __init__(self, folder: Path, *, overwrite: bool) -> None:
        """Check, before any work, that a model can be written to `folder`."""
        self.folder = lasting(folder, "--out")
        self.model = self.folder / "model"
        self._overwrite = overwrite
        self._check_vacant()
        existing = next(path for path in (self.folder, *self.folder.parents) if path.exists())
        if not (existing.is_dir() and os.access(existing, os.W_OK)):
            raise InputError(f"--out {folder}: cannot write in {existing}. Choose another folder.")

    def new_run(self) -> Path:
        """A name of its own, because Ray Train would resume any run of the same name."""
        self.folder.mkdir(parents=True, exist_ok=True)
        run = self.folder / time.strftime(f"run-%Y%m%d-%H%M%S-{os.urandom(2).hex()}")
        run.mkdir()
        return run

    def publish(self, finished: Path) -> None:
        """Move a finished model into place. It must lie on the same file system."""
        try:
            self._check_vacant()
        except InputError as error:
            raise InputError(f"{error} The new model is in {finished}.") from None
        for file in filter(Path.is_file, finished.rglob("*")):
            with file.open("rb+") as stream:
                os.fsync(stream.fileno())
        aside = Path(tempfile.mkdtemp(prefix="replaced-", dir=finished.parent))
        if self._overwrite and self.model.exists():
            self.model.rename(aside / "model")
        finished.rename(self.model)
        shutil.rmtree(aside)

    def _check_vacant(self) -> None:
        if not os.path.lexists(self.model):
            return
        if not (self.model / MANIFEST).is_file():
            raise InputError(f"{self.model} is in the way, and is no model. Choose another --out.")
        if not self._overwrite:
            raise InputError(f"{self.model} exists. Choose another --out, or add --overwrite.")


def lasting(path: Path, option: str) -> Path:
    """Under `ray job submit --working-dir`, a job runs in a copy that Ray deletes afterwards."""
    if str(path).partition("/")[0].endswith(":"):
        raise InputError(f"{option} {path} is a URI. Give a folder that all nodes share.")
    absolute = path.expanduser().resolve()
    if _RAY_COPY not in absolute.parts:
        return absolute
    below_copy = absolute.parts[absolute.parts.index(_RAY_COPY) + 2 :]
    return Path.home().joinpath("stylejobs-output", *below_copy)
