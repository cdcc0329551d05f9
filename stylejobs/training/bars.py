"""Showing a run's progress on standard error."""

import sys
from collections import deque
from statistics import mean

from tqdm import tqdm

from stylejobs.training.journal import News

_BAR = "{desc}: {percentage:3.0f}%|{bar:20}| {elapsed} gone, {remaining} left{postfix}"
_LOG_INTERVAL_S = 20


class Bars:
    """One for each stage."""

    def __init__(self) -> None:
        self._bar: tqdm | None = None
        self._losses: deque[float] = deque(maxlen=20)
        self._notes: dict[str, str] = {}

    def show(self, news: News) -> None:
        stage, done = news["stage"], news["done"]
        if self._bar is None or self._bar.desc != stage or done < self._bar.n - 1e-6:
            self.close()
            terminal = sys.stderr.isatty()
            self._bar = tqdm(
                total=1.0,
                initial=done,
                desc=stage,
                # A job's log gets a line now and then, and a terminal a moving bar.
                bar_format=_BAR if terminal else _BAR + "\n",
                mininterval=0.2 if terminal else _LOG_INTERVAL_S,
                miniters=0,
                smoothing=0,
            )
        if "loss" in news:
            self._losses.append(news["loss"])
            self._notes["loss"] = f"{mean(self._losses):.3f}"
        if "auc" in news:
            self._notes["held-out AUC"] = f"{news['auc']:.3f}"
        self._bar.set_postfix(self._notes, refresh=False)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._notes = {}
