"""Progress bars on standard error, shown only on a terminal and only once work proves slow."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

Item = TypeVar("Item")

_QUIET_SECONDS = 0.5


@cache
def _display() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)


def track(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """Yield the items while counting them off."""
    watched = sys.stderr is not None and sys.stderr.isatty()
    if not watched or threading.current_thread() is not threading.main_thread():
        yield from items
        return
    start, task = time.monotonic(), None
    try:
        for done, item in enumerate(items):
            if task is None and time.monotonic() - start > _QUIET_SECONDS:
                _display().start()
                task = _display().add_task(description, total=total)
            if task is not None:
                _display().update(task, completed=done)
            yield item
    finally:
        if task is not None:
            _display().remove_task(task)
            if not _display().tasks:
                _display().stop()
