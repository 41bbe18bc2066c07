"""Run methods on folds: in parallel, and resuming from checkpoints."""

import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple

from joblib import Parallel, delayed, effective_n_jobs, parallel_config

from bagwise.evaluation.checkpoints import Checkpoints, load_trial, save_trial
from bagwise.evaluation.fingerprints import fingerprint
from bagwise.evaluation.problem import Problem
from bagwise.evaluation.splits import Split
from bagwise.evaluation.trial import Trial, run_trial
from bagwise.support.errors import BagwiseError
from bagwise.support.progress import track


class Round(NamedTuple):
    """One cross-validation."""

    problem: Problem
    splits: Sequence[Split]


class Job(NamedTuple):
    estimator: Any
    problem: Problem
    split: Split
    checkpoint: Path | None


class Runner:
    def __init__(
        self, methods: Mapping[str, Any], n_jobs: int | None, checkpoints: Checkpoints | None
    ) -> None:
        self._methods, self._n_jobs, self._checkpoints = methods, n_jobs, checkpoints
        self._keys = {name: fingerprint(own) for name, own in methods.items() if checkpoints}

    def run(
        self, names: Sequence[str], rounds: Sequence[Round], title: str
    ) -> list[dict[str, list[Trial]]]:
        """For each round, each of these methods' trials."""
        jobs = [job for own in rounds for job in self.jobs(names, own)]
        trials = iter(run_trials(jobs, self._n_jobs, title))
        return [{name: [next(trials) for _ in splits] for name in names} for _, splits in rounds]

    def jobs(self, names: Sequence[str], round_: Round) -> list[Job]:
        """Method after method."""
        problem, splits = round_
        return [
            Job(self._methods[name], problem, split, self._path(name, problem, split))
            for name in names
            for split in splits
        ]

    def _path(self, name: str, problem: Problem, split: Split) -> Path | None:
        if self._checkpoints is None:
            return None
        return self._checkpoints.path(self._keys[name], problem, split)


def first_error(trials: Sequence[Trial]) -> str:
    return next((trial.error for trial in trials if trial.error), "")


def run_trials(jobs: Sequence[Job], n_jobs: int | None, title: str) -> list[Trial]:
    """Checkpoints are read and written here, so workers need not see their folder."""
    saved = (load_trial(job.checkpoint) if job.checkpoint else None for job in jobs)
    trials = {number: trial for number, trial in enumerate(saved) if trial}
    pending = [number for number in range(len(jobs)) if number not in trials]
    # Workers that the folds leave idle take a share of each fold's classes.
    run = partial(_run_job, max(effective_n_jobs(n_jobs) // max(len(pending), 1), 1))
    calls = ((number, *jobs[number][:3]) for number in pending)
    if _share_passes(jobs):
        finished = starmap(run, calls)
    else:
        finished = Parallel(n_jobs, return_as="generator_unordered")(starmap(delayed(run), calls))
    try:
        with warnings.catch_warnings():
            # joblib renews a worker that has grown, as one does that moves on to larger data.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            for number, trial in track(finished, title, len(pending)):
                trials[number] = trial
                if (path := jobs[number].checkpoint) and not trial.error:
                    save_trial(trial, path)
    except BrokenProcessPool as error:
        raise BagwiseError(
            "A worker died, as when memory runs out or a method crashes; try fewer --jobs."
        ) from error
    return [trials[number] for number in range(len(jobs))]


def _share_passes(jobs: Sequence[Job]) -> bool:
    """One split cannot occupy a cluster, so its fits run here and the workers take their passes."""
    return len({id(job.split) for job in jobs}) == 1 and jobs[0].problem.bags.is_spread


def _run_job(n_jobs: int, number: int, *arguments: Any) -> tuple[int, Trial]:
    with parallel_config(n_jobs=n_jobs):
        return number, run_trial(*arguments)
