"""Find the column by which a sheet's rows belong to bags."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from bagwise.bags.schema import TableName
from bagwise.readers.formats.source import Table
from bagwise.readers.names import says
from bagwise.readers.schema.cells import holds_numbers, to_ids
from bagwise.readers.schema.fields import Link
from bagwise.readers.schema.grouping import Coded, Grouping
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted
from bagwise.support.ids import match_beginnings, match_ids
from bagwise.support.spellings import lookup

_ID_NAMES = ("bag", "likely bag", "group", "id")


class NoMatchError(BagwiseError):
    """No column of a sheet names any of the bags."""


class _Match(NamedTuple):
    key: str
    side: str | None
    found: Array
    by_beginning: bool

    @property
    def merit(self) -> tuple[int, bool, int]:
        """A column of slides is better than one of their patients, though that may reach more."""
        hits = self.found[self.found >= 0]
        return len(np.unique(hits)), not self.by_beginning, len(hits)


def find_ids(own: Coded, listed: Array, may_begin: bool, is_coarse: bool) -> tuple[Array, bool]:
    """Where each part is listed, and whether that took ids which only begin the parts' own.

    Where most are listed whole, a longer name is another slide, unless the ids are `coarse`.
    """
    found = match_ids(own.levels, listed)
    by_beginning = False
    if may_begin and (alone := found < 0).any() and own.levels.dtype.kind not in "iuf":
        begun = match_beginnings(own.levels[alone], listed)
        if by_beginning := bool((begun >= 0).sum() > (0 if is_coarse else (~alone).sum())):
            found[alone] = begun
    return np.append(found, -1)[own.codes], by_beginning


def link_sheet(
    name: TableName,
    title: str,
    sheet: Table,
    own: tuple[str, Array],
    sides: Mapping[str, Coded],
    not_keys: Collection[str],
    named: Collection[str] = (),
) -> Link:
    """Of the likeliest columns that match at all, the one that matches most.

    `own` is the parts' column with their ids, and `sides` has other ids of theirs, such as a
    patient. `named` are columns that the user has called ids.
    """
    all_sides: dict[str | None, Coded] = {None: Coded(np.arange(len(own[1])), own[1])}
    all_sides.update(sides.items())
    names = [n for n in sheet.names if n not in not_keys and not says(n, "label")]
    tiers = _tiers(sheet, names, own[0], sides, named)
    columns = {key: to_ids(sheet.cells[key]) for tier in tiers for key, _ in tier}
    for tier in tiers:
        matches = sorted(_matches(tier, columns, all_sides), key=lambda m: m.merit, reverse=True)
        if matches:
            _refuse_rivals(matches, title)
            key, side, found, by_beginning = matches[0]
            codes, ids = columns[key].codes, columns[key].levels
            if (codes < 0).any():  # rows without an id belong to nothing
                codes, ids = np.where(codes < 0, len(ids), codes), np.append(ids.astype(object), "")
            return Link(name, sheet, key, Grouping(codes, ids), found, side, by_beginning)
    if not columns:
        raise NoMatchError(f"The {title} has no column of bag ids.")
    key = max(columns, key=lambda name: (says(name, *_ID_NAMES, "text"), len(columns[name].levels)))
    advice = (
        "if the subfolders hold the same slides, name one of them"
        if "/" in str(own[1][0])
        else "if it lists patients, name a table of bags and their patients with --groups"
    )
    raise NoMatchError(
        f"No id in the {title} matches: its column {key!r} has {quoted(columns[key].levels)}, and "
        f"the bags are {quoted(own[1])}; {advice}."
    )


def _tiers(
    sheet: Table, names: list[str], own: str, sides: Collection[str], named: Collection[str]
) -> list[list[tuple[str, str | None]]]:
    """Pairs of a column and a side. Ages or row numbers must not match ids by chance."""

    def sides_of(key: str) -> list[str | None]:
        if same := lookup(key, sides):
            return [same]
        return [None] if says(key, "likely bag") else [None, *sides]

    marked = [n for n in names if n in named or says(n, *_ID_NAMES) or lookup(n, sides)]
    worded = [n for n in names if n not in marked and not holds_numbers(sheet.cells[n])]
    numbers = [n for n in names if n not in (*marked, *worded) and not says(n, "counter")]
    first = [] if marked else (numbers or names)[:1]
    same_name = lookup(own, names)
    return [
        [(same_name, None)] if same_name else [],
        [(key, side) for key in (*marked, *worded) for side in sides_of(key)],
        [(key, side) for key in first if not says(key, "covariate") for side in sides_of(key)],
    ]


def _matches(
    pairs: list[tuple[str, str | None]],
    columns: Mapping[str, Coded],
    sides: Mapping[str | None, Coded],
) -> Iterator[_Match]:
    most = 1
    for key, side in sorted(pairs, key=lambda pair: -len(columns[pair[0]].levels)):
        listed = columns[key]
        if len(listed.levels) < most:  # neither this column nor a later one can do as well
            return
        may_begin = says(key, *_ID_NAMES) or len(listed.levels) == (listed.codes >= 0).sum()
        found = find_ids(sides[side], listed.levels, may_begin, says(key, "group"))
        if n_keys := (match := _Match(key, side, *found)).merit[0]:
            most = max(most, n_keys)
            yield match


def _refuse_rivals(matches: list[_Match], title: str) -> None:
    best, *others = matches
    for other in others:
        is_as_good = other.merit == best.merit or (
            other.key == best.key and other.merit[1:] == best.merit[1:]
        )
        if is_as_good and not np.array_equal(other.found, best.found):
            raise BagwiseError(
                f"The ids in the {title} could be column "
                f"{quoted(dict.fromkeys([best.key, other.key]))} and name bags or groups; give the "
                "right one the name of --bag or --group, or --ignore the other."
            )
