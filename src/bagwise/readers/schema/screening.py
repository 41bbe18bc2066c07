"""Tell the columns that are not features: ids, counters, outcomes, dates and free text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bagwise.bags.schema import Role
from bagwise.readers.formats.source import is_text
from bagwise.readers.schema.cells import has_fractions, holds_dates, to_categories, to_numbers
from bagwise.readers.schema.fields import Field
from bagwise.readers.schema.grouping import Grouping, varies_within_bags
from bagwise.support.arrays import Array

Verdict = tuple[Role, str] | None

_HEAD = 500
_FEW_CATEGORIES, _MAX_CATEGORIES = 5, 100
_FEWEST = 6  # consecutive values that mark a counter
_ENOUGH = 30  # values that are all rising, before that marks them as ids
_IDS: Verdict = ("id", "names or ids")


def why_not_by_name(field: Field) -> Verdict:
    if field.says("label", "instance label"):
        return "unused", "labels"
    if field.says("survival", "duration") and field.n_levels > 1:
        return "unused", "an outcome, not known beforehand"
    if field.says("bag", "instance id"):
        return _IDS
    is_named_as_ids = field.says("group", "id", "counter", "likely bag")
    if is_named_as_ids and field.name.casefold() != "group" and not has_fractions(field.cells):
        return _IDS
    return None


def why_not_categories(field: Field) -> Verdict:
    """For a column that holds no numbers: None if it is one of categories."""
    if holds_dates(field.cells):
        return "unused", "dates"
    if field.says("text"):
        return _IDS
    if pc.count_distinct(field.cells[: 20 * _HEAD]).as_py() > 10 * _MAX_CATEGORIES:
        return "id", "free text"  # which spares sorting out a million spellings
    n_units = len(field.cells if field.steady is None else field.bags.ids)
    most = min(_MAX_CATEGORIES, max(_FEW_CATEGORIES if field.is_declared else 2, n_units // 2))
    return ("id", "free text") if len(to_categories(field.cells).levels) > most else None


def why_not_numbers(field: Field) -> Verdict:
    """Counters of rows or bags, whatever they are called and however the rows are ordered."""
    cells, grouping = field.cells, field.link.rows
    if is_text(cells):
        if not pc.all(pc.match_substring_regex(cells, r"^\s*-?\d+(\.0)?\s*$")).as_py():
            return None
        cells = pc.cast(pc.utf8_trim_whitespace(cells), pa.float64())
    head, owners = to_numbers(cells[:_HEAD], "", ".").to_numpy(), grouping.owners[:_HEAD]
    if len(head) < _FEWEST or not (np.isfinite(head) & (head == np.floor(head))).all():
        return None
    # The first rows clear nearly every feature, before its whole column is looked at.
    order = np.lexsort((head, owners))
    head, owners = head[order], owners[order]
    same_bag = owners[1:] == owners[:-1]
    if same_bag.any() and not varies_within_bags(head, owners):
        if len(np.unique(head)) < len(np.unique(owners)):
            return None
        reason = _counts_bags(to_numbers(cells, "", ".").to_numpy(), grouping)
    elif (same_bag & (head[1:] == head[:-1])).any():
        return None
    else:
        reason = _counts_rows(to_numbers(cells, "", ".").to_numpy(), grouping)
    return None if reason is None else ("id", reason)


def _is_counter(values: Array, fewest: int) -> bool:
    """Rising, or consecutive in any order. That they are all different is not enough."""
    if len(values) >= _ENOUGH and (values[1:] > values[:-1]).all():
        return True
    return bool(
        np.ptp(values) + 1 == len(values) >= fewest and len(np.unique(values)) == len(values)
    )


def _counts_bags(values: Array, grouping: Grouping) -> str | None:
    of_bags = np.empty(len(grouping.ids))
    of_bags[grouping.owners] = values
    is_steady = (of_bags[grouping.owners] == values).all()
    return "a second bag id" if is_steady and _is_counter(of_bags, _FEWEST) else None


def _counts_rows(values: Array, grouping: Grouping) -> str | None:
    if _is_counter(values, 1):
        return "a row counter"
    lowest, highest, sizes = values.min(), values.max(), grouping.sizes
    if lowest not in (0, 1) or not lowest < highest == lowest + sizes.max() - 1:
        return None
    positions = np.arange(len(values)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    counts_up = np.array_equal(values[np.lexsort((values, grouping.owners))], lowest + positions)
    return "a counter within bags" if counts_up else None
