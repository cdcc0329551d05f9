"""A run's folder, in which the last good checkpoint outlasts a kill or a full disk.

A folder counts only once its seal, a file that is written last and whole, is there.
"""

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
        whole = [c for c in self.folder.children(CHECKPOINT) if (c / PROGRESS).is_file()]
        return max(whole, key=lambda c: int(c.name.removeprefix(CHECKPOINT)), default=None)

    def keep(self, name: str, files: Mapping[PurePosixPath, Content]) -> None:
        """Write a checkpoint or the model, and only then delete the checkpoint before."""
        target = self.folder / name
        self.prune(but=self.checkpoint())
        try:
            target.fill(files, seal=MANIFEST if target == self.model else PROGRESS)
        except Exception:
            with suppress(InputError):
                target.remove()
            raise
        self.prune(but=target)

    def prune(self, but: Place | None = None) -> None:
        for checkpoint in self.folder.children(CHECKPOINT):
            if checkpoint != but:
                checkpoint.remove(seal=PROGRESS)
