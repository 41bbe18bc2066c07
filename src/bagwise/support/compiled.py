"""The one way this package calls numba.

A compiled function may call only functions in its own file: numba's cache does not notice
changes in other files. It should index a matrix's rows: numba forgets that those it iterates over
are contiguous, and loops over them then take five times as long.
"""

from collections.abc import Callable
from functools import cached_property, partial, update_wrapper
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


class _Deferred:
    """A compiled function that imports numba only when it is called, as that is slow."""

    def __init__(self, function: Callable[..., Any], **options: bool | str) -> None:
        self.py_func, self.targetoptions = function, options  # as numba's inliner names them
        update_wrapper(self, function)

    @cached_property
    def _dispatcher(self) -> Any:
        import numba

        # Reordering sums lets loops vectorise. NaN and infinity keep their meaning.
        njit = partial(
            numba.njit,
            nogil=True,
            error_model="numpy",
            fastmath={"reassoc", "contract"},
            no_cfunc_wrapper=True,
            **self.targetoptions,
        )
        try:
            return njit()(self.py_func)
        except RuntimeError:
            return njit(cache=False)(self.py_func)

    @property
    def _numba_type_(self) -> Any:
        """By which numba lets another compiled function call this one."""
        return self._dispatcher._numba_type_

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        is_part = self.targetoptions.get("no_cpython_wrapper")
        return (self.py_func if is_part else self._dispatcher)(*arguments, **keywords)


def compiled(function: Function) -> Function:
    """Compile on first use, and keep the result on disk if any cache folder is writable."""
    return cast(Function, _Deferred(function, cache=True))


def compiled_leaf(function: Function) -> Function:
    """Compile a function that allocates nothing, sparing it reference counts on every slice."""
    return cast(Function, _Deferred(function, cache=True, _nrt=False))


def compiled_part(function: Function) -> Function:
    """A leaf for other compiled functions alone. An entry for Python would double its compiling."""
    return cast(Function, _Deferred(function, _nrt=False, no_cpython_wrapper=True))


def inlined(function: Function) -> Function:
    """A large part with one caller, which would otherwise be optimised alone and again there."""
    return cast(Function, _Deferred(function, _nrt=False, no_cpython_wrapper=True, inline="always"))
