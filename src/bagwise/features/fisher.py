"""Fisher vectors: how a bag's instances would pull on a Gaussian mixture of all instances."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from bagwise.features.components import principal_components
from bagwise.features.embeddings import Embedding
from bagwise.features.kernels import Projection
from bagwise.features.maps import Pooled, PooledMap, RowMap
from bagwise.features.scaling import Scale
from bagwise.features.workspace import Workspace, shared
from bagwise.support.arrays import Array
from bagwise.support.compiled import compiled_leaf
from bagwise.support.stored import stored

_ROWS = 5_000
_ADDED_VARIANCE = 1e-3  # as a share of the features' mean variance


@stored("mixture gradients")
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

    def apply(self, rows: Array) -> Array:
        slopes, offsets = self._log_density
        shares = softmax(np.hstack([rows, rows**2]) @ slopes + offsets, axis=1)
        shares[shares <= 1e-12] = 0  # denormal numbers are slow
        out = np.empty((len(rows), len(self.weights), 1 + 2 * rows.shape[1]), np.float32)
        _fill_gradients(rows, shares, self.weights, self.means, 1 / self.deviations, out)
        return out.reshape(len(rows), -1)


@stored("fisher embedding")
@dataclass(frozen=True, eq=False)
class FisherEmbedding(Embedding):
    """Signed square roots of the mean gradient, at unit length (Perronnin and others, 2010)."""

    def vectors(self, pooled: Pooled) -> Array:
        gradients = pooled[self.pooled_maps[0]]
        roots = np.sign(gradients) * np.sqrt(np.abs(gradients))
        return np.asarray(roots / np.maximum(np.linalg.norm(roots, axis=1, keepdims=True), 1e-12))


@shared
def fisher_embedding(
    workspace: Workspace, scale: Scale, energy: float, n_components: int
) -> FisherEmbedding:
    """Over the principal components that hold this share of the variance."""
    projection, rows = _leading_components(workspace, scale, energy)
    n_distinct = len(np.unique(rows, axis=0))
    fitted = GaussianMixture(
        min(n_components, n_distinct),
        covariance_type="diag",
        reg_covar=_ADDED_VARIANCE * float(rows.var(axis=0).mean()) + 1e-12,
        random_state=workspace.rng("mixture").integers(2**31),
    )
    with warnings.catch_warnings():  # a rough mixture makes as good an embedding
        warnings.simplefilter("ignore", ConvergenceWarning)
        fitted.fit(rows.astype(np.float64))
    parameters = fitted.weights_, fitted.means_, np.sqrt(fitted.covariances_)
    mixture = MixtureGradients(projection, *(each.astype(np.float32) for each in parameters))
    return FisherEmbedding((PooledMap(mixture, "mean"),))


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
