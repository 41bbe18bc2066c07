"""A key for a method that changes with its parameters and its code."""

import hashlib
import inspect
import io
from functools import cache
from importlib import resources
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle
import joblib
import numpy as np
import sklearn
from sklearn.base import clone

from bagwise.support import memory


def fingerprint(estimator: Any) -> str:
    """Covers the parameters, the code that they refer to, and the libraries' versions."""
    fresh, finder = clone(estimator, safe=False), _CodeFinder()
    finder.dump(fresh)
    try:
        settings = joblib.hash(fresh)
    except Exception:  # a lambda or a local class, which only cloudpickle can write
        settings = joblib.hash(finder.written.getvalue())
    sources = sorted(_source(definition) for definition in finder.definitions)
    versions = (_own_code(), np.__version__, sklearn.__version__, memory.budget())
    return str(joblib.hash((settings, sources, versions)))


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
    module = inspect.getmodule(definition)
    try:
        return inspect.getsource(module or definition) + (_loaded_code(module) if module else "")
    except (OSError, TypeError):  # built in, or defined at a prompt or in a notebook
        return hashlib.sha256(cloudpickle.dumps(definition)).hexdigest()


def _loaded_code(module: ModuleType) -> str:
    """What actually runs. It lags behind a file that was edited but not imported again."""
    own = [
        value
        for value in vars(module).values()
        if (inspect.isclass(value) or inspect.isfunction(value))
        and value.__module__ == module.__name__
    ]
    members = [member for value in own for member in (value, *vars(value).values())]
    return repr([_instructions(f.__code__) for f in members if inspect.isfunction(f)])


def _instructions(code: Any) -> Any:
    """Compiled code or one of its constants, in a form that is the same in every process."""
    if isinstance(code, CodeType):
        return code.co_code, code.co_names, [_instructions(part) for part in code.co_consts]
    return sorted(map(repr, code)) if isinstance(code, frozenset) else code


@cache
def _own_code() -> str:
    files = sorted(Path(str(resources.files("bagwise"))).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
