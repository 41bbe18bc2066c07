"""Tell the columns that are not features: ids, counters, folds, dates and free text."""

import numpy as np
import pyarrow.compute as pc

from bagwise.readers.cells import Column, has_fractions, holds_dates, to_categories
from bagwise.readers.grouping import Grouping, varies_within_bags
from bagwise.readers.names import says
from bagwise.support.arrays import Array

_HEAD = 500
_MAX_CATEGORIES = 100
_FEWEST = 6  # consecutive values that mark a counter
_ENOUGH = 30  # values that are all different, or all rising, before that marks them as ids


def why_not_by_name(name: str, column: Column) -> str | None:
    if says(name, "label", "instance label"):
        return "labels"
    if says(name, "split"):
        return "folds"
    if says(name, "group", "bag", "instance id") and name.casefold() != "group":
        return "names or ids"
    if says(name, "id", "counter", "likely bag") and not has_fractions(column):
        return "names or ids"
    return None


def why_not_categories(name: str, column: Column, grouping: Grouping) -> str | None:
    """For a column that holds no numbers: None if it is one of categories."""
    if holds_dates(column):
        return "dates"
    if says(name, "text"):
        return "names or ids"
    if pc.count_distinct(column[: 20 * _HEAD]).as_py() > 10 * _MAX_CATEGORIES:
        return "free text"  # which spares sorting out a million spellings
    categories = to_categories(column)
    n_units = len(grouping.ids) if grouping.agrees(categories) else len(categories.codes)
    most = min(_MAX_CATEGORIES, max(2, n_units // 2))
    return "free text" if len(categories.levels) > most else None


def why_not_numbers(column: Column, grouping: Grouping) -> str | None:
    """Row counters and ids, whatever they are called and however the rows are ordered."""
    head, owners = column[:_HEAD].to_numpy(), grouping.owners[:_HEAD]
    if len(head) < _FEWEST or not (np.isfinite(head) & (head == np.floor(head))).all():
        return None
    # The first rows clear nearly every feature, before its whole column is looked at.
    order = np.lexsort((head, owners))
    head, owners = head[order], owners[order]
    same_bag = owners[1:] == owners[:-1]
    if same_bag.any() and not varies_within_bags(head, owners):
        distinct = len(np.unique(head)) == len(np.unique(owners))
        return "a second bag id" if distinct and _names_bags(column.to_numpy(), grouping) else None
    if (same_bag & (head[1:] == head[:-1])).any():
        return None
    return _kind_of_counter(column.to_numpy(), grouping)


def _names_bags(values: Array, grouping: Grouping) -> bool:
    of_bags = np.empty(len(grouping.ids))
    of_bags[grouping.owners] = values
    if (of_bags[grouping.owners] != values).any() or len(np.unique(of_bags)) < len(of_bags):
        return False
    return len(of_bags) >= _ENOUGH or bool(np.ptp(of_bags) + 1 == len(of_bags) >= _FEWEST)


def _kind_of_counter(values: Array, grouping: Grouping) -> str | None:
    lowest, highest, sizes = values.min(), values.max(), grouping.sizes
    rising = len(values) >= _ENOUGH and (values[1:] > values[:-1]).all()
    if rising or (highest == lowest + len(values) - 1 and len(np.unique(values)) == len(values)):
        return "a row counter"
    if lowest not in (0, 1) or not lowest < highest == lowest + sizes.max() - 1:
        return None
    positions = np.arange(len(values)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    counts_up = np.array_equal(values[np.lexsort((values, grouping.owners))], lowest + positions)
    return "a counter within bags" if counts_up else None
