from types import SimpleNamespace

import numpy as np
import pytest

from bagwise import BagwiseError
from bagwise.support.parameters import (
    AUTO,
    POSITIVE,
    SHARE,
    candidates,
    check_parameters,
    searchable,
    whole,
)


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
    message = "SimpleNamespace's C must be a positive number or 'auto', not -1"
    with pytest.raises(BagwiseError, match=message):
        check_parameters(SimpleNamespace(C=-1), {"C": POSITIVE | AUTO})


def test_candidates():
    tried = [candidates(value, (8, 9)) for value in ("auto", [2, 1], None)]
    assert tried == [(8, 9), (2, 1), (None,)]
