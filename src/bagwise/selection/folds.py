"""Stratified folds of whole bags that keep groups together."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from bagwise.support.arrays import Array

_MAX_INNER_BAGS = 5_000  # enough to rank settings; more would only cost time
_MAX_PLACED_GROUPS = 2_000  # more even out when dealt at random, and placing each is slow


class Fold(NamedTuple):
    train: Array
    test: Array


def stratified_folds(strata: Array, groups: Array | None, n_folds: int, seed: int) -> list[Fold]:
    """Split positions 0…n−1, spreading each stratum over the folds as evenly as groups allow."""
    if groups is not None and len(units := np.unique(groups, return_index=True)[1]) == len(groups):
        groups = None
    if groups is not None and len(units) > _MAX_PLACED_GROUPS:
        owners = np.unique(groups, return_inverse=True)[1]
        tested = (
            np.isin(owners, f.test) for f in stratified_folds(strata[units], None, n_folds, seed)
        )
        return [Fold(np.flatnonzero(~test), np.flatnonzero(test)) for test in tested]
    kind = StratifiedKFold if groups is None else StratifiedGroupKFold
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splits = kind(n_folds, shuffle=True, random_state=seed).split(strata, strata, groups)
        return [Fold(train, test) for train, test in splits if len(test)]


def balanced_sample(positive: Array, n_bags: int, rng: np.random.Generator) -> Array:
    """The sorted positions of at most this many bags, up to half of them of the rarer class."""
    first = positive == positive[0]  # so that swapping the classes leaves the sample unchanged
    rarer, commoner = sorted((np.flatnonzero(first), np.flatnonzero(~first)), key=len)
    rarer = rng.permutation(rarer)[: n_bags // 2]
    return np.sort(np.concatenate([rarer, rng.permutation(commoner)[: n_bags - len(rarer)]]))


def inner_folds(positive: Array, groups: Array | None, n_folds: int, seed: int) -> list[Fold]:
    """Folds that all train on both classes: fewer, or none, if the rarer class is that rare."""
    # Strata are named by first appearance, so swapping the classes leaves the folds unchanged.
    strata = positive != positive[0]
    used = balanced_sample(strata, _MAX_INNER_BAGS, np.random.default_rng(seed))
    units = used if groups is None else groups[used]
    n_folds = min(n_folds, *(len(np.unique(units[strata[used] == side])) for side in (0, 1)))
    if n_folds < 2:
        return []
    folds = stratified_folds(strata[used], None if groups is None else groups[used], n_folds, seed)
    return [
        Fold(used[train], used[test]) for train, test in folds if np.ptp(1 * strata[used[train]])
    ]
