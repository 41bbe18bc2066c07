"""An option takes effect or is refused, and every command obeys the model's schema."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.cli.running import error_of, output_of, planted_table, read, run, write

FIT = "fit -m mean-pool -o model"


@pytest.fixture(autouse=True)
def files(in_folder_with_data):
    table = planted_table()
    Path("slides").mkdir()
    for name, rows in table.groupby("bag"):
        np.save(f"slides/{name}.npy", rows[["u", "v", "w"]].to_numpy())
    write(table[["bag", "label"]].drop_duplicates().assign(age=range(50, 70)), "slides/labels.csv")
    output_of(f"{FIT} data.csv")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("inspect slides --keep age", "--keep chooses columns of a table"),
        ("inspect slides --features age", "--features chooses columns of a table"),
        ("inspect data.csv --labels slides/labels.csv --keep age", "describes whole bags"),
        ("inspect data.csv --sheet first", "--sheet picks a sheet"),
        ("inspect slides --labels-sheet first", "--labels-sheet picks a sheet"),
        ("inspect data.csv --layer counts", "--layer picks a matrix"),
        ("inspect slides/000.npy --decimal ,", "--decimal has no effect"),
        ("inspect slides/000.npy --cutoff 1", "--cutoff applies to labels"),
        ("inspect data.csv --missing Unknown", "'Unknown', which no cell holds"),
        ("inspect data.csv --positive inert", "'inert' is not among the labels"),
        ("inspect data.csv --task ranking", "--task must be"),
        ("inspect data.csv --label label --group label", "cannot be both"),
        ("evaluate data.csv --test-labels slides/labels.csv", "describe --test"),
        ("evaluate data.csv --fold-column fold", "--folds names none"),
        ("evaluate data.csv --folds u", "varies within bags"),
        ("predict model data.csv --features u", "cannot change the features"),
        ("predict model data.csv --ignore u", "cannot take 'u'"),
        ("predict model data.csv --positive inactive", "cannot change the classes"),
        ("predict model data.csv --cutoff 3", "--cutoff applies to labels"),
        ("predict model data.csv --label effect", "no column 'effect'"),
        ("predict model data.csv --jobs 2 --scheduler nowhere", "--jobs"),
        ("explain model data.csv -o page.html --show 001 --top 3", "give only one"),
        ("explain model slides -o page.html --site age", "--site has no effect"),
        ("predict model slides -o slides/labels.csv", "would overwrite"),
        ("predict model slides -o slides/000.npy", "would overwrite"),
        ("evaluate slides --checkpoint slides/runs", "would be read as bags"),
    ],
)
def test_refused(command, message):
    assert message in error_of(command)


def test_labels_given_to_predict_are_written_beside_the_predictions():
    write(pd.DataFrame({"bag": ["001", "000"], "label": ["active", "inactive"]}), "few.csv")
    table = read(output_of("predict model slides --labels few.csv"))
    assert table["label"].fillna("").tolist() == ["inactive", "active", *[""] * 18]
    assert "probability_active" in table


def test_explain_with_labels_reads_as_predict_does():
    table = planted_table()
    write(
        table.assign(
            row=range(len(table)),
            label=table["bag"].astype(int) % 2 + 0.1 * table["bag"].astype(int) / 20,
        )
    )
    output_of("fit -m qpmil -o model data.csv --keep row --cutoff 0.5")
    output_of("explain model data.csv --label label -o page.html")
    assert "true label 1" in Path("page.html").read_text(encoding="utf-8").lower()


def test_one_class_against_the_rest_is_remembered():
    table = planted_table()
    write(table.assign(label=table["label"].mask(table["bag"].astype(int) % 4 == 0, "inert")))
    assert "the rest of 'inactive', 'inert'" in run(f"{FIT} data.csv --positive active").err
    write(table[table["label"] == "inactive"], "new.csv")
    predicted = read(output_of("predict model new.csv --label label"))
    assert (set(predicted["label"]), "probability_active" in predicted) == ({0}, True)
    assert read(output_of("predict model data.csv --label label"))["label"].tolist() == [0, 1] * 10
