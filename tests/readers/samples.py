"""Small data for the readers' tests, and ways to run them."""

import numpy as np
import pandas as pd
import pytest

import bagwise as bw


def molecules(n_bags=12, size=3):
    """One conformer a row. The first conformer of each active molecule has a low charge."""
    rng = np.random.default_rng(0)
    bag = np.repeat(np.arange(n_bags), size)
    is_witness = (bag % 2 == 1) & (np.arange(len(bag)) % size == 0)
    return pd.DataFrame(
        {
            "molecule": [f"m{number}" for number in bag],
            "label": np.array(["inactive", "active"])[bag % 2],
            "mass": rng.normal(1500, 200, len(bag)).round(2),
            "charge": (rng.normal(size=len(bag)) - 6 * is_witness).round(2),
        }
    )


def assert_holds(data, table, features=("mass", "charge")):
    """The data has the bags, labels and features of a table like `molecules()`."""
    by_bag = table.groupby("molecule", sort=False)
    assert data.bags.ids.tolist() == list(table["molecule"].unique())
    assert data.y.tolist() == by_bag["label"].first().tolist()
    assert data.bags.sizes.tolist() == by_bag.size().tolist()
    expected = pd.concat(rows for _, rows in by_bag)[list(features)].to_numpy(float)
    np.testing.assert_array_equal(data.bags.instances, expected)


def write(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def refuses(message, source, **options):
    with pytest.raises(bw.BagwiseError, match=message) as caught:
        bw.read_bags(source, **options)
    assert "\n" not in str(caught.value)


def trained(source, **options):
    return bw.train(bw.QPMIL(C=1, n_prototypes=None), bw.read_bags(source, **options))
