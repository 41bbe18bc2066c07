import numpy as np
import pytest

from bagwise.selection.folds import inner_folds, stratified_folds
from bagwise.targets import Binary

POSITIVE = np.arange(30) % 3 == 0


def held_out(folds):
    return [fold.test.tolist() for fold in folds]


def test_folds_are_a_stratified_partition():
    folds = inner_folds(Binary(POSITIVE), None, 5, 0)
    assert sorted(np.concatenate(held_out(folds))) == list(range(30))
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(30))
        assert (len(test), POSITIVE[test].sum()) == (6, 2)


@pytest.mark.parametrize("seed", range(5))
def test_groups_stay_together_and_training_has_both_classes(seed):
    groups = np.random.default_rng(seed).integers(6, size=30)
    folds = inner_folds(Binary(POSITIVE), groups, 5, seed)
    assert len(folds) >= 2
    for train, test in folds:
        assert not set(groups[train]) & set(groups[test])
        assert set(POSITIVE[train]) == {False, True}


@pytest.mark.parametrize("positive", [POSITIVE, np.arange(30) < 15])
def test_swapping_the_classes_leaves_the_folds(positive):
    assert held_out(inner_folds(Binary(positive), None, 5, 0)) == held_out(
        inner_folds(Binary(~positive), None, 5, 0)
    )


@pytest.mark.parametrize(("n_positive", "n_folds"), [(3, 3), (2, 2), (1, 0)])
def test_a_rare_class_means_fewer_folds(n_positive, n_folds):
    assert len(inner_folds(Binary(np.arange(30) < n_positive), None, 5, 0)) == n_folds


def test_many_bags_are_thinned_but_the_rare_class_is_kept():
    positive = np.arange(20_000) % 1000 == 0
    used = np.concatenate(held_out(inner_folds(Binary(positive), None, 5, 0)))
    assert (len(used), positive[used].sum()) == (5000, 20)


def test_swapping_equal_classes_leaves_the_sample():
    positive = np.arange(30) < 15
    samples = [Binary(side).sample(10, np.random.default_rng(0)) for side in (positive, ~positive)]
    np.testing.assert_array_equal(*samples)


def test_thousands_of_groups_stay_whole_and_balanced():
    groups = np.random.default_rng(0).integers(6000, size=9000)
    folds = stratified_folds(groups % 10 == 0, groups, 5, 0)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(9000))
    for train, test in folds:
        assert not set(groups[train]) & set(groups[test])
        assert 0.08 < (groups[test] % 10 == 0).mean() < 0.12
