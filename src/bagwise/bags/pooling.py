"""Reduce each bag's rows to one row, a chunk at a time."""

from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse

from bagwise.bags.container import Bags, Chunk
from bagwise.support.arrays import Array, Matrix
from bagwise.support.compiled import compiled_leaf

# "softmax" is log mean exp, a smooth maximum.
Pooling: TypeAlias = Literal["mean", "max", "min", "softmax"]

_SUM, _MAX, _MIN = range(3)

# How the parts of a bag that lie in different chunks are joined, and the value to start from.
_JOIN = {
    "mean": (np.add, 0.0),
    "max": (np.maximum, -np.inf),
    "min": (np.minimum, np.inf),
    "softmax": (np.logaddexp, -np.inf),
}


def pool(bags: Bags, how: Pooling) -> Array:
    """One float64 row a bag."""
    return pool_many(bags, lambda rows: [rows], [how])[0]


def pool_many(
    bags: Bags,
    expand: Callable[[Matrix], Sequence[Matrix]],
    hows: Sequence[Pooling],
    width: int = 0,
) -> list[Array]:
    """In one pass, pool each of the matrices that `expand` makes of the rows in its own way."""

    def reduce(chunk: Chunk) -> tuple[slice, list[Array]]:
        pairs = zip(expand(chunk.rows), hows, strict=True)
        return chunk.bags, [reduce_segments(rows, chunk.offsets, how) for rows, how in pairs]

    totals: list[Array] = []
    for span, parts in bags.scan(reduce, width):
        pairs = list(zip(parts, hows, strict=True))
        totals = totals or [np.full((len(bags), p.shape[1]), _JOIN[how][1]) for p, how in pairs]
        for total, (part, how) in zip(totals, pairs, strict=True):
            _JOIN[how][0](total[span], part, out=total[span])
    for total, how in zip(totals, hows, strict=True):
        if how == "mean":
            total /= bags.sizes[:, None]
        elif how == "softmax":
            total -= np.log(bags.sizes)[:, None]
    return totals


def reduce_segments(rows: Matrix, offsets: Array, how: Pooling) -> Array:
    """Each segment's sum (for "mean"), maximum, minimum or log sum exp (for "softmax")."""
    if how == "softmax":
        peaks = reduce_segments(rows, offsets, "max")
        shifted = rows - np.repeat(peaks, np.diff(offsets), axis=0)
        return np.asarray(peaks + np.log(reduce_segments(np.exp(shifted), offsets, "mean")))
    operation = {"mean": _SUM, "max": _MAX, "min": _MIN}[how]
    out = np.zeros((len(offsets) - 1, rows.shape[1]))
    if sparse.issparse(rows):
        rows.sum_duplicates()
        counts = np.zeros(rows.shape[1], np.int64)
        _reduce_sparse(rows.data, rows.indices, rows.indptr, offsets, operation, counts, out)
    else:
        _reduce_dense(np.ascontiguousarray(rows), offsets, operation, out)
    return out


@compiled_leaf
def _join(total: float, value: float, operation: int) -> float:
    if operation == _SUM:
        return total + value
    return max(total, value) if operation == _MAX else min(total, value)


@compiled_leaf
def _reduce_dense(rows: Array, offsets: Array, operation: int, out: Array) -> None:
    for segment in range(len(out)):
        total, first = out[segment], rows[offsets[segment]]
        for column in range(len(total)):
            total[column] = first[column]
        for row in rows[offsets[segment] + 1 : offsets[segment + 1]]:
            for column in range(len(total)):
                total[column] = _join(total[column], np.float64(row[column]), operation)


@compiled_leaf
def _reduce_sparse(
    values: Array,
    columns: Array,
    row_starts: Array,
    offsets: Array,
    operation: int,
    counts: Array,
    out: Array,
) -> None:
    for segment in range(len(out)):
        total, size = out[segment], offsets[segment + 1] - offsets[segment]
        entries = range(row_starts[offsets[segment]], row_starts[offsets[segment + 1]])
        for entry in entries:
            column, value = columns[entry], np.float64(values[entry])
            total[column] = _join(total[column], value, operation) if counts[column] else value
            counts[column] += 1
        for entry in entries:
            column = columns[entry]
            if 0 < counts[column] < size:  # the other rows hold zeros
                total[column] = _join(total[column], 0.0, operation)
            counts[column] = 0
