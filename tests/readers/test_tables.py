"""Data frames, Parquet and workbooks."""

import datetime
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import bagwise as bw
from tests.readers.samples import assert_holds, molecules, refuses

TABLE = molecules()


def as_polars(table):
    return pl.DataFrame(table.to_dict("list"))


FRAMES = {
    "pandas": TABLE,
    "categorical": TABLE.astype({"molecule": "category", "label": "category"}),
    "nullable": TABLE.convert_dtypes(),
    "objects": TABLE.astype(object),
    "sparse": TABLE.astype({"mass": pd.SparseDtype(float)}),
    "ids in the index": TABLE.set_index("molecule"),
    "ids in a nameless index": TABLE.set_index("molecule").rename_axis(None),
    "a filtered index": TABLE.set_axis(np.arange(len(TABLE))[::-1] * 7),
    "with dates": TABLE.assign(measured=pd.Timestamp("2024-03-01")),
    "with pictures": TABLE.assign(picture=b"\x89PNG", tags=[["a"]] * len(TABLE)),
    "polars": as_polars(TABLE),
    "polars categorical": as_polars(TABLE).cast({"molecule": pl.Categorical}),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_data_frames(kind):
    assert_holds(bw.read_bags(FRAMES[kind]), TABLE)


@pytest.mark.parametrize("kind", ["pandas", "categorical", "a filtered index", "with pictures"])
def test_parquet(kind, tmp_path):
    FRAMES[kind].to_parquet(path := tmp_path / "table.parquet")
    assert_holds(bw.read_bags(path), TABLE)


def test_float32_stays_float32():
    assert bw.read_bags(TABLE.astype({"mass": "float32", "charge": "float32"})).bags.dtype == "f4"
    assert bw.read_bags(TABLE.astype({"mass": "float32"})).bags.dtype == "f8"


def test_a_column_of_embeddings_is_spread():
    vectors = list(TABLE[["mass", "charge"]].to_numpy())
    data = bw.read_bags(TABLE[["molecule", "label"]].assign(vector=vectors))
    assert data.bags.feature_names == ["vector_0", "vector_1"]
    assert_holds(data, TABLE)
    refuses("lists of one length", TABLE.assign(vector=[np.zeros(1), *vectors[1:]]))


def test_numbers_declared_as_categories_are_categories():
    table = TABLE.assign(ring=pd.Categorical([5, 6, 6, 5] * 9))
    assert bw.read_bags(table).bags.categories == {"ring": ["5", "6"]}


def test_a_frame_without_column_names_is_label_bag_and_features():
    data = bw.read_bags(pd.DataFrame(np.array([[1, 7, 0.5], [1, 7, 0.25], [0, 9, 2]])))
    assert (data.bags.ids.tolist(), data.y.tolist()) == ([7, 9], [1, 0])
    assert data.bags.instances.tolist() == [[0.5], [0.25], [2]]


def test_what_is_no_table_is_refused(tmp_path):
    refuses("not a list", [[1, 2]])
    refuses("no rows", TABLE[:0])
    refuses("no rows", pd.DataFrame())
    with pytest.raises(FileNotFoundError):
        bw.read_bags(tmp_path / "absent.csv")


def workbook(path, **sheets):
    with pd.ExcelWriter(path) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False)
    return path


def test_a_sheet_with_a_title_a_margin_and_merged_ids(tmp_path):
    TABLE.to_excel(path := tmp_path / "book.xlsx", index=False, startrow=2, startcol=1)
    book = openpyxl.load_workbook(path)
    book.active["B1"] = "Screen of 3 March"
    book.active.merge_cells("B4:B6")
    book.save(path)
    assert_holds(bw.read_bags(path), TABLE)


def test_cells_of_a_sheet_keep_their_kind(tmp_path):
    table = pd.DataFrame(
        {
            "bag": ["007", 7, 7],
            "label": [1, 0, 0],
            "f": [0.1, 2, None],
            "polar": [True, False, True],
        }
    ).assign(day=datetime.datetime(2024, 3, 1))
    data = bw.read_bags(workbook(tmp_path / "book.xlsx", data=table))
    assert data.bags.ids.tolist() == ["007", "7"]
    np.testing.assert_array_equal(data.bags.instances, [[0.1, 1], [2, 0], [np.nan, 1]])
    assert data.reading.ignored == {"day": "dates"}


def test_of_several_sheets_the_user_picks_one(tmp_path):
    path = workbook(tmp_path / "book.xlsx", First=TABLE[:6], Second=TABLE)
    refuses("sheets 'First', 'Second'; pick one with --sheet", path)
    refuses("no sheet 'third', only 'First', 'Second'", path, sheet="third")
    assert_holds(bw.read_bags(path, sheet="second"), TABLE)


def test_instances_and_labels_in_two_sheets(tmp_path):
    instances, labels = TABLE.drop(columns="label"), TABLE[["molecule", "label"]][::3]
    path = workbook(tmp_path / "book.xlsx", Rows=instances, Assay=labels)
    assert_holds(bw.read_bags(path, sheet="Rows", labels=path, labels_sheet="Assay"), TABLE)
    assert_holds(bw.read_bags(instances, labels=path, sheet="Assay"), TABLE)


def edited(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in part for part in parts.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(old, new))
    return path


def test_a_sheet_is_judged_by_its_cells_and_not_by_its_declared_size(tmp_path):
    path = workbook(tmp_path / "book.xlsx", data=TABLE)
    assert_holds(bw.read_bags(edited(path, b"A1:D37", b"A1:XFD1048576")), TABLE)
    edited(path, b"A1:XFD1048576", b"A1:D37")
    refuses("reaches to cell XFD1048576", edited(path, b'r="D37"', b'r="XFD1048576"'))
