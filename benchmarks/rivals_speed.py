"""MILES against the `mil` package's, and MInD's dissimilarities against a bare matrix product.

One thread each. It needs `pip install --no-deps mil`.
"""

import sys
import time
from unittest.mock import MagicMock

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import bagwise as bw
from benchmarks.common import load_problem, show, timed


def their_miles():
    # The package imports TensorFlow for other models; MILES does not use it.
    sys.modules["mil.models.bag_level.deep_attention"] = MagicMock()
    from mil.models.bag_level.miles import MILES

    return MILES


def miles(name):
    """The same standardised bags, bandwidth, C and loss."""
    data = load_problem(name)
    bags = data.bags.split(StandardScaler().fit_transform(data.bags.instances))
    width, rival = float(data.bags.n_features), their_miles()
    ours, model = timed(lambda: bw.MILES(C=1, gamma=1 / width, scale=None).fit(bags, data.y), 5)
    searching, _ = timed(lambda: bw.MILES().fit(bags, data.y), 3)
    start = time.perf_counter()
    fitted = rival(sigma2=width, C=1).fit(bags, data.y)
    theirs = time.perf_counter() - start
    return {
        "data": name,
        "mil s": theirs,
        "ours s": ours,
        "ratio": theirs / ours,
        "ours with its search s": searching,
        "same labels %": 100 * np.mean(fitted.predict(bags[::3]) == model.predict(bags[::3])),
    }


def mind(name):
    bags = load_problem(name).bags
    rows = bags.instances.astype(np.float32)
    others = rows.copy()  # with itself, BLAS would compute half of a symmetric matrix
    floor, _ = timed(lambda: rows @ others.T, 5)
    ours, _ = timed(lambda: bw.BagDissimilarities().fit_transform(bags), 5)
    return {"data": name, "product s": floor, "ours s": ours, "ratio": ours / floor}


if __name__ == "__main__":
    with threadpool_limits(1):
        show("MILES, one fit", pd.DataFrame(map(miles, ["elephant", "musk2"])), 3)
        names = ["elephant", "musk2", "newsgroups1", "birds", "protein"]
        show("MInD's mean-min dissimilarities, scaling included", pd.DataFrame(map(mind, names)), 3)
