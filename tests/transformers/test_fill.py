import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline

import bagwise as bw

NAN = np.nan


def bags_of(rows, levels=("b", "a", "c"), names=("f", "ring")):
    """One bag, whose feature "ring" holds positions in `levels`."""
    categories = {name: levels for name in names if name.lower() == "ring"}
    return bw.Bags(np.array(rows, float), [len(rows)], feature_names=names, categories=categories)


@pytest.fixture
def fill():
    return bw.FillAndEncode().fit(bags_of([[1, 0], [NAN, 1], [5, NAN]]))


def test_gaps_take_the_training_mean_and_categories_become_indicators(fill):
    filled = fill.transform(bags_of([[NAN, 0], [10, 1], [20, 2], [30, NAN]]))
    assert filled.feature_names == ["f", "ring=a", "ring=b"]  # "c" was not seen in training
    assert filled.instances.tolist() == [[3, 0, 1], [10, 1, 0], [20, 0, 0], [30, 0, 0]]
    assert not filled.categories


def test_categories_go_by_their_text_and_not_by_their_codes(fill):
    filled = fill.transform(bags_of([[7, 0], [8, 1]], levels=["a", "new"]))
    assert filled.instances.tolist() == [[7, 1, 0], [8, 0, 0]]


def test_a_word_is_known_in_any_letter_case_but_a_symbol_is_not():
    fill = bw.FillAndEncode().fit(bags_of([[0, 0], [0, 1]], levels=["C", "open"]))
    filled = fill.transform(bags_of([[7, 0], [8, 1]], levels=["c", "OPEN"]))
    assert filled.instances.tolist() == [[7, 0, 0], [8, 0, 1]]


def test_an_infinite_value_is_filled_too(fill):
    assert fill.transform(bags_of([[-np.inf, 1]])).instances.tolist() == [[3, 1, 0]]


def test_a_pipeline_that_asks_for_data_frames_still_gets_bags():
    pipeline = make_pipeline(bw.FillAndEncode(), bw.SummaryStatistics())
    table = pipeline.set_output(transform="pandas").fit_transform([[[1, NAN]], [[3, 4]]])
    assert (type(table), table.iloc[0, :2].tolist()) == (pd.DataFrame, [1, 4])


def test_features_go_by_their_names(fill):
    filled = fill.transform(bags_of([[0, 9, 7]], names=("RING", "extra", "F")))
    assert filled.instances.tolist() == [[7, 0, 1]]


def test_categories_that_were_read_as_numbers_are_recognised():
    fill = bw.FillAndEncode().fit(bags_of([[0, 0], [0, 1]], levels=["5", "fused"]))
    new = bw.Bags(np.array([[1.0, 5], [1, 0]]), [2], feature_names=["f", "ring"])
    assert fill.transform(new).instances.tolist() == [[1, 1, 0], [1, 0, 0]]


def test_codes_without_their_categories_are_refused(fill):
    with pytest.raises(bw.BagwiseError, match="'ring' are categories, which plain arrays"):
        fill.transform([np.array([[1.0, 0]])])


def test_text_where_training_had_numbers_is_refused():
    fill = bw.FillAndEncode().fit(bw.Bags(np.ones((1, 2)), [1], feature_names=["f", "ring"]))
    with pytest.raises(bw.BagwiseError, match="'ring' hold text"):
        fill.transform(bags_of([[1, 0]]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_agrees_with_pandas_and_keeps_the_kind_of_matrix(container, dtype):
    rng = np.random.default_rng(0)
    rows = rng.choice([0, 0, NAN, 1.5, -4], (30, 4)).astype(dtype)
    rows[:, 0] = NAN
    bags = [container(part.copy()) for part in np.split(rows, [4, 5])]
    filled = bw.FillAndEncode().fit_transform(bags)
    assert (filled.dtype, filled.is_sparse) == (dtype, container is sparse.csr_array)
    expected = pd.DataFrame(rows).fillna(pd.DataFrame(rows).mean()).fillna(0)
    np.testing.assert_allclose(sparse.csr_array(filled.instances).toarray(), expected, rtol=1e-6)
    assert np.isnan(sparse.csr_array(bags[0]).data).any()  # the input is left alone


def test_ids_groups_and_extras_pass_through():
    bags = bw.Bags(np.eye(2), [1, 1], ids=["a", "b"], groups=[7, 7], extras={"n": [3, 4]})
    filled = bw.FillAndEncode().fit_transform(bags)[[1]]
    assert (filled.ids[0], filled.groups[0], filled.extras["n"][0]) == ("b", 7, 4)


def test_in_cross_validation_it_learns_from_the_training_bags_only():
    bags = [np.array([[value], [NAN]]) for value in (1.0, 3, 2, 4, 100, 200)]
    pipeline = make_pipeline(bw.FillAndEncode(), bw.QPMIL(C=1, n_prototypes=None))
    split = [([0, 1, 2, 3], [4, 5])]
    result = cross_validate(pipeline, bags, [0, 1] * 3, cv=split, return_estimator=True)
    assert result["estimator"][0][0].means_.tolist() == [2.5]


def test_it_is_saved_with_the_model(fill, tmp_path):
    bw.save_model(fill, tmp_path / "fill")
    filled = bw.load_model(tmp_path / "fill").transform(bags_of([[NAN, 1]]))
    assert filled.instances.tolist() == [[3, 1, 0]]
