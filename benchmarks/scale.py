"""Time and peak memory on large generated data, each fit in a process of its own.

The floor is one float32 product of all instances with 500 points; for bags in files it includes
reading them. Up to 8 GB of temporary files are written.
"""

import argparse
import multiprocessing
import os
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import bagwise as bw
from bagwise.registry import make_method
from bagwise.tasks import TASKS
from benchmarks.common import run_stored, seconds_of, show
from benchmarks.generated import in_memory, labels_for, read_folder, sparse_bags, write_folder

METHODS = ["auto", "qpmil", "pooled-logistic", "aw-svm"]


def floor_of(bags):
    points = np.ones((bags.n_features, 500), np.float32)

    def product():
        for _ in bags.scan(lambda chunk: (chunk.rows @ points).shape, 500):
            pass

    return seconds_of(product)[0]


def fit_and_predict(method, load, load_new, n_threads=None):
    make_method(method).fit(*in_memory(20, 10, 4)).predict(in_memory(4, 10, 4)[0])  # loads its code
    bags, y = load()
    with threadpool_limits(n_threads):
        fitting, model = seconds_of(lambda: make_method(method).fit(bags, y))
        predicting, _ = seconds_of(lambda: model.decision_function(bags))
        floor = np.nan if bags.is_sparse else floor_of(bags)
    peak = peak_gigabytes()
    new_bags, new_y = load_new()
    return {
        "method": method,
        "fit s": fitting,
        "predict s": predicting,
        "fit × floor": fitting / floor,
        "predict × floor": predicting / floor,
        "peak GB": peak,
        "new AUC": roc_auc_score(new_y, model.decision_function(new_bags)),
    }


def evaluate_folder(folder):
    bw.AutoMIL().fit(*in_memory(20, 10, 4))
    bags, y = read_folder(folder)
    floor = min(floor_of(bags), floor_of(bags))
    seconds, result = seconds_of(lambda: bw.evaluate(bw.AutoMIL(), bags, y, folds=5))
    figures = {"floor s": floor, "evaluate s": seconds, "× floor": seconds / floor}
    return figures | {"peak GB": peak_gigabytes(), "AUC": result.summary["auc"].iloc[0]}


def fit_task(task, load):
    bags, y = load()
    seconds, _ = seconds_of(lambda: make_method("auto", task).fit(bags, labels_for(task, y)))
    return {"task": task, "fit s": seconds, "peak GB": peak_gigabytes()}


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # Linux counts in KiB


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def from_files(methods, n_bags, size, width):
    load_new = partial(in_memory, max(min(200_000 // size, 1000), 4), size, width, seed=1)
    with tempfile.TemporaryDirectory() as folder:
        write_folder(Path(folder), ".npy", n_bags, size, width)
        os.sync()
        load, name = partial(read_folder, Path(folder)), f"{n_bags:,} × {size:,} × {width:,}"
        return [{"data": name} | apart(fit_and_predict, one, load, load_new) for one in methods]


def generated(methods, kind, n_bags, size, width, n_threads):
    make = {"dense": in_memory, "sparse": sparse_bags}[kind]
    loads = partial(make, n_bags, size, width), partial(make, min(n_bags, 200), size, width, seed=1)
    name = f"{n_bags:,} × {size:,} × {width:,} {kind}" + f", {n_threads} thread" * (n_threads == 1)
    return [{"data": name} | apart(fit_and_predict, one, *loads, n_threads) for one in methods]


def pathology():
    with tempfile.TemporaryDirectory() as folder:
        write_folder(Path(folder), ".h5", 200, 10_000, 1024)
        os.sync()
        return [apart(evaluate_folder, Path(folder))]


def tasks_from_files(*shape):
    with tempfile.TemporaryDirectory() as folder:
        write_folder(Path(folder), ".npy", *shape)
        return [apart(fit_task, task, partial(read_folder, Path(folder))) for task in TASKS]


def tasks_in_memory(*shape):
    return [apart(fit_task, task, partial(in_memory, *shape)) for task in TASKS]


def parts(methods):
    return {
        "growth": (from_files, [(methods, n, 1000, 128) for n in (100, 1000, 10_000)]),
        "small-bags": (generated, [(methods, "dense", 200_000, 10, 128, None)]),
        "huge-bags": (from_files, [(methods, 10, 200_000, 128)]),
        "sparse": (generated, [(methods, "sparse", 2000, 50, 10**6, None)]),
        "floor": (generated, [(["qpmil", "auto"], "dense", 1000, 1000, 512, n) for n in (1, None)]),
        "tasks": (tasks_from_files, [(10_000, 1000, 128)]),
        "memory": (tasks_in_memory, [(10_000, 10, 10)]),
        "pathology": (pathology, [()]),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts(METHODS)), help="%(default)s")
    parser.add_argument("--methods", nargs="+", default=METHODS)
    options = parser.parse_args()
    for part in options.parts:
        results = run_stored(f"scale_{part}", *parts(options.methods)[part], 1)
        show(part, results, 2)
