"""k-means that grows, so that the elbow costs little more than one clustering."""

import numpy as np
from scipy import sparse

from bagwise.bags.sources import stack
from bagwise.features.distances import Points, squared_norms
from bagwise.support.arrays import Array, Matrix
from bagwise.support.compiled import compiled_leaf, compiled_part
from bagwise.support.threads import thread_map

_STEP = 25  # centres added at a time, as in the elbow of the paper's authors
_FLAT = 0.01  # a relative drop in inertia, or a change in that drop, that counts as none
_MAX_CENTRES = 500
_CANDIDATES_PER_CENTRE = 3
_FINAL_ITERATIONS = 3
_BLOCK_ROWS = 2048


def find_centres(rows: Matrix, n_centres: int | None, rng: np.random.Generator) -> Matrix:
    """`n_centres` cluster centres, or as many as the elbow suggests; fewer if rows run out."""
    # Centres need few digits, and a common factor keeps any data within float32's range.
    unit = float(np.sqrt(squared_norms(rows).mean())) or 1.0
    clustering = _Clustering((rows / unit).astype(np.float32, copy=False), rng)
    limit = _MAX_CENTRES if n_centres is None else n_centres
    inertias: list[float] = []
    while (size := clustering.size) < limit and not (n_centres is None and _at_elbow(inertias)):
        clustering.grow(min(_STEP - size % _STEP, limit - size))
        if clustering.size == size:
            break
        clustering.iterate()
        inertias.append(float(clustering.errors.sum(dtype=np.float64)))
    for _ in range(_FINAL_ITERATIONS):
        clustering.iterate()
    return _cluster_means(rows, clustering.labels)


def _at_elbow(inertias: list[float]) -> bool:
    if len(inertias) < 2 or inertias[-1] == 0:
        return False
    drops = -np.diff(inertias) / inertias[:-1]
    steady = np.abs(np.diff(drops[-3:])) < _FLAT
    return bool(drops[-1] <= _FLAT or steady.sum() == 2)


class _Clustering:
    """Each row's cluster and its squared distance to that cluster's centre."""

    def __init__(self, rows: Matrix, rng: np.random.Generator) -> None:
        self._rows, self._rng = rows, rng
        self._norms = squared_norms(rows)
        spans = [slice(i, i + _BLOCK_ROWS) for i in range(0, rows.shape[0], _BLOCK_ROWS)]
        self._blocks = [(span, rows[span]) for span in spans]
        self.labels = np.zeros(rows.shape[0], np.int64)
        self.errors = np.empty(rows.shape[0], np.float32)
        self.size = 1
        self.iterate()

    def grow(self, n_new: int) -> None:
        """Greedy k-means++: draw candidates by their error, and keep those that remove most."""
        weights = np.where(self.errors > 1e-5 * self._norms, self.errors, 0).astype(np.float64)
        n_candidates = min(_CANDIDATES_PER_CENTRE * n_new, int(np.count_nonzero(weights)))
        if n_candidates == 0:
            return
        drawn = self._rng.choice(
            len(weights), n_candidates, replace=False, p=weights / weights.sum()
        )
        squares = Points(self._rows).squared_distances(self._rows[drawn])
        self.size = _add_greedily(
            squares, self.size, self.size + n_new, self.labels, self.errors, np.empty(n_candidates)
        )

    def iterate(self) -> None:
        """One step of Lloyd's algorithm."""
        centres = Points(_cluster_means(self._rows, self.labels))

        def assign(block: tuple[slice, Matrix]) -> None:
            span, rows = block
            squares = centres.squared_distances(rows)
            self.labels[span] = nearest = squares.argmin(axis=1)
            self.errors[span] = squares[np.arange(len(nearest)), nearest]

        list(thread_map(assign, self._blocks))


def _cluster_means(rows: Matrix, labels: Array) -> Matrix:
    """The mean of each cluster that is not empty."""
    counts = np.bincount(labels)
    ranks = np.cumsum(counts > 0) - 1
    shares = (1 / counts[labels]).astype(rows.dtype)
    members = sparse.csc_array((shares, ranks[labels], np.arange(len(labels) + 1)))
    return stack([members @ rows], rows.dtype, sparse.issparse(rows))


@compiled_leaf
def _add_greedily(
    squares: Array, size: int, limit: int, labels: Array, errors: Array, gains: Array
) -> int:
    """Add the candidate of greatest gain until `limit`. Gains only fall, so old ones are bounds."""
    for candidate in range(len(gains)):
        gains[candidate] = _gain(squares[candidate], errors)
    while size < limit:
        best = 0
        for candidate in range(len(gains)):
            if gains[candidate] > gains[best]:
                best = candidate
        if gains[best] <= 0:
            break
        bound, gains[best] = gains[best], _gain(squares[best], errors)
        if gains[best] >= bound:
            for row in range(len(errors)):
                if squares[best, row] < errors[row]:
                    errors[row], labels[row] = squares[best, row], size
            gains[best] = 0.0
            size += 1
    return size


@compiled_part
def _gain(squares: Array, errors: Array) -> float:
    total = zero = np.float32(0)
    for row in range(len(errors)):
        saved = errors[row] - squares[row]
        total += saved if saved > zero else zero
    return float(total)
