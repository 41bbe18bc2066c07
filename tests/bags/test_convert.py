import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from bagwise import BagwiseError, as_bags

NESTED = [[[1, 2], [3, 4], [5, 6]], [[7, 8]], [[9, 0], [1, 2]]]


@pytest.mark.parametrize("budget", ["1500", "0"], ids=["copied", "in place"])
@pytest.mark.parametrize("convert", [list, np.array, pd.DataFrame])
def test_any_sequence_of_tables_will_do(monkeypatch, convert, budget):
    monkeypatch.setenv("BAGWISE_MEMORY_MB", budget)
    bags = as_bags(convert(bag) for bag in NESTED)
    assert [bag.tolist() for bag in bags] == NESTED
    assert bags.take(np.array([5, 4, 0, 0, 3])).tolist() == [[1, 2], [9, 0], [1, 2], [1, 2], [7, 8]]


def test_a_cube_is_bags_of_equal_size():
    assert as_bags(np.zeros((4, 3, 2), np.float32)).sizes.tolist() == [3, 3, 3, 3]


def test_data_frames_are_matched_by_column_name():
    bags = as_bags([pd.DataFrame({"u": [1], "v": [2]}), pd.DataFrame({"v": [4], "u": [3]})])
    assert (bags.feature_names, bags.instances.tolist()) == (["u", "v"], [[1, 2], [3, 4]])


def test_one_sparse_bag_keeps_all_sparse():
    bags = as_bags([np.eye(2), sparse.coo_matrix([[0, 5]])])
    assert bags.instances.toarray().tolist() == [[1, 0], [0, 1], [0, 5]]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([], "No bags"),
        (pd.DataFrame({"u": [1]}), "not a DataFrame; read_bags"),
        ("bags.csv", "not a str"),
        (np.zeros((4, 2)), r"Bag 0 has shape \(2,\)"),
        ([[[1]], []], "Bag 1 is empty"),
        ([[[1]], [[1, 2]]], "Bag 1 has 2 features, but bag 0 has 1"),
        ([[[1]], [["one"]]], "Bag 1 is not a table of numbers"),
        ([[[1], [1, 2]]], "Bag 0 is not a table of numbers"),
        ([[[1j]]], "complex"),
        ([pd.DataFrame({"u": [1]}), pd.DataFrame({"v": [1]})], "Bag 1 has other column names"),
    ],
)
def test_what_is_not_bags_is_refused(given, message):
    with pytest.raises(BagwiseError, match=message):
        as_bags(given)
