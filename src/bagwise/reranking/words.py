"""Visual words, and an image as a histogram of them."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from bagwise.features.distances import Points
from bagwise.features.kmeans import find_centres
from bagwise.support.arrays import Array

_WORDS = 500
_GRID = 4  # cells a side
_WHOLE_WEIGHT = 2  # against all cells together; it matters most where objects are off-centre
_COMPONENTS = 128
_FITTED_IMAGES = 5_000  # bounds how many long histograms are ever in memory
_BLOCK_IMAGES = 256
_NOISE = 1e-4  # of the greatest spread: components below it are rounding


class Codebook:
    """Words are cluster centres of SIFT descriptors."""

    def __init__(self, descriptors: Array, rng: np.random.Generator) -> None:
        self._words = Points(find_centres(_roots(descriptors), _WORDS, rng))

    def histogram(self, descriptors: Array, weights: Array) -> Array:
        """Each word's share of the patches, for each column of the patches' weights."""
        nearest = self._words.squared_distances(_roots(descriptors)).argmin(axis=1)
        n = len(nearest)
        members = sparse.csc_array((np.full(n, 1 / n), nearest, np.arange(n + 1)), (_WORDS, n))
        return np.asarray(members @ weights, np.float32).ravel()


def cell_weights(places: Array, with_layout: bool) -> Array:
    """Each patch's weight in the whole image and, with layout, in each cell of a grid.

    A patch is shared among the nearest cells, so that a small shift changes little.
    """
    whole = np.ones((len(places), 1))
    if not with_layout:
        return whole
    in_cells = np.clip(places * _GRID - 0.5, 0, _GRID - 1)
    across, down = np.maximum(0, 1 - np.abs(in_cells.T[:, :, None] - np.arange(_GRID)))
    cells = (down[:, :, None] * across[:, None, :]).reshape(len(places), -1)
    return np.hstack([_WHOLE_WEIGHT * whole, cells])


def condense(histograms: Iterator[Array], seed: int) -> Array:
    """Unit vectors of the principal components of the histograms' roots, half whitened.

    Roots and whitening both keep a few common words from deciding every distance. The components
    come from the first histograms, so these should be in random order.
    """
    roots = map(np.sqrt, histograms)
    fitted = np.array(list(islice(roots, _FITTED_IMAGES)))
    centre = fitted.mean(axis=0)
    fitted -= centre
    _, spreads, axes = randomized_svd(fitted, _COMPONENTS, n_iter=2, random_state=seed)
    kept = spreads > _NOISE * spreads[0]
    projection = axes.T * np.divide(1, np.sqrt(spreads), out=np.zeros_like(spreads), where=kept)
    later = (block - centre for block in iter(lambda: list(islice(roots, _BLOCK_IMAGES)), []))
    components = np.vstack([block @ projection for block in chain([fitted], later)])
    return np.asarray(normalize(components))


def _roots(descriptors: Array) -> Array:
    """Euclidean distances between these are Hellinger distances between the descriptors."""
    values = descriptors.astype(np.float32)
    return np.asarray(np.sqrt(values / np.maximum(values.sum(axis=1, keepdims=True), 1)))
