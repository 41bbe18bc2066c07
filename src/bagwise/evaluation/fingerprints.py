"""A key for a method that changes with its parameters and its code."""

import hashlib
import inspect
import io
import sys
import time
import uuid
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
import numpy as np
import psutil
import sklearn
from sklearn.base import clone

import bagwise
from bagwise.support import memory

# Known by their loaded versions, so they may be installed while Python runs.
_LIBRARIES = {"bagwise": bagwise, "numpy": np, "sklearn": sklearn}


def fingerprint(estimator: Any) -> str:
    """Covers the parameters, the code that they refer to, and the libraries' versions."""
    fresh, finder = clone(estimator, safe=False), _CodeFinder()
    finder.dump(fresh)
    try:
        settings = joblib.hash(fresh)
    except Exception:  # a lambda or a local class, which only cloudpickle can write
        settings = joblib.hash(finder.written.getvalue())
    sources = sorted(_source(definition) for definition in finder.definitions)
    versions = [library.__version__ for library in _LIBRARIES.values()]
    return str(joblib.hash((settings, sources, versions, _own_code(), memory.budget())))


class _CodeFinder(cloudpickle.Pickler):
    """Notes the classes and functions that an object refers to, however deep they lie."""

    def __init__(self) -> None:
        self.written = io.BytesIO()
        self.definitions: set[Any] = set()
        super().__init__(self.written)

    def reducer_override(self, value: Any) -> Any:
        if inspect.isclass(value) or inspect.isfunction(value):
            self.definitions.update(getattr(value, "__mro__", [value]))
        return super().reducer_override(value)


def _source(definition: Any) -> str:
    """The whole module, since a class may call anything in it."""
    if str(definition.__module__).partition(".")[0] in _LIBRARIES:
        return ""
    try:
        path = Path(inspect.getfile(inspect.getmodule(definition) or definition))
        return _file_key(path, definition)
    except TypeError:  # built in, or defined at a prompt or in a notebook
        return hashlib.sha256(cloudpickle.dumps(definition)).hexdigest()
    except OSError:  # its file is gone, or inside an archive
        return _unique_key(definition)


def _file_key(path: Path, definition: Any) -> str:
    """A file that changed while Python ran may not be the code that Python loaded from it."""
    key, status = hashlib.sha256(path.read_bytes()).hexdigest(), path.stat()
    if max(status.st_mtime, status.st_ctime) <= _start_time():
        return key
    warnings.warn(
        f"{path} changed after Python started, so these checkpoints will not be reused after a "
        "restart. To keep them, restart Python first.",
        stacklevel=1,
    )
    return key + _unique_key(definition)


@cache
def _unique_key(definition: Any) -> str:
    """Differs in every process, and for every import of the definition's module."""
    return uuid.uuid4().hex


@cache
def _own_code() -> list[str]:
    """Bagwise's files, which can change without its version."""
    folder = Path(bagwise.__file__).parent
    files = sorted(folder.rglob("*.py"))
    if folder.parent.name in ("site-packages", "dist-packages"):
        # Notebooks install it after Python starts, and nobody edits it there.
        return [hashlib.sha256(path.read_bytes()).hexdigest() for path in files]
    return [_file_key(path, bagwise) for path in files]


@cache
def _start_time() -> float:
    """The earliest that this process can have imported anything."""
    started: float = psutil.Process().create_time()
    if sys.platform == "linux":  # psutil counts from a time of boot that is cut to whole seconds
        started += time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) - psutil.boot_time()
    return started + 0.02  # the start is known only to a tick of the kernel's clock
