"""Where to cut scores into two classes."""

import numpy as np

from bagwise.support.arrays import Array


def balancing_weights(positive: Array) -> Array:
    """Weights that sum to 1 in each class."""
    return np.asarray(1 / np.where(positive, positive.sum(), (~positive).sum()))


def balanced_accuracy(scores: Array, positive: Array) -> float:
    """Of the cut at zero."""
    return float(balancing_weights(positive) @ ((scores > 0) == positive) / 2)


def best_cut(scores: Array, positive: Array, weights: Array | None = None) -> float:
    """The cut between two neighbouring scores with the highest balanced, or weighted, accuracy."""
    levels, level_of = np.unique(scores, return_inverse=True)
    gains = np.where(positive, 1, -1) * (
        balancing_weights(positive) if weights is None else weights
    )
    lowest_lost = int(np.cumsum(np.bincount(level_of, gains)).argmin())
    return float(levels[lowest_lost : lowest_lost + 2].mean())
