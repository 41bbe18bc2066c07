import numpy as np
import pytest

from bagwise import Bags
from bagwise.bags.sampling import fair_quotas, fair_sample


def test_what_small_bags_cannot_use_goes_to_the_large():
    quotas = fair_quotas(np.array([1000, 2, 50, 5]), 47, np.random.default_rng(0))
    assert quotas.tolist() == [20, 2, 20, 5]


@pytest.mark.parametrize("seed", range(10))
def test_a_sample_is_distinct_rows_in_order_and_as_even_as_can_be(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 30, 12)
    bags, n_rows = Bags(np.zeros((sizes.sum(), 1)), sizes), rng.integers(1, 1.2 * sizes.sum())
    rows = fair_sample(bags, n_rows, rng)
    counts = np.bincount(bags.bag_of(rows), minlength=12)
    assert len(rows) == min(n_rows, sizes.sum())
    assert (np.diff(rows) > 0).all()
    assert ((counts == sizes) | (counts >= counts.max() - 1)).all()


def test_every_part_of_a_bag_is_covered():
    rows = fair_sample(Bags(np.zeros((1000, 1)), [1000]), 10, np.random.default_rng(0))
    assert (rows // 100).tolist() == list(range(10))
