"""Each feature's quantiles within a bag, from histograms, which can be merged chunk by chunk."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bagwise.bags.pooling import Pooler
from bagwise.support.arrays import Array, Matrix
from bagwise.support.compiled import compiled_leaf
from bagwise.support.stored import stored


@stored("quantiles")
@dataclass(frozen=True, eq=False)
class Quantiles(Pooler):
    """Of values from `lower` to `upper`, to within a bin. The result has all features a level."""

    lower: Array
    upper: Array
    levels: Array

    state_width: ClassVar[int] = 48  # bins

    @property
    def _steps(self) -> Array:
        return np.asarray(np.maximum(self.upper - self.lower, 1e-30) / self.state_width)

    def reduce(self, rows: Matrix, offsets: Array) -> Array:
        counts = np.zeros((len(offsets) - 1, rows.shape[1], self.state_width))
        _count(rows, offsets, self.lower, 1 / self._steps, counts)
        return counts

    def merge(self, earlier: Array, later: Array) -> Array:
        return np.asarray(earlier + later)

    def finish(self, states: Array, sizes: Array) -> Array:
        places = np.empty((len(states), len(self.levels), states.shape[1]))
        _locate(states, np.outer(sizes, self.levels), places)
        return np.asarray(self.lower + self._steps * places).reshape(len(states), -1)


@compiled_leaf
def _count(rows: Array, offsets: Array, lower: Array, factors: Array, counts: Array) -> None:
    last = counts.shape[2] - 1
    for bag in range(len(counts)):
        for i in range(offsets[bag], offsets[bag + 1]):
            row = rows[i]
            for j in range(len(lower)):
                counts[bag, j, int(min(max((row[j] - lower[j]) * factors[j], 0), last))] += 1


@compiled_leaf
def _locate(counts: Array, ranks: Array, places: Array) -> None:
    """In bins, taking the values of each to be spread evenly over it. Ranks rise."""
    for bag in range(len(counts)):
        for j in range(counts.shape[1]):
            own, place, n_below = counts[bag, j], 0, 0.0
            for level in range(ranks.shape[1]):
                while n_below + own[place] < ranks[bag, level]:
                    n_below += own[place]
                    place += 1
                places[bag, level, j] = place + (ranks[bag, level] - n_below) / own[place]
