import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_blobs

from bagwise.features.kmeans import find_centres


def centres_of(rows, n_centres):
    return find_centres(rows, n_centres, np.random.default_rng(0))


@pytest.mark.parametrize("unit", [1e-30, 1.0, 1e30])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_clear_clusters_give_their_means(layout, unit):
    rows, labels = make_blobs(300, 10, centers=6, cluster_std=0.1, random_state=0)
    means = [rows[labels == label].mean(axis=0) for label in range(6)]
    centres = centres_of(layout(unit * rows), 6)
    assert sparse.issparse(centres) == (layout is sparse.csr_array)
    assert cdist(means, sparse.csr_array(centres).toarray() / unit).min(axis=1).max() < 1e-9


def test_inertia_is_near_scikit_learns():
    rows = load_digits().data
    inertia = (cdist(rows, centres_of(rows, 60)).min(axis=1) ** 2).sum()
    assert inertia < 1.03 * KMeans(60, random_state=0).fit(rows).inertia_


@pytest.mark.parametrize("n_centres", [10, None])
@pytest.mark.parametrize("n_distinct", [1, 3])
def test_there_are_no_more_centres_than_distinct_rows(n_distinct, n_centres):
    rows = np.repeat(np.arange(n_distinct, dtype=float), 20)[:, None]
    assert sorted(centres_of(rows, n_centres)[:, 0]) == pytest.approx(range(n_distinct))


def test_the_elbow_lies_soon_after_the_true_number_of_clusters():
    rows, _ = make_blobs(2000, 50, centers=60, random_state=0)
    assert 60 <= len(centres_of(rows, None)) <= 150
