"""Rare witnesses among Fashion-MNIST images, against a tuned gated attention network.

A bag holds 200 images as 64 principal components. Half the bags have 1%, 2% or 10% images of the
target class. The 300 training bags draw on the training images, and the 300 test bags on the test
images. Every method has one thread.
"""

import argparse
import time
from functools import cache

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import bagwise as bw
from benchmarks.attention import GatedAttention
from benchmarks.common import run_stored, show
from benchmarks.fashion import CLASS_NAMES, load_fashion

N_BAGS, BAG_SIZE = 300, 200
NETWORK_GRID = [
    {"rate": 3e-3, "decay": 0.1, "dropout": 0.0},
    {"rate": 1e-3, "decay": 1.0, "dropout": 0.3},
    {"rate": 1e-2, "decay": 1.0, "dropout": 0.1},
]


class TunedAttention:
    """The setting with the least loss on the held-out training bags."""

    def fit(self, X, y):
        networks = [GatedAttention(**cell).fit(X, y) for cell in NETWORK_GRID]
        return min(networks, key=lambda network: network.loss_)


METHODS = {
    "attention": TunedAttention,
    "PooledLogistic": bw.PooledLogistic,
    "AutoMIL": bw.AutoMIL,
    "QPMIL": bw.QPMIL,
    "PooledLogistic, a quarter sampled": lambda: bw.PooledLogistic(max_instances=15_000),
    "attention, one fit": GatedAttention,
    "PooledLogistic, one fit": lambda: bw.PooledLogistic(
        sharpness=0.1, penalty=1e-3, scale="robust"
    ),
}


@cache
def components(part):
    pixels = {
        name: load_fashion(name)[0].reshape(-1, 784) / np.float32(255) for name in ("train", part)
    }
    return PCA(64, svd_solver="covariance_eigh").fit(pixels["train"]).transform(pixels[part])


def draw_bags(part, target, percent, rng):
    is_target = load_fashion(part)[1] == target
    truth = np.zeros((N_BAGS, BAG_SIZE), bool)
    truth[1::2, : BAG_SIZE * percent // 100] = True
    truth = rng.permuted(truth, axis=1).ravel()
    images = np.empty(len(truth), int)
    for side in (False, True):  # an image is used again only once all have been used
        images[truth == side] = np.resize(
            rng.permutation(np.flatnonzero(is_target == side)), (truth == side).sum()
        )
    return bw.Bags(components(part)[images], [BAG_SIZE] * N_BAGS), np.arange(N_BAGS) % 2, truth


def measure(method, target, percent, seed):
    rng = np.random.default_rng([seed, target, percent])
    bags, y, _ = draw_bags("train", target, percent, rng)
    test_bags, test_y, truth = draw_bags("t10k", target, percent, rng)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        METHODS[method]().fit(bags[:10], y[:10])  # loads its code
        start = time.process_time()
        model = METHODS[method]().fit(bags, y)
        seconds = time.process_time() - start
    instance_scores = [model.score_instances(test_bags)]
    if isinstance(model, GatedAttention):  # it gets the better of two ways to score instances
        instance_scores.append([model.decision_function(bag[:, None]) for bag in test_bags])
    areas = [roc_auc_score(truth, np.concatenate(scores)) for scores in instance_scores]
    return [
        {
            "method": method,
            "class": CLASS_NAMES[target],
            "witnesses %": percent,
            "bag AUC": 100 * roc_auc_score(test_y, model.decision_function(test_bags)),
            "instance AUC": 100 * max(areas),
            "CPU seconds": seconds,
        }
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=list(METHODS)[:3], help=str(list(METHODS)))
    parser.add_argument("--classes", type=int, nargs="+", default=range(10))
    parser.add_argument("--percent", type=int, nargs="+", default=[1, 2, 10])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    jobs = [
        (method, target, percent, options.seed)
        for method in options.methods
        for target in options.classes
        for percent in options.percent
    ]
    results = run_stored("rare_witnesses", measure, jobs, 1)
    for figure in ("bag AUC", "instance AUC", "CPU seconds"):
        show(figure, results.pivot_table(figure, "method", "witnesses %", margins=True, sort=False))
    show("bag AUC by class", results.pivot_table("bag AUC", "class", "method", sort=False))
