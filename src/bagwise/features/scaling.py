"""Scale features so that unseen values cannot blow up."""

from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias

import numpy as np
from scipy import sparse

from bagwise.bags.container import Chunk
from bagwise.features.maps import RowMap
from bagwise.features.workspace import Workspace, shared
from bagwise.support.arrays import Array, Matrix
from bagwise.support.compiled import compiled_leaf
from bagwise.support.parameters import ONE_SCALE, SCALE, Searchable
from bagwise.support.stored import stored

Scale: TypeAlias = Literal["standard", "robust", "uniform"] | None
# As the parameters of estimators.
OneScale: TypeAlias = Annotated[Scale, ONE_SCALE]
Scales: TypeAlias = Annotated[Searchable[Scale], SCALE]

AUTO_SCALES: tuple[Scale, ...] = ("robust", "uniform")  # what "auto" tries, the favourite first

_ROUNDING_STEPS = 8  # a column that varies by no more units in the last place is constant
_ROBUST_DEVIATIONS = 3
_TOTAL_VARIANCE = 10  # the same for all data, so that one grid of penalties suits it


@stored("scaler")
@dataclass(frozen=True, eq=False)
class Scaler(RowMap):
    """(clip(x, lower, upper) − centre) · factor. Sparse training data has no centre."""

    lower: Array
    upper: Array
    centre: Array | None
    factor: Array

    @property
    def own_width(self) -> int:
        return 0 if self.centre is None else len(self.centre)

    def apply(self, rows: Matrix) -> Matrix:
        dtype = self.factor.dtype
        if self.centre is None:
            scaled = sparse.csr_array(rows, dtype=dtype, copy=True)
            scaled.sum_duplicates()
            at = scaled.indices
            # Zeros that are not stored cannot be clipped, so the range must take them in.
            lower, upper = np.minimum(self.lower[at], 0), np.maximum(self.upper[at], 0)
            scaled.data = np.clip(scaled.data, lower, upper) * self.factor[at]
            return scaled
        rows = rows.toarray() if sparse.issparse(rows) else rows
        out = np.empty(rows.shape, dtype)
        _scale(rows, self.lower, self.upper, self.centre, self.factor, out)
        return out

    def invert(self, rows: Matrix) -> Matrix:
        """Scaled rows in the units of the data."""
        inverse = np.divide(1, self.factor, out=np.zeros_like(self.factor), where=self.factor > 0)
        return (
            sparse.csr_array(rows * inverse)
            if self.centre is None
            else rows * inverse + self.centre
        )


@dataclass(frozen=True)
class ColumnStatistics:
    lowest: Array
    highest: Array
    mean: Array
    deviation: Array  # zero in constant columns


@shared
def fit_scaler(workspace: Workspace, scale: Scale, centred: bool = True) -> Scaler:
    """Fit one of the scalings. Those that magnify single features also clip them.

    - "standard": each feature to unit variance, clipped to its training range.
    - "robust": each feature to equal variance, clipped three deviations from its mean.
    - "uniform": all features by one factor, which keeps the geometry of counts or embeddings.
    - None: no factor. Centring alone changes no distance, and saves its digits in float32.
    """
    bags, columns = workspace.bags, column_statistics(workspace)
    varies = columns.deviation > 0
    lower, upper, factor = columns.lowest, columns.highest, 1.0 * varies
    if scale in (None, "uniform"):
        factor = np.ones(bags.n_features)
        lower, upper = -np.inf * factor, np.inf * factor
    if scale in ("standard", "robust"):
        factor[varies] /= columns.deviation[varies]
    if scale == "robust":
        reach = _ROBUST_DEVIATIONS * columns.deviation
        lower, upper = np.clip([columns.mean - reach, columns.mean + reach], lower, upper)
    if scale in ("robust", "uniform") and varies.any():
        factor *= np.sqrt(_TOTAL_VARIANCE) / np.linalg.norm(columns.deviation * factor)
    centre = columns.mean if centred else np.zeros_like(factor)
    return Scaler(
        None,
        lower=lower.astype(bags.dtype),
        upper=upper.astype(bags.dtype),
        centre=None if bags.is_sparse else centre.astype(bags.dtype),
        factor=factor.astype(bags.dtype),
    )


@shared
def column_statistics(workspace: Workspace) -> ColumnStatistics:
    """Exact figures over all instances: a sample would miss the range of rare witnesses."""
    bags = workspace.bags
    moments = _sparse_moments(workspace) if bags.is_sparse else _dense_moments(workspace)
    lowest, highest, origin, total, squares = moments
    shift = total / bags.n_instances
    deviation = np.sqrt(np.maximum(squares / bags.n_instances - shift**2, 0))
    rounding = _ROUNDING_STEPS * np.finfo(bags.dtype).eps * np.maximum(abs(lowest), abs(highest))
    deviation[highest - lowest <= rounding] = 0
    return ColumnStatistics(lowest, highest, origin + shift, deviation)


def _dense_moments(workspace: Workspace) -> list[Array]:
    # Sums of squares about the first row keep their digits however far the data is from zero.
    origin = workspace.bags.read(slice(0, 1))[0].astype(np.float64)

    def measure(chunk: Chunk) -> Array:
        moments = np.vstack([origin, origin, np.zeros((2, len(origin)))])
        _add_moments(chunk.rows, origin, *moments)
        return moments

    lowest, highest, sums = origin, origin, np.zeros((2, len(origin)))
    for part in workspace.bags.scan(measure):
        lowest, highest = np.minimum(lowest, part[0]), np.maximum(highest, part[1])
        sums += part[2:]
    return [lowest, highest, origin, *sums]


def _sparse_moments(workspace: Workspace) -> list[Array]:
    lowest, highest, origin, total, squares = np.zeros((5, workspace.bags.n_features))
    for rows in workspace.bags.scan(lambda chunk: chunk.rows):
        rows.sum_duplicates()
        values = rows.data.astype(np.float64)
        np.minimum.at(lowest, rows.indices, values)
        np.maximum.at(highest, rows.indices, values)
        np.add.at(total, rows.indices, values)
        np.add.at(squares, rows.indices, values**2)
    return [lowest, highest, origin, total, squares]


@compiled_leaf
def _add_moments(
    rows: Array,
    origin: Array,
    lowest: Array,
    highest: Array,
    total: Array,
    squares: Array,
) -> None:
    for i in range(len(rows)):
        for j in range(len(origin)):
            value = np.float64(rows[i, j])
            lowest[j] = value if value < lowest[j] else lowest[j]
            highest[j] = value if value > highest[j] else highest[j]
        for j in range(len(origin)):
            offset = rows[i, j] - origin[j]
            total[j] += offset
            squares[j] += offset * offset


@compiled_leaf
def _scale(
    rows: Array, lower: Array, upper: Array, centre: Array, factor: Array, out: Array
) -> None:
    for i in range(len(rows)):
        for j in range(len(centre)):
            value = rows[i, j] if rows[i, j] > lower[j] else lower[j]
            value = value if value < upper[j] else upper[j]
            out[i, j] = (value - centre[j]) * factor[j]
