import numpy as np
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from bagwise.reranking import words


def test_a_histogram_holds_the_share_of_each_of_500_words(rng):
    descriptors = rng.integers(0, 256, (900, 128), np.uint8)
    codebook = words.Codebook(descriptors, rng)
    histogram = codebook.histogram(descriptors[[0, 0, 0, 1]], np.ones((4, 1)))
    assert sorted(histogram) == [0] * 498 + [0.25, 0.75]
    assert codebook.histogram(descriptors, np.ones((900, 1))).all()


def test_a_patch_counts_in_the_whole_image_and_in_its_nearest_cells():
    corner, between = words.cell_weights(np.array([[1, 0], [0.25, 0.375]]), with_layout=True)
    assert {i: w for i, w in enumerate(corner) if w} == {0: 2, 1 + 3: 1}
    assert {i: w for i, w in enumerate(between) if w} == {0: 2, 1 + 4: 0.5, 1 + 5: 0.5}


def test_condensing_is_half_whitened_pca_fitted_on_the_first_histograms(rng, monkeypatch):
    monkeypatch.setattr(words, "_FITTED_IMAGES", 30)
    monkeypatch.setattr(words, "_BLOCK_IMAGES", 7)
    roots = rng.random((50, 6)) * np.arange(1, 7)
    pca = PCA().fit(roots[:30])
    expected = normalize(pca.transform(roots) / pca.explained_variance_**0.25)
    np.testing.assert_allclose(pdist(words.condense(iter(roots**2), 0)), pdist(expected))
