import numpy as np
import pytest
from scipy import sparse

import bagwise as bw
from bagwise.bags.copies import copies, with_copies_grouped


class Counting:
    """A source that notes which rows are read."""

    is_sparse = False

    def __init__(self, matrix):
        self.matrix, self.shape, self.dtype = matrix, matrix.shape, matrix.dtype
        self.times_read = np.zeros(len(matrix), int)

    def read(self, rows):
        self.times_read[rows] += 1
        return self.matrix[rows]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("seed", range(10))
def test_copies_are_those_that_sorting_the_rows_finds(seed, form):
    rng = np.random.default_rng(seed)
    bags = [rng.integers(-1, 2, (size, 2)) * 1.0 for size in rng.choice([1, 2, 3, 40, 200], 40)]
    bags += [rng.permutation(bags[i]) for i in rng.integers(40, size=10)]
    keys = [sorted(map(tuple, bag)) for bag in bags]
    expected = [key in keys[:position] for position, key in enumerate(keys)]
    assert copies(bw.as_bags(list(map(form, bags)))).tolist() == expected


def test_precision_does_not_hide_a_copy_but_one_other_value_does():
    bag = np.random.default_rng(0).normal(size=(500, 3))
    changed, swapped = bag.copy(), bag.copy()
    changed[317, 1] += 0.001
    swapped[:2, 0] = bag[1::-1, 0]
    found = copies(bw.as_bags([bag, bag[::-1].astype(np.float32), changed, swapped]))
    assert found.tolist() == [False, True, False, False]


def times_read(rows, sizes):
    source = Counting(rows)
    return copies(bw.Bags(source, sizes)).sum(), source.times_read


def test_no_row_is_read_twice_and_few_are_read_at_all():
    rows = np.random.default_rng(0).normal(size=(100_000, 2))
    assert not times_read(rows[:45_150], range(1, 301))[1].any()
    n_copies, counts = times_read(rows, [10_000] * 10)
    assert (n_copies, counts.mean()) == (0, 0.05)
    n_copies, counts = times_read(np.tile(rows[:10_000], (10, 1)), [10_000] * 10)
    assert (n_copies, set(counts)) == (9, {1})


def test_copies_join_their_groups():
    bags = bw.as_bags([[[1]], [[2]], [[2]], [[3]], [[4]]]).with_groups(list("aabbc"))
    groups = with_copies_grouped(bags).groups
    assert (groups == groups[0]).tolist() == [True, True, True, True, False]


def test_copies_share_their_inner_folds():
    rng = np.random.default_rng(0)
    bags, y = list(rng.normal(size=(60, 5, 20))), np.arange(60) % 2
    members = bw.AutoMIL().fit(bags + bags, np.tile(y, 2)).members_
    assert members["auc"].max() < 0.8
