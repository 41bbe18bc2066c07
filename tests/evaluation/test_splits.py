import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, KFold, RepeatedStratifiedKFold

import bagwise as bw
from tests.evaluation.methods import Highest, recorder
from tests.examples import planted_bags
from tests.readers.samples import molecules

BAGS, Y, _ = planted_bags(20)
GROUPS = np.repeat(list("abcdefghij"), 2)


def predictions(**options):
    return bw.evaluate(Highest(), BAGS, Y, **options).predictions.sort_values(["repeat", "bag"])


def test_each_bag_is_tested_once_by_a_fresh_model_that_never_saw_it():
    method, fits = recorder()
    table = bw.evaluate(method, BAGS, Y).predictions
    assert sorted(table["bag"]) == list(range(20))
    assert len(fits) == 5
    for trained_on, (_, tested) in zip(fits, table.groupby("fold"), strict=True):
        assert sorted([*trained_on, *tested["bag"]]) == list(range(20))
        assert tested["label"].sum() == 2


def test_folds_follow_the_seed_and_differ_between_repeats():
    first, again, other = (
        predictions(repeats=2, random_state=seed)["fold"].tolist() for seed in (0, 0, 1)
    )
    assert first == again != other
    assert first[:20] != first[20:]


@pytest.mark.parametrize("folds", [5, GroupKFold(5)])
def test_a_group_stays_in_one_fold(folds):
    fold_of = predictions(groups=GROUPS, folds=folds)["fold"].to_numpy()
    assert fold_of[::2].tolist() == fold_of[1::2].tolist()
    assert len(set(fold_of)) == 5


def test_the_bags_own_groups_are_used():
    bags = bw.as_bags(BAGS).with_groups(GROUPS)
    assert bw.evaluate(Highest(), bags, Y).predictions.equals(
        bw.evaluate(Highest(), BAGS, Y, GROUPS).predictions
    )


@pytest.mark.parametrize("names", [[1, 2], ["north", "east"]])
def test_own_folds_keep_their_names(names):
    fold_of = np.repeat(names, 10)
    assert predictions(folds=fold_of)["fold"].tolist() == fold_of.tolist()


def test_a_repeated_splitter_tests_each_bag_once_a_repeat():
    table = predictions(folds=RepeatedStratifiedKFold(n_splits=2, n_repeats=3, random_state=0))
    assert table["bag"].tolist() == 3 * list(range(20))
    assert set(table["fold"]) == {0, 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "allow from 2 to 10"),
        ({"folds": 11}, "11 folds cannot be made"),
        ({"groups": np.arange(20) // 7}, "allow from 2 to 3"),
        ({"groups": np.zeros(20)}, "at least two groups"),
        ({"groups": GROUPS[:5]}, "20 bags, but groups"),
        ({"groups": [None, *GROUPS[1:]]}, "Bag 0 has no group"),
        ({"groups": GROUPS, "folds": KFold(4)}, "groups 'c' are in both"),
        ({"folds": [(np.arange(15), np.arange(14, 20))]}, "bags '14' are in both"),
        ({"folds": [0, 1]}, "20 bags, but 2 fold names"),
        ({"folds": [0, None] + [1] * 18}, "Bag 1 has no fold"),
        ({"folds": [0] * 20}, "both training and test bags"),
        ({"folds": Y}, "fold 0 lack a second class"),
        ({"folds": 2.5}, "folds must be a whole number"),
        ({"folds": "5"}, "'5' is neither"),
        ({"folds": []}, "folds must be a whole number"),
        ({"repeats": 0}, "repeats must be a whole number"),
        ({"repeats": 2, "folds": KFold(2)}, "Only a number of folds can be repeated"),
    ],
)
def test_impossible_folds_are_refused(options, message):
    with pytest.raises(bw.BagwiseError, match=message):
        predictions(**options)


def test_copies_share_a_fold():
    result = bw.evaluate(Highest(), BAGS + BAGS[:6], [*Y, *Y[:6]])
    fold_of = result.predictions.sort_values("bag")["fold"].tolist()
    assert fold_of[20:] == fold_of[:6]
    assert "6 bags are copies" in repr(result)


def test_in_given_folds_no_copy_of_a_test_bag_is_trained_on():
    given = [(np.arange(20), np.arange(20, 24))]
    for allowed, first in [(False, 4), (True, 0)]:
        result = bw.evaluate(
            Highest(), BAGS + BAGS[:4], [*Y, *Y[:4]], folds=given, allow_copies=allowed
        )
        assert result.splits[0].train.tolist() == list(range(first, 20))


def test_data_as_it_was_read_with_methods_by_name_and_folds_by_column():
    table = molecules(20).assign(hospital=np.repeat(["a", "b"], 30))
    table.loc[0, "mass"] = np.nan
    result = bw.evaluate(["mean-pool", Highest()], bw.read_bags(table), folds="hospital")
    assert result.summary.index.tolist() == ["mean-pool", "Highest"]
    assert result.predictions["fold"][:20].tolist() == ["a"] * 10 + ["b"] * 10
