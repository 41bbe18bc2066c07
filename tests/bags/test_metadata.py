import numpy as np
import pandas as pd
import pytest

from bagwise import Bags, BagwiseError
from bagwise.bags.copies import with_contents
from bagwise.bags.joining import concatenate

BAGS = with_contents(
    Bags(
        np.array([[1.0], [2], [1]]),
        [1, 1, 1],
        ids=list("abc"),
        groups=[7, 8, 9],
        sites=["Oslo", "Rome", "Rome"],
        covariates={"age": [40, 50, 60], "stage": pd.Categorical([1, 2, 2])},
    )
)


@pytest.mark.parametrize("change", [lambda bags: bags, Bags.compact, lambda bags: bags.map(abs)])
def test_it_follows_the_bags(change):
    bags = change(BAGS[[2, 0]])
    assert (bags.ids.tolist(), bags.groups.tolist()) == (["c", "a"], [9, 7])
    assert (bags.sites.tolist(), bags.contents.tolist()) == (["Rome", "Oslo"], [0, 0])
    assert bags.covariates["age"].to_dict() == {0: 60, 1: 40}


def test_joined_bags_have_the_first_ones_covariates_and_types():
    given = {"stage": pd.Categorical([3]), "AGE": [np.nan], "height": [1.8]}
    joined = concatenate(BAGS, Bags(np.ones((1, 1)), [1], sites=["Kyiv"], covariates=given))
    expected = {"age": [40, 50, 60, np.nan], "stage": pd.Categorical([1, 2, 2, 3])}
    pd.testing.assert_frame_equal(joined.covariates, pd.DataFrame(expected))
    assert joined.sites.tolist() == ["Oslo", "Rome", "Rome", "Kyiv"]
    assert with_contents(joined).contents.tolist() == [0, 1, 0, 0]


def test_absent_covariates_are_not_taken_for_gaps():
    with pytest.raises(BagwiseError, match="lack the covariates 'stage'"):
        concatenate(BAGS, BAGS.with_covariates({"age": [1, 2, 3]}))


def test_other_sites_leave_the_original_alone_and_are_counted():
    assert BAGS.with_sites(None).sites is None
    assert BAGS.sites is not None
    with pytest.raises(BagwiseError, match=r"3 bags, but sites has shape \(1,\)"):
        BAGS.with_sites(["Oslo"])
