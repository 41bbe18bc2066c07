from inspect import signature
from typing import Annotated

import numpy as np
import pandas as pd
import pytest

import bagwise as bw
from bagwise import BagwiseError
from bagwise.registry import ESTIMATORS, TRANSFORMERS
from bagwise.support.parameters import (
    POSITIVE,
    SHARE,
    check_parameters,
    searchable,
    values_to_try,
    whole,
)
from tests.examples import planted_bags


@pytest.mark.parametrize(
    ("rule", "accepted", "refused"),
    [
        (POSITIVE, [1, np.float32(0.5)], [0, np.inf, np.nan, "1", None]),
        (SHARE, [1, 0.01], [0, 1.01]),
        (whole(2), [2, np.int64(3)], [1, 2.0]),
        (searchable(POSITIVE), [1, "auto", [1, 2], (3,)], [[], [1, -1], "all", [[1]]]),
    ],
)
def test_rules(rule, accepted, refused):
    assert [value for value in accepted + refused if rule.accepts(value)] == accepted


def test_a_refusal_names_the_parameter_its_range_and_its_value():
    message = "MeanPool's inner_folds must be a whole number of at least 2, not -1"
    with pytest.raises(BagwiseError, match=message):
        check_parameters(bw.MeanPool(inner_folds=-1))


def test_candidates():
    tried = [values_to_try(value, (8, 9)) for value in ("auto", [2, 1], None)]
    assert tried == [(8, 9), (2, 1), (None,)]


@pytest.mark.parametrize("value", [np.empty(0), np.ones((2, 2)), np.array([1, -1]), range(2), {1}])
def test_an_array_is_refused_where_the_list_would_be(value):
    with pytest.raises(BagwiseError, match="C must be a positive number or a list"):
        check_parameters(bw.MeanPool(C=value))


@pytest.mark.parametrize(
    ("method", "name", "given", "plain"),
    [
        (bw.QPMIL, "C", np.logspace(-1, 1, 3), [0.1, 1.0, 10.0]),
        (bw.QPMIL, "scale", np.array(["uniform", "robust"]), ["uniform", "robust"]),
        (bw.MIFV, "n_components", range(1, 3), [1, 2]),
        (bw.MeanPool, "C", pd.Series([1.0, 8.0], index=[5, 3]), [1.0, 8.0]),
        (bw.MInD, "dissimilarity", pd.Index(["minmin", "maxmin"]), ["minmin", "maxmin"]),
        (bw.MILES, "C", pd.array([1, 8]), [1, 8]),
        (bw.PooledLogistic, "sharpness", np.float32([0.25, 0.5]), [0.25, 0.5]),
        (bw.AWSVM, "C", np.int8(100), 100),
    ],
)
def test_any_kind_of_list_or_number_fits_and_saves_as_a_plain_one(
    method, name, given, plain, tmp_path
):
    bags, y, _ = planted_bags(20)
    bw.save_model(method(**{name: given}).fit(bags, y), tmp_path / "model")
    model, expected = bw.load_model(tmp_path / "model"), method(**{name: plain}).fit(bags, y)
    np.testing.assert_array_equal(getattr(model, name), plain)
    np.testing.assert_array_equal(model.decision_function(bags), expected.decision_function(bags))


def test_rules_in_a_constructors_types_are_checked_and_inherited():
    class Own(bw.MILES):
        def __init__(self, C="auto", max_instances: Annotated[int, whole(0)] = 0):
            super().__init__(C=C, max_instances=max_instances)

    check_parameters(Own())
    with pytest.raises(bw.BagwiseError, match="Own's C must be a positive number"):
        check_parameters(Own(C=-1))


@pytest.mark.parametrize("name", [*ESTIMATORS, *TRANSFORMERS])
def test_every_parameter_has_a_rule(name):
    cls = getattr(bw, name)
    for parameter in signature(cls).parameters.keys() - {"pos_label", "order", "transformer"}:
        needed = {"transformer": None} if name == "OnInstances" else {}
        with pytest.raises(bw.BagwiseError, match=f"{name}'s {parameter} must be"):
            cls(**needed, **{parameter: object()}).fit([[[0]], [[1]]], [0, 1])
