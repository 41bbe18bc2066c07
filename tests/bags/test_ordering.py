import pytest

from bagwise import BagwiseError
from bagwise.bags.ordering import in_order


@pytest.mark.parametrize(
    "classes",
    [
        [2, 9, 10],
        ["Low", "intermediate", "HIGH"],
        ["low-grade", "high grade"],
        ["none", "mild", "moderate", "severe"],
        ["G1", "G2", "G10"],
        ["I", "II", "III", "IV"],
        ["Stage IA", "Stage IB", "Stage II", "Stage IV"],
        ["0", "1+", "2+", "3+"],
        ["-", "+", "++"],
        ["well differentiated", "moderately differentiated", "poorly differentiated"],
    ],
    ids=str,
)
def test_evident_orders(classes):
    assert in_order(classes[::-1]) == classes


@pytest.mark.parametrize(
    "classes", [["a", "b"], ["G1", "G2", "GX"], ["T1", "N2"], ["mid", "medium"]]
)
def test_other_classes_need_an_order(classes):
    with pytest.raises(BagwiseError, match="--order"):
        in_order(classes)


def test_a_given_order_may_be_text_and_have_more_classes():
    assert in_order([1, 3.0], ["3", "2", "1"]) == [3, 1]
    with pytest.raises(BagwiseError, match="lacks '4'"):
        in_order([1, 4], ["1", "2"])
