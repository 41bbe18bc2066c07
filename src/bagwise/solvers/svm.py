"""Support vector machines with soft labels, on a kernel matrix that many of them share.

    minimise  ½‖f‖² + Σ uᵢ⁺ ℓ(f(xᵢ) + b) + uᵢ⁻ ℓ(−f(xᵢ) − b)

ℓ is the hinge or its square. An instance has one dual variable for each of its two losses, with
the sign of that loss's label, and f = Σ βᵥ k(xᵥ, ·). The solver is SMO with second-order pair
selection (Fan, Chen and Lin, 2005), run on a small block of the worst variables at a time. Only
the block is gathered from the kernel; f is then updated along whole rows, so it is always known
for every instance, whether the solver trains on it or not.
"""

from typing import NamedTuple

import numpy as np

from bagwise.support.arrays import Array
from bagwise.support.compiled import compiled, compiled_leaf, compiled_part

_BLOCK = 256  # a power of two
_BLOCK_PROGRESS = 0.1  # leave a block once its violation has shrunk by this factor
_MAX_BLOCKS = 2_000
_FLAT = 1e-12  # the curvature assumed between identical instances
NEGLIGIBLE_WEIGHT = 1e-9


class _Variables(NamedTuple):
    instance: Array
    label: Array
    lower: Array
    upper: Array
    ridge: Array  # the squared hinge's addition to the kernel's diagonal
    beta: Array
    gradient: Array


class KernelSVM:
    """An SVM on some rows of a kernel matrix. Each `fit` starts from the last.

    `offsets` are added to f, one a row, which moves that row's margin.
    """

    def __init__(
        self,
        kernel: Array,
        members: Array,
        squared: bool,
        tolerance: float,
        offsets: Array | float = 0.0,
    ) -> None:
        self._kernel, self.members = kernel, members
        self.squared, self._tolerance = squared, tolerance
        self._betas = np.zeros((2, len(members)))
        self._offsets, self._outputs = offsets, np.zeros(len(kernel)) + offsets
        self.bias, self.converged = 0.0, False

    @property
    def coefficients(self) -> Array:
        """Each member's weight in f."""
        return np.asarray(self._betas.sum(axis=0))

    def reread_kernel(self) -> None:
        """Keep the coefficients as the next start, though the matrix has been changed in place."""
        self._outputs[:] = self._offsets
        _add_rows(self._kernel, self.members, self.coefficients, self._outputs)

    def fit(self, weights: Array, leeway: float = 0.0) -> Array:
        """Take u⁺ and u⁻ as two rows over all instances, and return f + b for all instances."""
        self.bias, self.converged = _fit(
            self._kernel,
            self.members,
            weights,
            self.squared,
            max(self._tolerance, leeway),
            self._betas,
            self._outputs,
        )
        return self._outputs + self.bias


@compiled
def _fit(
    kernel: Array,
    members: Array,
    weights: Array,
    squared: bool,
    tolerance: float,
    betas: Array,
    outputs: Array,
) -> tuple[float, bool]:
    places = np.empty(2 * len(members), np.int64)  # in `betas`, flattened
    everything = _empty_variables(len(places))
    n = _resume(kernel, members, weights, squared, betas, outputs, everything, places)
    variables = _first(everything, n)
    _rebalance(kernel, variables, outputs)
    whole_block, chosen = _empty_variables(_BLOCK), np.empty(_BLOCK, np.int64)
    block_kernel, gathered = np.empty((_BLOCK, _BLOCK), kernel.dtype), np.empty(_BLOCK, np.bool_)
    scratch = np.empty((2, _BLOCK))
    for _ in range(_MAX_BLOCKS):
        rise, fall = _refresh_gradient(variables, outputs)
        if rise - fall < tolerance:
            break
        size = _choose_block(variables, rise, fall, chosen)
        block = _first(whole_block, size)
        _copy_variables(variables, chosen, block)
        goal = max(0.5 * tolerance, _BLOCK_PROGRESS * (rise - fall))
        _solve_block(kernel, block, goal, block_kernel, gathered, scratch)
        for slot in range(size):
            _set_beta(kernel, variables, chosen[slot], block.beta[slot], outputs)
    flat = betas.reshape(-1)
    for v in range(n):
        flat[places[v]] = variables.beta[v]
    # The bias may lie anywhere between the two, as it does with no free support vector.
    bias = fall if rise == -np.inf else rise if fall == np.inf else (rise + fall) / 2
    return bias, rise - fall < tolerance


