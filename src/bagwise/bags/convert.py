"""Turn whatever a caller passes as bags into `Bags`."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from bagwise.bags.container import Bags
from bagwise.bags.sources import PieceSource, stack
from bagwise.support import memory
from bagwise.support.arrays import Matrix
from bagwise.support.errors import BagwiseError


def as_bags(X: Any) -> Bags:
    """`Bags` as they are, or from a sequence of 2-D arrays, sparse matrices or data frames."""
    if isinstance(X, Bags):
        if not len(X):
            raise BagwiseError("No bags were given.")
        return X
    is_table = hasattr(X, "columns") or sparse.issparse(X)
    if is_table or isinstance(X, str | Mapping) or not isinstance(X, Iterable):
        raise BagwiseError(
            f"X must be a sequence of 2-D arrays, one a bag, not a {type(X).__name__}; "
            "read_bags makes bags from a table, and its result has them in .bags."
        )
    given = list(X)
    if not given:
        raise BagwiseError("No bags were given.")
    names = _column_names(given[0])
    pieces = [_as_matrix(bag, position, names) for position, bag in enumerate(given)]
    for position, piece in enumerate(pieces):
        if piece.shape[1] != pieces[0].shape[1]:
            raise BagwiseError(
                f"Bag {position} has {piece.shape[1]:,} features, "
                f"but bag 0 has {pieces[0].shape[1]:,}."
            )
    source = PieceSource(pieces, is_sparse=any(map(sparse.issparse, pieces)))
    n_bytes = source.shape[0] * source.shape[1] * source.dtype.itemsize
    # One matrix is quicker to read than many, but a large copy is not worth its memory.
    small = source.is_sparse or n_bytes <= memory.budget() // 16
    rows = stack(pieces, source.dtype, source.is_sparse) if small else source
    return Bags(rows, np.diff(source.offsets), feature_names=names)


def _column_names(bag: Any) -> list[str] | None:
    columns = list(getattr(bag, "columns", ()))
    return columns if columns and all(isinstance(name, str) for name in columns) else None


def _as_matrix(bag: Any, position: int, names: list[str] | None) -> Matrix:
    if names is not None and (own_names := _column_names(bag)) not in (None, names):
        if set(own_names or ()) != set(names):
            raise BagwiseError(f"Bag {position} has other column names than bag 0.")
        bag = bag[names]
    try:
        matrix = sparse.csr_array(bag) if sparse.issparse(bag) else np.asarray(bag)
        if matrix.dtype.kind not in "fiubc":
            matrix = matrix.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise BagwiseError(f"Bag {position} is not a table of numbers: {error}.") from error
    if matrix.dtype.kind == "c":
        raise BagwiseError(f"Bag {position} holds complex numbers, which are not supported.")
    if matrix.shape[:1] == (0,):
        raise BagwiseError(f"Bag {position} is empty.")
    if matrix.ndim != 2:
        raise BagwiseError(
            f"Bag {position} has shape {matrix.shape}, but each bag must be 2-D, "
            "with one instance a row."
        )
    return matrix
