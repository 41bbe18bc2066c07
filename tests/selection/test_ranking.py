import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from bagwise.targets.ranking import auc, placements


@pytest.mark.parametrize("seed", range(5))
def test_auc_with_ties_equals_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    positive, scores = rng.random(40) < 0.3, rng.integers(5, size=40)
    assert auc(positive, scores) == pytest.approx(roc_auc_score(positive, scores))


def test_one_class_has_no_auc():
    assert np.isnan(auc(np.ones(3, bool), np.arange(3)))


def test_placements_by_hand():
    positive = np.array([True, True, False, False, False])
    scores = np.array([[4.0, 2, 1, 2, 3], [0, 0, 1, 1, 1]])
    assert placements(positive, scores).tolist() == [[1, 0.5, 1, 0.75, 0.5], [0, 0, 0, 0, 0]]
