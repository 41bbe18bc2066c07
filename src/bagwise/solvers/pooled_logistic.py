"""Logistic regression on a smooth maximum of instance scores.

    minimise  Σⱼ uⱼ log(1 + exp(−yⱼzⱼ)) + λ/2 ‖w‖²,   zⱼ = b + log(meanᵢ exp(s w·φᵢ)) / s

The sharpness s runs from the mean of a bag's scores, near 0, to their maximum. With one instance
a bag this is plain logistic regression.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from bagwise.solvers.quasi_newton import minimise
from bagwise.support.arrays import Array
from bagwise.support.compiled import compiled_leaf
from bagwise.support.threads import thread_map

_BLOCK_VALUES = 2**19  # a block's features stay in cache between its two products
_THREADED_FROM = 8  # blocks
_TOLERANCE = 1e-3
_MAX_PASSES = 150


class Tasks(NamedTuple):
    """Problems on the same bags, one a row."""

    sharpness: Array
    penalty: Array
    bag_weights: Array  # u, which sums to 1; zero for bags that are held out


class PooledProblem:
    def __init__(self, features: Array, offsets: Array, variances: Array, positive: Array) -> None:
        """`features` are float32 and centred; the less correlated they are, the quicker it goes."""
        self._features, self._offsets, self._variances = features, offsets, variances
        self._positive = positive
        marks = np.arange(0, offsets[-1], max(_BLOCK_VALUES // features.shape[1], 1))
        cuts = np.unique(np.append(np.searchsorted(offsets, marks), len(positive)))
        self._blocks = [slice(*pair) for pair in pairwise(cuts)]

    def solve(
        self, tasks: Tasks, start: Array | None = None, tolerance: float = _TOLERANCE
    ) -> Array:
        """One row of w and then b for each task."""
        prior = tasks.bag_weights @ self._positive
        if start is None:
            start = np.zeros((len(prior), len(self._variances) + 1))
            start[:, -1] = np.log(prior / (1 - prior))
        # Pooling averages some of each feature's variance away, and the loss curves less and less.
        curvature = (prior * (1 - prior))[:, None]
        of_weights = 0.1 * curvature * self._variances + tasks.penalty[:, None]

        def objective(points: Array, chosen: Array) -> tuple[Array, Array]:
            return self._evaluate(points, Tasks(*(field[chosen] for field in tasks)))[:2]

        scales = 1 / np.hstack([of_weights, curvature])
        return minimise(objective, start, scales, tolerance, _MAX_PASSES)

    def logits(self, points: Array, tasks: Tasks) -> Array:
        """Every bag's z, one row a task."""
        return self._evaluate(points, tasks)[2]

    def _evaluate(self, points: Array, tasks: Tasks) -> tuple[Array, Array, Array]:
        weights, biases = points[:, :-1], points[:, -1]
        sharpened = (weights.T * tasks.sharpness).astype(np.float32, order="C")
        logits, pulls = np.empty((2, len(self._positive), len(points)))

        def visit(bags: slice) -> Array:
            offsets = self._offsets[bags.start : bags.stop + 1]
            features, sizes = self._features[offsets[0] : offsets[-1]], np.diff(offsets)
            odds = features @ sharpened
            peaks, totals = np.empty((2, len(sizes), len(points)), np.float32)
            _subtract_peaks(odds, sizes, peaks)
            _sum_bags(np.exp(odds, out=odds), sizes, totals)
            logits[bags] = biases + (peaks + np.log(totals / sizes[:, None])) / tasks.sharpness
            errors = expit(logits[bags]) - self._positive[bags, None]
            pulls[bags] = errors * tasks.bag_weights[:, bags].T
            _weigh_bags(odds, sizes, pulls[bags] / totals)
            return np.asarray(odds.T @ features)

        spread = thread_map if len(self._blocks) >= _THREADED_FROM else map
        gradients = sum(spread(visit, self._blocks), tasks.penalty[:, None] * weights)
        losses = np.logaddexp(0, np.where(self._positive, -logits.T, logits.T))
        values = (
            np.vecdot(tasks.bag_weights, losses) + tasks.penalty * np.vecdot(weights, weights) / 2
        )
        return values, np.column_stack([gradients, pulls.sum(axis=0)]), logits.T


@compiled_leaf
def _subtract_peaks(scores: Array, sizes: Array, peaks: Array) -> None:
    start, floor = 0, np.float32(-30)  # exp of much less is denormal, and slow to multiply
    for bag in range(len(sizes)):
        peak, rows = peaks[bag], scores[start : start + sizes[bag]]
        for task in range(len(peak)):
            peak[task] = rows[0, task]
        for row in rows:
            for task in range(len(peak)):
                peak[task] = row[task] if row[task] > peak[task] else peak[task]
        for row in rows:
            for task in range(len(peak)):
                below = row[task] - peak[task]
                row[task] = below if below > floor else floor
        start += sizes[bag]


@compiled_leaf
def _sum_bags(odds: Array, sizes: Array, totals: Array) -> None:
    start = 0
    for bag in range(len(sizes)):
        total = totals[bag]
        for task in range(len(total)):
            total[task] = 0
        for row in odds[start : start + sizes[bag]]:
            for task in range(len(total)):
                total[task] += row[task]
        start += sizes[bag]


@compiled_leaf
def _weigh_bags(odds: Array, sizes: Array, factors: Array) -> None:
    start = 0
    for bag in range(len(sizes)):
        factor = factors[bag]
        for row in odds[start : start + sizes[bag]]:
            for task in range(len(factor)):
                weighed = row[task] * factor[task]
                row[task] = weighed if abs(weighed) > 1e-20 else 0.0
        start += sizes[bag]
