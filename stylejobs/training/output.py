"""A job's output folder: a folder for each run, and `model`, which appears whole or not at all."""

import json
import logging
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from stylejobs.corpora.text import read_text
from stylejobs.errors import InputError
from stylejobs.model.manifest import MANIFEST
from stylejobs.storage import Place, is_uri, not_a_uri
from stylejobs.training.run import PROGRESS, Run

_RAY_COPY = "working_dir_files"
_JOB = "job.json"
"""Marks a run as unfinished."""

Job = Mapping[str, Mapping[str, Any]]
"""All that a run's result depends on, by kind and name."""

log = logging.getLogger(__name__)


class Output:
    def __init__(self, folder: str | Path, *, overwrite: bool) -> None:
        """Check, before any work, that a model can be written to `folder`."""
        self.folder = Place.of(folder if is_uri(folder) else lasting(Path(folder), "--out"))
        self.model = self.folder / "model"
        self._overwrite = overwrite
        if local := self.folder.local:
            existing = next(path for path in (local, *local.parents) if path.exists())
            if not (existing.is_dir() and os.access(existing, os.W_OK)):
                raise InputError(
                    f"--out {folder}: cannot write in {existing}. Choose another folder."
                )
        else:
            (probe := self.folder / ".probe").write([])
            probe.remove()
        self._check_vacant()

    def unfinished(self, prefix: str, job: Job) -> Place | None:
        """The folder of a stopped run that agrees with `job` in each kind that this has."""
        refusal = ""
        for folder in self.folder.children(prefix):
            if not (folder / _JOB).is_file():
                continue
            if not (changes := _changes(json.loads(read_text(folder / _JOB)), job)):
                return folder
            if any(name.name in (PROGRESS, MANIFEST) for name in folder.listing(recursive=True)):
                refusal = f"{folder} is unfinished, and differs in {', '.join(changes)}."
        if refusal and not self._overwrite:
            raise InputError(
                f"{refusal} Repeat its command to continue it. To start afresh, choose another "
                "--out, or add --overwrite."
            )
        return None

    @contextmanager
    def take_up(self, prefix: str, job: Job) -> Iterator[Place]:
        """The folder to work in, continued or new. It is finished when the block ends well."""
        folder = self.unfinished(prefix, job)
        if folder is None:
            folder = self.new_folder(prefix)
            (folder / _JOB).write([json.dumps(job, indent=2).encode()])
        with ExitStack() as stack:
            try:
                if folder.local:  # Object stores have no lock.
                    stack.enter_context(FileLock(folder.local / ".lock", blocking=False))
            except Timeout:
                raise InputError(f"Another job is working in {folder}. Wait for it.") from None
            yield folder
            (folder / _JOB).remove()

    def new_folder(self, prefix: str) -> Place:
        return self.folder / time.strftime(f"{prefix}%Y%m%d-%H%M%S-{os.urandom(2).hex()}")

    def publish(self, run: Run) -> None:
        """Move a run's finished model into place."""
        try:
            self._check_vacant()
        except InputError as error:
            raise InputError(f"{error} The new model is in {run.model}.") from None
        if local := self.model.local:
            aside = run.folder / "replaced"
            if os.path.lexists(local):
                aside.remove()
                self.model.move(aside)
            run.model.move(self.model)
            aside.remove()
        else:  # An object store cannot rename a folder.
            (claim := self.folder / ".publishing").write([])
            self.model.remove(seal=MANIFEST)
            self.model.fill(run.model.files(), seal=MANIFEST)
            claim.remove()
            run.model.remove(seal=MANIFEST)

    def _check_vacant(self) -> None:
        local = self.model.local
        if not (os.path.lexists(local) if local else self.model.exists()):
            return
        if (self.model / MANIFEST).is_file():
            if not self._overwrite:
                raise InputError(f"{self.model} exists. Choose another --out, or add --overwrite.")
        elif not (self.folder / ".publishing").is_file():
            raise InputError(f"{self.model} is in the way, and is no model. Choose another --out.")


def _changes(before: Job, now: Job) -> list[str]:
    changes = []
    for kind, new in json.loads(json.dumps(now)).items():
        old = before.get(kind, {})
        for name in sorted(old.keys() | new.keys()):
            if old.get(name) != new.get(name):
                changes.append(f"{kind} {name} ({old.get(name)} then, {new.get(name)} now)")
    return changes


def lasting(path: Path, option: str) -> Path:
    """Under `ray job submit --working-dir`, a job runs in a copy that Ray deletes afterwards."""
    absolute = not_a_uri(path, option).expanduser().resolve()
    if _RAY_COPY not in absolute.parts:
        return absolute
    below_copy = absolute.parts[absolute.parts.index(_RAY_COPY) + 2 :]
    return Path.home().joinpath("stylejobs-output", *below_copy)
