"""`evaluate`: run every method on every fold."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.exceptions import FitFailedWarning

from bagwise.bags import BagData, Bags, as_bags
from bagwise.bags.joining import concatenate
from bagwise.bags.labels import Labels, encode_labels, evident_positive, find_class
from bagwise.evaluation.checkpoints import Checkpoints, fingerprint, load_trial, save_trial
from bagwise.evaluation.result import Evaluation
from bagwise.evaluation.splits import Split, check_apart, make_splits
from bagwise.evaluation.trial import Problem, Trial, run_trial
from bagwise.models.applying import final_estimator
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError
from bagwise.support.files import PathLike
from bagwise.support.progress import track


def evaluate(
    estimators: Any,
    X: Any,
    y: Any,
    groups: ArrayLike | None = None,
    *,
    folds: Any = 5,
    repeats: int = 1,
    test: BagData | tuple[Any, Any] | None = None,
    instance_y: Sequence[ArrayLike] | None = None,
    pos_label: Any = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    checkpoint: PathLike | None = None,
) -> Evaluation:
    """Cross-validate several methods on the same folds. Each fold trains a fresh model.

    Parameters
    ----------
    estimators : an estimator, a list of them, or a dict from name to estimator
        Anything with `fit` and either `decision_function` or `predict_proba`.
    X, y : bags and their labels
    groups : array, optional
        Bags of one group are never split between training and test. Defaults to the bags' own.
    folds : int, array or splitter
        A number of stratified folds, each bag's own fold, or a scikit-learn splitter.
    test : BagData or (bags, labels), optional
        Train once on `X` and test on these, in place of cross-validation.
    instance_y : one array a bag, optional
        True instance labels, used only to measure instance AUC.
    pos_label : label, optional
        The class that sensitivity and scores refer to.
    n_jobs : int, optional
        Folds to run at once, through joblib. By default they run in turn, each on all cores.
    checkpoint : folder, optional
        Keeps each finished fold, so that an interrupted run resumes.
    """
    methods = _named(estimators)
    bags = as_bags(X) if groups is None else as_bags(X).with_groups(groups)
    labels, n_training = encode_labels(y, bags), len(bags)
    if test is None:
        splits = make_splits(folds, repeats, bags, labels, random_state)
    else:
        bags, labels, instance_y = _with_test_bags(bags, y, test)
        splits = [Split(0, 0, *np.split(np.arange(len(bags)), [n_training]))]
        check_apart(bags, splits[0])
    positive = None if pos_label is None else find_class(labels.classes, pos_label)
    problem = Problem(bags, labels, _instance_members(instance_y, bags, labels))

    checkpoints = None if checkpoint is None else Checkpoints(checkpoint, problem)
    keys = {name: fingerprint(method) for name, method in methods.items() if checkpoints}
    tasks = [(name, split) for name in methods for split in splits]
    finished = Parallel(n_jobs, return_as="generator")(
        delayed(_resume_or_run)(
            methods[name],
            problem,
            split,
            checkpoints.path(keys[name], split) if checkpoints else None,
        )
        for name, split in tasks
    )
    trials: dict[str, list[Trial]] = {name: [] for name in methods}
    for trial, (name, _) in zip(track(finished, "Evaluating", len(tasks)), tasks, strict=True):
        trials[name].append(trial)

    errors = {
        name: trial.error for name, runs in trials.items() for trial in runs[::-1] if trial.error
    }
    if len(errors) == len(methods):
        raise BagwiseError(" ".join(dict.fromkeys(errors.values())))
    for name, error in errors.items():
        warnings.warn(f"{name} failed: {error}", FitFailedWarning, stacklevel=2)
    trials = {name: runs for name, runs in trials.items() if name not in errors}
    positive = _reported_class(labels, trials) if positive is None else positive
    return Evaluation(bags.ids, labels, positive, splits, trials, errors)


def _resume_or_run(estimator: Any, problem: Problem, split: Split, path: Path | None) -> Trial:
    if path and (saved := load_trial(path)):
        return saved
    trial = run_trial(estimator, problem, split)
    if path and not trial.error:
        save_trial(trial, path)
    return trial


def _named(estimators: Any) -> dict[str, Any]:
    if isinstance(estimators, Mapping):
        named = dict(estimators)
    else:
        named, seen = {}, Counter[str]()
        for estimator in [estimators] if hasattr(estimators, "fit") else estimators:
            name = type(final_estimator(estimator)).__name__
            seen[name] += 1
            named[name if seen[name] == 1 else f"{name} {seen[name]}"] = estimator
    if not named:
        raise BagwiseError("No estimators were given.")
    return named


def _with_test_bags(
    bags: Bags, y: Any, test: BagData | tuple[Any, Any]
) -> tuple[Bags, Labels, list[Array] | None]:
    given = test if isinstance(test, BagData) else BagData(as_bags(test[0]), np.asarray(test[1]))
    test_y = given.named_y
    if hasattr(y, "columns") and hasattr(test_y, "columns"):
        joined_y = pd.concat([y, test_y])  # matches the labels by name
    else:
        joined_y = np.concatenate([np.asarray(y), np.asarray(test_y)])
    joined, instance_y = concatenate(bags, given.bags), given.instance_y
    if instance_y is not None:
        unknown = np.full((bags.n_instances, *instance_y[0].shape[1:]), np.nan)
        instance_y = [*bags.split(unknown), *instance_y]
    return joined, encode_labels(joined_y, joined), instance_y


def _instance_members(
    instance_y: Sequence[ArrayLike] | None, bags: Bags, labels: Labels
) -> Array | None:
    if instance_y is None:
        return None
    parts = [np.asarray(part) for part in instance_y]
    if [len(part) if part.ndim else -1 for part in parts] != bags.sizes.tolist():
        raise BagwiseError("instance_y must hold one array a bag, with one label an instance.")
    values = np.concatenate(parts).reshape(bags.n_instances, -1)
    if labels.kind == "multilabel" or values.shape[1] > 1:
        return values.astype(float)
    unknown = pd.isna(values)
    if labels.kind == "multiclass":
        return np.where(unknown, np.nan, values == labels.classes)
    kinds = np.unique(values[~unknown])
    witness = evident_positive(kinds) if len(kinds) == 2 else None
    if witness is None:  # the witnesses' label is the one that only one class of bags shows
        in_both = [
            set(values[np.repeat(members, bags.sizes) & ~unknown[:, 0], 0])
            for members in labels.members.T
        ]
        return np.where(unknown, np.nan, ~np.isin(values, list(set.intersection(*in_both))))
    return np.where(unknown, np.nan, values == kinds[witness])


def _reported_class(labels: Labels, trials: Mapping[str, list[Trial]]) -> int:
    """The evident positive class, or else the one that most of the fitted models chose."""
    evident = evident_positive(labels.classes)
    votes = Counter(trial.positive for runs in trials.values() for trial in runs)
    return int(votes[1] >= votes[0]) if evident is None else evident
