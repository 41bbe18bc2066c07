"""Files from public repositories, against readings that were established independently."""

import json

import numpy as np
import pytest

import bagwise as bw
from tests.conftest import SHARED

EXPECTED = SHARED / "formats" / "expected.json"
CASES = json.loads(EXPECTED.read_text()) if EXPECTED.exists() else []


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_reads_as_expected(case, format_files):
    path = format_files / case["file"]
    if case["must_refuse"]:
        with pytest.raises(bw.BagwiseError, match=path.name):
            bw.read_bags(path)
        return
    data = bw.read_bags(path)
    facts, first = data.describe(), case["first_bag"]
    for key in ("n_bags", "n_instances", "n_features", "label_counts"):
        assert facts[key] == case[key]
    assert data.bags.instances.sum() == pytest.approx(case["sum_of_all_feature_values"], abs=1e-4)
    assert abs(data.bags.instances).sum() == pytest.approx(case["sum_of_abs_feature_values"])
    assert data.bags.sizes[0] == first["n_instances"]
    assert first["id"] in (None, str(data.bags.ids[0]))
    values = data.bags[0].toarray() if data.bags.is_sparse else data.bags[0]
    assert values[0, :3] == pytest.approx(first["first_values"])
    if case.get("multi_label"):
        assert list(np.array(data.label_names)[data.y[0] == 1]) == first["label"]
    else:
        assert str(data.y[0]) == first["label"]
