"""What the benchmarks share: problems, timing, stored results and tables."""

import json
import shutil
import time
from collections.abc import Callable, Iterable
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats

import bagwise as bw

RESULTS = Path(__file__).parent / "results"


@cache
def load_problem(name: str) -> Any:
    """A data set, or with "birds/Brown Creeper" one of its classes against the rest."""
    dataset, _, positive = name.partition("/")
    return load_problem(dataset).one_against_rest(positive) if positive else bw.load_dataset(name)


def seconds_of(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def timed(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    """The median time after one untimed run, which loads compiled code and warms the caches."""
    result = work()
    return float(np.median([seconds_of(work)[0] for _ in range(repeats)])), result


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.log(list(values)).mean()))


def with_interval(values: pd.Series, digits: int = 1) -> str:
    """The mean over seeds, and half the width of its 95% interval by Student's t."""
    values = values.dropna()
    if len(values) == 1:
        return f"{values.mean():.{digits}f}"
    reach = stats.t.ppf(0.975, len(values) - 1) * values.sem()
    return f"{values.mean():.{digits}f} ± {reach:.{digits}f}"


@cache
def store() -> Path:
    """The folder for results of the code as it stands. Those of any other code are deleted."""
    files = [*Path(bw.__file__).parent.rglob("*.py"), *Path(__file__).parent.glob("*.py")]
    libraries = sorted(f"{each.name} {each.version}" for each in distributions())
    key = joblib.hash((sorted(file.read_bytes() for file in files), libraries))
    for old in RESULTS.glob("code-*"):
        if old.name != f"code-{key}":
            shutil.rmtree(old)
    (folder := RESULTS / f"code-{key}").mkdir(parents=True, exist_ok=True)
    return folder


def run_stored(
    name: str, measure: Callable[..., list[dict]], jobs: Iterable[tuple], n_jobs: int
) -> pd.DataFrame:
    """The records of `measure(*job)` for every job, skipping those that this code has done."""
    path = store() / f"{name}.jsonl"
    done = dict(map(json.loads, path.read_text().splitlines())) if path.exists() else {}
    wanted = {json.dumps(job): job for job in jobs}
    pending = [key for key in wanted if key not in done]
    finished = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(
        delayed(_keyed)(key, measure, wanted[key]) for key in pending
    )
    for key, records in finished:
        done[key] = records
        with path.open("a") as file:
            file.write(json.dumps([key, records]) + "\n")
    return pd.DataFrame([record for key in wanted for record in done[key]])


def _keyed(key: str, measure: Callable[..., list[dict]], job: tuple) -> tuple[str, list[dict]]:
    return key, measure(*job)


def show(title: str, table: pd.DataFrame, digits: int = 1) -> None:
    print(
        f"\n{title}\n{table.to_string(float_format=lambda value: f'{value:.{digits}f}')}",
        flush=True,
    )
