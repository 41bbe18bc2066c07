"""Keep Python's garbage collector from searching the libraries, which hold no garbage."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Importing and compiling make millions of objects, and by default search all of them many times.
_THRESHOLDS = 20_000, 20, 100


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Around a command, after which the process ends without a last search."""
    usual = gc.get_threshold()
    gc.set_threshold(*_THRESHOLDS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)  # a caller in Python may carry on
        atexit.register(gc.freeze)
