import pytest

from bagwise.support.ids import match_beginnings, match_ids
from bagwise.support.spellings import spelling_keys


@pytest.mark.parametrize(
    ("wanted", "listed"),
    [
        ("a", "a.svs"),
        ("a.1", "a.1.ome.tif"),
        ("a", "/data/slides/a.ndpi"),
        ("a", r"D:\slides\a.svs"),
        ("p1/s1", "/data/p1/s1.h5"),
        ("TCGA-A1-A0SK", "tcga.a1.a0sk"),
        ("007", 7),
        (12, "12.0"),
        ("é", "e\u0301"),
    ],
)
def test_other_spellings_of_one_id(wanted, listed):
    assert match_ids(["other", wanted], [listed]).tolist() == [-1, 0]
    assert match_ids([listed], ["other", wanted]).tolist() == [1]


@pytest.mark.parametrize(
    ("wanted", "listed"),
    [("12/2019", "13/2019"), ("1-11", "11-1"), ("(+)-a", "(-)-a"), ("-3", "3"), ("a.1", "a.2")],
)
def test_different_ids(wanted, listed):
    assert match_ids([wanted], [listed]).tolist() == [-1]


def test_a_looser_spelling_pairs_only_ids_that_are_alone():
    assert match_ids(["007", "7"], ["7"]).tolist() == [-1, 0]
    assert match_ids(["007", "07"], ["7"]).tolist() == [-1, -1]
    assert match_ids(["a"], ["a.svs", "a.tif"]).tolist() == [-1]


def test_an_id_begins_another_only_at_the_end_of_a_word_or_number():
    found = match_beginnings(["P1_a", "P10_a", "P1b", "P11", "P1-2-x"], ["P1", "P10", "P1-2"])
    assert found.tolist() == [0, 1, 0, -1, 2]


@pytest.mark.parametrize(
    ("texts", "n_values"),
    [
        (["Tumour", "TUMOUR", "tumour"], 1),
        (["No", "NO", "yes"], 2),
        (["M", "m", "F"], 2),
        (["C", "c", "N", "n"], 4),
        (["Co", "CO"], 2),
        (["AA", "Aa", "aa"], 3),
        (["AABB", "AaBb", "aabb"], 3),
    ],
)
def test_letter_case_is_overlooked_in_words_but_not_in_symbols(texts, n_values):
    assert len(set(spelling_keys(texts))) == n_values
