"""Section 5.3 of the Superbags paper, on searches made of Fashion-MNIST image files.

Seven categories have 600 results each, half of them junk, and each takes the others as negatives.
Every baseline gets the default's features and is shown at the best cell of its grid, chosen for
each setting with the true labels. The default was chosen on the test part of Fashion-MNIST, and
these searches are drawn from the training part.
"""

import argparse
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import bagwise as bw
from bagwise.features.kernels import kernel_matrix
from bagwise.reranking.bagging import rbf_gamma
from bagwise.reranking.ranking import rank_pool
from bagwise.reranking.recipes import RECIPES
from bagwise.reranking.result import MEASURES, measure_order
from bagwise.reranking.running import read_pool
from bagwise.solvers.svm import KernelSVM
from benchmarks.common import run_stored, show
from benchmarks.fashion import CLASS_NAMES, load_fashion

N_CATEGORIES, N_GOOD, N_JUNK, SIDE = 7, 300, 300, 112
SETTINGS = ["unused classes", "all other classes", "half from one class"]

SHARPNESSES = [1, 2, 4, 8]
PLAIN_GRID = list(product(["hinge", "squared_hinge"], [0.01, 0.03, 0.1, 0.3, 1]))
BAGGED_GRID = [*product(["hinge"], [0.3, 1]), *product(["squared_hinge"], [0.2, 0.5, 1.5])]
BAGGED = {
    "mi-SVM": replace(RECIPES["share"], n_superbags=1, min_share=0),
    "superbags": replace(RECIPES["share"], min_share=0),
    "superbags, minimum share": replace(RECIPES["share"], min_share=0.5),
}


def junk_classes(setting, category, rng):
    others = np.delete(np.arange(len(CLASS_NAMES)), category)
    classes = rng.choice(
        others[others >= N_CATEGORIES] if setting == "unused classes" else others, N_JUNK
    )
    if setting == "half from one class":
        classes[: N_JUNK // 2] = rng.choice(others)
    return classes


def write_searches(folder, setting, seed, part="train"):
    """Write one folder a category, with no image used twice, and return the truth by name."""
    rng = np.random.default_rng([seed, SETTINGS.index(setting)])
    images, classes = load_fashion(part)
    unused = [list(rng.permutation(np.flatnonzero(classes == c))) for c in range(len(CLASS_NAMES))]
    truth = {}
    for category in range(N_CATEGORIES):
        (folder / CLASS_NAMES[category]).mkdir()
        found = rng.permutation([*[category] * N_GOOD, *junk_classes(setting, category, rng)])
        for rank, kind in enumerate(found):
            name = f"{CLASS_NAMES[category]}/{rank}.png"
            picture = Image.fromarray(images[unused[kind].pop()]).resize((SIDE, SIDE))
            picture.save(folder / name, compress_level=1)
            truth[name] = kind == category
    return truth


@contextmanager
def searches(setting, seed):
    with tempfile.TemporaryDirectory() as folder:
        yield folder, write_searches(Path(folder), setting, seed)


def kernel_means(kernel, is_result):
    return kernel @ np.where(is_result, 1 / is_result.sum(), -1 / (~is_result).sum())


def plain_svm(kernel, is_result, loss, C):
    """Every result is taken as positive, and the two classes weigh the same."""
    weights = C * np.array([is_result, ~is_result * is_result.sum() / (~is_result).sum()])
    machine = KernelSVM(kernel, np.arange(len(kernel)), loss == "squared_hinge", 1e-2)
    return machine.fit(weights)


def rank_by(pool, score, kernel, *cell):
    scores, categories = np.empty(len(kernel)), pool.images["category"].to_numpy()
    for category in set(categories):
        is_result = categories == category
        scores[is_result] = score(kernel, is_result, *cell)[is_result]
    return pool.images.iloc[np.argsort(-scores, kind="stable")]


def rankings(folder, truth, seed):
    """Each method, a cell of its grid, and the results in the order that this gives."""
    pool = read_pool(folder, None, truth, RECIPES["theme"], seed)
    yield "original order", (), pool.images
    for sharpness in SHARPNESSES:
        kernel = kernel_matrix(pool.features, rbf_gamma(pool.features, sharpness))
        yield "kernel means", (sharpness,), rank_by(pool, kernel_means, kernel)
        for cell in PLAIN_GRID:
            yield "plain SVM", (sharpness, *cell), rank_by(pool, plain_svm, kernel, *cell)
    for (method, recipe), (loss, C) in product(BAGGED.items(), BAGGED_GRID):
        yield method, (loss, C), rank_pool(pool, replace(recipe, loss=loss, C=C), seed)
    yield "-m paper", (), bw.rerank(folder, labels=truth, method="paper", random_state=seed).ranking
    yield "-m share", (), rank_pool(pool, RECIPES["share"], seed)
    yield "-m theme (default)", (), rank_pool(pool, RECIPES["theme"], seed)


def measure(setting, seed):
    with searches(setting, seed) as (folder, truth):
        return [
            {"setting": setting, "seed": seed, "method": method, "cell": str(cell)}
            | {"category": category, **measure_order(rows["relevant"].to_numpy(bool))}
            for method, cell, ranking in rankings(folder, truth, seed)
            for category, rows in ranking.groupby("category")
        ]


def at_best_cells(results):
    means = results.groupby(["setting", "method", "cell"])["average_precision"].mean()
    best = means.groupby(["setting", "method"]).idxmax()
    return results[pd.MultiIndex.from_frame(results[means.index.names]).isin(best)]


def show_quality(n_seeds, n_jobs):
    jobs = [(setting, seed) for seed in range(n_seeds) for setting in SETTINGS]
    every_cell = run_stored("rerank", measure, jobs, n_jobs)
    results, methods = at_best_cells(every_cell), every_cell["method"].unique()
    for (setting, rows), (name, words) in product(
        results.groupby("setting", sort=False), MEASURES.items()
    ):
        table = 100 * rows.pivot_table(name, "method", "category", sort=False)
        by_seed = 100 * rows.pivot_table(name, "method", "seed", sort=False)
        show(
            f"Junk: {setting}; {words} (%)",
            table.loc[methods, CLASS_NAMES[:N_CATEGORIES]].assign(
                mean=by_seed.mean(axis=1),
                sd=by_seed.std(axis=1),
                cell=rows.groupby("method")["cell"].first(),
            ),
        )


def show_timing():
    recipe = RECIPES["theme"]
    with searches(SETTINGS[1], 0) as (folder, _):
        for _ in range(2):  # the first run loads compiled code
            start = time.perf_counter()
            pool = read_pool(folder, None, None, recipe, 0)
            extracted = time.perf_counter()
            rank_pool(pool, recipe, 0)
            seconds = [extracted - start, time.perf_counter() - extracted]
    table = pd.DataFrame([seconds], ["seconds"], ["extracting features", "ranking from them"])
    show(f"{len(pool.images):,} images in {N_CATEGORIES} categories", table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--timing", action="store_true", help="time the default instead")
    arguments = parser.parse_args()
    if arguments.timing:
        show_timing()
    else:
        show_quality(arguments.seeds, arguments.jobs)
