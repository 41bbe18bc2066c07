"""Which column is the label, and which of its words are classes."""

import numpy as np
import pandas as pd
import pytest
from scipy import io

import bagwise as bw
from tests.readers.samples import molecules, refuses, write
from tests.readers.test_formats import FLAT, cells

RNG = np.random.default_rng(0)
TABLE = molecules(n_bags=40).drop(columns="label")
BAG = np.repeat(np.arange(40), 3)
FLAG, AMOUNT = RNG.integers(2, size=40)[BAG], RNG.uniform(4, 9, 40)[BAG]


@pytest.mark.parametrize("in_sheet", [False, True])
@pytest.mark.parametrize(
    "names",
    [
        ("pKi", "fr_Imine"),
        ("time", "status"),
        ("pIC50", "smoker"),
        ("Wert", "Ring"),
        ("logS", "is_aromatic"),
        ("pIC50", "target"),
    ],
)
def test_with_several_candidates_it_asks(names, in_sheet):
    table = TABLE.assign(**dict(zip(names, (AMOUNT, FLAG), strict=True)))
    options = {"labels": table[["molecule", *names]]} if in_sheet else {}
    message = f"(?=.*'{names[0]}')(?=.*'{names[1]}').*choose with --label"
    refuses(message, TABLE if in_sheet else table, **options)


def test_a_name_that_says_so_settles_it_beside_measurements():
    data = bw.read_bags(TABLE.assign(activity=FLAG, weight=AMOUNT))
    assert (data.schema.names("label"), data.bags.n_features) == (["activity"], 3)


def test_the_time_of_an_event_is_no_feature_for_it():
    table = TABLE.assign(time=AMOUNT, status=FLAG)
    assert bw.read_bags(table, label="status").bags.feature_names == ["mass", "charge"]
    data = bw.read_bags(table, time="time")
    assert data.bags.feature_names == ["mass", "charge"]


def test_ages_are_classes_only_on_request():
    table = molecules(n_bags=300).assign(label=RNG.integers(25, 84, 300).repeat(3))
    with pytest.raises(bw.BagwiseError, match=r"--cutoff.*--task classification"):
        bw.train(bw.MeanPool(), bw.read_bags(table))
    data = bw.read_bags(table, task="classification")
    assert len(bw.train(bw.MeanPool(), data).classes_) == table["label"].nunique()


def labelled(*words):
    return TABLE.assign(label=np.resize(words, 40)[BAG])


@pytest.mark.parametrize(
    "word", ["[Not Available]", "Not Performed", "'--", "Unknown", "n.d.", "#VALUE!", "NA"]
)
def test_a_word_for_no_answer_is_left_out_and_counted(word):
    table = labelled("Positive", "Negative", "Negative", word)
    data = bw.read_bags(table)
    assert data.label_counts() == {"Negative": 20, "Positive": 10}
    assert (len(data.unlabelled), [*data.reading.missing_labels.values()]) == (10, [10])
    assert len(bw.read_bags(table, not_missing=word.lstrip("'")).label_counts()) == 3


def test_numbers_stay_numbers_beside_such_a_word():
    assert bw.read_bags(labelled("0", "1", "Unknown")).y[:3].tolist() == [0, 1, 0]


def test_a_number_for_no_label_is_asked_about_and_spares_the_features():
    table = labelled(0, 1, -999).assign(charge=np.resize([-999, 0.5], 120))
    refuses("--missing '-999'", table)
    data = bw.read_bags(table, missing=-999)
    assert (data.y[:3].tolist(), data.reading.n_missing_values) == ([0, 1, 0], 0)
    refuses("'0.5', which no label is", table, missing=0.5)


@pytest.mark.parametrize(
    "words",
    [
        ("Positive", "Negative", "k.A."),
        ("LUAD", "LUSC", "Equivocal"),
        ("0", "1", "x"),
        ("MSI-H", "MSS", "ND"),
    ],
)
def test_a_doubtful_word_is_asked_about(words):
    refuses(f"--missing '{words[2]}'.*--task classification", labelled(*words))
    assert len(bw.read_bags(labelled(*words), missing=words[2]).label_counts()) == 2
    assert len(bw.read_bags(labelled(*words), task="classification").label_counts()) == 3


