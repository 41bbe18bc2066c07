"""Regression, survival and grades, against other libraries and against chance."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss

import bagwise as bw
from bagwise.registry import make_method
from tests.examples import graded_bags, labels_for

RNG = np.random.default_rng(0)
ROWS = RNG.normal(size=(200, 5)) @ RNG.normal(size=(5, 5))
ROWS /= np.sqrt(ROWS.var(axis=0).sum())  # the scale on which C is given
SIGNAL = ROWS @ [2, -1, 0, 1, 0.5]


@pytest.mark.parametrize("C", [0.05, 20])
def test_with_one_instance_a_bag_the_baseline_is_ridge_regression(C):
    y = 50 + 10 * SIGNAL + RNG.normal(size=200)
    model = bw.MeanPoolRegressor(C=C, scale=None).fit(ROWS[:, None], y)
    expected = Ridge(1 / C).fit(ROWS, y).predict(ROWS)
    np.testing.assert_allclose(model.predict(ROWS[:, None]), expected, atol=2e-3 * y.std())


@pytest.mark.parametrize("C", [0.05, 20])
def test_with_one_instance_a_bag_the_baseline_is_coxs_model(C):
    cox = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis(1 / C)
    y = np.rec.fromarrays([RNG.random(200) < 0.7, np.ceil(5 * RNG.exponential(np.exp(-SIGNAL)))])
    model = bw.MaxPoolSurvival(C=C, scale=None).fit(ROWS[:, None], y)
    expected = cox.fit(ROWS, y).predict(ROWS)
    np.testing.assert_allclose(model.predict(ROWS[:, None]), expected - expected.mean(), atol=2e-3)


@pytest.mark.parametrize("name", ["auto", "pooled-logistic", "mean-pool"])
def test_intervals_cover_new_bags(name):
    def sample(n_bags, seed):
        bags, strength = graded_bags(n_bags, seed)
        return bags, strength + np.random.default_rng(seed + 9).standard_t(5, n_bags)

    bags, y = sample(2000, 5)
    shares = []
    for seed in range(4):
        low, high = make_method(name, "regression").fit(*sample(150, seed)).predict_interval(bags).T
        shares.append(np.mean((low <= y) & (y <= high)))
    assert 0.87 <= np.mean(shares) <= 0.94


def test_the_units_of_the_labels_do_not_matter():
    bags, strength = graded_bags(60, 0)
    usual, scaled = (bw.AutoMILRegressor().fit(bags, y) for y in (strength, 1e9 + 1e6 * strength))
    np.testing.assert_allclose((scaled.predict(bags) - 1e9) / 1e6, usual.predict(bags), atol=0.02)


def test_a_witness_may_lower_the_value():
    (bags, strength), (new_bags, new_strength) = graded_bags(80, 0), graded_bags(80, 1)
    model = bw.PooledRegressor().fit(bags, -strength)
    assert model.settings_["sharpness"] < 0
    assert model.score(new_bags, -new_strength) > 0.7


@pytest.mark.parametrize("name", ["auto", "pooled-logistic", "max-pool"])
def test_survival_curves_are_near_the_true_ones(name):
    (bags, strength), (new_bags, new_strength) = graded_bags(400, 0), graded_bags(400, 1)
    model = make_method(name, "survival").fit(bags, labels_for("survival", strength))
    times = np.array([0.1, 1, 5])
    true = np.exp(-np.outer(np.exp(new_strength - 4), times))
    curves = model.predict_survival(new_bags, times)
    assert np.abs(curves.mean(axis=0) - true.mean(axis=0)).max() < 0.08
    assert np.abs(curves - true).mean() < 0.12


@pytest.mark.parametrize("task", ["regression", "survival", "ordinal"])
def test_shuffled_labels_give_chance_and_modest_answers(task):
    new_bags, new_strength = graded_bags(300, 9)
    correlations, spreads = [], []
    for seed in range(6):
        bags, strength = graded_bags(60, seed)
        y = np.random.default_rng(seed).permutation(labels_for(task, strength))
        scores = make_method("auto", task).fit(bags, y).bag_scores(new_bags)
        correlations.append(spearmanr(scores, new_strength).statistic)
        spreads.append(scores.std() / (1 if task == "survival" else y.std()))
    assert abs(np.mean(correlations)) < 0.3
    assert np.mean(spreads) < 0.25


def test_grades_keep_their_order_and_probabilities_follow_the_sorted_classes():
    bags, strength = graded_bags(90, 0)
    ranks, words = labels_for("ordinal", strength), ["low", "middle", "high"]
    numbered = bw.MaxPoolOrdinal().fit(bags, ranks)
    for model in (
        bw.MaxPoolOrdinal(order=words).fit(bags, np.take(words, ranks)),
        bw.MaxPoolOrdinal().fit(bags, pd.Categorical.from_codes(ranks, words, ordered=True)),
    ):
        assert (model.order_.tolist(), model.classes_.tolist()) == (words, sorted(words))
        assert model.predict(bags).tolist() == np.take(words, numbered.predict(bags)).tolist()
        assert log_loss(np.take(words, ranks), model.predict_proba(bags)) < 0.7
