"""Copy a table's feature columns into one matrix, bag after bag."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from bagwise.readers.grouping import Grouping
from bagwise.support.arrays import Array
from bagwise.support.threads import thread_map

_TILE_VALUES = 2**18  # turning columns into rows is quick only within the cache


@dataclass(frozen=True)
class Arena:
    """The memory under a large table's numbers, which the matrix takes over to halve the peak.

    The values of the table's rows from `bounds[k]` on lie in `memory[bounds[k]:]`. So a matrix that
    is no wider, and is written block by block, overwrites only what has been copied already.
    """

    memory: Array
    bounds: list[int]


def to_matrix(
    columns: Mapping[str, Any], grouping: Grouping, arena: Arena | None = None
) -> tuple[Array, int]:
    """From float columns: the matrix, with NaN for blanks, and how many values are missing.

    With an arena, the table that it belongs to must not be used afterwards.
    """
    table = pa.table(dict(columns))
    n_rows, width = table.shape
    narrow = all(kind == pa.float32() for kind in table.schema.types)
    places = None if isinstance(grouping.order, slice) else np.argsort(grouping.order)
    if arena and places is None and not narrow and width <= arena.memory.shape[1] <= 2 * width:
        matrix = arena.memory.ravel()[: n_rows * width].reshape(n_rows, width)
        return matrix, _fill_in_order(matrix, table, arena.bounds)

    matrix = np.empty(table.shape, np.float32 if narrow else np.float64)
    tiles = _tiles(table)
    return matrix, sum(thread_map(lambda tile: _copy(*tile, matrix, places), tiles))


def _tiles(table: Any) -> list[tuple[int, Any]]:
    """Batches of rows, each with the position of its first."""
    batches = table.to_batches(max(64, _TILE_VALUES // table.num_columns))
    starts = np.cumsum([0, *map(len, batches)]).tolist()
    return [(start, batch) for start, batch in zip(starts, batches, strict=False) if len(batch)]


def _copy(start: int, batch: Any, matrix: Array, places: Array | None = None) -> int:
    """Returns the number of missing values."""
    values = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
    rows = slice(start, start + len(batch))
    matrix[rows if places is None else places[rows]] = values
    return int(np.count_nonzero(np.isnan(values)))


def _fill_in_order(matrix: Array, table: Any, bounds: list[int]) -> int:
    def as_rows(rows: slice) -> tuple[Array, int]:
        block = np.empty_like(matrix[rows])
        return block, sum(_copy(*tile, block) for tile in _tiles(table[rows]))

    spans, n_missing = [slice(*pair) for pair in pairwise(bounds)], 0
    for rows, (block, count) in zip(spans, thread_map(as_rows, spans), strict=True):
        matrix[rows] = block
        n_missing += count
    return n_missing
