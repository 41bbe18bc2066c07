"""Fisher vectors: how a bag's instances would pull on a Gaussian mixture of all instances."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from bagwise.features.components import principal_components
from bagwise.features.distances import Points
from bagwise.features.embeddings import Embedding
from bagwise.features.kernels import Projection
from bagwise.features.kmeans import find_centres
from bagwise.features.maps import Pooled, RowMap, View
from bagwise.features.scaling import Scale
from bagwise.features.workspace import Workspace, shared
from bagwise.support.arrays import Array
from bagwise.support.compiled import compiled_leaf

_ROWS = 5_000
_MAX_STEPS = 30
_CONVERGED = 1e-3  # the mean change in an instance's responsibilities
_VARIANCE_FLOOR = 1e-2  # as a share of the feature's whole variance


@dataclass(frozen=True, eq=False)
class MixtureGradients(RowMap):
    """The log-likelihood's gradient in each component's weight, means and deviations."""

    weights: Array
    means: Array
    deviations: Array

    @property
    def own_width(self) -> int:
        return len(self.weights) + 2 * self.means.size

    @cached_property
    def _log_density(self) -> tuple[Array, Array]:
        """As a linear function of [x, x²]."""
        precisions = self.deviations**-2
        at_zero = (self.means**2 * precisions / 2 + np.log(self.deviations)).sum(axis=1)
        slopes = np.hstack([self.means * precisions, -precisions / 2])
        return slopes.T, np.log(self.weights) - at_zero

    def responsibilities(self, powers: Array) -> Array:
        slopes, offsets = self._log_density
        shares = softmax(powers @ slopes + offsets, axis=1)
        return np.where(shares > 1e-12, shares, 0)  # denormal numbers are slow

    def apply(self, rows: Array) -> Array:
        shares = self.responsibilities(np.hstack([rows, rows**2]))
        out = np.empty((len(rows), len(self.weights), 1 + 2 * rows.shape[1]), np.float32)
        _fill_gradients(rows, shares, self.weights, self.means, 1 / self.deviations, out)
        return out.reshape(len(rows), -1)


@dataclass(frozen=True, eq=False)
class FisherEmbedding(Embedding):
    """Signed square roots of the mean gradient, at unit length (Perronnin and others, 2010)."""

    def vectors(self, pooled: Pooled) -> Array:
        gradients = pooled[self.views[0]]
        roots = np.sign(gradients) * np.sqrt(np.abs(gradients))
        return np.asarray(roots / np.maximum(np.linalg.norm(roots, axis=1, keepdims=True), 1e-12))


@shared
def fisher_embedding(
    workspace: Workspace, scale: Scale, energy: float, n_components: int
) -> FisherEmbedding:
    """Over the principal components that hold this share of the variance."""
    projection, rows = _leading_components(workspace, scale, energy)
    centres = find_centres(rows, n_components, workspace.rng("mixture"))
    shares = np.eye(len(centres), dtype=np.float32)[Points(centres).distances(rows).argmin(axis=1)]
    powers, floor = np.hstack([rows, rows**2]), _VARIANCE_FLOOR * rows.var(axis=0) + 1e-12
    for _ in range(_MAX_STEPS):
        counts = shares.sum(axis=0) + np.float32(1e-6)
        means, squares = np.hsplit(shares.T @ powers / counts[:, None], 2)
        deviations = np.sqrt(np.maximum(squares - means**2, floor))
        mixture = MixtureGradients(projection, counts / counts.sum(), means.copy(), deviations)
        previous, shares = shares, mixture.responsibilities(powers)
        if np.abs(shares - previous).sum() < _CONVERGED * len(rows):
            break
    return FisherEmbedding((View(mixture, "mean"),))


@shared
def _leading_components(
    workspace: Workspace, scale: Scale, energy: float
) -> tuple[Projection, Array]:
    components = principal_components(workspace, scale)
    held = np.cumsum(components.variances)
    leading = components.leading(1 + int(np.searchsorted(held, energy * held[-1]))).projection
    rows = workspace.sample(leading.source)
    return leading, leading.apply(rows[:: 1 + len(rows) // _ROWS])


@compiled_leaf
def _fill_gradients(
    rows: Array, shares: Array, weights: Array, means: Array, inverses: Array, out: Array
) -> None:
    width, one, root_half = rows.shape[1], np.float32(1), np.float32(0.5**0.5)
    for i in range(len(rows)):
        for k in range(len(weights)):
            root = np.sqrt(weights[k])
            share, of_means, of_deviations = (
                shares[i, k] / root,
                out[i, k, 1:],
                out[i, k, 1 + width :],
            )
            out[i, k, 0] = share - root
            for j in range(width):
                z = (rows[i, j] - means[k, j]) * inverses[k, j]
                of_means[j] = share * z
                of_deviations[j] = share * root_half * (z * z - one)
