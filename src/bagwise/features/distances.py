"""Euclidean distances through one matrix product."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from bagwise.features.maps import RowMap
from bagwise.support.arrays import Array, Matrix
from bagwise.support.compiled import compiled_leaf
from bagwise.support.stored import stored


def squared_norms(rows: Matrix) -> Array:
    if sparse.issparse(rows):
        return np.asarray(rows.multiply(rows).sum(axis=1))
    return np.asarray(np.vecdot(rows, rows))


class Points:
    """Fixed points, prepared for measuring many rows against them."""

    def __init__(self, points: Matrix) -> None:
        self.points = points
        self.norms = squared_norms(points)
        self._columns = points.T.tocsr() if sparse.issparse(points) else points.T

    def products(self, rows: Matrix) -> Array:
        """The dense matrix of inner products, one column a point."""
        products = rows @ self._columns
        return np.asarray(products.toarray() if sparse.issparse(products) else products)

    def squared_distances(self, rows: Matrix) -> Array:
        """Good to the dtype's precision in absolute terms, which is enough inside a kernel."""
        out = self.products(rows)
        _complete_squares(out, squared_norms(rows), self.norms)
        return out

    def distances(self, rows: Matrix) -> Array:
        """Accurate even for a row that lies on a point, where the root magnifies rounding."""
        out, row_norms = self.products(rows), squared_norms(rows)
        n_cancelled = np.empty(len(out), np.int32)
        # ‖x‖² + ‖c‖² − 2x·c has lost half its digits once it is this small a share of ‖x‖².
        share = np.sqrt(np.finfo(out.dtype).eps)
        _complete_roots(out, row_norms, self.norms, share, n_cancelled)
        if not sparse.issparse(rows):
            _redo_cancelled(out, rows, self.points, n_cancelled)
        elif n_cancelled.any():
            row, point = np.nonzero(out < 0)
            out[row, point] = np.sqrt(squared_norms(rows[row] - self.points[point]))
        return out


@dataclass(frozen=True, eq=False)
class AgainstPoints(RowMap):
    """A map with one column for each of some fixed points."""

    points: Matrix

    @property
    def own_width(self) -> int:
        return int(self.points.shape[0])

    @cached_property
    def prepared(self) -> Points:
        return Points(self.points)


@stored("distances")
@dataclass(frozen=True, eq=False)
class Distances(AgainstPoints):
    """The Euclidean distance to each point."""

    def apply(self, rows: Matrix) -> Array:
        return self.prepared.distances(rows)


@stored("squared distances")
@dataclass(frozen=True, eq=False)
class SquaredDistances(AgainstPoints):
    """The squared distance to each point, in the points' own precision."""

    def apply(self, rows: Matrix) -> Array:
        return self.prepared.squared_distances(rows.astype(self.points.dtype, copy=False))


@stored("norms")
@dataclass(frozen=True, eq=False)
class Norms(RowMap):
    """Each row's Euclidean and city-block length."""

    def apply(self, rows: Matrix) -> Array:
        return np.column_stack([np.sqrt(squared_norms(rows)), abs(rows).sum(axis=1)])


@compiled_leaf
def _complete_squares(products: Array, row_norms: Array, point_norms: Array) -> None:
    zero = products.dtype.type(0)
    for i in range(len(row_norms)):
        row, norm = products[i], row_norms[i]
        for j in range(len(point_norms)):
            square = norm + point_norms[j] - (row[j] + row[j])
            row[j] = square if square > zero else zero


@compiled_leaf
def _complete_roots(
    products: Array, row_norms: Array, point_norms: Array, share: float, n_cancelled: Array
) -> None:
    """Turn products into distances in place, marking with −1 those that cannot be trusted."""
    mark = products.dtype.type(-1)
    for i in range(len(row_norms)):
        row, norm, count = products[i], row_norms[i], np.int32(0)
        for j in range(len(point_norms)):
            square = norm + point_norms[j] - (row[j] + row[j])
            cancelled = square <= share * norm
            row[j] = mark if cancelled else np.sqrt(abs(square))
            count = np.int32(count + cancelled)
        n_cancelled[i] = count


@compiled_leaf
def _redo_cancelled(distances: Array, rows: Array, points: Array, n_cancelled: Array) -> None:
    for i in range(len(rows)):
        if n_cancelled[i]:
            for j in range(len(points)):
                if distances[i, j] < 0:
                    square = 0.0
                    for column in range(rows.shape[1]):
                        square += (rows[i, column] - points[j, column]) ** 2
                    distances[i, j] = np.sqrt(square)
