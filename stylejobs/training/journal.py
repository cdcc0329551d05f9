"""Keeping a run's metrics, TensorBoard logs and curves."""

import json
import logging
import tempfile
import time
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np
from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.summary import scalar

from stylejobs.corpora.text import stream_lines
from stylejobs.errors import PassingError
from stylejobs.storage import Place

_METRICS = "metrics.jsonl"
_CURVES = {
    "encoder loss": "Encoder: training loss",
    "encoder spearman": "Encoder: held-out Spearman",
    "encoder auc": "Encoder: held-out AUC",
    "classifier f1": "Classifier: held-out macro-F1",
}

News = dict[str, Any]
"""A `stage`, the share of it that is `done`, and any metrics with their `step` and `epoch`."""

log = logging.getLogger(__name__)


class Journal:
    """Goes on from what the folder holds. A remote folder is brought up to date by `upload`."""

    def __init__(self, folder: Place) -> None:
        self._target, self._scratch = folder, tempfile.TemporaryDirectory()
        self._folder = folder.local or Path(self._scratch.name)
        self._rows: list[News] = []
        if (folder / _METRICS).is_file():
            with suppress(json.JSONDecodeError):  # A kill may have left half a line.
                self._rows.extend(map(json.loads, stream_lines(folder / _METRICS)))
        self._rewrite()
        with folder.trying("write"):
            (board := self._folder / "tensorboard").mkdir(exist_ok=True)
            # SummaryWriter's thread dies on a full disk, and its callers then wait for ever.
            self._board = EventsWriter(str(board / "events"))

    def record(self, news: News) -> None:
        if not (metrics := _metrics(news)):
            return
        stage, step = news["stage"], news["step"]
        if self._rows and _order(news) <= _order(self._rows[-1]):
            # The run has gone back to a checkpoint.
            self._rows = [row for row in self._rows if _order(row) < _order(news)]
            self._rewrite()
        self._rows.append(news)
        with self._target.trying("write"), (self._folder / _METRICS).open("a") as stream:
            print(json.dumps(news), file=stream)
            for name, value in metrics.items():
                summary = scalar(f"{stage}/{name}", value)
                self._board.write_event(Event(summary=summary, step=step, wall_time=time.time()))
        if "auc" in metrics:
            self.flush()

    def flush(self) -> None:
        with self._target.trying("write"):
            self._board.flush()
            self._plot()
        self.upload()

    def upload(self) -> None:
        if not self._target.local:
            try:
                self._target.fill(Place.of(self._folder).files())
            except PassingError as error:  # Curves are not worth a run.
                log.warning("%s", error)

    def close(self) -> None:
        with self._scratch, self._target.trying("write"), closing(self._board):
            self.flush()

    def _rewrite(self) -> None:
        lines = "".join(json.dumps(row) + "\n" for row in self._rows)
        Place.of(self._folder / _METRICS).write([lines.encode()])

    def _plot(self) -> None:
        curves = defaultdict(list)
        for row in self._rows:
            for name, value in _metrics(row).items():
                curves[f"{row['stage']} {name}"].append((row["epoch"], value))
        if not (names := [name for name in _CURVES if name in curves]):
            return
        from matplotlib.figure import Figure  # Slow, and every worker imports this module.

        figure = Figure(figsize=(4 * len(names), 3.5), layout="constrained")
        for number, name in enumerate(names, 1):
            points = curves[name]
            means = [run.mean(0) for run in np.array_split(points, min(len(points), 50))]
            axes = figure.add_subplot(1, len(names), number, title=_CURVES[name], xlabel="epoch")
            axes.plot(*np.transpose(means), marker=".")
        figure.savefig(self._folder / "curves.png", dpi=110)


def _metrics(news: News) -> dict[str, float]:
    return {k: v for k, v in news.items() if k not in ("stage", "done", "step", "epoch")}


def _order(news: News) -> tuple[bool, int]:
    return news["stage"] != "encoder", news["step"]
