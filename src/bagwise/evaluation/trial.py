"""One method on one fold."""

import time
from dataclasses import dataclass
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from bagwise.bags import Bags
from bagwise.evaluation.problem import Problem
from bagwise.evaluation.splits import Split
from bagwise.models.applying import final_estimator, score_instances, unwrap
from bagwise.models.base import BagPredictor
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError
from bagwise.targets.ranking import auc
from bagwise.tasks import Classification, ManyClasses, TwoClasses
from bagwise.tasks.answers import Answers


@dataclass(frozen=True)
class Trial(Answers):
    """The answers for the test bags. `error` is set if the method failed."""

    instance_auc: float = np.nan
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
    task, train, test = problem.task, problem.bags[split.train], problem.bags[split.test]
    if not isinstance(model, BagPredictor):
        train, test = _private_copy(train), _private_copy(test)
    truth = problem.truth[split.train]
    y = task.as_y(truth)
    if isinstance(task, ManyClasses) and isinstance(final_estimator(model), BagPredictor):
        y = y.astype(object)  # they are classes, though a fold's share may look like measurements
    takes_groups = (
        has_fit_parameter(model, "groups") or "Group" in type(getattr(model, "cv", 0)).__name__
    )
    groups = {"groups": train.groups} if takes_groups and train.groups is not None else {}
    start = time.perf_counter()
    model.fit(train, y, **groups)
    fitted = time.perf_counter()
    answers = task.answers(*unwrap(model, test), truth)
    finished = time.perf_counter()
    if not np.isfinite(answers.scores).all():
        raise BagwiseError("The method gave scores that are not finite.")

    instance_auc = np.nan
    scores_all = not isinstance(task, Classification) or task.scored_classes(truth).all()
    scores_instances = hasattr(final_estimator(model), "score_instances")
    if problem.instance_members is not None and scores_instances and scores_all:
        members = problem.instance_members[problem.bags.rows_of(split.test)]
        if isinstance(task, TwoClasses):  # scores point to the model's class, or to the last
            members = members[:, [answers.positive]]
        instance_auc = _instance_auc(members, np.concatenate(score_instances(model, test)))
    return Trial(
        **vars(answers),
        instance_auc=instance_auc,
        fit_seconds=fitted - start,
        predict_seconds=finished - fitted,
    )


def _private_copy(bags: Bags) -> Bags:
    """Code that changes rows in place must not change them for other folds and methods."""
    return bags.map(methodcaller("copy"), bags.feature_names).cached()


def _instance_auc(truth: Array, scores: Array) -> float:
    columns = zip(truth.T, scores.reshape(len(truth), -1).T, strict=True)
    areas = [auc(known[~np.isnan(known)] == 1, score[~np.isnan(known)]) for known, score in columns]
    return float(pd.Series(areas).mean())
