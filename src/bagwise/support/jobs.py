"""Share work among the workers of joblib's active back end, which by default has one."""

import os
from collections.abc import Callable
from functools import partial
from multiprocessing import resource_tracker
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import LokyBackend

from bagwise.support.arrays import Array
from bagwise.support.progress import track
from bagwise.support.signals import terminal_signals_blocked

Part = TypeVar("Part")
Result = TypeVar("Result")


class QuietBackend(LokyBackend):
    """Worker processes that leave it to their parent to stop them.

    A terminal signals them all, and those that are still starting would print tracebacks.
    """

    def configure(self, *args: Any, **kwargs: Any) -> Any:
        with terminal_signals_blocked():
            n_workers = super().configure(*args, **kwargs)
            if os.name == "posix":  # else `submit` would start it, which unblocks Ctrl-C
                resource_tracker.ensure_running()
        return n_workers

    def submit(self, *args: Any, **kwargs: Any) -> Any:
        with terminal_signals_blocked():
            return super().submit(*args, **kwargs)


def shares(costs: Array, per_worker: int = 1) -> list[slice]:
    """Runs of consecutive items of about equal cost: a single one if there is one worker."""
    n_workers, ends = effective_n_jobs(None), np.cumsum(costs)
    marks = np.linspace(0, ends[-1], 1 + (n_workers * per_worker if n_workers > 1 else 1))
    cuts = np.unique(np.searchsorted(ends, marks, side="right")).tolist()
    return list(map(slice, cuts[:-1], cuts[1:]))


def run_jobs(function: Callable[[Part], Result], parts: list[Part], title: str) -> list[Result]:
    if len(parts) == 1:
        return [function(parts[0])]
    # Dask may keep a large argument on one worker alone, and lose it with that worker. It does not
    # look inside the function.
    results = Parallel(return_as="generator")(delayed(partial(function, part))() for part in parts)
    return list(track(results, title, len(parts)))
