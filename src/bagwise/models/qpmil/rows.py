"""Instance rows in the form that the QP solver asks for them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bagwise.bags import Bags
from bagwise.features.maps import weighted_sums
from bagwise.support.arrays import Array, Matrix


def _dense(rows: Matrix) -> Array:
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows)


def widen(weights: Array, kept: Array) -> Array:
    wide = np.zeros(len(kept))
    wide[kept] = weights
    return wide


@dataclass(frozen=True)
class SomeColumns:
    """Part of a matrix as the solver sees it, without a copy."""

    rows: Matrix
    kept: Array

    def __len__(self) -> int:
        return int(self.rows.shape[0])

    def __matmul__(self, weights: Array) -> Array:
        return weighted_sums(self.rows, widen(weights, self.kept))

    def __getitem__(self, rows: Array) -> Array:
        return _dense(self.rows[rows]).compress(self.kept, axis=1)


@dataclass(frozen=True)
class StreamedRows:
    """All instances as the solver sees them, a chunk at a time."""

    bags: Bags

    def __len__(self) -> int:
        return self.bags.n_instances

    def __matmul__(self, weights: Array) -> Array:
        return np.concatenate(
            list(self.bags.scan(lambda chunk: weighted_sums(chunk.rows, weights)))
        )

    def __getitem__(self, rows: Array) -> Array:
        return _dense(self.bags.take(rows))
