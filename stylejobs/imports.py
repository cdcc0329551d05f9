"""Importing torch and transformers sooner."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Only for a process of our own, because no cycle that exists by the end is ever collected.

    Collecting among the objects of those imports would slow them, and the exit too.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
