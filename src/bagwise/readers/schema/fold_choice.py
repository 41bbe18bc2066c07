"""Find, in a table of folds, the columns that give them, whichever way it is laid out."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from bagwise.readers.formats.source import Table
from bagwise.readers.names import expand, says, side_named, unused_name
from bagwise.readers.schema.cells import has_fractions, to_categories, to_ids
from bagwise.support.errors import BagwiseError, quoted

_TRUE, _FALSE = {"true", "1", "1.0", "yes"}, {"false", "0", "0.0", "no"}
_MAX_WORDS = 6


class FoldTable(NamedTuple):
    table: Table
    columns: list[str]  # each gives a split, or names each bag's fold
    used: list[str]  # the columns of the file that these were made from


def find_folds(table: Table, asked: Sequence[str]) -> FoldTable:
    """`asked` are the columns that the user named, if any."""
    names = expand(asked, table.names) or table.names
    headed = [name for name in names if side_named(name)]
    are_flags = bool(headed) and all(_words(table, name) <= _TRUE | _FALSE for name in headed)
    if asked:
        return _from_flags(table, headed) if are_flags else FoldTable(table, names, names)
    if len(headed) > 1 and not are_flags:
        return _from_lists(table, headed)
    sided = [name for name in names if _holds_sides(table, name)]
    named = [name for name in names if says(name, "split") and name not in sided]
    found = sided + named
    if are_flags:
        if not found:
            return _from_flags(table, headed)
        found.append(",".join(headed))
    elif len(sided) == len(named) == 1 and _ids_repeat(table, named[0], sided[0]):
        return _from_pairs(table, named[0], sided[0])
    elif len({re.sub(r"\d+", "", name) for name in found}) == 1:  # one, or a numbered series
        return FoldTable(table, found, found)
    elif len(names) == 2:  # the ids are whichever has more values
        fold = min(names, key=lambda name: len(to_ids(table.cells[name]).levels))
        if not says(fold, "label", "likely label"):
            return FoldTable(table, [fold], [fold])
    if len(names) <= 2 and not found:
        raise BagwiseError("A table of folds needs a column of bag ids and a column 'fold'.")
    raise BagwiseError(
        f"The folds could be column {quoted(found or names, 8)}; choose with --fold-column."
    )


def _words(table: Table, name: str) -> set[str]:
    return {word.casefold() for word in to_categories(table.cells[name]).levels}


def _holds_sides(table: Table, name: str) -> bool:
    words = _words(table, name)
    return len(words) <= _MAX_WORDS and any(map(side_named, words))


def _ids_repeat(table: Table, fold: str, side: str) -> bool:
    """Whether every fold lists the bags anew, with its own training and test bags."""
    may_be_ids = [n for n in table.names if not says(n, "counter")]
    columns = [table.cells[n] for n in may_be_ids if not has_fractions(table.cells[n])]
    if any(len(to_ids(cells).levels) == len(cells) for cells in columns):
        return False
    pairs = pd.DataFrame({name: to_ids(table.cells[name]).codes for name in (fold, side)})
    return bool((pairs.groupby(fold)[side].nunique() > 1).all())


def _from_flags(table: Table, sides: list[str]) -> FoldTable:
    """Columns such as `train` and `test` of True and False. One alone implies the other."""
    flags = {}
    for name in sides:
        coded = to_categories(table.cells[name])
        is_true = [word.casefold() in _TRUE for word in coded.levels]
        flags[name] = np.append(is_true, False)[coded.codes] > 0
    if len(flags) == 1:
        other = "test" if side_named(sides[0]) == "train" else "train"
        flags[other] = ~flags[sides[0]] & (coded.codes >= 0)
    others = table.cells.drop_columns(sides)
    rows = np.concatenate([np.flatnonzero(flag) for flag in flags.values()])
    words = np.repeat(list(flags), [flag.sum() for flag in flags.values()])
    name = unused_name("split", others.column_names)
    return FoldTable(Table(others.take(rows).append_column(name, pa.array(words))), [name], sides)


def _from_lists(table: Table, sides: list[str]) -> FoldTable:
    """Columns such as `train` and `test`, each a list of ids of its own length."""
    lists = [to_ids(table.cells[name]).present.astype(str) for name in sides]
    words = np.repeat(sides, list(map(len, lists)))
    return FoldTable(
        Table(pa.table({"id": np.concatenate(lists), "split": words})), ["split"], sides
    )


def _from_pairs(table: Table, fold: str, side: str) -> FoldTable:
    """A row for each fold and bag becomes a column for each fold."""
    folds, words = to_ids(table.cells[fold]), to_ids(table.cells[side])
    cells, names = table.cells.drop_columns([fold, side]), []
    for code, level in enumerate(folds.levels):
        names.append(unused_name(f"fold_{level}", cells.column_names))
        own = pa.array(words.where(folds.codes == code).values(), pa.string())
        cells = cells.append_column(names[-1], own)
    return FoldTable(Table(cells), names, [fold, side])
