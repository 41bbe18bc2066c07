"""Stratified folds of whole bags that keep groups together."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from bagwise.support.arrays import Array

_MAX_INNER_BAGS = 5_000  # enough to rank settings; more would only cost time


class Fold(NamedTuple):
    train: Array
    test: Array


def stratified_folds(strata: Array, groups: Array | None, n_folds: int, seed: int) -> list[Fold]:
    """Split positions 0…n−1, spreading each stratum over the folds as evenly as groups allow."""
    kind = StratifiedKFold if groups is None else StratifiedGroupKFold
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splits = kind(n_folds, shuffle=True, random_state=seed).split(strata, strata, groups)
        return [Fold(train, test) for train, test in splits if len(test)]


def inner_folds(positive: Array, groups: Array | None, n_folds: int, seed: int) -> list[Fold]:
    """Folds that all train on both classes: fewer, or none, if the rarer class is that rare."""
    # Strata are named by first appearance, so swapping the classes leaves the folds unchanged.
    strata = positive != positive[0]
    rng = np.random.default_rng(seed)
    rarer, commoner = sorted((np.flatnonzero(~strata), np.flatnonzero(strata)), key=len)
    rarer = rng.permutation(rarer)[: _MAX_INNER_BAGS // 2]
    commoner = rng.permutation(commoner)[: _MAX_INNER_BAGS - len(rarer)]
    units = np.arange(len(positive)) if groups is None else groups
    n_folds = min(n_folds, *(len(np.unique(units[bags])) for bags in (rarer, commoner)))
    if n_folds < 2:
        return []
    used = np.sort(np.concatenate([rarer, commoner]))
    folds = stratified_folds(strata[used], None if groups is None else groups[used], n_folds, seed)
    return [
        Fold(used[train], used[test]) for train, test in folds if np.ptp(1 * strata[used[train]])
    ]
