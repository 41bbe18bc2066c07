"""The training and test bags of an evaluation."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from bagwise.bags import Bags
from bagwise.bags.labels import Labels
from bagwise.selection.folds import stratified_folds
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted


class Split(NamedTuple):
    repeat: int
    fold: int
    train: Array
    test: Array


def make_splits(folds: Any, repeats: int, bags: Bags, labels: Labels, seed: int) -> list[Split]:
    """From a number of folds, a fold for each bag, or a scikit-learn splitter or its pairs."""
    if repeats < 1 or (repeats > 1 and not isinstance(folds, Integral)):
        raise BagwiseError(
            "repeats must be at least 1, and only a number of folds can be repeated."
        )
    if isinstance(folds, Integral):
        return _drawn_splits(int(folds), repeats, bags, labels, seed)
    if hasattr(folds, "split"):
        groups = bags.groups if "Group" in type(folds).__name__ else None
        folds = folds.split(np.zeros(len(bags)), _strata(labels), groups)
    folds = list(folds)
    if folds and np.isscalar(folds[0]):
        if len(folds) != len(bags):
            raise BagwiseError(f"There are {len(bags):,} bags, but {len(folds):,} fold names.")
        fold_of = np.array(folds)
        folds = [(fold_of != name, fold_of == name) for name in np.unique(fold_of)]
    everything = np.arange(len(bags))
    splits = [
        Split(0, i, everything[train], everything[test]) for i, (train, test) in enumerate(folds)
    ]
    for split in splits:
        check_apart(bags, split)
    return splits


def check_apart(bags: Bags, split: Split) -> None:
    if not len(split.train) or not len(split.test):
        raise BagwiseError("Every fold needs both training and test bags.")
    kind, units = ("bags", np.arange(len(bags))) if bags.groups is None else ("groups", bags.groups)
    if len(both := np.intersect1d(units[split.train], units[split.test])):
        raise BagwiseError(f"The {kind} {quoted(both)} are in both training and test data.")


def _drawn_splits(n_folds: int, repeats: int, bags: Bags, labels: Labels, seed: int) -> list[Split]:
    strata = _strata(labels)
    most = np.bincount(strata).max()
    if bags.groups is not None:
        most = min(most, len(np.unique(bags.groups)))
    if not 2 <= n_folds <= most:
        raise BagwiseError(
            f"{n_folds} folds cannot be made: the bags' classes and groups allow from 2 to {most}."
            if most >= 2
            else "Cross-validation needs at least two groups, and two bags of one class."
        )
    seeds = np.random.SeedSequence(seed).generate_state(repeats)
    return [
        Split(repeat, i, *fold)
        for repeat in range(repeats)
        for i, fold in enumerate(stratified_folds(strata, bags.groups, n_folds, int(seeds[repeat])))
    ]


def _strata(labels: Labels) -> Array:
    """Each bag's class; with several labels, its rarest, which is the hardest to spread."""
    rarity = labels.members / np.maximum(labels.members.sum(axis=0), 1)
    return np.where(labels.members.any(axis=1), rarity.argmax(axis=1), len(labels.classes))
