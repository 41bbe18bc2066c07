"""Losses, figures and links, against finite differences, libraries and cases by hand."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit

from bagwise.targets import Binary, Continuous, Ranks, TimeToEvent
from bagwise.targets.ranking import concordance

RNG = np.random.default_rng(0)
SCORES = RNG.normal(size=40)
EVENT, TIME = RNG.random(40) < 0.6, RNG.integers(1, 9, 40) * 1.0  # with many ties
TARGETS = [Binary(EVENT), Continuous.of(TIME), TimeToEvent(EVENT, TIME)]


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: type(target).__name__)
def test_the_gradient_is_that_of_the_loss_and_bags_of_no_weight_do_not_count(target):
    kept = np.arange(40) % 4 > 0
    weights = kept / kept.sum()
    value, gradient = target.loss(SCORES + 50 * ~kept, weights)
    numeric = approx_fprime(SCORES, lambda scores: target.loss(scores, weights)[0])
    assert gradient == pytest.approx(numeric, abs=1e-6)
    assert value == pytest.approx(target[kept].loss(SCORES[kept], weights[kept])[0])


def test_coxs_loss_and_deviance_residuals_by_hand():
    target = TimeToEvent(np.array([True, True, False, True]), np.array([1.0, 1, 2, 3]))
    scores = np.log([2, 1, 1, 4])
    assert target.loss(scores, np.ones(4))[0] == pytest.approx(-np.log(2 / 8 * 1 / 8 * 4 / 4))
    squares = [2 * np.log(2) - 1, 2 * np.log(2) - 1, -1, -1 + 2 * np.log(1.5)]  # with their signs
    assert target.response * np.abs(target.response) == pytest.approx(squares)


@pytest.mark.parametrize("seed", range(20))
def test_concordance_counts_every_pair_once(seed):
    rng = np.random.default_rng(seed)
    event, time, scores = rng.random(30) < 0.6, rng.integers(6, size=30), rng.integers(5, size=30)
    outlived = (time > time[:, None]) | ((time == time[:, None]) & ~event)
    rightly = (np.sign(scores[:, None] - scores) + 1) / 2
    assert concordance(event, time, scores) == pytest.approx(
        rightly[event[:, None] & outlived].mean()
    )


def test_concordance_and_curves_equal_scikit_survivals():
    metrics = pytest.importorskip("sksurv.metrics")
    breslow = pytest.importorskip("sksurv.linear_model.coxph").BreslowEstimator()
    target = TimeToEvent(EVENT, TIME)
    assert target.merit(SCORES) == pytest.approx(
        metrics.concordance_index_censored(EVENT, TIME, SCORES)[0]
    )
    times = [1, 2.5, 8]
    curves = breslow.fit(SCORES, EVENT, TIME).get_survival_function(SCORES[:3])
    expected = [curve(times) for curve in curves]
    np.testing.assert_allclose(target.link(SCORES).survival(SCORES[:3], times), expected)


def test_the_line_recovers_the_true_scale():
    rng = np.random.default_rng(1)
    scores = rng.normal(7, 3, 5000)
    values = Continuous.of(2 * scores - 5 + rng.normal(size=5000))
    assert values.line(scores, values) == pytest.approx((2, -5), rel=0.02)
    times = TimeToEvent(rng.random(5000) < 0.7, rng.exponential(np.exp(-0.25 * scores)))
    assert times.line(scores, times) == pytest.approx((0.25, -1.75), rel=0.05)


def test_an_interval_takes_the_conformal_rank():
    errors = Continuous.of(np.arange(1.0, 20)).link(np.zeros(19))
    assert errors.interval(np.array([100.0]), 0.9).tolist() == [[82, 118]]


def test_proportional_odds_are_recovered():
    rng = np.random.default_rng(2)
    scores = rng.normal(size=20_000)
    ranks = (rng.random((20_000, 1)) < expit(1.5 * scores[:, None] - [-1, 0.5, 2])).sum(axis=1)
    link = Ranks.of(1.0 * ranks).link(scores)
    assert [link.slope, *link.cuts] == pytest.approx([1.5, -1, 0.5, 2], abs=0.06)
