"""Any loss of a smooth maximum of instance scores.

    minimise  loss(z; u) + λ/2 ‖w‖²,   zⱼ = b + log(meanᵢ exp(s w·φᵢ)) / s

The sharpness s runs from the mean of a bag's scores, near 0, to their maximum, or if it is
negative to their minimum. With one instance a bag this is logistic, ridge or Cox regression. The
mean may be a weighted one, of rows that stand for others.
"""

from functools import partial
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from scipy import sparse

from bagwise.solvers.basis import Basis
from bagwise.solvers.quasi_newton import Minima, minimise
from bagwise.support.arrays import Array, Matrix
from bagwise.support.compiled import compiled_leaf
from bagwise.support.threads import thread_map

_BLOCK_VALUES = 2**19  # a block's features stay in cache between its two products
_THREADED_FROM = 8  # blocks
_TOLERANCE = 1e-3
_MAX_PASSES = 150


class Batch(NamedTuple):
    """Problems on the same bags, one a row."""

    sharpness: Array
    penalty: Array
    bag_weights: Array  # u, which sums to 1; zero for bags that are held out


class _Block(NamedTuple):
    bags: slice
    features: Matrix
    sizes: Array
    shares: Array


class _Pass(NamedTuple):
    """What the gradient needs of a block's forward pass."""

    block: _Block
    odds: Array
    totals: Array


class Loss(Protocol):
    """The part of a `Target` that the solver needs."""

    couples_bags: ClassVar[bool]

    def __getitem__(self, bags: slice) -> Self: ...
    def null_model(self, weights: Array) -> tuple[Array, Array]: ...
    def loss(self, scores: Array, weights: Array) -> tuple[Array, Array]: ...


class PooledProblem:
    """`features` are float32. A row's share of its bag is even unless `shares` gives it."""

    def __init__(
        self,
        features: Matrix,
        offsets: Array,
        basis: Basis,
        target: Loss,
        shares: Array | None = None,
    ) -> None:
        self._basis, self._target, self._n_bags = basis, target, len(offsets) - 1
        sizes = np.diff(offsets)
        shares = (np.repeat(1 / sizes, sizes) if shares is None else shares).astype(np.float32)
        # Each sparse block gives a dense gradient, so it pays to make them large.
        n_blocks = features.size / _BLOCK_VALUES / (4 if sparse.issparse(features) else 1)
        marks = np.linspace(0, offsets[-1], int(n_blocks) + 2)
        self._blocks = []
        for first, last in pairwise(np.unique(np.searchsorted(offsets, marks))):
            bags, rows = slice(first, last), slice(offsets[first], offsets[last])
            self._blocks.append(_Block(bags, features[rows], sizes[bags], shares[rows]))

    def starting_at(self, coefficients: Array, batch: Batch) -> Array:
        """Points with these coefficients, and biases that suit them."""
        points = np.pad(coefficients, ((0, 0), (0, 1)))
        levels = np.vecdot(self.scores(points, batch), batch.bag_weights)
        points[:, -1] = self._target.null_model(batch.bag_weights)[0] - levels
        return points

    def solve(
        self, batch: Batch, start: Array | None = None, tolerance: float = _TOLERANCE
    ) -> Minima:
        """Each problem's point is w, in the basis, and then b."""
        constant, curvature = self._target.null_model(batch.bag_weights)
        if start is None:
            start = np.zeros((len(constant), len(self._basis.variances) + 1))
            start[:, -1] = constant
        # Pooling averages some of each feature's variance away, and the loss curves less and less.
        curvature = curvature[:, None]
        of_weights = 0.1 * curvature * self._basis.variances + batch.penalty[:, None]

        def objective(points: Array, chosen: Array) -> tuple[Array, Array]:
            return self._evaluate(points, Batch(*(field[chosen] for field in batch)))[:2]

        scales = 1 / np.hstack([of_weights, curvature])
        if self._target.couples_bags:  # most of such a loss is the size of its risk sets
            tolerance /= 10
        return minimise(objective, start, scales, tolerance, _MAX_PASSES)

    def scores(self, points: Array, batch: Batch) -> Array:
        """Every bag's z, one row a problem."""
        return self._evaluate(points, batch)[2]

    def _evaluate(self, points: Array, batch: Batch) -> tuple[Array, Array, Array]:
        weights, biases = points[:, :-1], points[:, -1]
        sharpened = self._basis.weights(weights).T * batch.sharpness
        sharpened = sharpened.astype(np.float32, order="C")
        scores, pulls = np.empty((2, len(points), self._n_bags))

        def forward(block: _Block) -> _Pass:
            odds = block.features @ sharpened
            peaks, totals = np.empty((2, len(block.sizes), len(points)), np.float32)
            _subtract_peaks(odds, block.sizes, peaks)
            _sum_bags(np.exp(odds, out=odds), block.sizes, block.shares, totals)
            scores[:, block.bags] = (biases + (peaks + np.log(totals)) / batch.sharpness).T
            return _Pass(block, odds, totals)

        def backward(done: _Pass) -> Array:
            block, odds, totals = done
            _weigh_bags(odds, block.sizes, np.ascontiguousarray(pulls[:, block.bags].T / totals))
            return np.asarray(odds.T @ block.features)

        def both(block: _Block) -> tuple[Array, Array]:
            done, bags = forward(block), block.bags
            own, pulls[:, bags] = self._target[bags].loss(
                scores[:, bags], batch.bag_weights[:, bags]
            )
            return own, backward(done)

        spread: Any = (
            partial(thread_map, together=16) if len(self._blocks) >= _THREADED_FROM else map
        )
        if self._target.couples_bags:  # no bag's pull is known before all are scored
            passes = list(spread(forward, self._blocks))
            losses, pulls[:] = self._target.loss(scores, batch.bag_weights)
            gradients = sum(spread(backward, passes))
        else:
            losses, gradients = np.zeros(len(points)), 0
            for own_losses, own_gradients in spread(both, self._blocks):
                losses, gradients = losses + own_losses, gradients + own_gradients
        gradients = (
            self._basis.coordinates(np.asarray(gradients)) + batch.penalty[:, None] * weights
        )
        values = losses + batch.penalty * np.vecdot(weights, weights) / 2
        return values, np.column_stack([gradients, pulls.sum(axis=1)]), scores


