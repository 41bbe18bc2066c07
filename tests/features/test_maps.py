from dataclasses import dataclass

import numpy as np
import pytest
from scipy import sparse

from bagwise import Bags
from bagwise.features.maps import Linear, PooledMap, RowMap, WithConstant, pool_maps, weighted_sums


@dataclass(frozen=True, eq=False)
class Doubling(RowMap):
    calls: list

    def apply(self, rows):
        self.calls.append(len(rows))
        return 2 * rows


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_chain_by_hand(layout):
    scorer = Linear(WithConstant(None), np.array([1.0, 10, 100]), 1000.0)
    assert scorer(layout(np.array([[1.0, 2], [0, 3]]))).tolist() == [[1121], [1130]]


def test_views_compute_a_shared_link_once():
    link = Doubling(None, [])
    pooled_maps = [PooledMap(Linear(link, np.array([-1.0]), 0.0), "max"), PooledMap(link, "mean")]
    pooled = pool_maps(Bags(np.array([[1.0], [3], [5]]), [2, 1]), pooled_maps)
    assert [pooled[pooled_map].tolist() for pooled_map in pooled_maps] == [
        [[-2], [-10]],
        [[4], [10]],
    ]
    assert link.calls == [3]


def test_float32_rows_are_summed_in_float64():
    rows = np.array([[2.0**24, 1]], np.float32)
    assert weighted_sums(rows, np.ones(2)).item() == 2**24 + 1
