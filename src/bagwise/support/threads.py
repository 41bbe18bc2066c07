"""Run independent pieces of work on as many threads as BLAS has been given.

So `OMP_NUM_THREADS`, `threadpoolctl` and joblib's limits on its workers all govern this package
too, and parallel jobs do not oversubscribe the cores. Apple's Accelerate cannot be asked for
its threads, so there this module reads the environment itself.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from bagwise.support.cluster import active_cluster

Item = TypeVar("Item")
Result = TypeVar("Result")

_pool_in_use = threading.Lock()
_limits: list[int] = []  # those in force, the innermost last
_blas_held = threading.Lock()
_reserved: list[int] = []  # the threads that BLAS had, while it is held to one


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is controlled too)

    return ThreadpoolController().select(user_api="blas")


def thread_count() -> int:
    """How many threads this process may use."""
    if _reserved and not _pool_in_use.locked():
        return max(_reserved, default=1)
    libraries = _blas().lib_controllers
    # Some builds of OpenCV bring a BLAS of their own that has no threads.
    threaded = [blas for blas in libraries if getattr(blas, "threading_layer", "") != "disabled"]
    of_blas = [blas.num_threads for blas in threaded or libraries]
    return int(min(of_blas or _limits[-1:] or _environment_limits()))


def _environment_limits() -> list[int]:
    """The cores, and the limits that a user sets or that joblib sets in its workers."""
    names = ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
    texts = (os.environ.get(name, "").partition(",")[0].strip() for name in names)
    return [cpu_count(), *(int(text) for text in texts if text.isdecimal() and int(text))]


@contextmanager
def limit_threads(n_threads: int) -> Iterator[None]:
    """Give BLAS and this package so many threads, whatever the environment says."""
    _limits.append(n_threads)
    try:
        with _blas().limit(limits=n_threads):
            yield
    finally:
        _limits.pop()


@contextmanager
def blas_on_one_thread() -> Iterator[None]:
    """Leave the cores to `thread_map` alone.

    NumPy and SciPy each bring a BLAS whose idle threads spin. Between many small products, those
    take the cores from each other and from ours.
    """
    with ExitStack() as cleanup:
        if not _pool_in_use.locked() and _blas_held.acquire(blocking=False):
            cleanup.callback(_blas_held.release)
            _reserved.append(thread_count())
            cleanup.callback(_reserved.clear)
            cleanup.enter_context(_blas().limit(limits=1))
        yield


def blas_on_all_threads() -> AbstractContextManager[None]:
    """Within `blas_on_one_thread`, for a few products that are large enough to occupy the cores."""
    return limit_threads(thread_count())


def thread_map(
    function: Callable[[Item], Result], items: Sequence[Item], together: int = 1
) -> Iterator[Result]:
    """Like `map`, in order, with few results waiting at a time. Nested calls run serially.

    A thread takes up to `together` items at a time, which pays if each is done in a millisecond.
    """
    n_threads = thread_count() if len(items) > 1 else 1
    if n_threads == 1 or not _pool_in_use.acquire(blocking=False):
        yield from map(function, items)
        return
    try:
        with limit_threads(1), _pool(n_threads) as pool:
            step = max(min(together, len(items) // (4 * n_threads)), 1)
            pending: deque[Future[list[Result]]] = deque()
            for start in range(0, len(items), step):
                pending.append(pool.submit(list, map(function, items[start : start + step])))
                if len(pending) > 2 * n_threads:
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()
    finally:
        _pool_in_use.release()


@contextmanager
def _pool(n_threads: int) -> Iterator[ThreadPoolExecutor]:
    """Its threads use the caller's cluster, but stop waiting for it on an error or Ctrl-C."""
    cluster = active_cluster()
    pool = ThreadPoolExecutor(n_threads, initializer=cluster.lend if cluster else None)
    try:
        yield pool
    finally:
        if cluster:
            cluster.dismissed.set()
        pool.shutdown(cancel_futures=True)
