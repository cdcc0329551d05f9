"""Showing a run's progress, and keeping its metrics, TensorBoard logs and curves."""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from tensorboardX import SummaryWriter
from tqdm import tqdm

_BAR = "{desc}: {percentage:3.0f}%|{bar:20}| {elapsed} gone, {remaining} left{postfix}"
_LOG_INTERVAL_S = 20


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = (folder / "metrics.jsonl").open("w", encoding="utf-8", buffering=1)
        self._board = SummaryWriter(str(folder / "tensorboard"), flush_secs=10)
        self._curves: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self._bar: tqdm | None = None

    def record(self, news: dict[str, Any]) -> None:
        """Take a `stage`, the share of it that is `done`, and any metrics with their `step`."""
        stage = news["stage"]
        metrics = {k: v for k, v in news.items() if k not in ("stage", "done", "step", "epoch")}
        if metrics:
            print(json.dumps(news), file=self._file)
        for name, value in metrics.items():
            self._board.add_scalar(f"{stage}/{name}", value, news["step"])
            self._curves[f"{stage} {name}"].append((news["epoch"], value))
        if "spearman" in metrics:
            self._plot()
        self._show(stage, news["done"])

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._file.close()
        self._board.close()
        if self._curves:
            self._plot()

    def _show(self, stage: str, done: float) -> None:
        if self._bar is None or self._bar.desc != stage or done < self._bar.n - 1e-6:
            if self._bar is not None:
                self._bar.close()
            terminal = sys.stderr.isatty()
            self._bar = tqdm(
                total=1.0,
                desc=stage,
                # A job's log gets a line now and then, and a terminal a moving bar.
                bar_format=_BAR if terminal else _BAR + "\n",
                mininterval=0.2 if terminal else _LOG_INTERVAL_S,
                miniters=0,
                smoothing=0,
            )
        notes = {}
        if losses := self._curves.get(f"{stage} loss"):
            notes["loss"] = f"{np.mean([loss for _, loss in losses[-20:]]):.3f}"
        if checks := self._curves.get(f"{stage} spearman"):
            notes["held-out Spearman"] = f"{checks[-1][1]:.3f}"
        self._bar.set_postfix(notes, refresh=False)
        self._bar.update(done - self._bar.n)

    def _plot(self) -> None:
        titles = {
            "encoder loss": "Encoder: training loss",
            "encoder spearman": "Encoder: held-out Spearman",
            "classifier f1": "Classifier: held-out macro-F1",
        }
        names = [name for name in titles if name in self._curves]
        figure = Figure(figsize=(4 * len(names), 3.5), layout="constrained")
        for number, name in enumerate(names, 1):
            points = self._curves[name]
            means = [run.mean(0) for run in np.array_split(points, min(len(points), 50))]
            axes = figure.add_subplot(1, len(names), number, title=titles[name], xlabel="epoch")
            axes.plot(*np.transpose(means), marker=".")
        figure.savefig(self._folder / "curves.png", dpi=110)
