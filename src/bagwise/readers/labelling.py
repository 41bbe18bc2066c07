"""Turn the cells that hold labels and groups into one value a bag."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bagwise.bags import BagData
from bagwise.readers.cells import to_labels
from bagwise.readers.grouping import Coded, Grouping, whole_if_possible
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted

_FLAGS = {"1": 1, "true": 1, "yes": 1, "0": 0, "-1": 0, "false": 0, "no": 0}


def per_bag_labels(
    cells: Any, names: list[str], grouping: Grouping, decimal: str | None, rows: Array | None = None
) -> tuple[Array, list[str] | None]:
    """`y`, with NaN or None for a blank, and its columns' names if there are several.

    `rows` picks from the bags of `grouping`, with −1 for one that is not there.
    """
    coded = [grouping.per_bag(to_labels(cells[name], name, decimal), "labels") for name in names]
    columns = [(column if rows is None else column.take(rows)).values() for column in coded]
    if len(names) == 1:
        return columns[0], None
    return np.column_stack([column.astype(object) for column in columns]), names


def filled_groups(groups: Coded, ids: Array) -> Array:
    """A bag without a group is a group of its own."""
    if (groups.codes >= 0).all():
        return groups.values()
    pairs = zip(groups.codes, ids, strict=True)
    return np.array([f"({bag})" if code < 0 else str(groups.levels[code]) for code, bag in pairs])


def settle_labels(data: BagData, cutoff: float | None) -> BagData:
    """Set aside the bags whose label is blank, and apply the cutoff."""
    if data.y is None:
        return data
    columns = data.y.reshape(len(data.y), -1).T
    blank = pd.isna(columns).any(axis=0)
    if blank.all():
        return replace(data, y=None, label_names=None)
    labels = [_classes(column[~blank], cutoff) for column in columns]
    if data.label_names is None:
        y = labels[0]
    else:
        y = np.column_stack(list(map(_flags, labels, data.label_names)))
    instance_y = data.instance_y and _cut_instances(data.instance_y, cutoff)
    if not blank.any():
        return replace(data, y=y, instance_y=instance_y)
    instance_y = instance_y and [instance_y[bag] for bag in np.flatnonzero(~blank)]
    return replace(
        data, bags=data.bags[~blank], y=y, instance_y=instance_y, unlabelled=data.bags[blank]
    )


def _classes(labels: Array, cutoff: float | None) -> Array:
    labels = whole_if_possible(pd.Series(labels).infer_objects().to_numpy(copy=True))
    if cutoff is None:
        return labels
    if labels.dtype.kind not in "iuf":
        words = labels[pd.isna(pd.to_numeric(labels, errors="coerce"))]
        shown = quoted(dict.fromkeys(words if len(words) else labels))
        raise BagwiseError(f"A cutoff needs numbers, but the labels include {shown}.")
    return (labels >= cutoff).astype(np.int64)


def _flags(labels: Array, name: str) -> Array:
    words = [str(label).casefold() for label in labels]
    if others := sorted(set(words) - set(_FLAGS)):
        raise BagwiseError(
            f"With several labels each must be 0 or 1, but column {name!r} has {quoted(others)}."
        )
    return np.array([_FLAGS[word] for word in words])


def _cut_instances(instance_y: list[Array], cutoff: float | None) -> list[Array]:
    """Instance labels that are measurements take the bags' cutoff."""
    values = np.concatenate(instance_y)
    if cutoff is None or values.dtype.kind not in "iuf" or _are_flags(values):
        return instance_y
    return [np.where(np.isnan(bag), np.nan, bag >= cutoff) for bag in instance_y]


def _are_flags(values: Array) -> bool:
    return bool((np.isin(values, (0, 1)) | np.isnan(values)).all())
