"""`evaluate`: run every method on every fold."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from numpy.typing import ArrayLike
from sklearn.exceptions import FitFailedWarning

from bagwise.bags import BagData
from bagwise.bags.labels import evident_positive, find_class
from bagwise.evaluation.checkpoints import Checkpoints, load_trial, save_trial
from bagwise.evaluation.fingerprints import fingerprint
from bagwise.evaluation.methods import (
    COVARIATES_ALONE,
    by_name,
    choose_task,
    describe_covariates,
    for_task,
)
from bagwise.evaluation.problem import Problem, as_test_data, make_problem
from bagwise.evaluation.protocol import as_data, make_protocol
from bagwise.evaluation.result import Evaluation
from bagwise.evaluation.splits import Split
from bagwise.evaluation.trial import Trial, run_trial
from bagwise.models.covariates_only import covariates_only
from bagwise.models.training import needs_filling, with_filling
from bagwise.support.errors import BagwiseError
from bagwise.support.files import PathLike
from bagwise.support.progress import track
from bagwise.tasks import Classification, Task, TwoClasses


def evaluate(
    estimators: Any,
    X: Any,
    y: Any = None,
    groups: ArrayLike | None = None,
    *,
    task: str | None = None,
    folds: Any = None,
    repeats: int = 1,
    test: BagData | tuple[Any, Any] | None = None,
    instance_y: Sequence[ArrayLike] | None = None,
    pos_label: Any = None,
    allow_copies: bool = False,
    random_state: int = 0,
    n_jobs: int | None = None,
    checkpoint: PathLike | None = None,
) -> Evaluation:
    """Cross-validate several methods on the same folds. Each fold trains a fresh model.

    Parameters
    ----------
    estimators : an estimator or a method's name, a list of them, or a dict from name to these
        An estimator is anything with `fit` and either `decision_function` or `predict_proba`;
        for tasks other than classification, with `fit` and `predict`. A name suits any task
        that its method serves.
    X, y : bags and their labels
        Or `BagData` alone, whose missing values and categories are then filled in each fold.
        If the bags have covariates, a method "covariates alone" is added.
    groups : array, optional
        Bags of one group are never split between training and test. Defaults to the bags' own.
    task : "classification", "ordinal", "regression" or "survival", optional
        By default that of `BagData`, else that of the estimators, else what `y` shows.
    folds : int, array, splitter, path or str
        A number of stratified folds (5 by default), each bag's own fold, a scikit-learn splitter,
        or what `read_folds` takes or returns, such as the name of a column.
    test : BagData or (bags, labels), optional
        Train once on `X` and test on these, in place of cross-validation.
    instance_y : one array a bag, optional
        True instance labels, used only to measure instance AUC. A test set brings its own.
    pos_label : label, optional
        Of two classes, the one that sensitivity and scores refer to.
    allow_copies : bool
        Take bags with the same rows, or test bags with training bags' ids, as different bags.
    n_jobs : int, optional
        Folds to run at once. By default they run in turn, each on all cores, or as
        `joblib.parallel_config` says, which can also send them to a Dask cluster.
    checkpoint : folder, optional
        Keeps each finished fold, so that an interrupted run resumes.
    """
    given = by_name(estimators)
    data = as_data(X, y, groups, instance_y)
    held_out = None if test is None else as_test_data(test)
    problem = make_problem(data, *choose_task(task, data, given.values()))
    methods = {name: for_task(method, problem.task) for name, method in given.items()}
    problem, splits, notes = make_protocol(
        problem, data, held_out, folds, repeats, allow_copies, random_state
    )
    positive = _asked_class(problem.task, pos_label)
    notes += describe_covariates(data, methods)
    if data.bags.covariates is not None:
        methods.setdefault(COVARIATES_ALONE, covariates_only(problem.task.name))
    if isinstance(X, BagData) and any(map(needs_filling, filter(None, [data, held_out]))):
        methods = {name: with_filling(method) for name, method in methods.items()}

    checkpoints = None if checkpoint is None else Checkpoints(checkpoint, problem)
    keys = {name: fingerprint(method) for name, method in methods.items() if checkpoints}
    runs = [(name, split) for name in methods for split in splits]
    # Workers that the folds leave idle take a share of each fold's classes.
    run = partial(_resume_or_run, max(effective_n_jobs(n_jobs) // len(runs), 1))
    finished = Parallel(n_jobs, return_as="generator")(
        delayed(run)(
            methods[name],
            problem,
            split,
            checkpoints.path(keys[name], split) if checkpoints else None,
        )
        for name, split in runs
    )
    trials: dict[str, list[Trial]] = {name: [] for name in methods}
    for trial, (name, _) in zip(track(finished, "Evaluating", len(runs)), runs, strict=True):
        trials[name].append(trial)

    errors = {
        name: trial.error for name, own in trials.items() for trial in own[::-1] if trial.error
    }
    if errors.keys() >= given.keys():
        raise BagwiseError(" ".join(dict.fromkeys(errors.values())))
    for name, error in errors.items():
        warnings.warn(f"{name} failed: {error}", FitFailedWarning, stacklevel=2)
    trials = {name: own for name, own in trials.items() if name not in errors}
    positive = _reported_class(problem.task, trials) if positive is None else positive
    return Evaluation(
        problem.bags.ids, problem.task, problem.truth, positive, splits, trials, errors, notes
    )


def _resume_or_run(
    n_jobs: int, estimator: Any, problem: Problem, split: Split, path: Path | None
) -> Trial:
    if path and (saved := load_trial(path)):
        return saved
    with parallel_config(n_jobs=n_jobs):
        trial = run_trial(estimator, problem, split)
    if path and not trial.error:
        save_trial(trial, path)
    return trial


def _reported_class(task: Task, trials: Mapping[str, list[Trial]]) -> int:
    """The evident positive class, or else the one that most of the fitted models chose."""
    evident = evident_positive(task.classes) if isinstance(task, TwoClasses) else None
    votes = Counter(trial.positive for runs in trials.values() for trial in runs)
    return int(votes[1] >= votes[0]) if evident is None else evident


def _asked_class(task: Task, pos_label: Any) -> int | None:
    if pos_label is None:
        return None
    if isinstance(task, TwoClasses):
        return find_class(task.classes, pos_label)
    why = (
        f"there are {len(task.classes)}"
        if isinstance(task, Classification)
        else f"the task is {task.name}"
    )
    raise BagwiseError(f"pos_label needs two classes, but {why}.")
