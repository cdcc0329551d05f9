"""Timing a whole process, for the other benchmarks."""

import subprocess
import sys
import time


def python(*arguments: object) -> tuple[str, float]:
    """Standard output, and seconds."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True)
    return done.stdout, time.perf_counter() - start


def stylejobs(*arguments: object) -> tuple[str, float]:
    """Standard output, and minutes."""
    output, seconds = python("-m", "stylejobs", *arguments)
    return output, seconds / 60
