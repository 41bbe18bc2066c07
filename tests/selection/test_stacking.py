import numpy as np
import pytest
from scipy.special import expit

from bagwise.selection.stacking import stack_weights, standardise
from bagwise.targets.calibration import calibrate


def weights_of(strengths, n_bags, seed):
    rng, positive = np.random.default_rng(seed), np.arange(n_bags) % 2 == 1
    scores = np.outer(strengths, positive) + rng.normal(size=(len(strengths), n_bags))
    return stack_weights(standardise(scores)[0], positive)


def test_equal_members_share_the_weight_and_a_backward_one_gets_none():
    np.testing.assert_allclose(weights_of([1, 1, -1], 5000, 0), [0.5, 0.5, 0], atol=0.1)


def test_with_forty_bags_one_good_member_is_not_drowned_by_fifteen_useless_ones():
    shares = [weights_of([2.5] + [0] * 15, 40, seed)[0] for seed in range(20)]
    assert np.mean(shares) > 0.75


def test_calibration_recovers_the_line_that_made_the_labels():
    rng = np.random.default_rng(0)
    scores = rng.normal(10, 3, 20_000)
    positive = rng.random(20_000) < expit(0.5 * scores - 6)
    scores[:100] = np.nan
    assert calibrate(scores, positive, positive) == pytest.approx((0.5, -6), rel=0.05)


def test_calibration_of_four_separated_bags_meets_platts_targets():
    positive = np.array([False, False, True, True])
    slope, intercept = calibrate(1.0 * positive, positive, positive)
    assert expit([intercept, slope + intercept]) == pytest.approx([1 / 4, 3 / 4], abs=1e-4)


def test_calibration_on_a_sample_that_favours_one_class_gives_the_populations_share():
    rng, population = np.random.default_rng(0), np.arange(100_000) < 1000
    scores = np.exp(rng.normal(1.5 * population))  # whose log-odds are no straight line
    slope, intercept = calibrate(scores[:20_000], population[:20_000], population)
    assert expit(slope * scores + intercept).mean() == pytest.approx(0.01, rel=0.1)
