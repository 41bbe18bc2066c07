"""The one way this package calls numba.

A compiled function may call only functions in its own file: numba's cache does not notice
changes in other files.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, **options: bool) -> Function:
    """Compile on first use, and keep the result on disk if any cache folder is writable."""
    # Reordering sums lets loops vectorise. NaN and infinity keep their meaning.
    njit = partial(
        numba.njit, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"}, **options
    )
    try:
        return cast(Function, njit(cache=True)(function))
    except RuntimeError:
        return cast(Function, njit()(function))


def compiled_leaf(function: Function) -> Function:
    """Compile a function that allocates nothing, sparing it reference counts on every slice."""
    return compiled(function, _nrt=False)
