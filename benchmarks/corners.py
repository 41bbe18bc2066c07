"""Every estimator and the model file, each beside a floor or a peer.

Parts: estimators, files. The data is generated, and no default was tuned on it.
"""

import argparse
import os
import pickle
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import bagwise as bw
from bagwise.registry import METHODS, make_method
from benchmarks.common import seconds_of, show, timed
from benchmarks.generated import in_memory

SIZES = {"small": (100, 10, 50), "large": (500, 100, 200)}
LEFT_OUT = ("mihlsvm", "abmil")  # one runs to its time limit, and the other needs torch


def estimators():
    """Against scaling and an RBF SVC on 500 instances (one bag), or a product with 500 points."""
    for size, shape in SIZES.items():
        bags, y = in_memory(*shape)
        rows, one = bags.instances, [bags[0]]
        products = np.empty((len(rows), 500), np.float32)
        floor, _ = timed(partial(np.matmul, rows, rows[:500].T.copy(), out=products), 5)
        peer = make_pipeline(StandardScaler(), SVC()).fit(rows[:500], np.arange(500) % 2)
        one_by_peer, _ = timed(partial(peer.decision_function, one[0]), 50)
        records, repeats = [], 3 if floor < 0.01 else 1
        for name in [name for name in METHODS if name not in LEFT_OUT]:
            model = make_method(name).fit(bags[:10], y[:10])
            record = {"method": name, "fit s": seconds_of(partial(model.fit, bags, y))[0]}
            record["predict × product"] = timed(partial(model.predict, bags), repeats)[0] / floor
            if hasattr(model, "score_instances"):
                record["instances × product"] = (
                    timed(partial(model.score_instances, bags), repeats)[0] / floor
                )
            record["one bag × SVC"] = timed(partial(model.predict, one), 50)[0] / one_by_peer
            records.append(record)
        title = f"{size} {shape}: product {1e3 * floor:.2f} ms, SVC {1e3 * one_by_peer:.2f} ms"
        show(title, pd.DataFrame(records).set_index("method"), 2)


def files():
    bags, y = in_memory(1000, 20, 200)
    model = bw.AutoMIL().fit(bags, y)

    def by_pickle():
        with Path("model.pickle").open("wb") as file:
            pickle.dump(model, file)
            os.fsync(file.fileno())

    pairs = {
        "save_model / pickle": (lambda: bw.save_model(model, "model"), by_pickle),
        "load_model / pickle": (
            lambda: bw.load_model("model"),
            lambda: pickle.loads(Path("model.pickle").read_bytes()),
        ),
    }
    times = {name: [1e3 * timed(work, 3)[0] for work in pair] for name, pair in pairs.items()}
    table = pd.DataFrame(times, ["ours ms", "peer ms"]).T
    show("1,000 bags", table.assign(ratio=table["ours ms"] / table["peer ms"]))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (estimators, files)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    chosen = parser.parse_args().parts
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in chosen:
            parts[part]()
