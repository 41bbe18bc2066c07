import numpy as np
import pytest

import bagwise as bw
from tests.readers.samples import molecules, refuses

TABLE = molecules(n_bags=100)
BAG, ROW = np.repeat(np.arange(100), 3), np.arange(300)
ACTIVE, NOISE = BAG % 2 == 1, np.random.default_rng(0).random(100)[BAG]

LEAKS = {
    "a potency": np.where(ACTIVE, NOISE, 1 + NOISE),
    "a potency with gaps": np.where(BAG % 5, np.where(ACTIVE, NOISE, 1 + NOISE), np.nan),
    "a potency of the active only": np.where(ACTIVE, NOISE, np.nan),
    "the label again": 1 * ACTIVE,
    "finer classes": np.array(["inert", "potent", "toxic", "weak"])[BAG % 4],
}


@pytest.mark.parametrize("kind", LEAKS)
def test_a_column_that_tells_the_label_stops_the_run_until_it_is_kept_or_ignored(kind):
    table = TABLE.assign(assay=LEAKS[kind])
    refuses("'assay' is constant within every bag.*--ignore 'assay'.*--keep 'assay'", table)
    refuses("'assay'", table, features="*")
    assert bw.read_bags(table, ignore="assay").bags.n_features == 2
    assert bw.read_bags(table, keep="mass,ASSAY").bags.n_features == 3
    assert bw.read_bags(table, features=["assay"]).bags.n_features == 1


@pytest.mark.parametrize("values", [(0, 1), (1, -1), ("normal", "tumour")])
def test_unnamed_instance_labels_stop_the_run(values):
    table = TABLE.assign(mark=np.array(values)[1 * (ACTIVE & (ROW % 3 == 0))])
    refuses("'mark' looks like labels of instances.*--instance-label 'mark'", table)
    assert bw.read_bags(table, instance_label="mark").bags.n_features == 2


def test_leaks_are_found_however_the_labels_arrive(tmp_path):
    table = TABLE.assign(assay=LEAKS["a potency"])
    refuses("'assay'", table[1::3])  # one instance a bag
    refuses("'assay'", table.drop(columns="label"), labels=table[["molecule", "label"]])
    refuses("'assay'", table.assign(label=-np.log(table["assay"])), cutoff=0)
    refuses("'assay'", table.assign(label=1 * ACTIVE, b=BAG // 50), label=["b", "label"])
    columns = ["label", "molecule", "mass", "assay"]
    table[columns].to_csv(path := tmp_path / "table.csv", index=False, header=False)
    refuses("Column '4'", path)
    assert bw.read_bags(path, keep="4").bags.n_features == 2


def test_a_strong_but_imperfect_column_is_a_feature():
    values = np.where(BAG == 99, 5, LEAKS["a potency"])
    assert bw.read_bags(TABLE.assign(logP=values)).bags.n_features == 3


def test_a_column_that_varies_within_a_late_bag_is_a_feature():
    values = LEAKS["a potency"] + (ROW == 299) * 1e-3
    table = molecules(n_bags=200)[-300:].assign(logP=values)
    assert bw.read_bags(table).bags.n_features == 3


def test_the_number_of_bags_that_is_enough_to_be_sure():
    """Chance separates 6 bags from 6 in 2 of 924 orders, and 7 from 7 in 2 of 3,432."""
    table = TABLE.assign(readout=LEAKS["a potency"])
    assert bw.read_bags(table[: 3 * 12]).bags.n_features == 3
    refuses("'readout'", table[: 3 * 14])


def test_a_second_potency_stops_the_run_even_if_it_tells_the_label_only_nearly():
    table = TABLE.assign(pIC50=np.where(BAG == 99, 5, LEAKS["a potency"]))
    refuses("'pIC50'.*second outcome.*--ignore 'pIC50'.*--keep 'pIC50'", table)
    assert bw.read_bags(table, keep="pIC50").bags.n_features == 3
    assert bw.read_bags(TABLE.assign(Kd=ROW / 7)).bags.n_features == 3  # one a conformer
