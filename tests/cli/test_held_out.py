"""Training and test data are compared."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.cli.running import error_of, output_of, planted_table, write

pytestmark = pytest.mark.usefixtures("in_folder_with_data")

EVALUATE = "evaluate -m mean-pool"
TRAINING, NEW = planted_table(), planted_table(12, seed=1)


def labels_scored(options):
    rows = json.loads(output_of(f"{EVALUATE} {options} --json"))["predictions"]
    return {row["bag"]: row["label"] for row in rows}


def sheet_of(table):
    return table.drop_duplicates("bag").drop(columns=["u", "v", "w"])


def labels_of(table):
    return dict(zip(table["bag"], table["label"], strict=True))


@pytest.fixture
def unlabelled_tables(in_folder_with_data):
    write(TRAINING.drop(columns="label"))
    write(NEW.drop(columns="label"), "new.csv")
    write(sheet_of(TRAINING), "labels.csv")
    write(sheet_of(NEW), "new_labels.csv")


@pytest.mark.usefixtures("unlabelled_tables")
def test_the_test_set_has_a_sheet_of_its_own_or_shares_one():
    command = "data.csv --labels labels.csv --test new.csv"
    assert "--test-labels" in error_of(f"{EVALUATE} {command}")
    assert labels_scored(f"{command} --test-labels new_labels.csv") == labels_of(NEW)
    write(sheet_of(pd.concat([TRAINING, NEW])), "labels.csv")
    assert labels_scored(command) == labels_of(NEW)


@pytest.mark.usefixtures("unlabelled_tables")
def test_two_files_that_each_count_from_zero_cannot_share_a_sheet():
    new = NEW.assign(
        bag=NEW["bag"].str.replace("^1", "0", regex=True), label=NEW["label"][::-1].to_numpy()
    )
    new["label"] = new.groupby("bag")["label"].transform("first")
    write(new.drop(columns="label"), "new.csv")
    write(sheet_of(new), "new_labels.csv")
    command = "data.csv --labels labels.csv --test new.csv"
    assert "ids of training bags" in error_of(f"{EVALUATE} {command}")
    assert labels_scored(f"{command} --test-labels new_labels.csv") == labels_of(new)


def jittered(table):
    return table.assign(u=table["u"] + 1e-3)


SEEN = TRAINING[TRAINING["bag"].isin(["004", "005"])]


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (
            pd.concat([NEW, SEEN.assign(bag="x" + SEEN["bag"])[::-1]]),
            "'x005', 'x004' hold the same",
        ),
        (pd.concat([NEW, jittered(SEEN)]), "'004', '005' have the ids of training bags"),
        (jittered(TRAINING), "have the ids of training bags"),
    ],
    ids=["renamed", "some extracted again", "all extracted again"],
)
def test_training_bags_in_the_test_set_are_refused(test, message):
    write(test, "new.csv")
    assert message in error_of(f"{EVALUATE} data.csv --test new.csv")
    assert labels_scored("data.csv --test new.csv --allow-copies") == labels_of(test)


@pytest.mark.parametrize(
    ("column", "again"),
    [("patient", "patient"), ("Fall", "Fall"), ("study_id", "patient"), ("patient", "Fall")],
)
def test_a_patient_with_one_bag_on_each_side_is_refused(column, again):
    write(TRAINING.assign(**{column: "P" + TRAINING["bag"]}))
    write(NEW.assign(**{again: "P" + NEW["bag"].replace("105", "007")}), "new.csv")
    assert "'P007'" in error_of(f"{EVALUATE} data.csv --test new.csv")


def test_a_test_bag_whose_name_begins_with_a_training_patient_is_refused():
    write(TRAINING.assign(patient="P" + TRAINING["bag"]))
    write(NEW.assign(bag=NEW["bag"].replace("105", "P007_b")), "new.csv")
    assert "'P007_b' are in both" in error_of(f"{EVALUATE} data.csv --test new.csv")


def test_bags_whose_names_differ_only_at_the_end_are_refused():
    write(TRAINING.assign(bag="S19-" + TRAINING["bag"] + "-A1"))
    write(NEW.assign(bag="S19-" + NEW["bag"].replace("105", "007") + "-B2"), "new.csv")
    assert "'S19-007-B2' have the ids" in error_of(f"{EVALUATE} data.csv --test new.csv")


def test_folds_named_by_a_column_which_is_no_feature():
    write(TRAINING.assign(Klinik=np.array(["north", "south"])[TRAINING["bag"].astype(int) // 10]))
    output_of(f"{EVALUATE} data.csv --folds Klinik --predictions out.csv")
    assert pd.read_csv(Path("out.csv"))["fold"].tolist() == ["north"] * 10 + ["south"] * 10


def test_the_output_says_how_folds_were_grouped_and_names_the_copies():
    assert "are not grouped" in output_of(f"{EVALUATE} data.csv")
    table = pd.concat(
        [TRAINING, SEEN.assign(bag=SEEN["bag"].replace({"004": "040", "005": "050"}))]
    )
    write(table.assign(MRN=table["bag"].astype(int) // 2))
    printed = output_of(f"{EVALUATE} data.csv")
    assert "grouped by 'MRN'" in printed
    assert "2 bags are copies of others" in printed
