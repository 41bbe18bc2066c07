"""Copy a table's feature columns into one matrix, bag after bag."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from bagwise.readers.grouping import Grouping
from bagwise.support.arrays import Array
from bagwise.support.threads import thread_map

_BLOCK_VALUES = 2**18  # turning columns into rows is quick only within the cache


def to_matrix(columns: Mapping[str, Any], grouping: Grouping) -> tuple[Array, int]:
    """From float columns: the matrix, with NaN for blanks, and how many values are missing."""
    table = pa.table(dict(columns))
    narrow = all(kind == pa.float32() for kind in table.schema.types)
    matrix = np.empty(table.shape, np.float32 if narrow else np.float64)
    batches = [b for b in table.to_batches(max(64, _BLOCK_VALUES // len(columns))) if b.num_rows]
    starts = np.cumsum([0, *(batch.num_rows for batch in batches)])
    places = None if isinstance(grouping.order, slice) else np.argsort(grouping.order)

    def copy(number: int) -> int:
        block = batches[number].to_tensor(null_to_nan=True, row_major=False).to_numpy()
        rows = slice(starts[number], starts[number + 1])
        matrix[rows if places is None else places[rows]] = block
        return int(np.count_nonzero(np.isnan(block)))

    return matrix, sum(thread_map(copy, range(len(batches))))
