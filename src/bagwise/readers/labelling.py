"""Give bags their labels and groups, from their own table or from a second one."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bagwise.bags import BagData
from bagwise.readers import roles
from bagwise.readers.cells import to_ids, to_labels
from bagwise.readers.grouping import Coded, Grouping
from bagwise.readers.names import expand, find, lookup, says
from bagwise.readers.options import Options
from bagwise.readers.tables import open_table
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted

# A table may list slide.svs for the features in slide.h5.
_FILE_SUFFIX = re.compile(
    r"\.(svs|ndpi|tiff?|mrxs|scn|czi|png|jpe?g|h5|hdf5|npy|npz|pt|csv)$", re.I
)


def per_bag_labels(
    cells: Any, names: list[str], grouping: Grouping, decimal: str | None
) -> tuple[Array, list[str] | None]:
    """`y`, with NaN or None for a blank, and its columns' names if there are several."""
    columns = [grouping.per_bag(to_labels(cells[n], n, decimal), "labels").values() for n in names]
    return (columns[0], None) if len(names) == 1 else (np.column_stack(columns), names)


def filled_groups(groups: Array, ids: Array) -> Array:
    """A bag without a group is a group of its own."""
    blank = pd.isna(groups)
    if not blank.any():
        return groups
    return np.array(
        [f"({i})" if b else _key(g) for g, i, b in zip(groups, ids, blank, strict=True)]
    )


def join_labels(data: BagData, options: Options) -> BagData:
    """Match the label table's rows to the bags' ids or, as in a clinical sheet, to their groups."""
    table = open_table(options.labels, options.sheet, options.named_columns)
    cells, bags = table.cells, data.bags
    key, own_keys = _find_key(cells, data, options)
    listed = to_ids(cells[key])
    cells = cells.filter(listed.codes >= 0)
    rows = Coded.of(
        np.array([_key(value) for value in listed.levels], dtype=object)[
            listed.codes[listed.codes >= 0]
        ]
    )
    grouping = Grouping(rows.codes, rows.levels)
    found = pd.Index(grouping.ids).get_indexer(own_keys)

    def for_bags(values: Array) -> Array:
        if values.ndim == 2:
            return np.column_stack([for_bags(column) for column in values.T])
        coded = Coded.of(values)
        return Coded(np.append(coded.codes, -1)[found], coded.levels).values()

    free = [
        name
        for name in cells.column_names
        if name != key and lookup(name, options.named_columns) is None
    ]
    names = expand(options.label, cells.column_names) or [
        roles.find_label(cells, free, grouping, options.cutoff) or ""
    ]
    if names == [""]:
        raise BagwiseError(
            f"Name the label table's label column with --label; it has {quoted(free, 12)}."
        )
    y, label_names = per_bag_labels(cells, names, grouping, options.decimal)
    columns = data.reading.columns | {"label": ", ".join(names), "joined on": key}
    if bags.groups is None:
        free = [name for name in free if name not in names]
        group = (
            find(options.group, cells.column_names)
            if options.group
            else roles.find_group(cells, free, grouping)
        )
        if group is not None:
            groups = for_bags(grouping.per_bag(to_ids(cells[group]), "groups").values())
            bags, columns["group"] = bags.with_groups(filled_groups(groups, bags.ids)), group
    reading = replace(
        data.reading,
        columns=columns,
        unmatched_bags=[str(bag) for bag in bags.ids[found < 0]],
        unmatched_labels=[str(name) for name in np.delete(grouping.ids, found[found >= 0])],
    )
    return replace(data, bags=bags, y=for_bags(y), label_names=label_names, reading=reading)


def _key(value: Any) -> str:
    return _FILE_SUFFIX.sub(
        "", str(int(value) if isinstance(value, float) and value.is_integer() else value)
    )


def _find_key(cells: Any, data: BagData, options: Options) -> tuple[str, list[str]]:
    """The column to join on: one named like the bags' or groups', else the one that matches most."""
    sides = {"bag": [_key(bag) for bag in data.bags.ids]}
    if data.groups is not None:
        sides["group"] = [_key(group) for group in data.groups]
    names = [n for n in cells.column_names if not lookup(n, options.label) and not says(n, "label")]
    given = {"bag": options.bag, "group": options.group} | data.reading.columns
    pairs = [(name, side) for side in sides if (name := lookup(given[side] or "", names))][:1]
    pairs = pairs or [(name, side) for side in sides for name in names]
    values = {name: {_key(value) for value in to_ids(cells[name]).levels} for name, _ in pairs}

    def merit(pair: tuple[str, str]) -> tuple[bool, bool, int]:
        name, side = pair
        n_matched = sum(own in values[name] for own in sides[side])
        return (
            n_matched > 0,
            says(name, "bag", "likely bag") if side == "bag" else says(name, "group"),
            n_matched,
        )

    if not pairs:
        raise BagwiseError("The label table has no column of bag ids.")
    key, side = max(pairs, key=merit)
    if not merit((key, side))[0]:
        raise BagwiseError(
            f"No id in the label table matches: its column {key!r} has {quoted(sorted(values[key]))}, "
            f"and the {side}s are {quoted(dict.fromkeys(sides[side]))}."
        )
    return key, sides[side]


def settle_labels(data: BagData, cutoff: float | None) -> BagData:
    """Set aside the bags whose label is blank, and apply the cutoff."""
    if data.y is None:
        return data
    blank = pd.isna(data.y).reshape(len(data.y), -1).any(axis=1)
    if blank.all():
        return replace(data, y=None, label_names=None)
    y = data.y[~blank]
    if cutoff is not None:
        if y.dtype.kind not in "iuf":
            raise BagwiseError(
                f"A cutoff needs numbers, but the labels are {quoted(np.unique(y))}."
            )
        y = 1 * (y >= cutoff)
    if y.dtype.kind == "f" and (np.abs(y) < 2**53).all() and not (y % 1).any():
        y = y.astype(np.int64)
    if not blank.any():
        return replace(data, y=y)
    instance_y = data.instance_y and [data.instance_y[bag] for bag in np.flatnonzero(~blank)]
    return replace(
        data, bags=data.bags[~blank], y=y, instance_y=instance_y, unlabelled=data.bags[blank]
    )
