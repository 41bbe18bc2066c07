import numpy as np
import pytest
from scipy import sparse

from bagwise import Bags, BagwiseError
from bagwise.bags.validation import finite, match_features

NAMED = Bags(np.array([[1.0, 2, 3]]), [1], feature_names=["u", "V", "w"])


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("value", "fault"),
    [(np.nan, "a missing value"), (-np.inf, "an infinite"), (1e200, "a value too large")],
)
def test_a_bad_value_is_placed_by_bag_and_column(layout, value, fault):
    rows = np.ones((5, 2))
    rows[3, 1] = value
    bags = Bags(layout(rows), [2, 2, 1], ids=list("abc"), feature_names=["u", "v"])
    with pytest.raises(BagwiseError, match=f"Bag 'b' has {fault}.* in column 'v'"):
        finite(bags[::-1]).read(slice(0, 5))
    assert finite(bags[[0, 2]]).instances.sum() == 6


def test_categories_are_refused_by_name():
    bags = Bags(np.zeros((1, 1)), [1], feature_names=["colour"], categories={"colour": ["red"]})
    with pytest.raises(BagwiseError, match="'colour' are categories"):
        finite(bags)


def test_features_are_matched_by_name_or_else_by_place():
    assert match_features(NAMED, 2, ["w", "v"]).instances.tolist() == [[3, 2]]
    assert match_features(NAMED, 3, None).instances.tolist() == [[1, 2, 3]]


@pytest.mark.parametrize(
    ("names", "message"), [(["u", "x"], "lack features.*'x'"), (None, "3 features.*fitted on 2")]
)
def test_features_that_do_not_match_are_refused(names, message):
    with pytest.raises(BagwiseError, match=message):
        match_features(NAMED, 2, names)
