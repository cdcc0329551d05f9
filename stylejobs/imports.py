"""Importing torch and transformers sooner."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Only for a process of our own, because the cycles that exist by the end are kept.

    Collecting among the objects of those imports would slow them, and the exit too.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        if "triton" in sys.modules:  # At exit, it prints a page about any object still alive.
            atexit.register(gc.unfreeze)
