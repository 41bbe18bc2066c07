"""Reduce each bag's rows to one row, a chunk at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, Literal, TypeAlias

import numpy as np
from scipy import sparse

from bagwise.bags.container import Bags, Chunk
from bagwise.support.arrays import Array, Matrix
from bagwise.support.compiled import compiled_leaf, compiled_part

_SUM, _MAX, _MIN = range(3)


class Pooler(ABC):
    """A way to pool that needs only part of a bag at a time.

    A state is an array with one row a bag, and may be wider than the result. A model file can hold
    a subclass that is a frozen dataclass marked `@stored`.
    """

    state_width: ClassVar[int] = 1  # values of a state for each column

    @abstractmethod
    def reduce(self, rows: Matrix, offsets: Array) -> Array:
        """The state of each segment, `rows[offsets[i] : offsets[i + 1]]`."""

    @abstractmethod
    def merge(self, earlier: Array, later: Array) -> Array:
        """The states of bags, from those of two consecutive parts of them."""

    def finish(self, states: Array, sizes: Array) -> Array:
        """The result for whole bags of these sizes. It may overwrite `states`."""
        return states


class _Sum(Pooler):
    def reduce(self, rows: Matrix, offsets: Array) -> Array:
        return _reduce_segments(rows, offsets, _SUM)

    def merge(self, earlier: Array, later: Array) -> Array:
        return np.asarray(earlier + later)


class _Mean(_Sum):
    def finish(self, states: Array, sizes: Array) -> Array:
        states /= sizes[:, None]
        return states


class _Max(Pooler):
    def reduce(self, rows: Matrix, offsets: Array) -> Array:
        return _reduce_segments(rows, offsets, _MAX)

    def merge(self, earlier: Array, later: Array) -> Array:
        return np.asarray(np.maximum(earlier, later))


class _Min(Pooler):
    def reduce(self, rows: Matrix, offsets: Array) -> Array:
        return _reduce_segments(rows, offsets, _MIN)

    def merge(self, earlier: Array, later: Array) -> Array:
        return np.asarray(np.minimum(earlier, later))


class _SoftMax(Pooler):
    """log mean exp, a smooth maximum. The state is log sum exp."""

    def reduce(self, rows: Matrix, offsets: Array) -> Array:
        peaks = _reduce_segments(rows, offsets, _MAX)
        shifted = rows - np.repeat(peaks, np.diff(offsets), axis=0)
        return np.asarray(peaks + np.log(_reduce_segments(np.exp(shifted), offsets, _SUM)))

    def merge(self, earlier: Array, later: Array) -> Array:
        return np.asarray(np.logaddexp(earlier, later))

    def finish(self, states: Array, sizes: Array) -> Array:
        states -= np.log(sizes)[:, None]
        return states


class Highest(Pooler):
    """Where in its bag each column's highest values are, the highest first; −1 beyond the bag.

    The result has the axes bag, column and rank. A state adds the values and the part's size.
    """

    def __init__(self, count: int) -> None:
        self._count = count

    def reduce(self, rows: Matrix, offsets: Array) -> Array:
        states = np.empty((len(offsets) - 1, 3, rows.shape[1], self._count))
        states[:, 0], states[:, 1], states[:, 2] = -np.inf, -1, np.diff(offsets)[:, None, None]
        _keep_highest(rows, offsets, states)
        return states

    def merge(self, earlier: Array, later: Array) -> Array:
        merged = np.empty_like(earlier)
        _merge_highest(earlier, later, merged)
        return merged

    def finish(self, states: Array, sizes: Array) -> Array:
        return states[:, 1].astype(np.int64)


Pooling: TypeAlias = Pooler | Literal["mean", "sum", "min", "max", "softmax"]

# Model files hold these names.
_NAMED = {"mean": _Mean(), "sum": _Sum(), "min": _Min(), "max": _Max(), "softmax": _SoftMax()}


def pool(bags: Bags, pooling: Pooling) -> Array:
    """One float64 row a bag."""
    return pool_many(bags, lambda rows: [rows], [pooling])[0]


def pool_many(
    bags: Bags,
    expand: Callable[[Matrix], Sequence[Matrix]],
    poolings: Sequence[Pooling],
    width: int = 0,
) -> list[Array]:
    """In one pass, pool each of the matrices that `expand` makes of the rows in its own way."""
    poolers = [each if isinstance(each, Pooler) else _NAMED[each] for each in poolings]

    def reduce(chunk: Chunk) -> tuple[slice, list[Array]]:
        pairs = zip(poolers, expand(chunk.rows), strict=True)
        return chunk.bags, [pooler.reduce(rows, chunk.offsets) for pooler, rows in pairs]

    totals: list[Array] = []
    n_begun = 0
    for span, parts in bags.scan(reduce, width):
        totals = totals or [np.empty((len(bags), *part.shape[1:])) for part in parts]
        for pooler, total, part in zip(poolers, totals, parts, strict=True):
            states, n_continued = total[span], n_begun - span.start
            states[n_continued:] = part[n_continued:]
            if n_continued:  # the chunk's first bag began in an earlier one
                states[:1] = pooler.merge(states[:1], part[:1])
        n_begun = span.stop
    return [
        pooler.finish(total, bags.sizes) for pooler, total in zip(poolers, totals, strict=False)
    ]


def _reduce_segments(rows: Matrix, offsets: Array, operation: int) -> Array:
    """Each segment's sum, maximum or minimum, in float64."""
    out = np.zeros((len(offsets) - 1, rows.shape[1]))
    if sparse.issparse(rows):
        rows.sum_duplicates()
        counts = np.zeros(rows.shape[1], np.int64)
        _reduce_sparse(rows.data, rows.indices, rows.indptr, offsets, operation, counts, out)
    else:
        _reduce_dense(np.ascontiguousarray(rows), offsets, operation, out)
    return out


@compiled_part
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
        for i in range(offsets[segment] + 1, offsets[segment + 1]):
            for column in range(len(total)):
                total[column] = _join(total[column], np.float64(rows[i, column]), operation)


@compiled_leaf
def _keep_highest(rows: Array, offsets: Array, states: Array) -> None:
    for segment in range(len(states)):
        for column in range(rows.shape[1]):
            values, places = states[segment, 0, column], states[segment, 1, column]
            for i in range(offsets[segment], offsets[segment + 1]):
                value, rank = rows[i, column], len(values) - 1
                if value > values[rank]:
                    while rank and value > values[rank - 1]:
                        values[rank], places[rank] = values[rank - 1], places[rank - 1]
                        rank -= 1
                    values[rank], places[rank] = value, i - offsets[segment]


@compiled_leaf
def _merge_highest(earlier: Array, later: Array, merged: Array) -> None:
    for bag in range(len(merged)):
        for column in range(merged.shape[2]):
            first, second, out = (
                earlier[bag, :, column],
                later[bag, :, column],
                merged[bag, :, column],
            )
            i = j = 0
            for rank in range(out.shape[1]):
                if second[0, j] > first[0, i]:
                    out[0, rank], out[1, rank] = second[0, j], second[1, j] + first[2, 0]
                    j += 1
                else:
                    out[0, rank], out[1, rank] = first[0, i], first[1, i]
                    i += 1
                out[2, rank] = first[2, 0] + second[2, 0]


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
