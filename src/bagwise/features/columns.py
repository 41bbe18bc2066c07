"""Each feature's range, mean and deviation, which stray values do not wreck.

A stray value, such as a fill value of −999, lies beyond a wide gap from all that are ordinary. It
counts as only a little beyond them: so it still stands out, in case it marks a witness.
"""

from dataclasses import dataclass

import numpy as np

from bagwise.bags.container import Chunk
from bagwise.features.workspace import Workspace, shared
from bagwise.support.arrays import Array
from bagwise.support.compiled import compiled_leaf

_GAP = 20.0  # times as far from the median as the next nearer value. No smooth tail has such a gap.
_STANDING_OUT = 1.5  # times as far from the median as the ordinary values reach
_ROWS = 4_000
_ENOUGH = 20  # values away from the median, with which a feature is judged by itself
_ROUNDING_STEPS = 8  # a column that varies by no more units in the last place is constant


@dataclass(frozen=True)
class ColumnStatistics:
    lowest: Array
    highest: Array
    mean: Array
    deviation: Array  # zero in constant columns


@shared
def column_statistics(workspace: Workspace) -> ColumnStatistics:
    """Exact figures over all instances: a sample would miss the range of rare witnesses."""
    columns = (_of_sparse if workspace.bags.is_sparse else _of_dense)(workspace)
    largest = np.maximum(abs(columns.lowest), abs(columns.highest))
    rounding = _ROUNDING_STEPS * np.finfo(workspace.bags.dtype).eps * largest
    columns.deviation[columns.highest - columns.lowest <= rounding] = 0
    return columns


def _ordinary_reach(distances: Array) -> float:
    """The last of these sorted distances before a gap. Most may lie beyond it, as fills can."""
    distances = distances[distances > 0]
    distances = distances[len(distances) // 4 :]
    is_last = np.append(distances[1:] > _GAP * distances[:-1], True)
    return float(distances[is_last.argmax()]) if len(distances) else np.inf


def _medians_and_reaches(workspace: Workspace) -> tuple[Array, Array]:
    """A feature that seldom leaves its median is judged by the others."""
    rows = workspace.sample()
    columns = np.sort(rows[:: 1 + len(rows) // _ROWS].T.copy())
    medians = columns[:, (columns.shape[1] - 1) // 2]
    distances = np.sort(np.abs(columns - medians[:, None]))
    is_judged = (distances > 0).sum(axis=1) >= _ENOUGH
    reaches = np.zeros(len(medians))
    reaches[is_judged] = [_ordinary_reach(own) for own in distances[is_judged]]
    seldom = distances[~is_judged, -_ENOUGH:]
    reaches[~is_judged] = _ordinary_reach(np.sort(np.append(seldom, reaches)))
    return medians.astype(np.float64), reaches


def _of_dense(workspace: Workspace) -> ColumnStatistics:
    medians, reaches = _medians_and_reaches(workspace)
    floors, ceilings = medians - _GAP * reaches, medians + _GAP * reaches

    def measure(chunk: Chunk) -> Array:
        part = _moments(chunk.rows, medians)
        if (part[0] < floors).any() or (part[1] > ceilings).any():
            below, above = chunk.rows < floors, chunk.rows > ceilings
            part = _moments(np.where(below | above, medians, chunk.rows), medians)
            part[4:] = below.sum(axis=0), above.sum(axis=0)
        return part

    lowest, highest, sums = medians, medians, np.zeros((4, len(medians)))
    for part in workspace.bags.scan(measure):
        lowest, highest = np.minimum(lowest, part[0]), np.maximum(highest, part[1])
        sums += part[2:]
    total, squares, n_below, n_above = sums
    n_instances, n_stray = workspace.bags.n_instances, n_below + n_above
    shift = total / (n_instances - n_stray)
    deviation = np.sqrt(np.maximum(squares / (n_instances - n_stray) - shift**2, 0))
    reached = [medians - lowest, highest - medians, np.where(n_stray, reaches, 0)]
    bound = _STANDING_OUT * np.max(reached, axis=0)
    return ColumnStatistics(
        lowest=np.where(n_below, medians - bound, lowest),
        highest=np.where(n_above, medians + bound, highest),
        mean=medians + shift,
        deviation=np.where(deviation, deviation, bound * np.sqrt(n_stray / n_instances)),
    )


def _moments(rows: Array, medians: Array) -> Array:
    extremes, sums = np.array([rows[0], rows[0]]), np.zeros((2, len(medians)))
    _add_moments(rows, medians, *extremes, *sums)
    return np.vstack([extremes, sums, np.zeros_like(sums)])


def _of_sparse(workspace: Workspace) -> ColumnStatistics:
    """All features are judged together."""
    bags, reach = workspace.bags, _ordinary_reach(np.sort(np.abs(workspace.sample().data)))
    lowest, highest, total, squares = np.zeros((4, bags.n_features))
    for rows in bags.scan(lambda chunk: chunk.rows):
        rows.sum_duplicates()
        values = rows.data.astype(np.float64)
        is_stray = np.abs(values) > _GAP * reach
        values[is_stray] = np.copysign(_STANDING_OUT * reach, values[is_stray])
        np.minimum.at(lowest, rows.indices, values)
        np.maximum.at(highest, rows.indices, values)
        np.add.at(total, rows.indices, values)
        np.add.at(squares, rows.indices, values**2)
    mean = total / bags.n_instances
    deviation = np.sqrt(np.maximum(squares / bags.n_instances - mean**2, 0))
    return ColumnStatistics(lowest, highest, mean, deviation)


@compiled_leaf
def _add_moments(
    rows: Array, origin: Array, lowest: Array, highest: Array, total: Array, squares: Array
) -> None:
    """Sums about an origin among the rows keep their digits however far the data is from zero."""
    for i in range(len(rows)):
        row = rows[i]
        for j in range(len(origin)):
            lowest[j] = row[j] if row[j] < lowest[j] else lowest[j]
            highest[j] = row[j] if row[j] > highest[j] else highest[j]
        for j in range(len(origin)):
            offset = row[j] - origin[j]
            total[j] += offset
            squares[j] += offset * offset
