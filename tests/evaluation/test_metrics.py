import numpy as np
import pytest
from scipy import stats

from bagwise.evaluation.metrics import paired_difference


def test_nadeau_and_bengio_by_hand():
    # Mean 0.03 and variance 0.00025, times 1/5 + 1/4, give an error of 0.010607; t₄ is 2.7764.
    found = paired_difference(np.array([0.01, 0.02, 0.03, 0.04, 0.05]), 1 / 4)
    expected = {"difference": 0.03, "low": 0.00055, "high": 0.05945, "p_value": 0.04742}
    assert found == pytest.approx(expected, abs=1e-5)


def test_without_overlap_it_is_students_test_on_the_defined_folds():
    differences = np.random.default_rng(0).normal(size=8)
    found = paired_difference(np.append(differences, np.nan), 0.0)
    test = stats.ttest_1samp(differences, 0)
    assert [found["low"], found["high"]] == pytest.approx(list(test.confidence_interval()))
    assert found["p_value"] == pytest.approx(test.pvalue)


def test_equal_methods_do_not_differ():
    found = paired_difference(np.zeros(5), 0.25)
    assert found == {"difference": 0, "low": 0, "high": 0, "p_value": 1}


@pytest.mark.parametrize("differences", [[0.1], [np.nan, np.nan]])
def test_fewer_than_two_folds_give_no_interval(differences):
    found = paired_difference(np.array(differences), 0.25)
    assert np.isnan([found["low"], found["high"], found["p_value"]]).all()
