import joblib
import numpy as np
import pytest
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import bagwise as bw
from tests.evaluation.methods import Broken, Highest, MaxRidge, Probable, maxima
from tests.examples import planted_bags

BAGS, Y, _ = planted_bags(shift=2.5)


def figures(result):
    return result.summary.filter(regex="auc|accuracy|ity")


def test_methods_are_named_by_class_or_by_key():
    listed = bw.evaluate([Highest(), Highest(1), make_pipeline(MaxRidge())], BAGS, Y)
    assert list(listed.summary.index) == ["Highest", "Highest 2", "MaxRidge"]
    assert list(bw.evaluate({"b": Highest(), 1: Highest()}, BAGS, Y).summary.index) == ["b", "1"]


def test_scores_and_probabilities_give_the_same_figures_without_predict():
    result = bw.evaluate([Highest(), Probable()], BAGS, Y)
    by_score, by_probability = figures(result).to_numpy()
    assert by_score == pytest.approx(by_probability)
    expected = (maxima(BAGS)[:, 0] > 2.5) == Y
    assert result.summary["accuracy"]["Highest"] == pytest.approx(expected.mean())


def test_a_predict_that_gives_margins_is_not_taken_for_labels():
    class Margins(Highest):
        predict = Highest.decision_function

    plain, margins = figures(bw.evaluate([Highest(), Margins()], BAGS, Y)).to_numpy()
    assert margins == pytest.approx(plain)


def test_pipelines_and_grouped_searches_are_methods_too():
    pipeline = make_pipeline(FunctionTransformer(maxima), RidgeClassifier())
    search = GridSearchCV(MaxRidge(), {"alpha": [1.0]}, cv=GroupKFold(2))
    result = bw.evaluate([MaxRidge(), pipeline, search], BAGS, Y, np.arange(40) // 4, folds=3)
    plain, *wrapped = figures(result).to_numpy()
    assert np.array(wrapped) == pytest.approx(np.array([plain, plain]))


def test_the_reported_class_is_the_one_the_models_found_witnesses_in():
    bags, y, _ = planted_bags()
    result = bw.evaluate(bw.WitnessSVM(), bags, np.array(["inactive", "active"])[y], folds=2)
    assert result.pos_label == "active"
    assert (
        (result.predictions["score"] > 0) == (result.predictions["prediction"] == "active")
    ).all()


def test_a_method_that_changes_rows_in_place_harms_no_other():
    class Careless(Highest):
        def fit(self, X, y):
            for bag in X:
                bag[:] = 0

    bags = bw.as_bags(BAGS)
    result = bw.evaluate([Careless(), Highest()], bags, Y)
    assert result.summary["auc"]["Highest"] == bw.evaluate(Highest(), BAGS, Y).summary["auc"].item()
    assert np.array_equal(bags.instances, np.concatenate(BAGS))


def test_one_failing_method_does_not_lose_the_others():
    with pytest.warns(FitFailedWarning, match="Broken failed: RuntimeError: out of <ideas>"):
        result = bw.evaluate([Broken(), Highest()], BAGS, Y)
    assert list(result.errors) == ["Broken"]
    assert figures(result).equals(figures(bw.evaluate(Highest(), BAGS, Y)))


@pytest.mark.parametrize(
    ("scores", "message"),
    [(np.full(8, np.nan), "not finite"), (np.zeros(1), r"shape \(1,\) for 8 bags")],
)
def test_unusable_scores_are_a_failure(scores, message):
    class Unusable(Highest):
        def decision_function(self, X):
            return scores

    with pytest.raises(bw.BagwiseError, match=message):
        bw.evaluate(Unusable(), BAGS, Y)


@pytest.mark.parametrize("methods", [MaxRidge, [MaxRidge], None])
def test_what_is_not_an_estimator_is_refused(methods):
    with pytest.raises(bw.BagwiseError, match="is not an estimator"):
        bw.evaluate(methods, BAGS, Y)


def test_a_positive_class_among_many_is_refused():
    with pytest.raises(bw.BagwiseError, match="pos_label needs two classes, but there are 3"):
        bw.evaluate(MaxRidge(), BAGS, np.arange(40) % 3, pos_label=2)


def test_parallel_folds_give_the_same_predictions():
    methods = [bw.WitnessSVM(), MaxRidge()]
    with joblib.parallel_config("threading"):
        parallel = bw.evaluate(methods, BAGS, Y, n_jobs=2)
    assert parallel.predictions.equals(bw.evaluate(methods, BAGS, Y).predictions)
