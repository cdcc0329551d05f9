"""Timing processes that take short turns, because a shared machine's speed drifts.

Only one runs at a time, with all cores. Its clock stands while it is suspended.
"""

import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

import psutil


class Runs:
    """One command, started again whenever it has ended."""

    def __init__(self, *command: object, environment: Mapping[str, str] | None = None) -> None:
        self.seconds: list[float] = []
        """Of each run that has ended."""
        self._command, self._environment = list(map(str, command)), environment
        self._process: subprocess.Popen | None = None
        self._family: list[psutil.Process] = []
        self._spent = 0.0

    def take_turn(self, turn_s: float | None) -> None:
        start = time.perf_counter()
        self._signal(psutil.Process.resume)
        self._process = self._process or subprocess.Popen(
            self._command, env=self._environment, stdout=subprocess.DEVNULL
        )
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(turn_s)
        if self._process.returncode is None:
            root = psutil.Process(self._process.pid)
            self._family = [root, *root.children(recursive=True)]
            self._signal(psutil.Process.suspend)
        self._spent += time.perf_counter() - start
        if self._process.returncode:
            raise subprocess.CalledProcessError(self._process.returncode, self._command)
        if self._process.returncode == 0:
            self.seconds.append(self._spent)
            self._process, self._family, self._spent = None, [], 0.0

    def finish(self) -> float:
        """Let the last run end alone. Return the seconds a run, with the share that it had done."""
        spent, runs = sum(self.seconds) + self._spent, len(self.seconds)
        if begun := self._spent:
            self.take_turn(None)
            return spent / (runs + begun / self.seconds[-1])
        return spent / runs

    def end(self) -> None:
        self._signal(psutil.Process.resume)
        if self._process:
            self._process.terminate()
            self._process.wait()

    def _signal(self, method) -> None:
        for process in self._family:
            with suppress(psutil.NoSuchProcess):
                method(process)


def in_turns(
    commands: Sequence[Runs], turn_s: float, rounds: int = 1, *, repeat: bool
) -> list[float]:
    """The seconds a run, once each has had `rounds`. With `repeat`, none stops before that."""
    try:
        while behind := [runs for runs in commands if len(runs.seconds) < rounds]:
            for runs in commands if repeat else behind:
                runs.take_turn(turn_s)
        return [runs.finish() for runs in commands]
    finally:
        for runs in commands:
            runs.end()
