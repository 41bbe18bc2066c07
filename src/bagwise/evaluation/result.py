"""The outcome of an evaluation, as tables."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bagwise.evaluation.metrics import paired_difference
from bagwise.evaluation.splits import Split
from bagwise.evaluation.trial import Trial
from bagwise.support.arrays import Array
from bagwise.tasks import Classification, Task, TwoClasses

_OF_EVERY_TASK = ("instance_auc", "fit_seconds", "predict_seconds")


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `evaluate` measured. The figures are those of `task`, and are NaN where undefined.

    `errors` maps each method that failed to its message; the tables hold the others. `notes`
    say how the bags were kept apart, and what became of those that no fold tests.
    """

    ids: Array
    task: Task
    truth: Array
    positive: int
    splits: list[Split]
    trials: dict[str, list[Trial]]
    errors: dict[str, str]
    notes: list[str]

    def __repr__(self) -> str:
        return "\n".join([*self.notes, repr(self.summary)])

    def _runs(self) -> Iterator[tuple[dict[str, Any], Split, Trial]]:
        for method, trials in self.trials.items():
            for split, trial in zip(self.splits, trials, strict=True):
                yield {"method": method, "repeat": split.repeat, "fold": split.fold}, split, trial

    @property
    def pos_label(self) -> Any:
        """With two classes, the one that sensitivity and scores refer to."""
        return (
            self.task.classes.tolist()[self.positive] if isinstance(self.task, TwoClasses) else None
        )

    @cached_property
    def folds(self) -> pd.DataFrame:
        """One row for each method and fold."""
        table = pd.DataFrame(
            key
            | self.task.figures(self.truth[split.test], trial, self.positive)
            | {name: getattr(trial, name) for name in _OF_EVERY_TASK}
            for key, split, trial in self._runs()
        )
        table = table[[*table.columns.drop(list(_OF_EVERY_TASK)), *_OF_EVERY_TASK]]
        return table if table["instance_auc"].notna().any() else table.drop(columns="instance_auc")

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row a method: each figure's mean over the folds, and as `_std` its deviation."""
        by_method = self.folds.drop(columns=["repeat", "fold"]).groupby("method", sort=False)
        table = by_method.agg(["mean", "std"])
        table.columns = [name if how == "mean" else f"{name}_std" for name, how in table.columns]
        return table

    @cached_property
    def per_class(self) -> pd.DataFrame:
        """One row for each method and class: that class against the rest, as means over folds.

        It is empty for tasks other than classification.
        """
        if not isinstance(task := self.task, Classification):
            return pd.DataFrame(columns=["method", "class", "auc"]).set_index(["method", "class"])
        table = pd.concat(
            task.class_figures(self.truth[split.test], trial).assign(
                **{"method": key["method"], "class": task.classes}
            )
            for key, split, trial in self._runs()
        )
        return table.groupby(["method", "class"], sort=False).mean()

    @property
    def undefined(self) -> list[Any]:
        """The classes without an AUC, because no test fold has bags both in and out of them."""
        areas = self.per_class["auc"].groupby("class", sort=False).mean()
        return list(areas.index[areas.isna()])

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Each pair of methods, first less second, with a 95% interval that allows for overlap."""
        by_method = dict(list(self.folds.groupby("method")))
        ratio = float(np.mean([len(split.test) / len(split.train) for split in self.splits]))
        return pd.DataFrame(
            [
                {"first": first, "second": second, "figure": figure}
                | paired_difference(
                    by_method[first][figure].to_numpy() - by_method[second][figure].to_numpy(),
                    ratio,
                )
                for first, second in combinations(self.trials, 2)
                for figure in self.task.compared
            ],
            columns=["first", "second", "figure", "difference", "low", "high", "p_value"],
        )

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """One row for each method, repeat and bag, from the one fold that held the bag out."""
        tables = (
            pd.DataFrame(
                key
                | {"bag": self.ids[split.test]}
                | self.task.held_out_table(self.truth[split.test], trial, self.positive)
            )
            for key, split, trial in self._runs()
        )
        return pd.concat(tables, ignore_index=True)

    def to_json(self) -> str:
        """Every table as a list of records, with null for an undefined figure."""
        tables = {
            "summary": self.summary.reset_index(),
            "folds": self.folds,
            "per_class": self.per_class.reset_index(),
            "differences": self.differences,
            "predictions": self.predictions,
        }
        records = {
            name: json.loads(table.to_json(orient="records", double_precision=15))
            for name, table in tables.items()
        }
        facts = {
            "task": self.task.name,
            "pos_label": self.pos_label,
            "undefined": self.undefined,
            "errors": self.errors,
        }
        return json.dumps(records | facts | {"notes": self.notes}, indent=1, default=str)
