"""A model of format 1 has its fitted attributes, and reads new tables as it did when saved."""

import numpy as np
import pandas as pd
import pytest

import bagwise as bw
from tests.readers.samples import molecules, trained
from tests.storage.released_models import outputs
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


def released(name):
    return bw.load_model(FOLDER.parent / f"{name}-1.bagwise")


def test_solutions_keep_their_attributes():
    qpmil, mixed = released("qpmil"), released("mihlsvm").solution_
    assert (qpmil.solution_.status, qpmil.solution_.margin, qpmil.C_) == ("optimal", "hard", 1000)
    assert qpmil.threshold_ == qpmil.solution_.threshold == pytest.approx(0.3666987)
    assert qpmil.coef_[0] == qpmil.solution_.weights[0] == pytest.approx(-1.6345277)
    assert (mixed.status, mixed.gap, mixed.bias) == ("nodelimit", 1, pytest.approx(-2.1642939))


def test_superbag_models_keep_their_attributes():
    model = released("aw-svm")
    assert (model.n_rounds_, model.stop_reason_, model.n_instances_used_) == (2, "settled", 74)
    assert model.instance_labels_[1].tolist() == [0, 1, 0, 0, 0, 0]
    assert (model.settings_["loss"], model.approximation_rank_) == ("hinge", None)


def test_an_ensemble_keeps_its_members():
    model = released("auto")
    assert model.members_.loc["AWSVM", "auc"] == 1
    assert (model.n_bags_used_, model.pos_label_) == (14, "active")


@pytest.mark.parametrize("path", sorted(FOLDER.parent.glob("*-1.bagwise")), ids=lambda p: p.stem)
def test_it_can_be_saved_in_the_current_format(path, tmp_path):
    bw.save_model(model := bw.load_model(path), tmp_path / "model")
    bags = np.random.default_rng(0).normal(size=(4, 2, 3))
    np.testing.assert_equal(outputs(bw.load_model(tmp_path / "model"), bags), outputs(model, bags))
