import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import linear_kernel, rbf_kernel

from bagwise import Bags
from bagwise.features.kernels import kernel_matrix, median_gamma, nystroem
from bagwise.features.workspace import Workspace

ROWS = np.random.default_rng(0).normal(size=(300, 4))
both_kernels = pytest.mark.parametrize("gamma", [0.05, None], ids=["rbf", "linear"])


def workspace_of(rows):
    return Workspace(Bags(rows, [len(rows)]), 0)


def exact(gamma):
    return linear_kernel(ROWS) if gamma is None else rbf_kernel(ROWS, gamma=gamma)


@both_kernels
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_the_matrix_equals_scikit_learns(layout, gamma):
    np.testing.assert_allclose(kernel_matrix(layout(ROWS), gamma), exact(gamma), atol=1e-5)


def test_the_bandwidth_is_the_median_distance_between_different_rows():
    expected = 0.5 / np.median(pdist(ROWS)) ** 2
    assert median_gamma(workspace_of(ROWS), None) == pytest.approx(expected, rel=1e-3)
    mostly_repeats = np.repeat([[0.0], [2.0]], [95, 5], axis=0)
    assert median_gamma(workspace_of(mostly_repeats), None) == pytest.approx(1 / 8)


@both_kernels
def test_low_rank_features_keep_the_kernels_distances(gamma):
    features = nystroem(workspace_of(ROWS), None, gamma, 150)(ROWS)
    kernel = exact(gamma)
    squares = np.add.outer(np.diag(kernel), np.diag(kernel)) - 2 * kernel
    errors = pdist(features, "sqeuclidean") - squares[np.triu_indices(300, 1)]
    assert np.abs(errors).mean() < 2e-3


def test_a_scorer_skips_the_projection():
    projection = nystroem(workspace_of(ROWS), "robust", 0.5, 20)
    weights = np.linspace(-1, 1, 20)
    expected = projection(ROWS) @ weights + 3
    assert projection.scorer(weights, 3.0)(ROWS)[:, 0] == pytest.approx(expected, abs=1e-5)
