import numpy as np
from scipy import sparse

from bagwise import Bags
from bagwise.bags.joining import concatenate


def test_columns_and_categories_are_matched_by_name():
    first = Bags(
        np.array([[1.0, 0], [2, 1]]),
        [2],
        ids=["a"],
        feature_names=["size", "colour"],
        categories={"colour": ["red", "blue"]},
    )
    rows = np.array([[0, 3], [1, 4], [np.nan, 5]])
    second = Bags(
        rows.copy(),
        [1, 2],
        ids=["b", "c"],
        feature_names=["colour", "size"],
        categories={"colour": ["green", "red"]},
    )
    joined = concatenate(first, second)
    assert joined.ids.tolist() == ["a", "b", "c"]
    assert joined.categories == {"colour": ["red", "blue", "green"]}
    np.testing.assert_equal(joined.instances, [[1, 0], [2, 1], [3, 2], [4, 0], [5, np.nan]])
    np.testing.assert_equal(second.instances, rows)


def test_the_first_bags_keep_their_groups_and_their_sparsity():
    first = Bags(sparse.csr_array(np.eye(2)), [1, 1], groups=[5, 5])
    joined = concatenate(first, Bags(np.ones((1, 2)), [1]))
    assert joined.groups[0] == joined.groups[1] != joined.groups[2]
    assert joined.instances.toarray().tolist() == [[1, 0], [0, 1], [1, 1]]
