"""An actor on the job's own node, through which workers send news and keep checkpoints.

So only that node needs to reach `--out`, and no worker can write there once the job is gone. Ray
Train's own checkpoints need storage that all nodes share, and their index is rewritten in place,
where a kill or a full disk can damage it (Ray 2.61).
"""

import threading
import time
from collections import deque
from typing import Any

from stylejobs.cluster.parcel import Parcel
from stylejobs.errors import InputError
from stylejobs.training.run import Run


class Desk:
    """Errors are returned, because a raised one reaches the caller inside a traceback."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._mail: deque[Any] = deque()
        self._storage = threading.Lock()
        self._checkpoint: Parcel | None = None

    def post(self, item: Any) -> None:
        self._mail.append(item)

    def collect(self) -> list[Any]:
        return [self._mail.popleft() for _ in range(len(self._mail))]

    def keep(self, parcel: Parcel) -> InputError | None:
        while self._mail:  # No checkpoint may be ahead of the run's metrics.
            time.sleep(0.02)
        with self._storage:
            self._checkpoint = None
            try:
                self._run.keep(parcel.name, parcel.files())
            except InputError as error:
                return error
        return None

    def checkpoint(self) -> Parcel | InputError | None:
        with self._storage:
            try:
                if self._checkpoint is None and (folder := self._run.checkpoint()):
                    self._checkpoint = Parcel.of(folder.name, folder.files())
            except InputError as error:
                return error
            return self._checkpoint
