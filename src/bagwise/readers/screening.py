"""Keep out of the features whatever is not one, and whatever gives the label away."""

from collections.abc import Sequence
from fnmatch import fnmatch
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import gammaln

from bagwise.bags import BagData, Bags
from bagwise.bags.labels import is_continuous
from bagwise.bags.pooling import pool_many
from bagwise.readers.cells import holds_numbers, to_categories
from bagwise.readers.grouping import Grouping
from bagwise.readers.names import lookup, says
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError

_HEAD = 500
_MAX_CATEGORIES = 100
_ENOUGH = 30  # values that are all different, or all rising, before that marks them as ids
_CHANCE = 1e-3  # that an honest column would look like a leak


def why_not_text_feature(name: str, column: Any, grouping: Grouping) -> str | None:
    """For a column that holds no numbers: None if it is one of categories."""
    if pa.types.is_temporal(column.type):
        return "dates"
    if says(name, "id", "text", "bag", "likely bag"):
        return "names or ids"
    categories = to_categories(column)
    n_units = len(grouping.ids) if grouping.agrees(categories) else len(categories.codes)
    return (
        "free text" if len(categories.levels) > min(_MAX_CATEGORIES, max(2, n_units // 2)) else None
    )


def why_not_by_name(name: str, column: Any) -> str | None:
    if says(name, "split"):
        return "folds"
    if says(name, "group", "bag") and name.casefold() != "group":
        return "names or ids"
    return "names or ids" if says(name, "id", "likely bag") and _looks_whole(column) else None


def _looks_whole(column: Any) -> bool:
    cells = [str(cell).removesuffix(".0") for cell in column[:_HEAD].drop_null().to_pylist()]
    return not holds_numbers(column) or not any("." in cell or "," in cell for cell in cells)


def why_not_numeric_feature(column: Any, grouping: Grouping) -> str | None:
    """Row counters and ids, whatever they are called and however the rows are ordered."""
    head = column[:_HEAD].to_numpy()
    with np.errstate(invalid="ignore"):
        if (head % 1 != 0).any():
            return None
    pairs = np.unique(head + 1j * grouping.owners[:_HEAD])
    if len(pairs) == len(np.unique(head)) == len(np.unique(grouping.owners[:_HEAD])) < len(head):
        values = np.unique(column.to_numpy() + 1j * grouping.owners)  # one value a bag, so far
        one_each = len(values) == len(np.unique(values.real)) == len(grouping.ids)
        consecutive = np.ptp(values.real) == len(values) - 1 > 4
        return "a second bag id" if one_each and (len(values) >= _ENOUGH or consecutive) else None
    if len(pairs) < len(head) or len(head) < 6:
        return None
    values = column.to_numpy()
    rising = len(values) >= _ENOUGH and (np.diff(values) > 0).all()
    if rising or (np.diff(np.sort(values)) == 1).all():
        return "a row counter"
    starts = np.repeat(np.cumsum(grouping.sizes) - grouping.sizes, grouping.sizes)
    from_position = values[np.lexsort((values, grouping.owners))] - (
        np.arange(len(values)) - starts
    )
    return (
        "a counter within bags"
        if np.ptp(from_position) == 0 and from_position[0] in (0, 1)
        else None
    )


def check_for_leaks(data: BagData, vouched_for: Sequence[str]) -> None:
    """Stop at a feature that by itself tells the label, over enough bags to rule out chance."""
    bags, y = data.bags, np.asarray(data.y)
    classes, codes = np.unique(y, return_inverse=True)
    if y.ndim > 1 or len(classes) < 2 or bags.sizes.max() == 1 or is_continuous(classes, len(y)):
        return
    # Without a header, columns go by their positions in the file.
    taken = {*data.reading.columns.values(), *data.reading.ignored}
    names = bags.feature_names or [
        n for i in range(bags.n_features + len(taken)) if (n := str(i + 1)) not in taken
    ]
    suspects = [
        column
        for column in _suspect_columns(bags)
        if not lookup(names[column], vouched_for)
        and not any(fnmatch(names[column], p) for p in vouched_for)
    ]
    if not suspects:
        return

    def ranges(rows: Array) -> list[Array]:
        values = rows[:, suspects]
        return [
            np.fmin(values, np.inf),
            np.fmax(values, -np.inf),
            1.0 * (values != 0) * (values != 1),
        ]

    lowest, highest, not_binary = pool_many(bags, ranges, ["min", "max", "max"])
    for column, low, high, other in zip(suspects, lowest.T, highest.T, not_binary.T, strict=True):
        name, known = names[column], low <= high
        steady = (low[known] == high[known]).all()
        if not steady and (other.any() or len(classes) > 2):
            continue
        log_chance = _log_chance_of_telling(high[known], codes[known], name in bags.categories)
        if log_chance < np.log(_CHANCE / len(suspects)):
            what = "is constant within every bag" if steady else "looks like labels of instances"
            raise BagwiseError(
                f"Column {name!r} {what} and by itself gives the label away; leave it out with "
                f"--ignore {name!r}, or use --keep {name!r} if it is known before the label is."
            )


def _suspect_columns(bags: Bags) -> list[int]:
    """Those that, in the first rows, are constant within bags or hold only 0 and 1."""
    head = bags.read(slice(0, min(_HEAD, bags.n_instances)))
    same_bag = np.diff(bags.bag_of(np.arange(len(head)))) == 0
    with np.errstate(invalid="ignore"):
        varies = (np.abs(np.diff(head, axis=0))[same_bag] > 0).any(axis=0)
    return np.flatnonzero(~varies | np.isin(head, (0, 1)).all(axis=0)).tolist()


def _log_chance_of_telling(values: Array, codes: Array, unordered: bool) -> float:
    """How likely shuffled labels would follow the values as perfectly; 0 if these do not."""
    pairs = np.unique(values + 1j * codes)  # sorted by value
    n_levels, counts = len(np.unique(values)), np.unique(codes, return_counts=True)[1]
    if len(counts) < 2 or len(pairs) > n_levels:
        return 0.0
    if not unordered and np.count_nonzero(np.diff(pairs.imag)) >= len(counts):
        return 0.0
    log_telling = n_levels * np.log(len(counts)) if unordered else gammaln(len(counts) + 1)
    return float(log_telling - gammaln(len(codes) + 1) + gammaln(counts + 1).sum())
