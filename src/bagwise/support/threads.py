"""Run independent pieces of work on as many threads as BLAS has been given.

So `OMP_NUM_THREADS`, `threadpoolctl` and joblib's limits on its workers all govern this package
too, and parallel jobs do not oversubscribe the cores.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_pool_in_use = threading.Lock()


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is controlled too)

    return ThreadpoolController().select(user_api="blas")


def thread_count() -> int:
    """How many threads this process may use."""
    return min((library.num_threads for library in _blas().lib_controllers), default=1)


def limit_threads(n_threads: int) -> AbstractContextManager[Any]:
    limiter: AbstractContextManager[Any] = _blas().limit(limits=n_threads)
    return limiter


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Like `map`, in order, with few results waiting at a time. Nested calls run serially."""
    n_threads = thread_count() if len(items) > 1 else 1
    if n_threads == 1 or not _pool_in_use.acquire(blocking=False):
        yield from map(function, items)
        return
    try:
        with limit_threads(1), ThreadPoolExecutor(n_threads) as pool:
            pending: deque[Future[Result]] = deque()
            try:
                for item in items:
                    pending.append(pool.submit(function, item))
                    if len(pending) > 2 * n_threads:
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
            finally:
                pool.shutdown(cancel_futures=True)
    finally:
        _pool_in_use.release()