@pytest.mark.parametrize("words", [("none", "mild", "severe"), ("negative", "neutral", "positive")])
def test_three_plain_classes_need_no_option(words):
    assert set(bw.read_bags(labelled(*words)).y) == set(words)


def test_labels_that_differ_only_in_the_case_of_a_letter_are_asked_about():
    refuses("'A', 'a' differ only in letter case", labelled("A", "a", "B"))
    refuses("'MSI-H', 'MSI H' differ only", labelled("MSI-H", "MSI H", "MSS"))


@pytest.mark.parametrize(
    "names", [("target", "active"), ("group", "chemistry"), ("cohort", "tissue")]
)
def test_a_name_that_often_means_something_else_does_not_settle_it(names):
    words = np.where(BAG % 2, "COVID", "normal")
    refuses("choose with --label", TABLE.assign(**dict(zip(names, (words, FLAG), strict=True))))


def test_symbols_keep_their_case_and_words_do_not():
    table = labelled(0, 1).assign(atom=np.resize(["C", "c", "N"], 120), ring=["Open", "open"] * 60)
    assert bw.read_bags(table).bags.categories == {"atom": ["C", "c", "N"], "ring": ["Open"]}


def test_declared_levels_are_exact(tmp_path):
    header = FLAT.replace("g real", "g {AA,Aa,aa,NA}").replace("{no,yes}", "{NA,unknown}")
    rows = "a,1,1,AA,NA\na,2,1,Aa,NA\nb,3,1,aa,unknown\nb,4,1,NA,unknown\nb,5,1,?,unknown\n"
    data = bw.read_bags(write(tmp_path / "genes.arff", header + rows))
    assert (data.bags.categories, data.y.tolist()) == (
        {"g": ["AA", "Aa", "aa", "NA"]},
        ["NA", "unknown"],
    )
    assert data.reading.n_missing_values == 1


def test_an_infinite_descriptor_is_missing_and_counted(tmp_path):
    table = labelled(0, 1)
    table = table.astype({"mass": object})
    table.loc[[0, 5], "mass"] = np.inf, "failed"
    table.to_csv(path := tmp_path / "screen.csv", index=False)
    data = bw.read_bags(path, missing="failed")
    assert np.flatnonzero(np.isnan(data.bags.instances[:, 0])).tolist() == [0, 5]
    assert data.reading.n_missing_values == 2


def test_a_batch_is_a_site_and_every_role_is_shown():
    table = labelled(0, 1).assign(
        batch=np.resize(["x", "y"], 120),
        cell_type=np.resize(["T", "B", "NK"], 120),
        platelets=RNG.permutation(300)[BAG] + 150,
    )
    data = bw.read_bags(table)
    roles = {column.name: column.role for column in data.schema.columns}
    assert [roles[name] for name in table] == [
        *("bag", "feature", "feature", "label", "site", "category", "feature")
    ]
    assert [name for name in table if repr(name) not in repr(data)] == []
    assert "batch" in bw.read_bags(table, keep="batch").bags.categories


def test_matlab_labels_in_a_cell_array_of_words(tmp_path):
    bags = cells([np.ones((2, 3)) * number for number in range(4)])
    words = ["musk", "other", "other", "musk"]
    for variables in (
        {"bags": bags, "y": cells(words)},
        {"data": cells(*zip(bags[0], words, strict=True))},
        {"X": np.eye(4, 5), "bag_ids": [1, 2, 3, 4], "labels": cells(words)},
    ):
        io.savemat(path := tmp_path / "bags.mat", variables)
        assert bw.read_bags(path).y.tolist() == words


def test_a_test_set_is_read_by_the_training_schema():
    training = bw.read_bags(TABLE.assign(pKi=AMOUNT, fr_Imine=FLAG), label="pKi", cutoff=6)
    new = TABLE.assign(fr_Imine=1, pKi=AMOUNT[::-1], other=FLAG)
    test = bw.read_bags(new, like=training)
    assert test.bags.feature_names == ["mass", "charge", "fr_Imine"]
    assert test.y.tolist() == (AMOUNT[::-3] >= 6).tolist()
    sheet = pd.DataFrame({"molecule": TABLE["molecule"], "pKd": AMOUNT})
    refuses(
        "label in training was column 'pKi'", new.drop(columns="pKi"), like=training, labels=sheet
    )
