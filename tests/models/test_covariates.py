import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import bagwise as bw
from bagwise.models.covariates_only import covariates_only
from bagwise.registry import make_method
from tests.examples import graded_bags, labels_for

TASKS = ["classification", "ordinal", "regression", "survival"]


def study(seed, n_bags=150):
    """The truth is half in the instances and half in age and stage."""
    rng = np.random.default_rng(seed + 100)
    bags, strength = graded_bags(n_bags, seed)
    age, stage = rng.normal(60, 10, n_bags), rng.choice(["I", "II", "III"], n_bags)
    truth = (strength + 0.2 * (age - 60) + 2 * (stage == "II")) / 2 + 1.7
    covariates = pd.DataFrame({"age": age, "stage": stage, "noise": rng.random(n_bags)})
    return bw.as_bags(bags).with_covariates(covariates.mask(rng.random((n_bags, 3)) < 0.04)), truth


(BAGS, TRUTH), (NEW_BAGS, NEW_TRUTH) = study(0), study(1)


def agreement(method, task, covariates=True):
    bags = BAGS if covariates else BAGS.with_covariates(None)
    return spearmanr(method.fit(bags, labels_for(task, TRUTH)).bag_scores(NEW_BAGS), NEW_TRUTH)[0]


@pytest.mark.parametrize(
    ("name", "task"),
    [(name, task) for name in ("auto", "max-pool") for task in TASKS]
    + [(name, "classification") for name in ("qpmil", "aw-svm", "mind")],
)
def test_together_they_beat_either_alone(name, task):
    alone = agreement(make_method(name, task), task, False), agreement(covariates_only(task), task)
    assert min(alone) > 0.4
    assert agreement(make_method(name, task), task) > max(alone) + 0.1


def test_covariates_leave_the_instances_scores_alone():
    y = labels_for("regression", TRUTH)
    with_them, without = (
        bw.PooledRegressor().fit(b, y) for b in (BAGS, BAGS.with_covariates(None))
    )
    np.testing.assert_array_equal(
        with_them.score_instances(BAGS)[0], without.score_instances(BAGS)[0]
    )


def test_each_of_many_classes_is_adjusted():
    y = labels_for("ordinal", TRUTH)
    chances = bw.MaxPool().fit(BAGS, y).predict_proba(NEW_BAGS)
    assert spearmanr(chances[:, 2] - chances[:, 0], NEW_TRUTH)[0] > 0.8


def test_they_follow_their_bags_through_scikit_learn_and_the_model_file(tmp_path):
    y, model = (
        labels_for("regression", TRUTH),
        make_pipeline(bw.FillAndEncode(), bw.MaxPoolRegressor()),
    )
    assert cross_val_score(model, BAGS, y).mean() > 0.75
    bw.save_model(model.fit(BAGS, y), tmp_path / "model")
    np.testing.assert_array_equal(
        bw.load_model(tmp_path / "model").predict(NEW_BAGS), model.predict(NEW_BAGS)
    )


def test_new_bags_need_them_by_name_and_may_have_new_categories():
    model = bw.MaxPoolRegressor().fit(BAGS, labels_for("regression", TRUTH))
    with pytest.raises(bw.BagwiseError, match="needs the covariates 'age', 'noise', 'stage'"):
        model.predict(list(NEW_BAGS))
    given = {"noise": [0.5] * 3, "Stage": ["IV", None, "II"], "AGE": ["70", 70, 70]}
    unseen, missing, second = model.predict(NEW_BAGS[[0, 0, 0]].with_covariates(given))
    assert unseen == missing < second
    with pytest.raises(bw.BagwiseError, match="'age' held numbers in training"):
        model.predict(NEW_BAGS[:3].with_covariates(given | {"AGE": "old"}))
