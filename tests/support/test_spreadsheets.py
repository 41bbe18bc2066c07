import pytest

from bagwise.support.spreadsheets import escape, unescape


@pytest.mark.parametrize("text", ["=1+1", "@SUM(A1)", "-2+3", " +x", "\tx"])
def test_a_formula_is_escaped_and_comes_back(text):
    assert escape(text) == "'" + text
    assert unescape(escape(text)) == text


@pytest.mark.parametrize("text", ["-1", "+1", "-0.5", "007", "a=b", "'tis", ""])
def test_numbers_and_plain_text_are_left_alone(text):
    assert escape(text) == unescape(text) == text
