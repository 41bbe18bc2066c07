"""Keep finished trials on disk, under keys that change with anything that could change them."""

import hashlib
import inspect
import zipfile
from collections.abc import Iterator
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
import numpy as np
import sklearn
from sklearn.base import clone

from bagwise.evaluation.splits import Split
from bagwise.evaluation.trial import Problem, Trial
from bagwise.support import memory
from bagwise.support.files import PathLike, replacing


class Checkpoints:
    def __init__(self, folder: PathLike, problem: Problem) -> None:
        self._folder = Path(folder)
        self._folder.mkdir(parents=True, exist_ok=True)
        bags = problem.bags
        contents = list(bags.scan(lambda chunk: joblib.hash(chunk.rows)))
        layout = (bags.sizes, bags.groups, bags.feature_names, bags.categories, bags.extras)
        self._problem = joblib.hash((contents, layout, problem.labels, problem.instance_members))

    def path(self, method: str, split: Split) -> Path:
        """`method` is a `fingerprint`."""
        return self._folder / f"{joblib.hash((self._problem, method, split.train, split.test))}.npz"


def fingerprint(estimator: Any) -> str:
    """Covers the parameters, the code of every class involved, and the libraries' versions."""
    fresh = clone(estimator, safe=False)
    try:
        settings = joblib.hash(fresh)
    except Exception:  # a lambda or a local class, which only cloudpickle can write
        settings = joblib.hash(cloudpickle.dumps(fresh))
    setting = (_own_code(), np.__version__, sklearn.__version__, memory.budget())
    return str(joblib.hash((settings, sorted(set(_sources(fresh))), setting)))


def _sources(estimator: Any) -> Iterator[str]:
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else vars(estimator)
    for part in (estimator, *parameters.values()):
        if not hasattr(part, "fit") and not inspect.isfunction(part):
            continue
        for definition in [part] if inspect.isfunction(part) else type(part).__mro__[:-1]:
            try:
                yield inspect.getsource(inspect.getmodule(definition) or definition)
            except (OSError, TypeError):  # defined at a prompt or in a notebook
                yield joblib.hash(cloudpickle.dumps(definition))


@cache
def _own_code() -> str:
    files = sorted(Path(str(resources.files("bagwise"))).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def save_trial(trial: Trial, path: Path) -> None:
    with replacing(path) as file:
        np.savez(file, **vars(trial))


def load_trial(path: Path) -> Trial | None:
    """None if the trial has yet to be run, or its file is damaged."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
            fields: dict[str, Any] = {k: v if v.ndim else v.item() for k, v in saved.items()}
            return Trial(**fields)
    except (OSError, EOFError, ValueError, zipfile.BadZipFile):
        return None
