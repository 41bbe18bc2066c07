"""The compiled way through large files, against Python's own parsers."""

import csv
import io
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import bagwise as bw
from bagwise.readers.cells import MISSING
from bagwise.readers.large_csv import read_large_csv
from tests.readers.samples import assert_holds, molecules, refuses, write
from tests.readers.test_any_bytes import mutant
from tests.readers.test_delimited import CLEAN, SAVED, TABLE


@pytest.fixture
def every_file_is_large(monkeypatch):
    monkeypatch.setattr("bagwise.readers.delimited._LARGE_BYTES", 0)
    monkeypatch.setattr("bagwise.readers.large_csv._BLOCK_BYTES", 100)


def test_numbers_are_rounded_exactly_as_python_rounds_them():
    rng = np.random.default_rng(0)
    values = (rng.normal(size=4000) * 10.0 ** rng.integers(-120, 120, 4000)).tolist()
    values += rng.normal(size=4000).tolist()
    cells = [form.format(v) for v in values for form in ("{!r}", "{:.18e}", "{:.6f}", "{:.20f}")]
    halfway = [(Decimal(v) + Decimal(np.nextafter(v, np.inf))) / 2 for v in values]
    cells += [f"{v:.{digits}E}" for v in halfway for digits in (16, 18)]
    cells += [str(2**bits + step) for bits in (53, 63, 64) for step in (-1, 0, 1, 3)]
    cells += [
        "0",
        "-0.0",
        "0e50",
        "1.",
        ".5",
        "+2",
        "007",
        "1e23",
        "1e999",
        "1e-0400",
        "-inf",
        " 3 ",
    ]
    found = read_large_csv(pa.BufferReader("\n".join(cells).encode()), 0, ",", [True]).cells[0]
    assert found.to_numpy().tobytes() == np.array(list(map(float, cells))).tobytes()


@pytest.mark.usefixtures("every_file_is_large")
def test_any_bytes_read_as_the_csv_module_reads_them_or_are_handed_back():
    sound = b'a,1.5,-2e3,"x, y"\r\n\n"b",,NA,\n\xc3\xa9,"7",0.25,it\'s\n' * 4
    rng, n_read = np.random.default_rng(0), 0
    for _ in range(1500):
        content = b"name,f,g,note\n" + mutant(sound, rng) + b"\n"
        try:
            table = read_large_csv(pa.BufferReader(content), 1, ",", [False, True, True, False])
        except pa.ArrowInvalid:
            continue
        n_read += 1
        _, *rows = filter(None, csv.reader(io.StringIO(content.decode(), newline="")))
        for row, found in zip(rows, table.cells.to_pylist(), strict=True):
            numbers = [np.nan if cell.strip() in MISSING else float(cell) for cell in row[1:3]]
            np.testing.assert_equal(list(found.values()), [row[0], *numbers, *row[3:]])
    assert n_read > 100


@pytest.mark.usefixtures("every_file_is_large")
@pytest.mark.parametrize("form", SAVED)
def test_a_large_file_reads_like_a_small_one(form, tmp_path):
    assert_holds(bw.read_bags(write(tmp_path / "table.csv", SAVED[form])), TABLE)


@pytest.mark.usefixtures("every_file_is_large")
def test_a_regular_file_does_not_go_to_arrows_reader(tmp_path, monkeypatch):
    refuses("row 37 has '2x'", write(tmp_path / "odd.csv", CLEAN + "m1,active,1,2x"))
    monkeypatch.delattr("pyarrow.csv.read_csv")
    for content in (SAVED["no header"].encode("utf-8-sig"), SAVED["title with Windows line ends"]):
        assert_holds(bw.read_bags(write(tmp_path / "table.csv", content)), TABLE)


@pytest.mark.usefixtures("every_file_is_large")
@pytest.mark.parametrize("features", ["abcdef", "fedcba", "cdef", "bcde", "f"])
@pytest.mark.parametrize("shuffled", [False, True])
def test_the_matrix_is_right_whether_or_not_it_takes_the_tables_place(
    features, shuffled, tmp_path, monkeypatch
):
    monkeypatch.setattr("bagwise.support.threads.thread_count", lambda: 3)
    monkeypatch.setattr("bagwise.readers.large_csv._BLOCK_BYTES", 700)
    rng = np.random.default_rng(0)
    table = molecules(60)[["molecule", "label"]]
    for name in "fedcba":
        table.insert(0, name, np.where(rng.random(180) < 0.1, np.nan, rng.random(180)))
    table = table.sample(frac=1, random_state=0) if shuffled else table
    text = table.to_csv(index=False).replace("inactive\n", "inactive\n\n", 9)
    data = bw.read_bags(write(tmp_path / "table.csv", text), features=list(features))
    assert_holds(data, table, features)
    assert data.reading.n_missing_values == table[list(features)].isna().sum(axis=None)
    assert (data.bags.source.matrix.base is None) == (shuffled or features == "f")
