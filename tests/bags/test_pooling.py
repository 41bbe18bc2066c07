import numpy as np
import pytest
from scipy import sparse
from scipy.special import logsumexp

from bagwise import Bags
from bagwise.bags.pooling import Highest, Pooler, pool

SIZES = [1, 255, 700, 2, 42]
ORACLES = {
    "mean": lambda bag: bag.mean(axis=0),
    "sum": lambda bag: bag.sum(axis=0),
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


@pytest.mark.parametrize("budget", ["1500", "0"], ids=["one chunk", "bags cut by chunks"])
def test_the_highest_places_are_those_of_a_stable_sort(monkeypatch, budget):
    monkeypatch.setenv("BAGWISE_MEMORY_MB", budget)
    bags = Bags(np.random.default_rng(0).integers(150, size=(sum(SIZES), 3)), SIZES)  # with ties
    for places, bag in zip(pool(bags, Highest(9)), bags, strict=True):
        expected = np.argsort(-bag.T, kind="stable")[:, :9]
        assert places[:, : len(bag)].tolist() == expected.tolist()
        assert (places[:, len(bag) :] == -1).all()


def test_float32_is_summed_in_float64():
    rows = np.array([[2.0**24], [1], [1], [1]], np.float32)
    assert pool(Bags(rows, [4]), "mean").item() == (2**24 + 3) / 4


class Variance(Pooler):
    """Its state, the sums of x and x², is wider than its result."""

    def reduce(self, rows, offsets):
        return np.add.reduceat(np.hstack([rows, rows**2]), offsets[:-1])

    def merge(self, earlier, later):
        return earlier + later

    def finish(self, states, sizes):
        means, squares = np.hsplit(states / sizes[:, None], 2)
        return squares - means**2


def test_a_new_pooling_is_one_class_and_streams(monkeypatch):
    monkeypatch.setenv("BAGWISE_MEMORY_MB", "0")
    bags = Bags(np.random.default_rng(0).normal(size=(sum(SIZES), 2)), SIZES)
    assert pool(bags, Variance()) == pytest.approx(np.array([bag.var(axis=0) for bag in bags]))
