"""A run's folder, in which the last good checkpoint outlasts a kill or a full disk.

A folder counts only once its seal, a file that is written last and whole, is there.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from stylejobs.errors import InputError
from stylejobs.model.manifest import MANIFEST
from stylejobs.storage import Content, Place

PROGRESS = "progress.json"
CHECKPOINT = "checkpoint-"


@dataclass(frozen=True)
class Run:
    folder: Place

    @property
    def model(self) -> Place:
        return self.folder / "model"

    def finished(self) -> bool:
        return (self.model / MANIFEST).is_file()

    def checkpoint(self) -> Place | None:
        whole = [c for c in self._checkpoints() if (c / PROGRESS).is_file()]
        return max(whole, key=_step, default=None)

    def keep(self, name: str, files: Mapping[PurePosixPath, Content]) -> None:
        """Write a checkpoint or the model, and only then delete the checkpoints before.

        The latest is thus whole even if two jobs work here, as on an object store they may.
        """
        target = self.folder / name
        try:
            target.fill(files, seal=MANIFEST if target == self.model else PROGRESS)
        except Exception:
            with suppress(InputError):
                target.remove(seal=PROGRESS)
            raise
        self.prune(math.inf if target == self.model else _step(target))

    def prune(self, before: float = math.inf) -> None:
        for checkpoint in self._checkpoints():
            if _step(checkpoint) < before:
                checkpoint.remove(seal=PROGRESS)

    def _checkpoints(self) -> list[Place]:
        """A copy that a user made, such as `checkpoint-9.bak`, is none of ours."""
        found = self.folder.children(CHECKPOINT)
        return [c for c in found if c.name.removeprefix(CHECKPOINT).isdecimal()]


def _step(checkpoint: Place) -> int:
    return int(checkpoint.name.removeprefix(CHECKPOINT))
