"""Where the rows of a `Bags` come from."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Protocol, TypeAlias

import numpy as np
from scipy import sparse

from bagwise.support.arrays import Array, Matrix

Rows: TypeAlias = slice | Array


class RowSource(Protocol):
    """A matrix that is read a few rows at a time, possibly from several threads."""

    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def is_sparse(self) -> bool: ...

    def read(self, rows: Rows) -> Matrix:
        """These rows, as a float array or a CSR array. Callers do not write to the result."""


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
    can stand for a file that is opened on demand.
    """

    def __init__(self, pieces: Sequence[Matrix], is_sparse: bool = False) -> None:
        self.pieces = pieces
        self.offsets = np.cumsum([0, *(piece.shape[0] for piece in pieces)])
        self.shape = (int(self.offsets[-1]), pieces[0].shape[1])
        self.dtype = float_dtype(*{piece.dtype for piece in pieces})
        self.is_sparse = is_sparse

    def read(self, rows: Rows) -> Matrix:
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(self.shape[0]))
        owners = np.searchsorted(self.offsets, rows, side="right") - 1
        breaks = np.flatnonzero((np.diff(owners) != 0) | (np.diff(rows) <= 0)) + 1
        parts = [
            self.pieces[owners[start]][as_slice(rows[start:stop] - self.offsets[owners[start]])]
            for start, stop in pairwise([0, *breaks, len(rows)])
        ]
        return stack(parts, self.dtype, self.is_sparse)


def as_slice(rows: Array) -> Rows:
    """A slice in place of consecutive indices, since it reads without a copy."""
    consecutive = rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all()
    return slice(int(rows[0]), int(rows[-1]) + 1) if consecutive else rows
