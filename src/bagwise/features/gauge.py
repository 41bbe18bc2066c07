"""Four cheap measures of single instances, against those of the training bags."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from bagwise.support.arrays import Array, Matrix
from bagwise.support.compiled import compiled_leaf
from bagwise.support.stored import stored

N_MEASURES = 4

_AXES_A_SET = 4
_WIDTHS = (48, 96)  # from which on there are two sets, and four
_ROWS_FOR_AXES = 512
_BYTE = 127
_POWER_STEPS = 2
_LEAST_VARIANCE = 0.1  # of the median feature's, so that a feature never seen has a finite weight
_LARGEST = 1e18  # whose square single precision still holds


class Moments(NamedTuple):
    """Of each feature over some rows."""

    n_rows: int
    centre: Array
    variances: Array

    @classmethod
    def of(cls, rows: Matrix) -> Self:
        n_rows, width = rows.shape
        if sparse.issparse(rows):
            values = rows.data.astype(np.float64)
            centre, squares = (np.bincount(rows.indices, values**p, width) / n_rows for p in (1, 2))
            return cls(n_rows, centre, np.maximum(squares - centre**2, 0))
        centre = rows.mean(axis=0, dtype=np.float64)
        centred = rows - centre.astype(rows.dtype)
        squares = np.einsum("ij,ij->j", centred, centred).astype(np.float64)
        return cls(n_rows, centre, squares / n_rows)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        counts, centres, variances = map(np.array, zip(*parts, strict=True))
        shares = counts / counts.sum()
        centre = shares @ centres
        return cls(int(counts.sum()), centre, shares @ (variances + (centres - centre) ** 2))


@stored("gauge")
@dataclass(frozen=True, eq=False)
class Gauge:
    """`weights` standardise the features.

    `axes` come in sets of four, which a bag's rows take in turns, so that many cost as much as few.
    They are held as bytes, which `axis_unit` scales. Sparse features have none.
    """

    centre: Array
    weights: Array
    axes: Array
    axis_unit: float

    @classmethod
    def of(cls, rows: Matrix, chosen: Array, moments: Moments, rng: np.random.Generator) -> Self:
        """From the chosen rows, whose moments these are."""
        _, centre, variances = moments
        varying = variances[variances > 1e-12 * centre**2]
        floor = _LEAST_VARIANCE * np.median(varying) if len(varying) else 1.0
        weights = np.minimum((variances + floor) ** -0.5, _LARGEST).astype(np.float32)
        centre = np.clip(centre, -_LARGEST, _LARGEST).astype(np.float32)
        if sparse.issparse(rows):
            return cls(centre, weights, np.empty((0, _AXES_A_SET, len(centre)), np.int8), 0.0)
        some = rows[chosen[:: -(-len(chosen) // _ROWS_FOR_AXES)]]
        some -= centre
        some *= weights
        axes = _main_axes(some, rng)
        unit = float(np.abs(axes).max()) / _BYTE or 1.0
        return cls(centre, weights, np.rint(axes / unit).astype(np.int8), unit)

    @cached_property
    def _scaled_axes(self) -> Array:
        """So that one set gives, on average, the squared distance along all."""
        return np.asarray(self.axes * self.axis_unit * np.sqrt(len(self.axes)), np.float32)

    @cached_property
    def _centre_length(self) -> float:
        return float(np.linalg.norm(self.centre.astype(np.float64))) or 1.0

    def measure(self, rows: Matrix, chosen: Array, turns: Array, out: Array) -> None:
        """Write four numbers for each chosen row. `turns` are the rows' numbers in their bags.

        They are its squared length, its squared distance from the centre in standard units, the
        part of that which lies along the axes, and its length in the centre's direction.
        """
        if len(self.axes):
            if sparse.issparse(rows):
                rows, chosen = rows[chosen].toarray(), np.arange(len(chosen))
            _measure_dense(rows, chosen, turns, self.centre, self.weights, self._scaled_axes, out)
        else:
            rows = rows if sparse.issparse(rows) else sparse.csr_array(rows)
            parts = rows.data, rows.indices, rows.indptr
            _measure_sparse(*parts, chosen, self.centre, self.weights, out)
        out[:, 3] /= self._centre_length


def _main_axes(rows: Array, rng: np.random.Generator) -> Array:
    """Roughly the first principal axes, for at most half the dimensions; the others are zero."""
    width = rows.shape[1]
    n_axes = _AXES_A_SET * 2 ** sum(width >= least for least in _WIDTHS)
    found = rng.standard_normal((width, min(n_axes, width // 2)), np.float32)
    for _ in range(_POWER_STEPS):
        found = np.linalg.qr((found.T @ rows.T @ rows).T)[0]
    axes = np.zeros((n_axes, width), np.float32)
    axes[: found.shape[1]] = found.T
    return np.ascontiguousarray(axes.reshape(_AXES_A_SET, -1, width).swapaxes(0, 1))


@compiled_leaf
def _measure_dense(
    rows: Array, chosen: Array, turns: Array, centre: Array, weights: Array, sets: Array, out: Array
) -> None:
    for place in range(len(chosen)):
        row, axes = rows[chosen[place]], sets[turns[place] & (len(sets) - 1)]
        length = distance = product = first = second = third = fourth = rows.dtype.type(0)
        for j in range(len(row)):
            standard = (row[j] - centre[j]) * weights[j]
            length += row[j] * row[j]
            product += row[j] * centre[j]
            distance += standard * standard
            first += standard * axes[0, j]
            second += standard * axes[1, j]
            third += standard * axes[2, j]
            fourth += standard * axes[3, j]
        out[place, 0], out[place, 1], out[place, 3] = length, distance, product
        out[place, 2] = first**2 + second**2 + third**2 + fourth**2


@compiled_leaf
def _measure_sparse(
    values: Array,
    columns: Array,
    row_starts: Array,
    chosen: Array,
    centre: Array,
    weights: Array,
    out: Array,
) -> None:
    of_zeros = 0.0
    for j in range(len(centre)):
        of_zeros += np.float64(centre[j] * weights[j]) ** 2
    for place in range(len(chosen)):
        length, distance, product = 0.0, of_zeros, 0.0
        for entry in range(row_starts[chosen[place]], row_starts[chosen[place] + 1]):
            value, j = np.float64(values[entry]), columns[entry]
            length += value**2
            product += value * centre[j]
            distance += value * (value - 2 * centre[j]) * weights[j] ** 2
        out[place, 0], out[place, 1] = length, max(distance, 0.0)
        out[place, 2], out[place, 3] = 0.0, product
