"""Any loss of a smooth maximum of instance scores.

    minimise  loss(z; u) + λ/2 ‖w‖²,   zⱼ = b + log(meanᵢ exp(s w·φᵢ)) / s

The sharpness s runs from the mean of a bag's scores, near 0, to their maximum, or if it is
negative to their minimum. With one instance a bag this is logistic, ridge or Cox regression.
"""

from itertools import pairwise
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from bagwise.solvers.quasi_newton import Minima, minimise
from bagwise.support.arrays import Array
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


class _Pass(NamedTuple):
    """What the gradient needs of a block's forward pass."""

    bags: slice
    features: Array
    sizes: Array
    odds: Array
    totals: Array


class Loss(Protocol):
    """The part of a `Target` that the solver needs."""

    couples_bags: ClassVar[bool]

    def __getitem__(self, bags: slice) -> Self: ...
    def null_model(self, weights: Array) -> tuple[Array, Array]: ...
    def loss(self, scores: Array, weights: Array) -> tuple[Array, Array]: ...


class PooledProblem:
    def __init__(self, features: Array, offsets: Array, variances: Array, target: Loss) -> None:
        """`features` are float32 and centred; the less correlated they are, the quicker it goes."""
        self._features, self._offsets, self._variances = features, offsets, variances
        self._target, self._n_bags = target, len(offsets) - 1
        marks = np.arange(0, offsets[-1], max(_BLOCK_VALUES // features.shape[1], 1))
        cuts = np.unique(np.append(np.searchsorted(offsets, marks), self._n_bags))
        self._blocks = [slice(*pair) for pair in pairwise(cuts)]

    def solve(
        self, batch: Batch, start: Array | None = None, tolerance: float = _TOLERANCE
    ) -> Minima:
        """Each problem's point is w and then b."""
        constant, curvature = self._target.null_model(batch.bag_weights)
        if start is None:
            start = np.zeros((len(constant), len(self._variances) + 1))
            start[:, -1] = constant
        # Pooling averages some of each feature's variance away, and the loss curves less and less.
        curvature = curvature[:, None]
        of_weights = 0.1 * curvature * self._variances + batch.penalty[:, None]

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
        sharpened = (weights.T * batch.sharpness).astype(np.float32, order="C")
        scores, pulls = np.empty((2, len(points), self._n_bags))

        def forward(bags: slice) -> _Pass:
            offsets = self._offsets[bags.start : bags.stop + 1]
            features, sizes = self._features[offsets[0] : offsets[-1]], np.diff(offsets)
            odds = features @ sharpened
            peaks, totals = np.empty((2, len(sizes), len(points)), np.float32)
            _subtract_peaks(odds, sizes, peaks)
            _sum_bags(np.exp(odds, out=odds), sizes, totals)
            pooled = (peaks + np.log(totals / sizes[:, None])) / batch.sharpness
            scores[:, bags] = (biases + pooled).T
            return _Pass(bags, features, sizes, odds, totals)

        def backward(block: _Pass) -> Array:
            factors = np.ascontiguousarray(pulls[:, block.bags].T / block.totals)
            _weigh_bags(block.odds, block.sizes, factors)
            return np.asarray(block.odds.T @ block.features)

        def both(bags: slice) -> Array:
            block = forward(bags)
            pulls[:, bags] = self._target[bags].loss(scores[:, bags], batch.bag_weights[:, bags])[1]
            return backward(block)

        spread = thread_map if len(self._blocks) >= _THREADED_FROM else map
        shrinking = batch.penalty[:, None] * weights
        if self._target.couples_bags:  # no bag's pull is known before all are scored
            blocks = list(spread(forward, self._blocks))
            losses, pulls[:] = self._target.loss(scores, batch.bag_weights)
            gradients = sum(spread(backward, blocks), shrinking)
        else:
            gradients = sum(spread(both, self._blocks), shrinking)
            losses = self._target.loss(scores, batch.bag_weights)[0]
        values = losses + batch.penalty * np.vecdot(weights, weights) / 2
        return values, np.column_stack([gradients, pulls.sum(axis=1)]), scores


@compiled_leaf
def _subtract_peaks(scores: Array, sizes: Array, peaks: Array) -> None:
    start, floor = 0, np.float32(-30)  # exp of much less is denormal, and slow to multiply
    for bag in range(len(sizes)):
        peak, rows = peaks[bag], scores[start : start + sizes[bag]]
        for problem in range(len(peak)):
            peak[problem] = rows[0, problem]
        for row in rows:
            for problem in range(len(peak)):
                peak[problem] = row[problem] if row[problem] > peak[problem] else peak[problem]
        for row in rows:
            for problem in range(len(peak)):
                below = row[problem] - peak[problem]
                row[problem] = below if below > floor else floor
        start += sizes[bag]


@compiled_leaf
def _sum_bags(odds: Array, sizes: Array, totals: Array) -> None:
    start = 0
    for bag in range(len(sizes)):
        total = totals[bag]
        for problem in range(len(total)):
            total[problem] = 0
        for row in odds[start : start + sizes[bag]]:
            for problem in range(len(total)):
                total[problem] += row[problem]
        start += sizes[bag]


@compiled_leaf
def _weigh_bags(odds: Array, sizes: Array, factors: Array) -> None:
    start = 0
    for bag in range(len(sizes)):
        factor = factors[bag]
        for row in odds[start : start + sizes[bag]]:
            for problem in range(len(factor)):
                weighed = row[problem] * factor[problem]
                row[problem] = weighed if abs(weighed) > 1e-20 else 0.0
        start += sizes[bag]
