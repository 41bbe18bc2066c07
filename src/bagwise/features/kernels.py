"""The RBF kernel: its bandwidth, its matrix, and its low-rank approximation."""

from dataclasses import dataclass
from typing import Annotated, TypeAlias

import numpy as np

from bagwise.features.distances import AgainstPoints, Points
from bagwise.features.maps import Linear, RowMap
from bagwise.features.scaling import Scale, fit_scaler
from bagwise.features.workspace import Workspace, shared
from bagwise.support.arrays import Array, Matrix
from bagwise.support.parameters import POSITIVE, Searchable, one_of, searchable
from bagwise.support.stored import stored
from bagwise.support.threads import thread_map

BANDWIDTHS = {"median": 1.0, "half median": 0.5, "twice median": 2.0}  # σ, in median distances
Bandwidths: TypeAlias = Annotated[
    Searchable[float | str], searchable(POSITIVE | one_of(*BANDWIDTHS))
]

_BANDWIDTH_ROWS = 400  # 80,000 pairs fix a median well
_BLOCK_ROWS = 256
_RANK_FLOOR = 1e-5  # eigenvalues below this share of the largest are noise in float32


@stored("similarities")
@dataclass(frozen=True, eq=False)
class Similarities(AgainstPoints):
    """exp(−γ‖x − c‖²) for each point c."""

    gamma: float

    def apply(self, rows: Matrix) -> Array:
        return decay(self.prepared.squared_distances(rows), self.gamma)


@stored("gaussian")
@dataclass(frozen=True, eq=False)
class Gaussian(RowMap):
    """exp(−γd²) of distances d in float32, so that kernels can share them with other models."""

    gamma: float

    def apply(self, rows: Array) -> Array:
        return decay(np.square(rows, dtype=np.float32), self.gamma)


def decay(squares: Array, gamma: float) -> Array:
    """exp(−γ · squares), in place."""
    squares *= -gamma
    # Denormal results would slow every later product a hundredfold.
    return np.asarray(np.exp(np.maximum(squares, -40, out=squares), out=squares))


@stored("projection")
@dataclass(frozen=True, eq=False)
class Projection(RowMap):
    """(rows − centre) @ matrix, in float32."""

    centre: Array
    matrix: Array

    def apply(self, rows: Array) -> Array:
        return np.asarray(np.subtract(rows, self.centre, dtype=np.float32) @ self.matrix)

    def scorer(self, weights: Array, bias: float) -> Linear:
        """A linear function of the projected rows, computed without projecting them."""
        folded = self.matrix @ weights
        return Linear(self.source, folded, float(bias - self.centre @ folded))


@shared
def median_gamma(workspace: Workspace, scale: Scale) -> float:
    """γ = 1 / 2σ², where σ is the median distance between different instances."""
    rows = some_rows(workspace, scale, _BANDWIDTH_ROWS, "bandwidth")
    squares = Points(rows).squared_distances(rows)
    apart = squares[squares > 1e-5 * squares.mean()]
    return 0.5 / float(np.partition(apart, len(apart) // 2)[len(apart) // 2]) if len(apart) else 1.0


def resolve_gamma(workspace: Workspace, scale: Scale, gamma: float | str) -> float:
    """A number as it is, or one of `BANDWIDTHS`."""
    if isinstance(gamma, str):
        return median_gamma(workspace, scale) / BANDWIDTHS[gamma] ** 2
    return float(gamma)


def some_rows(workspace: Workspace, scale: Scale, n_rows: int, purpose: str) -> Matrix:
    """At most this many scaled instances, drawn from the fair sample."""
    rows = workspace.sample(fit_scaler(workspace, scale))
    return rows[np.sort(workspace.rng(purpose).permutation(rows.shape[0])[:n_rows])]


def kernel_matrix(rows: Matrix, gamma: float | None) -> Array:
    """All pairs of rows in float32: the RBF kernel, or without a gamma the linear one."""
    narrow = rows.astype(np.float32)
    against = Points(narrow).products if gamma is None else Similarities(None, narrow, gamma).apply
    matrix = np.empty((rows.shape[0], rows.shape[0]), np.float32)

    def fill(start: int) -> None:
        matrix[start : start + _BLOCK_ROWS] = against(narrow[start : start + _BLOCK_ROWS])

    list(thread_map(fill, range(0, len(matrix), _BLOCK_ROWS)))
    return matrix


@shared
def nystroem(
    workspace: Workspace, scale: Scale, gamma: float | None, n_landmarks: int
) -> Projection:
    """Centred features whose inner products approximate the kernel (Williams and Seeger, 2001)."""
    landmarks = some_rows(workspace, scale, n_landmarks, "landmarks")
    scaler = fit_scaler(workspace, scale)
    columns = (
        Products(scaler, landmarks) if gamma is None else Similarities(scaler, landmarks, gamma)
    )
    return whitened(columns, columns.apply(landmarks))


def whitened(columns: RowMap, among_landmarks: Array) -> Projection:
    """Nyström features from a kernel's columns, and its matrix among their landmarks."""
    values, vectors = np.linalg.eigh(among_landmarks.astype(np.float64))
    kept = values >= _RANK_FLOOR * values[-1]
    whitening = vectors[:, kept] / np.sqrt(np.maximum(values[kept], np.finfo(np.float32).tiny))
    return Projection(
        columns, among_landmarks.mean(axis=0).astype(np.float32), whitening.astype(np.float32)
    )


@stored("products")
@dataclass(frozen=True, eq=False)
class Products(AgainstPoints):
    """The inner product with each point."""

    def apply(self, rows: Matrix) -> Array:
        return self.prepared.products(rows)
