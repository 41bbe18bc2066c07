"""The area under the ROC curve, bag by bag."""

import numpy as np
from scipy.stats import rankdata

from bagwise.support.arrays import Array

# With a hundred bags, most gaps between cells are noise, and following them costs about a point.
_STANDARD_ERRORS = 2.0


def placements(positive: Array, scores: Array) -> Array:
    """For each bag, the share of the other class that it is rightly ordered against.

    The mean over either class is the AUC, and their spread gives its standard error (DeLong,
    DeLong and Clarke-Pearson, 1988). Bags run along the last axis of `scores`.
    """
    ranks = rankdata(scores, axis=-1)
    for side, n_others in ((positive, (~positive).sum()), (~positive, positive.sum())):
        ranks[..., side] = (ranks[..., side] - rankdata(scores[..., side], axis=-1)) / n_others
    return np.asarray(np.where(positive, ranks, 1 - ranks))


def sampling_noise(positive: Array, gains: Array) -> Array:
    """The gain in AUC that chance can explain, from the bags' differences in `placements`."""
    variance = sum(gains[..., side].var(axis=-1) / side.sum() for side in (positive, ~positive))
    return np.asarray(_STANDARD_ERRORS * np.sqrt(variance))


def auc(positive: Array, scores: Array) -> float:
    """NaN where only one class is present."""
    n_positive, n_negative = positive.sum(), (~positive).sum()
    if not n_positive or not n_negative:
        return np.nan
    wins = rankdata(scores)[positive].sum() - n_positive * (n_positive + 1) / 2
    return float(wins / n_positive / n_negative)
