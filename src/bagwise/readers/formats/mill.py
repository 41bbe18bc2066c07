"""The MILL toolbox's rows: instance name, bag name, label, then values or `index:value` pairs."""

import numpy as np
from scipy import sparse

from bagwise.readers.formats.source import Source, from_rows
from bagwise.support.arrays import Matrix
from bagwise.support.errors import BagwiseError

_MAX_FEATURES = 2**24


def read_mill(lines: list[str], least_width: int | None) -> Source:
    rows = [line.replace(",", " ").split(maxsplit=3) for line in lines]
    if not rows or min(map(len, rows)) < 3:
        raise BagwiseError("each row needs an instance name, a bag name, a label and features.")
    names, ids, labels = np.array([row[:3] for row in rows], dtype=object).T
    if not np.isin(labels, ("0", "1", "-1", "+1")).all():
        raise BagwiseError(
            "its third column is not a label of 0, 1 or -1 as in a MILL file, and there is no "
            ".names file beside it as for C4.5."
        )
    values = ["".join(row[3:]) for row in rows]
    if any(":" in row for row in values):
        matrix = _sparse_rows(values, least_width or 0)
    elif len({len(row.split()) for row in values}) > 1 or not values[0]:
        raise BagwiseError("its rows differ in length, or have no features.")
    else:
        matrix = np.loadtxt(values, ndmin=2, comments=None)
    return from_rows(matrix, ids, labels.astype(np.int64), "MILL", names)


def _sparse_rows(values: list[str], least_width: int) -> Matrix:
    entries = [entry.split(":") for row in values for entry in row.split()]
    if wrong := next((entry for entry in entries if len(entry) != 2), None):
        raise BagwiseError(f"its rows are sparse, but {':'.join(wrong)!r} is not index:value.")
    pairs = np.array(entries, float)
    indices = pairs[:, 0]
    if not ((indices >= 1) & (indices <= _MAX_FEATURES) & (indices == np.floor(indices))).all():
        raise BagwiseError(f"its feature indices must run from 1 to at most {_MAX_FEATURES:,}.")
    starts = np.cumsum([0, *(row.count(":") for row in values)])
    shape = (len(values), max(int(indices.max()), least_width))
    return sparse.csr_array((pairs[:, 1], indices.astype(np.int64) - 1, starts), shape)
