"""One memory budget for everything that is cached or could be computed another way."""

import os
import threading
import weakref

import numpy as np
from numpy.typing import DTypeLike

from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError

_DEFAULT_MB = 1500

_lock = threading.RLock()  # re-entrant, since a finaliser can run at any allocation
_reserved = 0


def budget() -> int:
    """The budget in bytes, from the environment so that worker processes inherit it."""
    text = os.environ.get("BAGWISE_MEMORY_MB", str(_DEFAULT_MB))
    if not text.isdecimal():
        raise BagwiseError(f"BAGWISE_MEMORY_MB must be a whole number of megabytes, not {text!r}.")
    return int(text) * 10**6


def require(n_bytes: int, work: str, advice: str) -> None:
    """Refuse work that cannot be done within the budget, before anything is allocated for it."""
    if n_bytes > budget():
        raise BagwiseError(
            f"{work} needs {n_bytes / 1e9:.3g} GB, above the budget of {budget() / 1e9:.3g} GB; "
            f"{advice}, or raise BAGWISE_MEMORY_MB."
        )


def allocate(shape: tuple[int, int], dtype: DTypeLike) -> Array | None:
    """An empty array that counts against the budget while it lives, or None if there is no room."""
    n_bytes = shape[0] * shape[1] * np.dtype(dtype).itemsize
    with _lock:
        if _reserved + n_bytes > budget():
            return None
        _reserve(n_bytes)
    array = np.empty(shape, dtype)
    weakref.finalize(array, _reserve, -n_bytes)
    return array


def _reserve(n_bytes: int) -> None:
    global _reserved
    with _lock:
        _reserved += n_bytes
