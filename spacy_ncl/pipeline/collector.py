"""Keeps Python's cycle collector out of the way."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_YOUNG_OBJECTS = 50_000


def collect_seldom() -> None:
    """For a process of our own, most of whose objects are a model's and a cache's, and live until it ends."""
    gc.set_threshold(_YOUNG_OBJECTS)
    # Python would take half a second to collect them, just before the system frees them all.
    atexit.register(gc.freeze)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Most of what a batch allocates lives until it ends, so collections meanwhile take a tenth of the time in vain.

    Only the call that switched the collector off switches it on, so threads and a user's own setting are safe.
    """
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
