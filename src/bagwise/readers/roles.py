"""Find the bag, label and group columns where there is one sensible reading."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from bagwise.readers.cells import holds_numbers, is_text, to_ids
from bagwise.readers.grouping import Grouping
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
        if not says(name, "label", "likely label", "instance label", "instance id", "split")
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
    if (
        not specific
        and named
        and pc.count_distinct(cells[named[0]]).as_py() == 2 < len(grouping.ids) - 2
    ):
        return None  # two large groups are the arms of a study, not its patients
    return only(specific or named, "group", "--group")


def find_label(
    cells: Any, free: Sequence[str], grouping: Grouping, cutoff: float | None
) -> str | None:
    """By its name; failing that, the one column with a few values that never differ within a bag."""
    if named := only([name for name in free if says(name, "label")], "label", "--label"):
        return named
    if len(grouping.ids) == cells.num_rows > 2 and len(free) > _MAX_CLASSES:
        return None  # with one row a bag every column is constant, and so proves nothing
    steady = [
        name
        for name in free
        if not says(name, "id", "text", "split", "group", "likely bag")
        and _is_steady(cells[name], grouping)
    ]
    counts = {name: len(to_ids(cells[name]).levels) for name in steady}
    if cutoff is not None:
        return only(
            [n for n in steady if holds_numbers(cells[n]) and counts[n] > 2], "label", "--label"
        )
    most = min(_MAX_CLASSES, max(2, len(grouping.ids) // 2))
    tiers = (
        [name for name in steady if says(name, "likely label")],
        [name for name in steady if 2 <= counts[name] <= most],
        [name for name in steady if len(free) == 1],
    )
    return only(next(filter(None, tiers), []), "label", "--label")


def _is_steady(column: Any, grouping: Grouping) -> bool:
    if not is_text(column):  # a look at the first rows clears nearly every feature
        head, owners = column[:_HEAD].to_numpy().astype(float), grouping.owners[:_HEAD]
        if (np.abs(np.diff(head))[np.diff(owners) == 0] > 0).any():
            return False
    return grouping.agrees(to_ids(column))