@compiled
def _empty_variables(n: int) -> _Variables:
    values = np.empty((6, n))
    return _Variables(
        np.empty(n, np.int64), values[0], values[1], values[2], values[3], values[4], values[5]
    )


@compiled
def _first(v: _Variables, n: int) -> _Variables:
    return _Variables(
        v.instance[:n],
        v.label[:n],
        v.lower[:n],
        v.upper[:n],
        v.ridge[:n],
        v.beta[:n],
        v.gradient[:n],
    )


@compiled_part
def _resume(
    kernel: Array,
    members: Array,
    weights: Array,
    squared: bool,
    betas: Array,
    outputs: Array,
    variables: _Variables,
    places: Array,
) -> int:
    """List the losses that have weight, with the last solution cut back to their new ranges."""
    n = 0
    for member in range(len(members)):
        instance, change = members[member], 0.0
        for side in range(2):
            weight, label, old = weights[side, instance], 1.0 - 2.0 * side, betas[side, member]
            limit = 0.0 if weight < NEGLIGIBLE_WEIGHT else np.inf if squared else weight
            betas[side, member] = label * min(abs(old), limit)
            change += betas[side, member] - old
            if limit > 0:
                variables.instance[n], variables.label[n] = instance, label
                variables.lower[n], variables.upper[n] = (-limit, 0.0) if side else (0.0, limit)
                variables.ridge[n] = 0.5 / weight if squared else 0.0
                variables.beta[n] = betas[side, member]
                places[n] = side * len(members) + member
                n += 1
        _add_row(kernel[instance], change, outputs)
    return n


@compiled_part
def _rebalance(kernel: Array, variables: _Variables, outputs: Array) -> None:
    """Restore Σβ = 0 by shrinking the heavier side, first where it is not at a bound."""
    excess = 0.0
    for beta in variables.beta:
        excess += beta
    for only_free in (True, False):
        for v in range(len(variables.beta)):
            beta = variables.beta[v]
            free = variables.lower[v] < beta < variables.upper[v]
            if beta * excess > 0 and abs(excess) > _FLAT and (free or not only_free):
                cut = beta if abs(beta) < abs(excess) else excess
                _set_beta(kernel, variables, v, beta - cut, outputs)
                excess -= cut


@compiled_part
def _set_beta(kernel: Array, variables: _Variables, v: int, beta: float, outputs: Array) -> None:
    _add_row(kernel[variables.instance[v]], beta - variables.beta[v], outputs)
    variables.beta[v] = beta


@compiled_part
def _add_row(row: Array, factor: float, outputs: Array) -> None:
    if factor != 0:
        for i in range(len(outputs)):
            outputs[i] += factor * row[i]


@compiled_leaf
def _add_rows(kernel: Array, members: Array, factors: Array, outputs: Array) -> None:
    for member in range(len(members)):
        _add_row(kernel[members[member]], factors[member], outputs)


@compiled_part
def _refresh_gradient(variables: _Variables, outputs: Array) -> tuple[float, float]:
    """The highest gradient of a variable that can rise, and the lowest of one that can fall."""
    rise, fall = -np.inf, np.inf
    for v in range(len(variables.beta)):
        beta = variables.beta[v]
        gradient = variables.label[v] - outputs[variables.instance[v]] - variables.ridge[v] * beta
        variables.gradient[v] = gradient
        rise = max(rise, gradient if beta < variables.upper[v] else -np.inf)
        fall = min(fall, gradient if beta > variables.lower[v] else np.inf)
    return rise, fall


