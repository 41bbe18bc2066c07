"""Survival, potency, purity and grades on real studies, beside the best published figures.

    python -m benchmarks.studies FOLDER [METHOD ...] [--only PREFIX ...] [--times]

FOLDER holds one .npz a study; docs/results.md names their sources. With --times it compares, on one
thread, a fit for each task with a classification of the same bags.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import bagwise as bw
from bagwise.registry import make_method
from bagwise.support.threads import limit_threads
from benchmarks.common import show, timed

# From a study's name, or its beginning, to its task and figures.
STUDIES = {
    "survival": ("survival", ["c_index"]),
    "ki67-survival": ("survival", ["c_index"]),
    "molecules": ("regression", ["rmse", "coverage"]),
    "lung-purity": ("regression", ["spearman", "coverage"]),
    "affinity": ("regression", ["mse", "coverage"]),
    "kidney-function": ("ordinal", ["kappa"]),
}


def load(path):
    """The bags, their labels, and the published splits if there are any."""
    with np.load(path) as file:
        saved = dict(file)
    if "X" in saved:
        rows = saved["X"].astype(np.float32)
    else:
        parts = saved["data"].astype(np.float32), saved["indices"], saved["indptr"]
        rows = sparse.csr_array(parts, shape=tuple(saved["shape"]))
    bags = bw.Bags(rows, saved["sizes"], groups=saved.get("groups"))
    y = saved["y"] if "y" in saved else np.rec.fromarrays([saved["event"] > 0, saved["time"]])
    if "folds" in saved:
        return bags, y, [(split == 0, split == 1) for split in saved["folds"]], saved
    return bags, y, [(saved["test"] == 0, saved["test"] > 0)] if "test" in saved else 5, saved


def measure(path, task, methods, with_covariates):
    bags, y, folds, saved = load(path)
    if with_covariates:
        bags = bags.with_covariates({name: saved[name] for name in ("age", "sex")})
    estimators = {name: make_method(name, task) for name in methods}
    # Published splits are run as they are, though stereoisomers are copies of each other.
    summary = bw.evaluate(estimators, bags, y, folds=folds, allow_copies=folds != 5).summary
    return summary.assign(mse=summary["rmse"] ** 2) if "rmse" in summary else summary


def time_against_classification(path, task):
    bags, y, _, _ = load(path)
    classes = y["f0"] if task == "survival" else y > y.mean()
    with limit_threads(1):
        own = timed(lambda: make_method("auto", task).fit(bags, y), 1)[0]
        usual = timed(lambda: bw.AutoMIL().fit(bags, classes), 1)[0]
    return {"seconds": own, "classification": usual, "ratio": own / usual}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("methods", nargs="*", default=["auto", "pooled-logistic", "mean-pool"])
    parser.add_argument("--only", nargs="+", default=list(STUDIES), choices=STUDIES)
    parser.add_argument("--covariates", action="store_true", help="add age and sex")
    parser.add_argument("--times", action="store_true")
    options = parser.parse_args()
    for prefix in options.only:
        task, figures = STUDIES[prefix]
        paths = sorted(options.folder.glob(f"{prefix}*.npz"))
        if options.times:
            times = {path.stem: time_against_classification(path, task) for path in paths}
            show(prefix, pd.DataFrame(times).T, 2)
            continue
        results = {p.stem: measure(p, task, options.methods, options.covariates) for p in paths}
        for figure in figures:
            table = pd.DataFrame({name: summary[figure] for name, summary in results.items()})
            show(figure, table.assign(mean=table.mean(axis=1)), 4)
