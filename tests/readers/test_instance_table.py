"""What is taken for what in a table with one instance a row."""

import numpy as np
import pandas as pd
import pytest

import bagwise as bw
from tests.readers.samples import assert_holds, molecules, refuses, trained, write

TABLE = molecules(n_bags=40)
BAG, ROW = np.repeat(np.arange(40), 3), np.arange(120)
RNG = np.random.default_rng(0)


def test_rows_of_a_bag_need_not_be_adjacent():
    table = pd.DataFrame({"bag": list("babca"), "label": [1, 0, 1, 1, 0], "f": ROW[:5] + 0.5})
    data = bw.read_bags(table)
    assert (data.bags.ids.tolist(), data.y.tolist()) == (["b", "a", "c"], [1, 0, 1])
    assert [bag.ravel().tolist() for bag in data.bags] == [[0.5, 2.5], [1.5, 4.5], [3.5]]


def test_columns_are_found_by_their_contents_if_their_names_say_nothing():
    data = bw.read_bags(TABLE.rename(columns={"molecule": "Stoff", "label": "Wirkung"}))
    assert data.reading.columns == {"bag": "Stoff", "label": "Wirkung"}
    assert_holds(data, TABLE)


def test_rival_columns_are_named_with_the_option_that_settles_it():
    table = TABLE.assign(slide=BAG // 2)
    refuses("bag could be column 'molecule', 'slide'; choose with --bag", table)
    assert_holds(bw.read_bags(table, bag="Molecule"), TABLE)
    table = TABLE.rename(columns={"label": "toxic"}).assign(soluble=BAG // 2 % 2)
    refuses("label could be column 'toxic', 'soluble'; choose with --label", table)
    assert_holds(bw.read_bags(table, label="toxic", ignore="soluble"), TABLE)
    refuses("no column 'tocix'; the columns are 'molecule', 'toxic'", table, label="tocix")


def test_a_patients_sex_is_not_taken_for_the_label():
    assert bw.read_bags(TABLE.drop(columns="label").assign(sex=BAG % 2)).y is None


def test_one_column_cannot_have_two_roles():
    refuses("'label' cannot be both", TABLE, bag="label", label="label")


NOT_FEATURES = {
    "n": (ROW + 1, "a row counter"),
    "shuffled": (RNG.permutation(ROW), "a row counter"),
    "filtered": (ROW**2, "a row counter"),
    "k": (ROW % 3, "a counter within bags"),
    "registry": (RNG.permutation(5000)[BAG], "names or ids"),
    "serial": (RNG.permutation(40)[BAG] + 100, "a second bag id"),
    "months": (RNG.random(40)[BAG], "an outcome, not known beforehand"),
    "PubChemId": (RNG.integers(10**6, size=120), "names or ids"),
    "SMILES": ("CCO", "names or ids"),
    "structure": (["C" * (row + 1) for row in ROW], "free text"),
    "alias": ([f"drug {bag}" for bag in BAG], "free text"),
    "fold": (BAG % 5, "folds"),
    "measured": ([f"0{bag % 3 + 1}.03.2024" for bag in BAG], "dates"),
}


@pytest.mark.parametrize("name", NOT_FEATURES)
def test_ids_counters_and_text_are_features_only_if_kept(name):
    values, reason = NOT_FEATURES[name]
    table = TABLE.assign(**{name: values})
    data = bw.read_bags(table)
    assert (data.bags.feature_names, data.reading.ignored) == (["mass", "charge"], {name: reason})
    assert bw.read_bags(table, keep=name).bags.feature_names == ["mass", "charge", name]


def test_honest_whole_numbers_are_features():
    honest = {
        "atoms": RNG.integers(99, size=120),
        "rings": BAG % 3,
        "bit": RNG.integers(2, size=120),
    }
    assert bw.read_bags(TABLE.assign(**honest)).bags.feature_names == ["mass", "charge", *honest]


def test_choosing_and_ignoring_features():
    table = TABLE.assign(f1=RNG.random(120), f2=RNG.random(120), fold=BAG % 5)
    for options, expected in [
        ({"features": ["f2", "mass"]}, ["f2", "mass"]),
        ({"features": "mass,f1"}, ["mass", "f1"]),
        ({"features": "f*"}, ["f1", "f2"]),
        ({"features": "*", "ignore": "f?"}, ["mass", "charge"]),
        ({"ignore": ["MASS", "f2"]}, ["charge", "f1"]),
    ]:
        assert bw.read_bags(table, **options).bags.feature_names == expected
    refuses("no column 'g\\*'", table, ignore="g*")
    refuses("no feature columns", TABLE, ignore="mass,charge")


def test_groups_are_found_and_are_not_features():
    data = bw.read_bags(TABLE.assign(patient_id=BAG // 4))
    assert data.groups.tolist() == [bag // 4 for bag in range(40)]
    assert_holds(data, TABLE)
    assert len(set(bw.read_bags(TABLE.assign(lab=BAG // 8), group="lab").groups)) == 5
    refuses("Bag 'm0' has two groups", TABLE.assign(lab=ROW % 2), group="lab")


def test_a_bag_without_a_group_is_a_group_of_its_own():
    groups = bw.read_bags(TABLE.assign(patient=np.where(BAG < 2, np.nan, 7))).groups
    assert (len(set(groups)), groups[2]) == (3, "7")


def test_instance_ids_labels_and_coordinates_follow_their_rows():
    table = TABLE.assign(pose=[f"0{row}" for row in ROW], truth=ROW % 2, tile_y=-ROW, tile_x=ROW)
    table = table.sample(frac=1, random_state=0)
    data = bw.read_bags(table, instance_id="pose", instance_label="truth")
    assert_holds(data, table)
    rows = np.concatenate([rows.index for _, rows in table.groupby("molecule", sort=False)])
    assert data.bags.extras["instance_id"].tolist() == [f"0{row}" for row in rows]
    assert data.bags.extras["coords"].tolist() == [[row, -row] for row in rows]
    assert np.concatenate(data.instance_y).tolist() == (rows % 2).tolist()


def test_instance_labels_are_found_by_name():
    data = bw.read_bags(TABLE.assign(instance_label=ROW % 2))
    assert (data.bags.n_features, data.instance_y[1].tolist()) == (2, [1, 0, 1])


def test_bags_with_a_blank_label_are_set_aside_and_counted(tmp_path):
    text = "bag,label,f,instance_label\na,1,.1,1\na,,.2,0\nb,,.3,0\nc,0,.4,0\nd,NA,.5,1\n"
    data = bw.read_bags(write(tmp_path / "table.csv", text))
    assert (data.bags.ids.tolist(), data.y.tolist()) == (["a", "c"], [1, 0])
    assert data.y.dtype.kind == "i"
    assert [labels.tolist() for labels in data.instance_y] == [[1, 0], [0]]
    assert data.unlabelled.ids.tolist() == ["b", "d"]
    assert data.describe()["n_unlabelled_bags"] == 2


def test_empty_cells_are_missing_and_categories_are_coded(tmp_path):
    text = "bag,label,f,ring\n" + "a,1,,Open\na,1,2.5,closed\nb,0,n/a,\nb,0,1.5,open\nb,0,1,open\n"
    data = bw.read_bags(write(tmp_path / "table.csv", text))
    assert data.bags.categories == {"ring": ["open", "closed"]}
    expected = [[np.nan, 0], [2.5, 1], [np.nan, np.nan], [1.5, 0], [1, 0]]
    np.testing.assert_array_equal(data.bags.instances, expected)
    assert data.reading.n_missing_values == 3


def test_an_accent_stored_apart_makes_no_second_bag_or_class():
    table = pd.DataFrame({"bag": ["é", "e\u0301"], "label": ["é", "e\u0301"], "f": [0.5, 1.5]})
    data = bw.read_bags(table)
    assert (data.bags.ids.tolist(), data.y.tolist()) == (["é"], ["é"])


def test_a_cutoff_makes_two_classes_of_measurements():
    table = TABLE.drop(columns="label").assign(pIC50=4.25 + BAG / 10, potency=ROW / 10)
    measured = bw.read_bags(table, label="pIC50")
    assert measured.describe()["label_range"] == [4.25, 8.15]
    with pytest.raises(bw.BagwiseError, match=r"continuous.*--cutoff"):
        bw.train(bw.QPMIL(), measured)
    data = bw.read_bags(table, cutoff=6.25, instance_label="potency")
    assert data.y.tolist() == [0] * 20 + [1] * 20
    assert np.concatenate(data.instance_y).sum() == 57
    refuses("cutoff needs numbers, but the labels include 'inactive'", TABLE, cutoff=1)
    censored = table.astype({"pIC50": str}).replace("4.35", "<4")
    refuses("'pIC50' holds numbers, but its data row 4 has '<4'", censored, label="pIC50")


def test_several_labels_become_a_matrix():
    table = TABLE.drop(columns="label").assign(a=BAG % 2, b=np.where(BAG % 3, "No", "Yes"))
    data = bw.read_bags(table, label=["a", "b"])
    assert (data.label_names, data.y[:4].tolist()) == (["a", "b"], [[0, 1], [1, 0], [0, 0], [1, 1]])
    assert data.label_counts() == {"a": 20, "b": 14}
    refuses("must be 0 or 1, but column 'a' has '2'", table.assign(a=BAG % 3), label=["a", "b"])


@pytest.fixture(scope="module")
def model():
    return trained(TABLE.assign(ring=RNG.choice(["5", "6", "fused"], 120, p=[0.1, 0.1, 0.8])))


def test_at_prediction_features_go_by_name_and_labels_may_be_absent(model):
    new = pd.DataFrame(
        {"extra": 1.5, "RING": [6, 5], "charge": [1, 2], "Mass": [3, 4], "molecule": "x"}
    )
    data = bw.read_bags(new, for_model=model, label="label", ignore="absent")
    assert (data.bags.feature_names, data.y) == (["mass", "charge", "ring"], None)
    assert data.bags.instances.tolist() == [[3, 1, 0], [4, 2, 1]]
    assert data.bags.categories == {"ring": ["6", "5"]}
    refuses(
        "lacks features that the model needs: 'charge'", new.drop(columns="charge"), for_model=model
    )
    refuses("'charge' holds numbers.*'high'", new.assign(charge="high"), for_model=model)


def test_at_prediction_no_bag_is_dropped_for_its_label(model):
    table = TABLE.assign(ring="fused", label=np.where(ROW < 60, None, ROW.astype(str)))
    assert len(bw.read_bags(table, for_model=model).bags) == 40


def headerless(path, *columns):
    table = TABLE.assign(label=BAG % 2, n=ROW, ring=np.array(list("abcd"))[ROW % 4])
    table[list(columns)].to_csv(path, index=False, header=False)
    return path


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (["label", "molecule", "mass", "charge"], {}),
        (["label", "molecule", "n", "mass", "charge"], {}),
        (["label", "molecule", "mass", "charge", "n"], {}),
        (["label", "molecule", "mass", "charge", "ring"], {}),
        (["label", "molecule", "ring", "mass", "charge"], {"ignore": "3"}),
        (["molecule", "label", "mass", "charge"], {"label": "2"}),
        (["mass", "charge", "molecule", "label"], {"bag": "3", "label": "4"}),
    ],
)
def test_without_a_header_a_model_knows_where_its_columns_are(columns, options, tmp_path):
    path = headerless(tmp_path / "labelled.csv", *columns)
    model, training = trained(path, **options), bw.read_bags(path, **options).bags
    np.testing.assert_array_equal(training.instances[:, :2], TABLE[["mass", "charge"]])
    assert training.n_features == 2 + (columns[-1] == "ring")
    unlabelled = headerless(tmp_path / "new.csv", *(name for name in columns if name != "label"))
    for source in (path, unlabelled):
        bags = bw.read_bags(source, for_model=model).bags
        assert bags.ids.tolist() == training.ids.tolist()
        assert model.decision_function(bags) == pytest.approx(model.decision_function(training))


def test_without_a_header_a_missing_feature_is_not_taken_for_a_missing_label(tmp_path):
    model = trained(headerless(tmp_path / "all.csv", "label", "molecule", "mass", "charge"))
    short = headerless(tmp_path / "short.csv", "label", "molecule", "mass")
    refuses("1 features, but the model takes 2", short, for_model=model)
