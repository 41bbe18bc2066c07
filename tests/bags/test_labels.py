import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import DataConversionWarning

from bagwise import BagData, Bags, BagwiseError
from bagwise.bags.labels import evident_positive, find_class
from bagwise.tasks.classification import KINDS, Classification

BAGS = Bags(np.zeros((11, 2)), [3, 1, 5, 2], ids=list("abcd"))


@pytest.mark.parametrize(
    ("y", "kind", "classes"),
    [
        (["yes", "no", "yes", "no"], "binary", ["no", "yes"]),
        ([0.5, 1.5, 0.5, 0.5], "binary", [0.5, 1.5]),
        (pd.Series([3, 1, 2, 1], index=[9, 8, 7, 6]), "multiclass", [1, 2, 3]),
    ],
)
def test_one_label_a_bag(y, kind, classes):
    task, truth = Classification.of(y, BAGS)
    assert (type(task), task.classes.tolist()) == (KINDS[kind], classes)
    assert task.as_y(truth).tolist() == list(y)


def test_several_labels_keep_their_names():
    task, truth = Classification.of(pd.DataFrame({"wren": [1, 0, 0, 1], "owl": [1, 1, 0, 0]}), BAGS)
    assert (type(task), task.classes.tolist()) == (KINDS["multilabel"], ["wren", "owl"])
    assert truth.sum(axis=1).tolist() == [2, 1, 0, 1]


def test_a_column_of_labels_is_taken_with_a_warning():
    with pytest.warns(DataConversionWarning):
        assert type(Classification.of([[0], [1], [0], [1]], BAGS)[0]) is KINDS["binary"]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y"),
        ([0, 1] * 5 + [0], r"4 bags, but y has shape \(11,\)"),
        ([0, 1, np.nan, 1], "Bag 'c' has no label"),
        (["x", None, "y", "x"], "Bag 'b' has no label"),
        (["x", np.nan, "y", "x"], "Bag 'b' has no label"),
        ([1, 1, 1, 1], "two classes are needed"),
        ([5.1, 6.2, 6.8, 9.0], "continuous.*--cutoff 6.5"),
        (np.array([1, "x", 1, "x"], object), "mix text and numbers"),
        ([[0, 2]] * 4, "only 0 and 1"),
    ],
)
def test_unusable_labels_are_refused(y, message):
    with pytest.raises(BagwiseError, match=message):
        Classification.of(y, BAGS)


RNG = np.random.default_rng(0)
AGES = RNG.normal(55, 12, 300).round()


def encoded(y):
    return Classification.of(y, Bags(np.zeros((len(y), 1)), [1] * len(y)))[0]


@pytest.mark.parametrize(
    "y",
    [AGES, AGES.astype(int)[:20], 20 + np.arange(295) % 59, RNG.geometric(0.15, 500).clip(max=25)],
    ids=["ages", "few ages", "evenly spread ages", "counts"],
)
def test_whole_measurements_are_not_taken_for_classes(y):
    with pytest.raises(BagwiseError, match=r"--cutoff \d.*--task classification"):
        encoded(y)
    for classes in (y.astype(str), y.astype(object)):
        assert len(encoded(classes).classes) == len(set(y))


@pytest.mark.parametrize(
    "y",
    [
        np.arange(2000) // 100,
        np.arange(10),
        1 + np.arange(150) % 50,
        RNG.integers(50, size=200),
        np.repeat(np.arange(101), RNG.integers(30, 400, 101)),
        np.repeat(np.arange(100, 1600, 100), 8),
    ],
    ids=["20", "digits", "50 from 1", "50 at random", "101 uneven", "15 codes"],
)
def test_numbered_classes_are_classes(y):
    assert len(encoded(y).classes) == len(set(y))


@pytest.mark.parametrize(
    "pair",
    [
        (0, 1),
        (-1.0, 1.0),
        (False, True),
        ("-1", "+1"),
        ("-", "+"),
        ("N", "Y"),
        ("no", "YES"),
        ("inactive", "active"),
        ("MSS", "MSI-H"),
        ("nonMSIH", "MSIH"),
        ("HealthyControls", "COVID"),
        ("0_normal", "1_tumor"),
        ("Wild-Type", "mutant"),
        ("TP53_WT", "TP53-/-"),
        ("IDHwt", "IDHmut"),
        ("pMMR", "dMMR"),
        ("HPVNegative", "HPVPositive"),
        ("HER2-", "HER2+"),
        ("ER (-ve)", "ER (+ve)"),
        ("negative control", "positive control"),
        ("No Finding", "pneumonia"),
        ("notumor", "tumor"),
        ("tumour-free", "relapse"),
        ("virus not detected", "virus detected"),
        ("non-response", "Responder"),
        ("IGHV unmutated", "IGHV mutated"),
        ("insoluble", "soluble"),
        ("healthy", "unhealthy"),
        ("normal", "not normal"),
        ("WT", "non-WT"),
        ("microsatellite stable", "microsatellite unstable"),
        ("normal", "non-small cell"),
        ("nonMSIH", "MSI-H"),
        ("NR", "R"),
        ("LN0", "LN1"),
    ],
    ids=str,
)
def test_the_label_that_means_absence_is_not_the_positive_one(pair):
    assert [evident_positive(np.array(order)) for order in (pair, pair[::-1])] == [1, 0]


@pytest.mark.parametrize(
    "classes",
    [
        (1, 2),
        ("LUAD", "LUSC"),
        ("F", "M"),
        ("healthy", "control"),
        ("in vivo", "ex vivo"),
        ("invasive", "in situ"),
        ("nonsense", "missense"),
        ("no", "yes", "maybe"),
    ],
    ids=str,
)
def test_no_class_is_evident_where_both_or_neither_mean_absence(classes):
    assert evident_positive(np.array(classes)) is None


def test_a_class_is_found_exactly_before_it_is_found_as_text():
    assert find_class(np.array(["A", "a"]), "a") == 1
    assert find_class(np.array([False, True]), "true") == 1
    assert find_class(np.array([3, 7]), "7") == 1
    assert find_class(np.array([0.0, 1.0]), "1") == 1
    with pytest.raises(BagwiseError, match="'9' is not among the labels: '3', '7'"):
        find_class(np.array([3, 7]), "9")


def test_one_class_against_the_rest():
    instance_y = BAGS.split(np.array([1, 2, np.nan, 2, 3, 3, 3, 3, 3, 2, 1]))
    data = BagData(BAGS, np.array([1, 2, 3, 2]), instance_y).one_against_rest("2")
    assert data.y.tolist() == [0, 1, 0, 1]
    np.testing.assert_equal(data.instance_y[0], [0, 1, np.nan])
    several = BagData(BAGS, np.eye(4, 2, dtype=int), label_names=["wren", "owl"])
    assert several.one_against_rest("owl").named_y.tolist() == [0, 1, 0, 0]
