"""L-BFGS on many problems at once.

Folds and settings that share their data then share each pass over it: one matrix product serves
all of them for little more than the price of one.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bagwise.support.arrays import Array
from bagwise.support.compiled import compiled_leaf

# From points, one a row, and the numbers of their problems, to the values and gradients there.
Objective: TypeAlias = Callable[[Array, Array], tuple[Array, Array]]

_MEMORY = 12
_SUFFICIENT = 1e-4  # of the decrease that the slope promises
_BACKTRACK = 0.3
_SHORTEST_STEP = 1e-6
_PATIENCE = 2  # steps in a row that gain too little


class Minima(NamedTuple):
    """One row of `points` and one status for each problem.

    A status is "converged"; "stalled" if no step lowers the value any more, as at a minimum that
    is exact to rounding; or "max_passes".
    """

    points: Array
    statuses: Array

    def final_points(self) -> Array:
        """The points, for a model that is kept. It warns if the passes ran out."""
        if (self.statuses == "max_passes").any():
            warnings.warn(
                "The final model did not converge; scaled features or a stronger penalty may help.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self.points


def minimise(
    objective: Objective, start: Array, scales: Array, tolerance: float, max_passes: int
) -> Minima:
    """A local minimum for each row of `start`.

    `scales` is a guess at the inverse Hessian's diagonal. A problem is done once its steps gain
    less than `tolerance` of its value.
    """
    points, active = start.astype(np.float64), np.arange(len(start))
    values, gradients = objective(points, active)
    moves, changes = np.zeros((2, len(points), _MEMORY, points.shape[1]))
    n_pairs, n_idle = np.zeros((2, len(points)), np.int64)
    directions, steps, scratch = -scales * gradients, np.ones(len(points)), np.empty(_MEMORY)
    for _ in range(max_passes):
        move = steps[active, None] * directions[active]
        new_values, new_gradients = objective(points[active] + move, active)
        gains = values[active] - new_values
        good = gains >= -_SUFFICIENT * np.vecdot(move, gradients[active])
        steps[active] = np.where(good, 1.0, _BACKTRACK * steps[active])

        moved, move, change = active[good], move[good], (new_gradients - gradients[active])[good]
        points[moved] += move
        values[moved], gradients[moved] = new_values[good], new_gradients[good]
        n_idle[moved] = np.where(gains[good] <= tolerance * values[moved], n_idle[moved] + 1, 0)
        convex = np.vecdot(move, change) > 0
        learned = moved[convex], n_pairs[moved[convex]] % _MEMORY
        moves[learned], changes[learned] = move[convex], change[convex]
        n_pairs[moved[convex]] += 1
        for i in moved:
            _direction(
                moves[i], changes[i], n_pairs[i], scales[i], gradients[i], scratch, directions[i]
            )

        active = active[(n_idle[active] < _PATIENCE) & (steps[active] > _SHORTEST_STEP)]
        if not len(active):
            break
    ends = [n_idle >= _PATIENCE, steps <= _SHORTEST_STEP]
    return Minima(points, np.select(ends, ["converged", "stalled"], "max_passes"))


@compiled_leaf
def _direction(
    moves: Array,
    changes: Array,
    n_pairs: int,
    scales: Array,
    gradient: Array,
    alphas: Array,
    out: Array,
) -> None:
    """Nocedal's two loops, over a ring of the latest pairs."""
    oldest, factor = max(n_pairs - _MEMORY, 0), 1.0
    for j in range(len(out)):
        out[j] = -gradient[j]
    for pair in range(n_pairs - 1, oldest - 1, -1):
        move, change = moves[pair % _MEMORY], changes[pair % _MEMORY]
        along, curvature, length = 0.0, 0.0, 0.0
        for j in range(len(out)):
            along += move[j] * out[j]
            curvature += move[j] * change[j]
            length += scales[j] * change[j] ** 2
        alphas[pair % _MEMORY] = alpha = along / curvature
        factor = curvature / length if pair == n_pairs - 1 else factor
        for j in range(len(out)):
            out[j] -= alpha * change[j]
    for j in range(len(out)):
        out[j] *= factor * scales[j]
    for pair in range(oldest, n_pairs):
        move, change = moves[pair % _MEMORY], changes[pair % _MEMORY]
        along, curvature = 0.0, 0.0
        for j in range(len(out)):
            along += change[j] * out[j]
            curvature += move[j] * change[j]
        for j in range(len(out)):
            out[j] += (alphas[pair % _MEMORY] - along / curvature) * move[j]
