"""Ridge regression with its leave-one-out predictions in closed form.

One eigendecomposition, which needs no labels, serves every penalty and every class.
"""

import numpy as np

from bagwise.support.arrays import Array

_NOISE = 1e-9  # eigenvalues below this share of their sum
_BLOCK_ROWS = 1_024  # at a time, so that no temporary is as large as the features


class Ridge:
    """Penalties are in units of the features' total variance. The intercept has none.

    With `overwrite`, it works in the memory of `features`.
    """

    def __init__(
        self, features: Array, groups: Array | None = None, *, overwrite: bool = False
    ) -> None:
        self._centre = features.mean(axis=0)
        centred = np.subtract(features, self._centre, out=features if overwrite else None)
        n, is_tall = len(centred), centred.shape[0] > centred.shape[1]
        tall = centred if is_tall else centred.T
        values, vectors = np.linalg.eigh(tall.T @ tall)  # SciPy's would hold up other threads
        kept = values > _NOISE * values.sum()
        self._values, self._unit = values[kept], values.sum() / n
        vectors, other = vectors[:, kept], tall[:, : kept.sum()]
        for block in _blocks(len(tall)):
            other[block] = tall[block] @ vectors / np.sqrt(self._values)
        self._left: Array = other if is_tall else vectors
        self._right: Array = vectors if is_tall else other
        self._groups = []
        if groups is not None:
            codes = np.unique(groups, return_inverse=True)[1]
            members = np.split(np.argsort(codes), np.cumsum(np.bincount(codes))[:-1])
            self._groups = [group for group in members if 1 < len(group) < n]

    def fit(self, targets: Array, penalty: float) -> tuple[Array, float]:
        """The weights, and the bias with which they predict a target less the targets' mean."""
        return self.fit_mixture(targets, np.array([penalty]), np.ones(1))

    def fit_mixture(self, targets: Array, penalties: Array, factors: Array) -> tuple[Array, float]:
        """The sum of `fit` under each penalty times its factor."""
        damped = self._values + self._unit * penalties[:, None]
        gains = factors @ (np.sqrt(self._values) / damped)
        weights = self._right @ (gains * (targets @ self._left))
        return weights, float(-self._centre @ weights)

    def turned(self, changes: Array) -> Array:
        """Changes in the features, along the principal axes, in single precision."""
        turned = np.empty((len(changes), len(self._values)), np.float32)
        for block in _blocks(len(changes)):
            turned[block] = changes[block] @ self._right
        return turned

    def held_out(self, targets: Array, penalties: Array, changes: Array | None = None) -> Array:
        """For each penalty, what `fit` without a row, and without its group, predicts for it.

        Leaving the targets' mean out matters: it moves against the row that is held out, and
        under a heavy penalty would rank the classes backwards. With `changes`, the prediction is
        for the row's features plus these, as `turned` gives them.
        """
        n, left, centred = len(targets), self._left, targets - targets.mean()
        shrinkage = self._values / (self._values + self._unit * penalties[:, None])
        residuals = centred - (shrinkage * (centred @ left)) @ left.T
        errors = residuals / (1 - 1 / n - _weighted_products(shrinkage, left, left))
        other_means = -centred / (n - 1)
        for group in self._groups:
            scaled = left[group] * np.sqrt(shrinkage)[:, None]
            roots = np.concatenate([scaled, np.full((*scaled.shape[:2], 1), n**-0.5)], axis=2)
            errors[:, group] = _undo_leverage(roots, residuals[:, group, None])[..., 0]
            other_means[group] = -centred[group].sum() / (n - len(group))
        predictions = np.asarray(centred - errors - other_means)
        if changes is None:
            return predictions
        # Without a group the weights are those for targets less its errors, as if it fitted well.
        gains = shrinkage / np.sqrt(self._values)
        of_errors = errors * _weighted_products(gains, changes, left)
        for group in self._groups:
            of_errors[:, group] = (gains * (errors[:, group] @ left[group])) @ changes[group].T
        return np.asarray(predictions + (gains * (centred @ left)) @ changes.T - of_errors)


def _blocks(n_rows: int) -> list[slice]:
    return [slice(start, start + _BLOCK_ROWS) for start in range(0, n_rows, _BLOCK_ROWS)]


def _weighted_products(weights: Array, first: Array, second: Array) -> Array:
    """For each row of weights, the inner product of each row of `first` with that of `second`."""
    return np.hstack([weights @ (first[block] * second[block]).T for block in _blocks(len(first))])


def _undo_leverage(roots: Array, residuals: Array) -> Array:
    """(I − AAᵀ)⁻¹ r for each A in `roots`, through the smaller of its two Gram matrices."""
    _, n_rows, width = roots.shape
    if n_rows <= width:
        return np.linalg.solve(np.eye(n_rows) - roots @ roots.mT, residuals)
    inner = np.linalg.solve(np.eye(width) - roots.mT @ roots, roots.mT @ residuals)
    return np.asarray(residuals + roots @ inner)
