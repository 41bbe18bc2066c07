"""Generated bags of any size, in memory or as a folder of files.

Instances come from 30 overlapping clusters. In every other bag, 2% of them (at least one) come
from one more cluster instead.
"""

import h5py
import numpy as np
import pandas as pd
from scipy import sparse

import bagwise as bw

_CLUSTERS, _WITNESS_SHARE = 30, 0.02


def generate(n_bags, size, width, seed=0):
    """Yield each bag and its label."""
    centres = np.random.default_rng(width).normal(0, 4 / width**0.5, (_CLUSTERS + 1, width))
    centres, rng = centres.astype(np.float32), np.random.default_rng([seed, width])
    for number in range(n_bags):
        clusters = rng.integers(_CLUSTERS, size=size)
        n_witnesses = number % 2 * max(1, round(_WITNESS_SHARE * size))
        clusters[rng.choice(size, n_witnesses, replace=False)] = _CLUSTERS
        # Uniform noise of unit variance is several times quicker to draw than normal noise.
        noise = (rng.random((size, width), np.float32) - 0.5) * np.float32(12**0.5)
        yield centres[clusters] + noise, number % 2


def in_memory(n_bags, size, width, seed=0):
    rows, y = np.empty((n_bags, size, width), np.float32), np.empty(n_bags, int)
    for number, (bag, label) in enumerate(generate(n_bags, size, width, seed)):
        rows[number], y[number] = bag, label
    return bw.Bags(rows.reshape(-1, width), [size] * n_bags), y


def study(n_bags, size, width, seed=0):
    """In memory, with each bag's instances on a grid as a slide's patches are."""
    bags, y = in_memory(n_bags, size, width, seed)
    coords = np.tile(256 * np.column_stack(np.divmod(range(size), 100)), (n_bags, 1))
    return bw.Bags(bags.instances, bags.sizes, extras={"coords": coords}), y


def labels_for(task, y):
    """Noisy grades, numbers or times that follow the class."""
    rng = np.random.default_rng(0)
    value = y + rng.normal(0, 0.3, len(y))
    labels = {
        "ordinal": np.digitize(value, [0, 1]),
        "regression": value,
        "survival": np.rec.fromarrays([rng.random(len(y)) < 0.7, np.exp(-value)]),
    }
    return labels.get(task, y)


def write_folder(folder, suffix, n_bags, size, width, seed=0):
    """Write `bags/` and `labels.csv` in the folder."""
    (folder / "bags").mkdir(parents=True)
    labels = {}
    for number, (bag, label) in enumerate(generate(n_bags, size, width, seed)):
        labels[name := f"slide{number}"] = label
        if suffix == ".npy":
            np.save(folder / "bags" / name, bag)
        else:
            with h5py.File(folder / "bags" / f"{name}.h5", "w") as file:
                file["features"], file["coords"] = bag, np.column_stack(np.divmod(range(size), 100))
    table = pd.DataFrame({"slide_id": list(labels), "label": list(labels.values())})
    table.to_csv(folder / "labels.csv", index=False)


def read_folder(folder):
    data = bw.read_bags(folder / "bags", labels=folder / "labels.csv")
    return data.bags, data.y


def sparse_bags(n_bags, size, width, seed=0):
    """Rows of 20 words by Zipf's law; a witness also has five of ten words of its own."""
    rng, y = np.random.default_rng(seed), np.arange(n_bags) % 2
    words = (width ** rng.random((n_bags, size, 20))).astype(int)
    words[y == 1, 0, :5] = rng.integers(width - 10, width, (y.sum(), 5))
    starts = np.arange(0, words.size + 1, 20)
    rows = sparse.csr_array((np.ones(words.size, np.float32), words.ravel(), starts))
    rows.resize(n_bags * size, width)
    rows.sum_duplicates()
    return bw.Bags(rows, [size] * n_bags), y
