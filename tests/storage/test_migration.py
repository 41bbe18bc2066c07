"""A model of format 1 reads new tables as the version that saved it did."""

import pandas as pd
import pytest

import bagwise as bw
from tests.readers.samples import molecules, trained
from tests.storage.tables import FOLDER, TABLES


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("name", TABLES)
def test_its_columns_become_a_schema(name, labelled, tmp_path):
    table = TABLES[name][1]
    table = table if labelled else table.drop(columns=["label", "effect"], errors="ignore")
    table.to_csv(path := tmp_path / "new.csv", index=False, header=name == "named")
    model = bw.load_model(FOLDER / f"{name}-1.bagwise")
    scores = bw.predict_instances(model, bw.read_bags(path, for_model=model).bags)
    expected = pd.read_csv(FOLDER / f"{name}-1.csv", dtype={"instance_id": str})
    pd.testing.assert_frame_equal(scores, expected, check_dtype=False, atol=1e-4)


def test_a_schema_is_saved_whole(tmp_path):
    table = molecules().assign(label=range(36), batch="b").assign(label=lambda t: t.label // 3)
    model = trained(table, cutoff=6, missing="11", ignore="mass")
    bw.save_model(model, tmp_path / "model")
    assert bw.load_model(tmp_path / "model").schema_ == model.schema_
    assert (model.schema_.cutoff, model.schema_.names("site")) == (6, ["batch"])