@compiled_leaf
def _subtract_peaks(scores: Array, sizes: Array, peaks: Array) -> None:
    start, floor = 0, np.float32(-30)  # exp of much less is denormal, and slow to multiply
    for bag in range(len(sizes)):
        peak, rows = peaks[bag], scores[start : start + sizes[bag]]
        for problem in range(len(peak)):
            peak[problem] = rows[0, problem]
        for i in range(len(rows)):
            row = rows[i]
            for problem in range(len(peak)):
                peak[problem] = row[problem] if row[problem] > peak[problem] else peak[problem]
        for i in range(len(rows)):
            row = rows[i]
            for problem in range(len(peak)):
                below = row[problem] - peak[problem]
                row[problem] = below if below > floor else floor
        start += sizes[bag]


@compiled_leaf
def _sum_bags(odds: Array, sizes: Array, shares: Array, totals: Array) -> None:
    """It leaves the odds weighted by their shares."""
    start = 0
    for bag in range(len(sizes)):
        total = totals[bag]
        for problem in range(len(total)):
            total[problem] = 0
        for i in range(start, start + sizes[bag]):
            row, share = odds[i], shares[i]
            for problem in range(len(total)):
                row[problem] *= share
                total[problem] += row[problem]
        start += sizes[bag]


@compiled_leaf
def _weigh_bags(odds: Array, sizes: Array, factors: Array) -> None:
    start = 0
    for bag in range(len(sizes)):
        factor = factors[bag]
        for i in range(start, start + sizes[bag]):
            row = odds[i]
            for problem in range(len(factor)):
                weighed = row[problem] * factor[problem]
                row[problem] = weighed if abs(weighed) > 1e-20 else 0.0
        start += sizes[bag]
