"""From what the user gave to the bags and splits of an evaluation, with an account of them."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bagwise.bags import BagData, as_bags
from bagwise.bags.copies import with_contents
from bagwise.evaluation.independence import check_test_set, describe_copies, describe_grouping
from bagwise.evaluation.problem import Problem, with_test_bags
from bagwise.evaluation.splits import Split, make_splits
from bagwise.readers.folds import given_folds
from bagwise.support.errors import BagwiseError

_DEFAULT_FOLDS = 5


class Protocol(NamedTuple):
    problem: Problem
    splits: list[Split]
    notes: list[str]


def as_data(
    X: Any, y: Any, groups: ArrayLike | None, instance_y: Sequence[ArrayLike] | None
) -> BagData:
    """What is given beside `BagData` overrules what it holds."""
    data = X if isinstance(X, BagData) else BagData(as_bags(X))
    if y is not None:
        reading = replace(data.reading, schema=replace(data.schema, task=None, order=()))
        data = replace(data, y=y, label_names=None, reading=reading)
    elif data is not X:
        raise BagwiseError("Give the bags' labels as y, or give what read_bags returns as X.")
    if groups is not None:
        columns = tuple(column for column in data.schema.columns if column.role != "group")
        reading = replace(data.reading, schema=replace(data.schema, columns=columns))
        data = replace(data, bags=data.bags.with_groups(groups), reading=reading)
    return data if instance_y is None else replace(data, instance_y=[*map(np.asarray, instance_y)])


def make_protocol(
    problem: Problem,
    data: BagData,
    test: BagData | None,
    folds: Any,
    repeats: int,
    allow_copies: bool,
    seed: int,
) -> Protocol:
    if test is not None and folds is not None:
        raise BagwiseError("Give either --folds or a test set, not both.")
    if folds is None and test is None:
        folds = ",".join(data.schema.names("fold")) or _DEFAULT_FOLDS
    if isinstance(folds, str | PathLike):
        folds = given_folds(folds, data)
    problem = problem if test is None else with_test_bags(problem, test)
    problem = replace(problem, bags=with_contents(problem.bags, distinct=allow_copies))
    if test is not None:
        check_test_set(data, test, problem.bags, allow_copies)
        folds = [(slice(len(data.bags)), slice(len(data.bags), None))]
    notes = [*describe_grouping(data, test), *describe_copies(problem.bags)]
    notes += getattr(folds, "notes", [])
    return Protocol(problem, make_splits(folds, repeats, problem, seed), notes)
