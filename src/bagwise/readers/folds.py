"""`read_folds`: a user's own folds, from a column of the data or from split files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bagwise.bags import BagData, Bags
from bagwise.readers.assembly.splits import GivenFolds, to_splits
from bagwise.readers.formats.split_files import open_splits
from bagwise.readers.formats.tables import open_table
from bagwise.readers.names import expand, says, side_named, unused_name
from bagwise.readers.schema.cells import to_ids
from bagwise.readers.schema.fields import Link
from bagwise.readers.schema.fold_choice import FoldTable, find_folds
from bagwise.readers.schema.grouping import Coded, Grouping, TwoValuesError
from bagwise.readers.schema.keys import link_sheet
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted


def read_folds(source: Any, bags: Bags | BagData, column: str | None = None) -> Any:
    """The `folds` argument of `evaluate`.

    Parameters
    ----------
    source : path, data frame, or the name of a column
        A table or JSON file that lists bags or their groups, or a folder of such files. With
        `BagData`, also one of its columns, or several as in ``"fold_*"``.
    bags : Bags or BagData
    column : str, optional
        The table's column of folds, where several could be.

    Returns
    -------
    Each bag's fold; or pairs of masks, for the training and the test bags, where the source
    speaks of these or leaves some bags out.
    """
    folds = given_folds(source, bags if isinstance(bags, BagData) else BagData(bags), column)
    tested = np.array([test for _, test in folds])
    is_partition = (tested.sum(axis=0) == 1).all() and not folds.has_sides
    return np.array(folds.names)[tested.argmax(axis=0)] if is_partition else folds


def given_folds(source: Any, data: BagData, column: str | None = None) -> GivenFolds:
    """The same, always as pairs and with notes on what was left out."""
    notes: list[str] = []
    if isinstance(source, str) and _is_column(source, data):
        if column is not None:
            raise BagwiseError("--fold-column picks a column of a file, but --folds names none.")
        columns = dict(_from_annotations(source, data))
    else:
        columns = {}
        tables, passed_over = open_splits(source)
        if passed_over:
            notes.append(f"Not used from the folder of folds: {quoted(passed_over)}.")
        for title, table in tables.items():
            found = find_folds(table, [column] if column else [])
            link, parts = _link(found, data)
            for name in found.columns:
                full_name = title if title and len(found.columns) == 1 else f"{title} {name}"
                columns[full_name.strip()] = _per_bag(link, parts, name)
            notes += _left_out(link, [n for n in table.names if n not in found.used])
    folds = to_splits(columns, data.bags.ids)
    folds.notes += dict.fromkeys(notes)
    return folds


def _is_column(name: str, data: BagData) -> bool:
    names = [] if data.annotations is None else list(data.annotations)
    if Path(name).is_file():
        return False
    if expand([name], names, required=False) or expand([name], data.schema.names("fold"), False):
        return True
    if not Path(name).exists():
        raise BagwiseError(
            f"--folds takes a whole number, a file or a column, and {name!r} is neither"
            + f"; such columns are {quoted(names, 12)}" * bool(names)
            + "."
        )
    return False


def _from_annotations(pattern: str, data: BagData) -> Iterator[tuple[str, Array]]:
    assert data.annotations is not None
    if varying := [n for n in data.schema.names("fold") if n not in data.annotations]:
        raise BagwiseError(f"Column {varying[0]!r} varies within bags, so it cannot name folds.")
    names = expand([pattern], list(data.annotations))
    position = unused_name("position", names)
    frame = data.annotations[names].reset_index(drop=True).reset_index(names=position)
    found = find_folds(open_table(frame), names)
    rows = Grouping(found.table.cells[position].to_numpy(), data.bags.ids)
    link = Link("labels", found.table, position, rows, np.arange(len(data.bags)))
    for name in found.columns:
        yield name, _per_bag(link, Grouping(link.found, data.bags.ids), name)


def _link(found: FoldTable, data: BagData) -> tuple[Link, Grouping]:
    """The table tied to the bags' files, or to the bags if each is one; and those by their bag."""
    bags = data.bags
    owners, ids = np.arange(len(bags)), bags.ids
    sides = {}
    if "file" in bags.extras:
        files = pd.Series(bags.extras["file"]).drop_duplicates()
        owners, ids = bags.bag_of(files.index), files.to_numpy(object)
        sides["bag"] = Coded(owners, bags.ids)
    if bags.groups is not None:
        sides["group"] = Coded.of(bags.groups).take(owners)
    if data.annotations is not None:
        for name in filter(lambda name: says(name, "group"), data.annotations):
            sides[name] = Coded.of(data.annotations[name].to_numpy()).take(owners)
    own = next(iter(data.schema.names("part") or data.schema.names("bag")), "")
    link = link_sheet("labels", "table of folds", found.table, (own, ids), sides, found.columns)
    return link, Grouping(owners, bags.ids)


def _per_bag(link: Link, parts: Grouping, name: str) -> Array:
    words = to_ids(link.table.cells[name])
    sides = np.array([side_named(word) or word for word in words.levels], object)
    if "test" not in sides:
        return _one_each(link, parts, words, name)
    words = Coded.of(sides).take(words.codes)
    # Some splits list their test bags for validation too, and validation bags for training.
    tested = link.rows.owners[words.values() == "test"]
    is_val = words.values() == "val"
    validation = words.where(is_val & ~np.isin(link.rows.owners, tested))
    in_validation = _one_each(link, parts, validation, name) == "val"
    others = _one_each(link, parts, words.where(~is_val), name)
    if (both := in_validation & (others == "test")).any():
        raise _in_two_folds(name, parts.ids[both][0], ["val", "test"])
    return np.where(in_validation & pd.isna(others), "val", others)


def _one_each(link: Link, parts: Grouping, words: Coded, name: str) -> Array:
    try:
        return parts.one_each(link.per_part(words)).values()
    except TwoValuesError as clash:
        raise _in_two_folds(name, *clash.args) from None


def _in_two_folds(name: str, bag: Any, both: Any) -> BagwiseError:
    return BagwiseError(
        f"In {name!r}, {quoted([bag])} has two folds, {quoted(both)}; list it in only one."
    )


def _left_out(link: Link, others: Sequence[str]) -> Iterator[str]:
    if absent := list(filter(None, map(str, link.rows.ids[~link.used_keys]))):
        yield f"{len(absent):,} ids among the folds have no labelled bag: {quoted(absent)}."
    unused = [name for name in others if name != link.key and not says(name, "counter")]
    if unused:
        yield f"Not used from the table of folds: {quoted(unused, 12)}."
