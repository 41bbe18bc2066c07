"""The soft-label SVM of `svm.py` on explicit features, for data too large for a kernel matrix.

Dual coordinate descent with shrinking (Hsieh and others, 2008). The bias is the weight of a
constant feature, so unlike in the kernel solver it is penalised, though only lightly.
"""

import numpy as np

from bagwise.solvers.svm import NEGLIGIBLE_WEIGHT
from bagwise.support.arrays import Array
from bagwise.support.compiled import compiled, compiled_part

# One fit's visits to variables. A loop of warm starts goes on where they end.
_EPOCHS, _LEAST_VISITS = 2, 20_000


class LinearSVM:
    """An SVM on some rows of a feature matrix. Each `fit` starts from the last."""

    def __init__(self, features: Array, members: Array, squared: bool, tolerance: float) -> None:
        self._features, self._members = features, members
        self.squared, self._tolerance = squared, tolerance
        self._norms = np.vecdot(features, features)[members].astype(np.float64)
        self._constant = float(np.sqrt(self._norms.mean())) or 1.0
        self._alphas = np.zeros((2, len(members)))
        self._weights = np.zeros(features.shape[1] + 1)
        self.converged = False

    @property
    def coefficients(self) -> Array:
        return self._weights[:-1]

    @property
    def bias(self) -> float:
        return float(self._weights[-1] * self._constant)

    def fit(self, weights: Array, leeway: float = 0.0) -> Array:
        """Take u⁺ and u⁻ as two rows over all instances, and return the scores of all instances."""
        own = weights[:, self._members]
        self.converged = _descend(
            self._features,
            self._members,
            self._norms + self._constant**2,
            self._constant,
            np.where(own < NEGLIGIBLE_WEIGHT, 0.0, own),
            self.squared,
            max(self._tolerance, leeway),
            self._alphas,
            self._weights,
        )
        return np.asarray(
            self._features @ self.coefficients.astype(self._features.dtype) + np.float64(self.bias)
        )


@compiled
def _descend(
    features: Array,
    members: Array,
    curvatures: Array,
    constant: float,
    weights: Array,
    squared: bool,
    tolerance: float,
    alphas: Array,
    w: Array,
) -> bool:
    order, n = np.empty(weights.size, np.int64), 0
    for variable in range(weights.size):
        member, side = divmod(variable, 2)
        if weights[side, member] > 0:
            order[n] = variable
            n += 1
        if alphas[side, member] > weights[side, member] and not (
            squared and weights[side, member] > 0
        ):
            change = weights[side, member] - alphas[side, member]
            _move(features[members[member]], constant, (1 - 2 * side) * change, w)
            alphas[side, member] += change
    n_active, visits, state, last_worst = n, 0, np.uint64(1), np.inf
    while visits < max(_EPOCHS * n, _LEAST_VISITS):
        visits += n_active + 1
        began_whole, worst, position = n_active == n, 0.0, 0
        while position < n_active:
            # Knuth's congruential generator: the order must be random and the same on any thread.
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = position + np.int64(state >> np.uint64(33)) % (n_active - position)
            order[position], order[other] = order[other], order[position]
            member, side = divmod(order[position], 2)
            row, label, alpha = features[members[member]], 1 - 2 * side, alphas[side, member]
            ridge, limit = (
                (0.5 / weights[side, member], np.inf) if squared else (0.0, weights[side, member])
            )
            gradient = label * _score(row, constant, w) - 1 + ridge * alpha
            if (alpha == 0 and gradient >= 0) or (alpha == limit and gradient <= 0):
                if abs(gradient) > last_worst:  # firmly at its bound: rest it
                    n_active -= 1
                    order[position], order[n_active] = order[n_active], order[position]
                    continue
            else:
                worst = max(worst, abs(gradient))
                alphas[side, member] = min(
                    max(alpha - gradient / (curvatures[member] + ridge), 0.0), limit
                )
                _move(row, constant, label * (alphas[side, member] - alpha), w)
            position += 1
        last_worst = worst
        if worst < tolerance:
            if began_whole:
                return True
            n_active = n
    return False


@compiled_part
def _score(row: Array, constant: float, w: Array) -> float:
    total: float = constant * w[len(row)]
    for i in range(len(row)):
        total += row[i] * w[i]
    return total


@compiled_part
def _move(row: Array, constant: float, step: float, w: Array) -> None:
    w[len(row)] += step * constant
    for i in range(len(row)):
        w[i] += step * row[i]
