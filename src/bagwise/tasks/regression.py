"""A number a bag, such as a potency."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

from bagwise.bags import Bags
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError
from bagwise.support.stored import stored
from bagwise.targets import Continuous, Target
from bagwise.tasks.answers import Answers, Columns
from bagwise.tasks.base import Task, one_a_bag


@stored("regression")
@dataclass(frozen=True)
class Regression(Task):
    """The truth is the numbers, and a score is a prediction."""

    name = "regression"
    compared = ("rmse", "mae", "r2", "spearman")
    needs = "two different labels"
    score_name = "prediction"

    @classmethod
    def of(cls, y: Any, bags: Bags) -> tuple["Regression", Array]:
        given = one_a_bag(y, bags)
        try:
            values = given.astype(
                np.float64, casting="same_kind" if given.dtype.kind == "c" else "unsafe"
            )
        except (TypeError, ValueError) as error:
            raise BagwiseError(f"Regression needs labels that are numbers: {error}.") from error
        if not (finite := np.isfinite(values)).all():
            raise BagwiseError(f"Bag {bags.name(int(finite.argmin()))} has an infinite label.")
        return cls(), values

    def targets(self, truth: Array) -> list[Target]:
        return [Continuous.of(truth)]

    @property
    def legend(self) -> str:
        return "For 90% of bags like those in training, the truth lies between low and high."

    def answers(self, estimator: Any, X: Any, training: Array) -> Answers:
        return self._with_intervals(estimator, X)

    def _with_intervals(self, estimator: Any, X: Any) -> Answers:
        scores, predicted = self.ask(estimator, X)
        if hasattr(estimator, "intervals_of_scores"):
            return Answers(scores, predicted, estimator.intervals_of_scores(scores))
        if hasattr(estimator, "predict_interval"):
            return Answers(scores, predicted, np.asarray(estimator.predict_interval(X)))
        return Answers(scores, predicted)

    def prediction_table(self, estimator: Any, X: Any, times: Array | None = None) -> Columns:
        return _columns(self._with_intervals(estimator, X))

    def held_out_table(self, truth: Array, answers: Answers, positive: int) -> Columns:
        return {"label": truth} | _columns(answers)

    def figures(self, truth: Array, answers: Answers, positive: int) -> dict[str, float]:
        predicted = answers.predicted
        figures = {
            "rmse": root_mean_squared_error(truth, predicted),
            "mae": mean_absolute_error(truth, predicted),
            "r2": r2_score(truth, predicted) if np.ptp(truth) else np.nan,
            "spearman": rank_correlation(truth, predicted),
        }
        if len(answers.intervals):
            low, high = answers.intervals.T
            figures["coverage"] = np.mean((low <= truth) & (truth <= high))
        return figures

    def explained(self, predictions: pd.DataFrame, y: Any, label: Any) -> pd.DataFrame:
        table = predictions.assign(score=predictions["prediction"])
        try:
            return table if y is None else table.assign(truth=np.asarray(y, np.float64))
        except (TypeError, ValueError) as error:
            raise BagwiseError(f"Regression needs labels that are numbers: {error}.") from error

    def mistakes(self, explained: pd.DataFrame) -> Array:
        return np.asarray((explained["prediction"] - explained["truth"]).abs())


def _columns(answers: Answers) -> Columns:
    bounds = zip(("low", "high"), answers.intervals.T, strict=False)
    return {"prediction": answers.predicted, **dict(bounds)}


def rank_correlation(truth: Array, scores: Array) -> float:
    """Spearman's; NaN if either side is constant."""
    return float(spearmanr(truth, scores).statistic) if np.ptp(truth) and np.ptp(scores) else np.nan
