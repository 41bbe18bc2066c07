import numpy as np
import pytest
from scipy import sparse
from scipy.special import logsumexp

from bagwise import Bags
from bagwise.bags.pooling import pool

SIZES = [1, 255, 700, 2, 42]
ORACLES = {
    "mean": lambda bag: bag.mean(axis=0),
    "max": lambda bag: bag.max(axis=0),
    "min": lambda bag: bag.min(axis=0),
    "softmax": lambda bag: logsumexp(bag, axis=0) - np.log(len(bag)),
}


@pytest.mark.parametrize("budget", ["1500", "0"], ids=["one chunk", "bags cut by chunks"])
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("how", ORACLES)
def test_pooling_equals_a_loop_over_bags(monkeypatch, how, layout, budget):
    monkeypatch.setenv("BAGWISE_MEMORY_MB", budget)
    rng = np.random.default_rng(0)
    rows = rng.normal([0, -900, 900, -5], 1, (sum(SIZES), 4))
    rows *= rng.random(rows.shape) < [0.5, 0.9, 0.1, 1]
    expected = [ORACLES[how](bag) for bag in np.split(rows, np.cumsum(SIZES)[:-1])]
    assert pool(Bags(layout(rows), SIZES), how) == pytest.approx(np.array(expected))


def test_float32_is_summed_in_float64():
    rows = np.array([[2.0**24], [1], [1], [1]], np.float32)
    assert pool(Bags(rows, [4]), "mean").item() == (2**24 + 3) / 4
