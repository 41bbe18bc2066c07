"""One method on one fold."""

import time
from dataclasses import dataclass, field
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from bagwise.bags import Bags
from bagwise.bags.labels import Labels
from bagwise.evaluation.problem import Problem
from bagwise.evaluation.splits import Split
from bagwise.models.applying import final_estimator, score_instances, scores_and_labels
from bagwise.models.classifier import BagClassifier
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError
from bagwise.targets.ranking import auc


@dataclass(frozen=True)
class Trial:
    """Test bags by classes, also for two classes. `error` is set if the method failed."""

    scores: Array = field(default_factory=lambda: np.empty(0))
    predicted: Array = field(default_factory=lambda: np.empty(0))
    instance_auc: float = np.nan
    positive: int = -1  # the class that the model took to hold the witnesses, if it says
    fit_seconds: float = np.nan
    predict_seconds: float = np.nan
    error: str = ""


def run_trial(estimator: Any, problem: Problem, split: Split) -> Trial:
    """Fit a fresh copy of the estimator on the training bags, and score the test bags."""
    try:
        return _run(clone(estimator, safe=False), problem, split)
    except BagwiseError as error:
        return Trial(error=str(error))
    except Exception as error:  # one failing method must not lose the others
        return Trial(error=f"{type(error).__name__}: {error}")


def _run(model: Any, problem: Problem, split: Split) -> Trial:
    labels, train, test = problem.labels, problem.bags[split.train], problem.bags[split.test]
    if not isinstance(model, BagClassifier):
        train, test = _private_copy(train), _private_copy(test)
    members = labels.members[split.train]
    y = 1 * members if labels.kind == "multilabel" else labels.classes[members.argmax(axis=1)]
    if labels.kind == "multiclass" and isinstance(final_estimator(model), BagClassifier):
        y = y.astype(object)  # they are classes, though a fold's share may look like measurements
    takes_groups = (
        has_fit_parameter(model, "groups") or "Group" in type(getattr(model, "cv", 0)).__name__
    )
    groups = {"groups": train.groups} if takes_groups and train.groups is not None else {}
    start = time.perf_counter()
    model.fit(train, y, **groups)
    fitted = time.perf_counter()
    raw_scores, raw_labels = scores_and_labels(model, test)
    finished = time.perf_counter()
    if not np.isfinite(raw_scores).all():
        raise BagwiseError("The method gave scores that are not finite.")

    # A class too rare to be among the training bags has no column of scores.
    known = np.asarray(members.any(axis=0) | (labels.kind == "multilabel"))
    by_class = np.column_stack([-raw_scores, raw_scores]) if raw_scores.ndim == 1 else raw_scores
    if by_class.shape != (len(test), known.sum()):
        raise BagwiseError(
            f"The method gave scores of shape {raw_scores.shape} "
            f"for {len(test):,} bags in {known.sum()} classes."
        )
    scores = np.full((len(test), len(known)), by_class.min() - 1.0)
    scores[:, known] = by_class
    estimator = final_estimator(model)
    cut = 0.0 if hasattr(estimator, "decision_function") else 0.5
    chosen = np.flatnonzero(labels.classes == getattr(estimator, "pos_label_", None))
    positive = int(chosen[0]) if len(chosen) else -1
    instance_auc = np.nan
    if (
        problem.instance_members is not None
        and hasattr(estimator, "score_instances")
        and known.all()
    ):
        truth = problem.instance_members[problem.bags.rows_of(split.test)]
        if labels.kind == "binary":  # instance scores point to the model's class, or to the last
            truth = truth[:, [positive]]
        instance_auc = _instance_auc(truth, np.concatenate(score_instances(model, test)))
    return Trial(
        scores=scores,
        predicted=_predicted_members(labels, raw_labels, scores, cut),
        instance_auc=instance_auc,
        positive=positive,
        fit_seconds=fitted - start,
        predict_seconds=finished - fitted,
    )


def _private_copy(bags: Bags) -> Bags:
    """Code that changes rows in place must not change them for other folds and methods."""
    return bags.map(methodcaller("copy"), bags.feature_names).cached()


def _predicted_members(labels: Labels, predictions: Array, scores: Array, cut: float) -> Array:
    """From `predict`, or from the scores if it is missing or does not give labels."""
    if labels.kind == "multilabel":
        return predictions == 1 if predictions.shape == scores.shape else scores > cut
    if len(predictions) and np.isin(predictions, labels.classes).all():
        return np.asarray(predictions.reshape(-1, 1) == labels.classes)
    chosen = 1 * (scores[:, 1] > cut) if labels.kind == "binary" else scores.argmax(axis=1)
    return np.asarray(chosen[:, None] == np.arange(scores.shape[1]))


def _instance_auc(truth: Array, scores: Array) -> float:
    columns = zip(truth.T, scores.reshape(len(truth), -1).T, strict=True)
    areas = [auc(known[~np.isnan(known)] == 1, score[~np.isnan(known)]) for known, score in columns]
    return float(pd.Series(areas).mean())
