"""`groups` under scikit-learn's metadata routing."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bagwise as bw
from bagwise.selection.folds import inner_folds
from tests.examples import planted_bags

BAGS, Y, _ = planted_bags(shift=6.0)
GROUPS = np.arange(40) // 4


def pipeline():
    return make_pipeline(bw.FillAndEncode(), bw.OnInstances(StandardScaler()), bw.MeanPool())


def search():
    return GridSearchCV(pipeline(), {"meanpool__inner_folds": [2]}, cv=GroupKFold(2))


@pytest.mark.parametrize("make", [bw.MeanPool, pipeline, search])
def test_groups_reach_the_splitter_and_the_inner_folds(make, monkeypatch):
    seen = []

    def recording(positive, groups, *others):
        seen.append(groups)
        return inner_folds(positive, groups, *others)

    monkeypatch.setattr("bagwise.models.learner.inner_folds", recording)
    with config_context(enable_metadata_routing=True):
        result = cross_validate(make(), BAGS, Y, params={"groups": GROUPS}, cv=GroupKFold(2))
    assert result["test_score"].mean() > 0.7
    assert {size for groups in seen for size in np.unique_counts(groups).counts} == {4}
