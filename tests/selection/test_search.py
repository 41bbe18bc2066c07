import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from bagwise.selection.folds import inner_folds
from bagwise.selection.search import search
from bagwise.targets import Binary

POSITIVE = np.arange(100) % 2 == 0
FOLDS = inner_folds(Binary(POSITIVE), None, 4, 0)
NOISE = np.random.default_rng(0).normal(size=(2, 100))
SCORES = {
    "poor": NOISE[0],
    "fair": NOISE[0] + POSITIVE,
    "a little better": NOISE[1] + 1.4 * POSITIVE,
    "perfect": 1.0 * POSITIVE,
}


def validate(fold):
    return {candidate: scores[fold.test] for candidate, scores in SCORES.items()}


def test_the_favourite_stays_against_a_gain_within_noise():
    result = search(["fair", "a little better"], FOLDS, Binary(POSITIVE), validate)
    assert result.merits["a little better"] > result.merits["fair"]
    assert result.ranking[0] == "fair"


def test_the_best_of_the_clearly_better_cells_wins():
    result = search(["poor", "fair", "perfect"], FOLDS, Binary(POSITIVE), validate)
    assert result.ranking == ["perfect", "fair", "poor"]
    assert result.scores["fair"].tolist() == SCORES["fair"].tolist()
    assert result.merits["fair"] == pytest.approx(roc_auc_score(POSITIVE, SCORES["fair"]))


def test_a_cell_that_fails_in_one_fold_comes_last():
    def failing(fold):
        return {
            candidate: s
            for candidate, s in validate(fold).items()
            if candidate != "perfect" or 0 in fold.train
        }

    assert search(["perfect", "poor"], FOLDS, Binary(POSITIVE), failing).ranking == [
        "poor",
        "perfect",
    ]


def test_without_folds_the_order_of_preference_stands():
    assert search(["poor", "perfect"], [], Binary(POSITIVE), validate).ranking == [
        "poor",
        "perfect",
    ]