@compiled_part
def _choose_block(variables: _Variables, rise: float, fall: float, chosen: Array) -> int:
    """Take every variable that could join a violating pair, or each stretch's worst two."""
    n, size = len(variables.beta), 0
    for v in range(n):
        gradient, beta = variables.gradient[v], variables.beta[v]
        if (beta < variables.upper[v] and gradient > fall) or (
            beta > variables.lower[v] and gradient < rise
        ):
            if size == len(chosen):
                return _choose_by_stretch(variables, rise, fall, chosen)
            chosen[size] = v
            size += 1
    return size


@compiled_part
def _choose_by_stretch(variables: _Variables, rise: float, fall: float, chosen: Array) -> int:
    n_stretches, size = len(chosen) // 2, 0
    for stretch in range(n_stretches):
        riser, faller, highest, lowest = -1, -1, fall, rise
        for v in range(stretch, len(variables.beta), n_stretches):
            gradient = variables.gradient[v]
            if gradient > highest and variables.beta[v] < variables.upper[v]:
                riser, highest = v, gradient
            if gradient < lowest and variables.beta[v] > variables.lower[v]:
                faller, lowest = v, gradient
        for v in (riser, faller if faller != riser else -1):
            if v >= 0:
                chosen[size] = v
                size += 1
    return size


@compiled_part
def _copy_variables(variables: _Variables, chosen: Array, block: _Variables) -> None:
    for slot in range(len(block.beta)):
        v = chosen[slot]
        block.instance[slot], block.ridge[slot] = variables.instance[v], variables.ridge[v]
        block.lower[slot], block.upper[slot] = variables.lower[v], variables.upper[v]
        block.beta[slot], block.gradient[slot] = variables.beta[v], variables.gradient[v]


@compiled_part
def _solve_block(
    kernel: Array, block: _Variables, goal: float, rows: Array, gathered: Array, scratch: Array
) -> None:
    size, beta, gradient = len(block.beta), block.beta, block.gradient
    diagonal, keys = scratch[0, :size], scratch[1, :size]
    for v in range(size):
        gathered[v] = False
        diagonal[v] = kernel[block.instance[v], block.instance[v]] + block.ridge[v]
    for _ in range(100 * size):
        for v in range(size):
            keys[v] = gradient[v] if beta[v] < block.upper[v] else -np.inf
        i = _argmax(keys)
        _gather_row(kernel, block, i, rows, gathered)
        row_i, top, n_violating = rows[i], keys[i], 0
        for v in range(size):
            gap = top - gradient[v] if beta[v] > block.lower[v] else 0.0
            n_violating += gap >= goal
            keys[v] = gap * abs(gap) / max(diagonal[i] + diagonal[v] - 2 * row_i[v], _FLAT)
        if n_violating == 0:
            return
        j = _argmax(keys)
        _gather_row(kernel, block, j, rows, gathered)
        row_j = rows[j]
        step = (top - gradient[j]) / max(diagonal[i] + diagonal[j] - 2 * row_i[j], _FLAT)
        room_i, room_j = block.upper[i] - beta[i], beta[j] - block.lower[j]
        step = min(step, room_i, room_j)
        beta[i] = block.upper[i] if step == room_i else beta[i] + step
        beta[j] = block.lower[j] if step == room_j else beta[j] - step
        for v in range(size):
            gradient[v] -= step * (np.float64(row_i[v]) - row_j[v])
        gradient[i] -= step * block.ridge[i]
        gradient[j] += step * block.ridge[j]


@compiled_part
def _gather_row(kernel: Array, block: _Variables, v: int, rows: Array, gathered: Array) -> None:
    if not gathered[v]:
        row, source = rows[v], kernel[block.instance[v]]
        for other in range(len(block.instance)):
            row[other] = source[np.uint64(block.instance[other])]
        gathered[v] = True


@compiled_part
def _argmax(keys: Array) -> int:
    """Read as integers, floats of one sign keep their order, and an integer maximum vectorises."""
    bits, best = keys.view(np.int64), -(2**63)
    for v in range(len(bits)):
        ordered = bits[v] ^ ((bits[v] >> 63) & (2**63 - 1))  # negative floats run backwards
        best = max(best, (ordered & -_BLOCK) | v)  # the last bits make way for the position
    return best & (_BLOCK - 1)
