"""Embeddings of embeddings: tamed against outliers, or compared by a kernel between bags."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from bagwise.features.distances import Points
from bagwise.features.embeddings import Embedding
from bagwise.features.maps import Pooled
from bagwise.features.workspace import Workspace, shared
from bagwise.support.arrays import Array
from bagwise.support.stored import stored

# Like a forest, the Laplacian kernel looks at one feature at a time.
Kernel: TypeAlias = Literal["gaussian", "laplacian"]

_REFERENCE_BAGS = 1_200
_JITTER = 1e-6  # on the diagonal, for bags that are alike


@stored("squashed embedding")
@dataclass(frozen=True, eq=False)
class Squashed(Embedding):
    """tanh((x − centre) / spread) of each column, so that no single bag can sway a fit."""

    inner: Embedding
    centre: Array
    spread: Array

    def vectors(self, pooled: Pooled) -> Array:
        return np.asarray(np.tanh((self.inner.vectors(pooled) - self.centre) / self.spread))


@stored("bag kernel")
@dataclass(frozen=True, eq=False)
class BagKernel(Embedding):
    """A bag's similarity to each of some reference bags."""

    inner: Embedding
    centre: Array
    references: Array  # less the centre
    kernel: Kernel
    gamma: float

    def vectors(self, pooled: Pooled) -> Array:
        rows = self.inner.vectors(pooled) - self.centre
        return np.asarray(np.exp(-self.gamma * _distances(rows, self.references, self.kernel)))


@shared
def squashed(workspace: Workspace, inner: Embedding) -> Squashed:
    vectors = inner.of_training_bags(workspace)
    centre = np.median(vectors, axis=0)
    deviations = np.abs(vectors - centre).mean(axis=0)
    return Squashed(
        inner.views, inner, centre, 2 * (deviations + (1e-3 * deviations.mean() or 1.0))
    )


def kernel_features(
    workspace: Workspace, inner: Embedding, kernel: Kernel
) -> tuple[BagKernel, Array, Array]:
    """The embedding, the training bags' Nyström features, and the lower triangle L between them.

    The features are the embedding times L⁻ᵀ. They are exact if all bags are references.
    """
    vectors = inner.of_training_bags(workspace)
    centre = vectors.mean(axis=0)
    chosen = np.sort(workspace.rng("reference bags").permutation(len(vectors))[:_REFERENCE_BAGS])
    references = vectors[chosen] - centre
    distances = _distances(vectors - centre, references, kernel)
    embedding = BagKernel(
        inner.views, inner, centre, references, kernel, 1 / (distances.mean() or 1.0)
    )
    columns = np.exp(-embedding.gamma * distances)
    lower = linalg.cholesky(columns[chosen] + _JITTER * np.eye(len(chosen)), lower=True)
    return embedding, linalg.solve_triangular(lower, columns.T, lower=True).T, lower


def _distances(rows: Array, references: Array, kernel: Kernel) -> Array:
    if kernel == "laplacian":
        return np.asarray(cdist(rows, references, "cityblock"))
    return Points(references).squared_distances(rows)
