"""Where the rows of a `Bags` come from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Protocol, TypeAlias, cast

import numpy as np
from scipy import sparse

from bagwise.support.arrays import Array, Matrix

Rows: TypeAlias = slice | Array


class RowSource(Protocol):
    """A matrix that is read a few rows at a time, possibly from several threads.

    One whose rows come from files can have two more members, which let a cluster read it:

    - `file_row_bytes`, the size of a row in the files;
    - `excerpt(rows)`, a source of these rows alone that pickles without anything of the others.
    """

    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def is_sparse(self) -> bool: ...

    def read(self, rows: Rows) -> Matrix:
        """These rows, as a float array or a CSR array. Callers do not write to the result."""


def file_row_bytes(source: object) -> int:
    """Zero for rows in memory, and for a source or piece that does not say."""
    return getattr(source, "file_row_bytes", 0)


def float_dtype(*dtypes: np.dtype[Any]) -> np.dtype[Any]:
    """float32 where the data has no more digits than that, and float64 otherwise."""
    narrow = all(dtype.kind == "f" and dtype.itemsize <= 4 for dtype in dtypes)
    return np.dtype(np.float32 if narrow else np.float64)


def stack(parts: Sequence[Matrix], dtype: np.dtype[Any], is_sparse: bool) -> Matrix:
    """One matrix from parts of equal width."""
    if is_sparse:
        return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr", dtype=dtype)
    parts = [part.toarray() if sparse.issparse(part) else part for part in parts]
    if len(parts) == 1:
        return np.ascontiguousarray(parts[0], dtype)
    return np.concatenate(parts, dtype=dtype)


class MatrixSource:
    """Rows of one matrix in memory."""

    is_matrix = True  # so all its rows can be read at once

    def __init__(self, matrix: Matrix) -> None:
        self.is_sparse = sparse.issparse(matrix)
        self.matrix = sparse.csr_array(matrix) if self.is_sparse else np.asarray(matrix)
        self.shape = self.matrix.shape
        self.dtype = float_dtype(self.matrix.dtype)

    def read(self, rows: Rows) -> Matrix:
        return stack([self.matrix[rows]], self.dtype, self.is_sparse)


class PieceSource:
    """Rows of several matrices, one after another.

    A piece needs only `shape`, `dtype` and indexing by a slice or a sorted index array, so it
    can stand for a file that is opened on demand. It then has `file_row_bytes` and `excerpt` too.
    """

    def __init__(self, pieces: Sequence[Matrix], is_sparse: bool = False) -> None:
        self.pieces = pieces
        self.offsets = np.cumsum([0, *(piece.shape[0] for piece in pieces)])
        self.shape = (int(self.offsets[-1]), pieces[0].shape[1])
        self.dtype = float_dtype(*{piece.dtype for piece in pieces})
        self.is_sparse = is_sparse

    @cached_property
    def file_row_bytes(self) -> int:
        return min(map(file_row_bytes, self.pieces))

    def read(self, rows: Rows) -> Matrix:
        return stack([piece[own] for piece, own in self._runs(rows)], self.dtype, self.is_sparse)

    def excerpt(self, rows: Rows) -> "PieceSource":
        part = PieceSource([piece.excerpt(own) for piece, own in self._runs(rows)], self.is_sparse)
        part.dtype = self.dtype  # other pieces may have more digits
        return part

    def _runs(self, rows: Rows) -> Iterator[tuple[Matrix, Rows]]:
        """Each ascending run of these rows within a piece, and that piece."""
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(self.shape[0])
            first, last = self.offsets.searchsorted([start, stop - 1], side="right") - 1
            for owner in range(first, last + 1):
                begin, end = self.offsets[owner : owner + 2].tolist()
                yield self.pieces[owner], slice(max(start, begin) - begin, min(stop, end) - begin)
            return
        owners = np.searchsorted(self.offsets, rows, side="right") - 1
        breaks = np.flatnonzero((np.diff(owners) != 0) | (np.diff(rows) <= 0)) + 1
        for start, stop in pairwise([0, *breaks, len(rows)]):
            owner = owners[start]
            yield self.pieces[owner], as_slice(rows[start:stop] - self.offsets[owner])


@dataclass(frozen=True)
class PartOfPiece:
    """A piece made of some rows of another, which are still unread."""

    piece: Matrix
    rows: Rows

    @cached_property
    def _positions(self) -> Array:
        rows = self.rows
        return np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows

    @property
    def shape(self) -> tuple[int, int]:
        rows = self.rows
        return rows.stop - rows.start if isinstance(rows, slice) else len(rows), self.piece.shape[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        return cast(np.dtype[Any], self.piece.dtype)

    def __getitem__(self, rows: Rows) -> Matrix:
        return self.piece[as_slice(self._positions[rows])]


def as_slice(rows: Array) -> Rows:
    """A slice in place of consecutive indices, since it reads without a copy."""
    consecutive = rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all()
    return slice(int(rows[0]), int(rows[-1]) + 1) if consecutive else rows
