import numpy as np
import pandas as pd
import polars as pl
import pytest

import bagwise as bw
from tests.readers.samples import assert_holds, molecules, refuses, write

TABLE = molecules()
INSTANCES, LABELS = TABLE.drop(columns="label"), TABLE[["molecule", "label"]][::-3]
BAG = np.repeat(np.arange(12), 3)

TABLES = {
    "one row a bag": LABELS,
    "repeated rows": TABLE[["molecule", "label"]],
    "other names": LABELS.set_axis(["code", "effect"], axis=1),
    "more columns": LABELS.assign(age=range(12), sex="f", notes="fine")[::-1],
    "series": LABELS.set_index("molecule")["label"],
    "dict": dict(LABELS.to_numpy()),
    "polars": pl.DataFrame(LABELS.to_dict("list")),
}


@pytest.mark.parametrize("kind", TABLES)
def test_labels_are_joined_on_the_bag_id(kind):
    assert_holds(bw.read_bags(INSTANCES, labels=TABLES[kind]), TABLE)


@pytest.mark.parametrize("header", [True, False])
def test_a_file_of_labels_with_or_without_a_header(header, tmp_path):
    LABELS.to_csv(path := tmp_path / "labels.csv", index=False, header=header)
    assert_holds(bw.read_bags(INSTANCES, labels=path), TABLE)


def test_the_label_table_overrules_a_label_column_which_is_still_no_feature():
    assert_holds(bw.read_bags(TABLE.assign(label=BAG % 3), labels=LABELS), TABLE)


def test_a_clinical_sheet_is_joined_on_the_group():
    sheet = pd.DataFrame({"age": [2, 1, 0], "Patient": [2, 0, 1], "relapse": ["yes", "no", None]})
    data = bw.read_bags(INSTANCES.assign(patient=BAG // 4), labels=sheet, label="relapse")
    assert data.y.tolist() == ["no"] * 4 + ["yes"] * 4
    assert data.groups.tolist() == [0] * 4 + [2] * 4
    assert data.unlabelled.ids.tolist() == ["m4", "m5", "m6", "m7"]
    assert data.reading.columns["joined on"] == "Patient"


def test_groups_come_from_the_label_table_or_from_one_of_their_own():
    cases = LABELS.assign(case_id=[f"p{bag // 2}" for bag in range(12)][::-1])
    expected = [f"p{bag // 2}" for bag in range(12)]
    assert bw.read_bags(INSTANCES, labels=cases).groups.tolist() == expected
    sheet = pd.DataFrame({"case_id": expected[::2], "label": [0, 0, 1, 1, 0, 1]})
    data = bw.read_bags(INSTANCES, groups=cases[["molecule", "case_id"]], labels=sheet)
    assert (data.groups.tolist(), data.y.tolist()) == (expected, sheet["label"].repeat(2).tolist())


def test_ids_on_one_side_only_are_listed():
    data = bw.read_bags(INSTANCES, labels=LABELS.replace("m3", "m33"))
    assert (data.reading.unmatched_bags, data.reading.unmatched_labels) == (["m3"], ["m33"])
    assert (len(data.bags), data.unlabelled.ids.tolist()) == (11, ["m3"])


def test_ids_are_matched_as_text_wherever_their_column_is(tmp_path):
    instances = pd.DataFrame({"code": ["007", "07", "7"], "f": [0.5, 1.5, 2.5]})
    path = write(tmp_path / "labels.csv", "label,age,code\nc,1,7\nb,1,07\na,1,007\n")
    assert bw.read_bags(instances, bag="code", labels=path).y.tolist() == ["a", "b", "c"]


def test_a_file_suffix_is_overlooked_only_where_that_is_safe():
    instances = pd.DataFrame({"bag": ["a.png", "a.jpg", "b", "c"], "f": [0.5, 1.5, 2.5, 3.5]})
    labels = {"a.jpg": 0, "a.png": 1, "b.svs": 2, "c.svs": 3, "c.tif": 4}
    data = bw.read_bags(instances, labels=labels)
    assert (data.y.tolist(), data.reading.unmatched_bags) == ([1, 0, 2], ["c"])


def test_numbers_that_match_the_ids_by_chance_are_not_joined_on(tmp_path):
    instances = INSTANCES.assign(molecule=BAG)
    labels = pd.DataFrame({"code": range(100, 112), "visits": range(12), "label": [0, 1] * 6})
    labels.to_csv(path := tmp_path / "labels.csv")
    refuses("No id in the label table matches: its column 'code' has '100'", instances, labels=path)


def test_ids_that_could_name_bags_or_groups_are_refused():
    instances = INSTANCES.assign(molecule=BAG, patient=BAG // 4)
    refuses(
        "bags or groups", instances, labels=pd.DataFrame({"id": range(12), "label": BAG[::3] % 2})
    )


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (pd.concat([LABELS, LABELS[:1].assign(label="inactive")]), "'m11' has two labels"),
        (
            LABELS.rename(columns={"label": "a"}).assign(b=[0, 1] * 6),
            "'a', 'b'; choose with --label",
        ),
        (LABELS[["molecule"]].assign(a=range(12), b=range(12)), "label column with --label"),
        (LABELS[["label"]], "no column of bag ids"),
    ],
)
def test_a_faulty_label_table_is_refused(labels, message):
    refuses(message, INSTANCES, labels=labels)
