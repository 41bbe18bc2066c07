import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from bagwise.features.distances import Points


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-7), (np.float32, 1e-4)])
def test_distances_equal_scipys_also_on_and_beside_a_point(layout, dtype, tolerance):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(7, 20)).astype(dtype)
    rows = np.vstack([rng.normal(size=(30, 20)), points, points + 1e-4]).astype(dtype)
    expected, prepared = cdist(rows, points), Points(layout(points))
    distances = prepared.distances(layout(rows))
    assert distances.dtype == dtype
    assert distances == pytest.approx(expected, rel=tolerance)
    squares = prepared.squared_distances(layout(rows))
    assert squares == pytest.approx(expected**2, abs=tolerance)
    assert squares.min() >= 0
