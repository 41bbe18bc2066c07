"""Find the bag, label and group columns where there is one sensible reading."""

from collections.abc import Sequence
from typing import Any

import pyarrow.compute as pc

from bagwise.readers.cells import (
    has_fractions,
    holds_numbers,
    is_text,
    to_categories,
    to_ids,
    to_numbers,
)
from bagwise.readers.grouping import Grouping, varies_within_bags
from bagwise.readers.names import says
from bagwise.support.errors import BagwiseError, quoted

_MAX_CLASSES = 20
_HEAD = 500


def only(candidates: Sequence[str], role: str, option: str) -> str | None:
    if len(candidates) > 1:
        raise BagwiseError(
            f"The {role} could be column {quoted(candidates, 8)}; choose with {option}."
        )
    return candidates[0] if candidates else None


def find_bag(cells: Any, free: Sequence[str]) -> str:
    """By its name; failing that, the one column of repeated ids."""
    if named := only([name for name in free if says(name, "bag")], "bag", "--bag"):
        return named
    may_be_ids = [
        name
        for name in free
        if says(name, "likely bag", "group", "id", "text") or not holds_numbers(cells[name])
        if not says(name, "label", "likely label", "instance label", "instance id")
        if not says(name, "split", "covariate")
    ]
    counts = {name: pc.count_distinct(cells[name]).as_py() for name in may_be_ids}
    repeated = [name for name, count in counts.items() if count < cells.num_rows]
    tiers = (
        [name for name in repeated if says(name, "likely bag")],
        [name for name in counts if says(name, "likely bag") and not repeated],
        [name for name in repeated if says(name, "group", "id")],
        [name for name in repeated if counts[name] > 2],
    )
    if (found := only(next(filter(None, tiers), []), "bag", "--bag")) is None:
        raise BagwiseError(
            f"No column looks like the bag's id; name it with --bag (there are {quoted(free, 8)})."
        )
    return found


def find_group(cells: Any, free: Sequence[str], grouping: Grouping) -> str | None:
    """A patient's bags must share their folds even if the user forgets to say so."""
    named = [name for name in free if says(name, "group") and grouping.agrees(to_ids(cells[name]))]
    specific = [name for name in named if name.casefold() != "group"]
    # Two large "groups" are the arms of a study, not its patients.
    general = [n for n in named if len(grouping.ids) <= 4 or len(to_ids(cells[n]).levels) != 2]
    return only(specific or general, "group", "--group")


def find_label(
    cells: Any, free: Sequence[str], grouping: Grouping, cutoff: float | None
) -> str | None:
    """By its name; failing that, the one column of few values that is constant within bags."""
    if named := only([name for name in free if says(name, "label")], "label", "--label"):
        return named
    names = [
        name
        for name in free
        if not says(name, "id", "counter", "text", "split", "group", "likely bag", "covariate")
    ]
    if len(grouping.ids) == cells.num_rows > 2 and len(names) > _MAX_CLASSES:
        # With one row a bag every column is constant, and so proves nothing.
        names = [name for name in names if says(name, "likely label")]
    steady = [name for name in names if _is_steady(cells[name], grouping)]
    counts = {name: len(to_categories(cells[name]).levels) for name in steady}
    if cutoff is None:
        most = min(_MAX_CLASSES, max(2, len(grouping.ids) // 2))
        fitting = [n for n in steady if 2 <= counts[n] <= most and not has_fractions(cells[n])]
    else:
        steady = fitting = [n for n in steady if holds_numbers(cells[n]) and counts[n] > 2]
    likely = [name for name in steady if says(name, "likely label")]
    return only(likely or fitting, "label", "--label")


def _is_steady(column: Any, grouping: Grouping) -> bool:
    if not is_text(column) and holds_numbers(column):  # the first rows clear nearly every feature
        head = to_numbers(column[:_HEAD], "", ".").to_numpy()
        if varies_within_bags(head, grouping.owners[:_HEAD]):
            return False
    return grouping.agrees(to_categories(column))
