"""The time and memory of a whole process, for the other benchmarks."""

import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import NamedTuple

import psutil

_SAMPLE_S = 1


class Cost(NamedTuple):
    seconds: float
    peak_mb: int
    """Of a process and all its children."""
    heap_mb: int
    """The peak of its own heap."""


def python(*arguments: object, executable: str = sys.executable) -> tuple[str, float]:
    """Standard output, and seconds."""
    start = time.perf_counter()
    command = [executable, *map(str, arguments)]
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True)
    return done.stdout, time.perf_counter() - start


def stylejobs(*arguments: object) -> tuple[str, float]:
    """Standard output, and minutes."""
    output, seconds = python("-m", "stylejobs", *arguments)
    return output, seconds / 60


def watch(root: psutil.Process, work: Future, until: Callable[[], bool] = bool) -> Cost:
    """Sample the memory of `root` until `work` is done, or `until` holds."""
    start, peak, heap = time.perf_counter(), 0, 0
    while not (work.done() or until()):
        with suppress(psutil.Error):
            own = root.memory_info()
            heap = max(heap, own.rss - own.shared)
            family = [root, *root.children(recursive=True)]
            peak = max(peak, sum(process.memory_full_info().pss for process in family))
        wait([work], _SAMPLE_S)
    return Cost(time.perf_counter() - start, peak // 2**20, heap // 2**20)


def cost(*arguments: object, until: Callable[[], bool] = bool) -> Cost:
    """Run Python with these arguments to its end, or stop it once `until` holds."""
    command = [sys.executable, *map(str, arguments)]
    root = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with ThreadPoolExecutor(1) as pool:
        found = watch(psutil.Process(root.pid), pool.submit(root.wait), until)
        if root.returncode:
            raise subprocess.CalledProcessError(root.returncode, command)
        root.terminate()
    return found
