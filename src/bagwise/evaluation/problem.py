"""The bags of an evaluation with their true labels, and those of a test set joined on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bagwise.bags import BagData, Bags, as_bags
from bagwise.bags.joining import concatenate
from bagwise.bags.labels import Labels, encode_labels, evident_positive
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted
from bagwise.support.spellings import spelling_keys


@dataclass(frozen=True)
class Problem:
    bags: Bags
    labels: Labels
    instance_members: Array | None  # instances by classes, like `labels.members`: 0, 1 or NaN


def make_problem(bags: Bags, y: Any, instance_y: Sequence[ArrayLike] | None) -> Problem:
    labels = encode_labels(y, bags)
    return Problem(bags, labels, _instance_members(instance_y, bags, labels))


def as_test_data(test: BagData | tuple[Any, Any]) -> BagData:
    if isinstance(test, BagData):
        return test
    if not isinstance(test, tuple | list) or len(test) != 2:
        raise BagwiseError("test must be what read_bags returns, or a pair of bags and labels.")
    names = list(test[1].columns) if hasattr(test[1], "columns") else None
    return BagData(as_bags(test[0]), np.asarray(test[1]), label_names=names)


def with_test_bags(training: Problem, test: BagData) -> Problem:
    """The training bags, then the test bags in the same classes."""
    bags, y, instance_y = test.bags, test.named_y, test.instance_y
    if np.shape(y)[:1] != bags.shape:
        raise BagwiseError(
            f"There are {len(bags):,} test bags, but their labels have shape {np.shape(y)}."
        )
    kind, classes = training.labels.kind, training.labels.classes
    columns = _matching_columns(y, classes) if kind == "multilabel" else slice(None)
    members = _test_members(y, training.labels, columns)
    of_instances = _instance_members(instance_y, bags, Labels(kind, classes, members), columns)
    if of_instances is not None:
        unknown = np.full((training.bags.n_instances, len(classes)), np.nan)
        of_instances = np.vstack([unknown, of_instances])
    labels = Labels(kind, classes, np.vstack([training.labels.members, members]))
    return Problem(concatenate(training.bags, bags), labels, of_instances)


def _matching_columns(y: Any, names: Array) -> list[int]:
    """Where the test bags have each training label: by name if both sides have names."""
    if hasattr(y, "columns") and names.tolist() != list(range(len(names))):
        own = list(y.columns)
        if missing := [name for name in names if name not in own]:
            raise BagwiseError(f"The test bags lack the labels {quoted(missing)}.")
        return [own.index(name) for name in names]
    if np.shape(y)[1:] != names.shape:
        raise BagwiseError(f"The test bags need {len(names)} labels each, like the training bags.")
    return list(range(len(names)))


def _test_members(y: Any, training: Labels, columns: list[int] | slice) -> Array:
    values = np.asarray(y)
    if training.kind == "multilabel":
        values = values[:, columns]
        members, strange = values == 1, values[~np.isin(values, (0, 1))]
    elif values.size == len(values):
        values, classes = values.reshape(-1, 1), training.classes
        # A column of one file can be read as numbers and the same column of another as text.
        members = (values.astype(object) == classes) | (values.astype(str) == classes.astype(str))
        keys = np.array(spelling_keys(map(str, [*classes, *values[:, 0]])))
        respelled = keys[len(classes) :, None] == keys[: len(classes)]
        members = np.where(members.any(axis=1, keepdims=True), members, respelled)
        strange = values[~members.any(axis=1), 0]
    else:
        raise BagwiseError("The test bags need one label each, like the training bags.")
    if len(strange):
        raise BagwiseError(
            f"The test bags have labels that no training bag has: {quoted(pd.unique(strange))}; "
            "spell them as in training, or leave those bags out with --missing."
        )
    return np.asarray(members)


def _instance_members(
    instance_y: Sequence[ArrayLike] | None,
    bags: Bags,
    labels: Labels,
    columns: list[int] | slice = slice(None),
) -> Array | None:
    if instance_y is None:
        return None
    parts = [np.asarray(part) for part in instance_y]
    if [len(part) if part.ndim else -1 for part in parts] != bags.sizes.tolist():
        raise BagwiseError("instance_y must hold one array a bag, with one label an instance.")
    values = np.concatenate(parts).reshape(bags.n_instances, -1)
    if labels.kind == "multilabel" or values.shape[1] > 1:
        if values.shape[1] < len(labels.classes):
            raise BagwiseError(f"instance_y needs {len(labels.classes)} columns, one a label.")
        return values[:, columns].astype(float)
    known = ~pd.isna(values[:, 0])
    members = np.full((len(values), len(labels.classes)), np.nan)
    if labels.kind == "multiclass":
        members[known] = values[known] == labels.classes
    else:
        of_bags = np.repeat(labels.members, bags.sizes, axis=0)
        members[known] = _two_classes(values[known, 0], of_bags[known])
    return members


def _two_classes(values: Array, of_bags: Array) -> Array:
    """Witnesses go to the class whose bags hold them, and all other instances to the other."""
    kinds = np.unique(values)
    evident = evident_positive(kinds)
    if evident is None:  # the witnesses' label is the one that only one class of bags shows
        witness = ~np.isin(values, np.intersect1d(*(values[side] for side in of_bags.T)))
    else:
        witness = values == kinds[evident]
    shares = of_bags[witness].sum(axis=0) / np.maximum(of_bags.sum(axis=0), 1)
    return np.asarray(witness[:, None] == (np.arange(2) == shares.argmax()))
