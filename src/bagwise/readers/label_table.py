"""Labels and groups from a second table, joined on the bags' ids or on their groups."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bagwise.bags import BagData
from bagwise.readers import roles
from bagwise.readers.cells import composed, holds_numbers, to_ids
from bagwise.readers.grouping import Grouping
from bagwise.readers.labelling import filled_groups, per_bag_labels
from bagwise.readers.names import expand, find, lookup, says
from bagwise.readers.options import Options
from bagwise.readers.tables import ALL_AS_TEXT, open_table
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted

# A table may list slide.svs for the features in slide.h5.
_FILE_SUFFIX = re.compile(
    r"\.(svs|ndpi|tiff?|mrxs|scn|czi|png|jpe?g|h5|hdf5|npy|npz|pt|csv)$", re.IGNORECASE
)


@dataclass(frozen=True)
class _Join:
    key: str  # the table's column of ids
    side: str  # what they name: "bag" or "group"
    cells: Any  # the rows that have an id
    listed: Grouping  # those rows by their ids
    found: Array  # each bag's position in `listed`, or −1

    @property
    def n_matched(self) -> int:
        return int((self.found >= 0).sum())

    @property
    def others(self) -> list[str]:
        return [name for name in self.cells.column_names if name != self.key]


def join_groups(data: BagData, options: Options) -> BagData:
    """From a table that only says which group each bag is in."""
    join = _best_join(_open(options.groups, None, options), data, options)
    name = _group_column(join, join.others, options)
    if name is None and len(join.others) != 1:
        raise BagwiseError(f"Name the column of groups with --group: {quoted(join.others, 12)}.")
    return _with_groups(_noting_unmatched(data, join), join, name or join.others[0])


def join_labels(data: BagData, options: Options) -> BagData:
    """A table without labels may still supply the groups."""
    join = _best_join(_open(options.labels, options.labels_sheet, options), data, options)
    names = expand(options.label, join.others)
    free = [name for name in join.others if name not in names]
    group = _group_column(join, free, options) if data.groups is None else None
    if group is not None:
        data = _with_groups(data, join, group)
    if not names:
        free = [name for name in free if name != group]
        found = roles.find_label(join.cells, free, join.listed, options.cutoff)
        names = [found] if found else free if len(join.others) == 1 else []
    if not names and group is None:
        raise BagwiseError(
            f"Name the label table's label column with --label; it has {quoted(join.others, 12)}."
        )
    columns = data.reading.columns | {"joined on": join.key}
    if names:
        y, label_names = per_bag_labels(join.cells, names, join.listed, options.decimal, join.found)
        data, columns["label"] = replace(data, y=y, label_names=label_names), ", ".join(names)
    return _noting_unmatched(replace(data, reading=replace(data.reading, columns=columns)), join)


def _noting_unmatched(data: BagData, join: _Join) -> BagData:
    def added(noted: list[str], ids: Array) -> list[str]:
        return list(dict.fromkeys([*noted, *map(str, ids)]))

    unused = np.delete(join.listed.ids, join.found[join.found >= 0])
    reading = replace(
        data.reading,
        unmatched_bags=added(data.reading.unmatched_bags, data.bags.ids[join.found < 0]),
        unmatched_labels=added(data.reading.unmatched_labels, unused),
    )
    return replace(data, reading=reading)


def _open(source: Any, sheet: str | None, options: Options) -> Any:
    return open_table(source, sheet, [*ALL_AS_TEXT, *options.role_columns]).cells


def _group_column(join: _Join, free: list[str], options: Options) -> str | None:
    if options.group is not None:
        return find(options.group, join.cells.column_names)
    return roles.find_group(join.cells, free, join.listed)


def _with_groups(data: BagData, join: _Join, name: str) -> BagData:
    groups = join.listed.per_bag(to_ids(join.cells[name]), "groups").take(join.found)
    return replace(
        data,
        bags=data.bags.with_groups(filled_groups(groups, data.bags.ids)),
        reading=replace(data.reading, columns=data.reading.columns | {"group": name}),
    )


def _best_join(cells: Any, data: BagData, options: Options) -> _Join:
    """Of the likeliest columns that match at all, the one that matches most bags."""
    sides = {"bag": data.bags.ids} | ({} if data.groups is None else {"group": data.groups})
    tried: list[_Join] = []
    for tier in _candidate_keys(cells, list(sides), data, options):
        joins = [_join(cells, key, side, sides[side]) for key, side in tier]
        tried += joins
        if most := max((join.n_matched for join in joins), default=0):
            best, *rivals = [join for join in joins if join.n_matched == most]
            if differing := [r.key for r in rivals if not np.array_equal(r.found, best.found)]:
                raise BagwiseError(
                    f"The ids in the label table could be column {quoted([best.key, *differing])} "
                    "and name bags or groups; give the right one the name of --bag or --group."
                )
            return best
    if not tried:
        raise BagwiseError("The label table has no column of bag ids.")
    first = tried[0]
    raise BagwiseError(
        f"No id in the label table matches: its column {first.key!r} has "
        f"{quoted(first.listed.ids)}, and the {first.side}s are "
        f"{quoted(dict.fromkeys(sides[first.side]))}."
    )


def _candidate_keys(
    cells: Any, sides: list[str], data: BagData, options: Options
) -> list[list[tuple[str, str]]]:
    """Pairs of a column and a side, in tiers. Ages or row numbers must not match ids by chance."""
    labels = expand(options.label, cells.column_names, required=False)
    names = [name for name in cells.column_names if name not in labels and not says(name, "label")]
    if options.bag is not None and "bag" not in data.reading.columns:  # it can only mean this table
        names = [find(options.bag, cells.column_names)] if len(sides) == 1 else names
    known = {"bag": options.bag, "group": options.group}
    for side in sides:
        if name := lookup(known[side], names) or lookup(data.reading.columns.get(side), names):
            return [[(name, side)]]
    kinds = {"bag": ("bag", "likely bag"), "group": ("group",)}
    named = [(name, side) for side in sides for name in names if says(name, *kinds[side])]
    # Numbers that count rows are no ids, unless nothing else could be.
    names = [name for name in names if name not in dict(named)]
    uncounted = [n for n in names if not (says(n, "counter") and holds_numbers(cells[n]))]
    likely = [n for n in uncounted if says(n, "id", "text", "group") or not holds_numbers(cells[n])]
    first = [] if named else uncounted[:1] if len(uncounted) > 1 else names[:1]
    others = dict.fromkeys([*likely, *(name for name in first if not says(name, "covariate"))])
    return [named, [(name, side) for side in sides for name in others]]


def _join(cells: Any, key: str, side: str, own_ids: Array) -> _Join:
    ids = to_ids(cells[key])
    filled = ids.codes >= 0
    found = _positions(own_ids, ids.levels, without_suffix=False)
    if (found < 0).any():
        found = np.where(found < 0, _positions(own_ids, ids.levels, without_suffix=True), found)
    return _Join(key, side, cells.filter(filled), Grouping(ids.codes[filled], ids.levels), found)


def _positions(wanted: Array, listed: Array, without_suffix: bool) -> Array:
    """Where each id is listed; −1 if it is not, or if it could be either of two."""

    def keys(ids: Iterable[Any]) -> list[str]:
        texts = [composed(str(value)) for value in ids]
        return [_FILE_SUFFIX.sub("", text) for text in texts] if without_suffix else texts

    positions = pd.Series(range(len(listed)), keys(listed), np.int64)
    positions = positions[~positions.index.duplicated(keep=False)]
    return np.asarray(positions.reindex(keys(wanted), fill_value=-1))
