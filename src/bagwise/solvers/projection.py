"""Project a point onto a polytope whose faces may be crossed at a price.

    minimise    ½‖x − c‖² + Σ capᵢ · max(0, lowerᵢ − aᵢ·x)
    subject to  aᵢ·x ≤ upperᵢ

An infinite cap makes a lower bound hard. The method is Goldfarb and Idnani's dual active set,
extended to capped multipliers λ. It keeps x = c + Σ λᵢaᵢ with every λᵢ in its range, and
raises the dual objective until no row is violated. Any such pair (x, λ) is a valid start, so a
caller may move bounds, shift c or swap inactive rows, and then resume.

The active rows are factored as A = RᵀQ, with orthonormal rows in Q. Distances to prototypes are
nearly collinear, and factoring AAᵀ instead would square their condition number.
"""

from typing import NamedTuple

import numpy as np

from bagwise.support.arrays import Array
from bagwise.support.compiled import compiled_leaf, compiled_part, inlined

SOLVED, INFEASIBLE, OUT_OF_STEPS = 0, 1, 2

_POOL_SIZE = 48  # rows priced at every step; all rows are priced only to refill the pool
_REFILL_RATIO = 0.25  # refill once the pool's worst violation has shrunk by this factor
_REORTHOGONALISE = 1e-3  # a remainder this much shorter than its row has lost digits
_DEPENDENT = 1e-12  # and one this much shorter is rounding noise
_NEGLIGIBLE_RATE = 1e-11
_VECTOR, _LINE = 16, 8  # values in a round of a vectorised loop, and in a cache line


class Faces(NamedTuple):
    """The rows of the polytope with their dual state, which `project` updates in place."""

    rows: Array
    lower: Array
    upper: Array
    cap: Array
    multiplier: Array  # positive at a lower bound, negative at an upper bound
    side: Array  # +1 if active at the lower bound, -1 at the upper bound, 0 if inactive


class Basis(NamedTuple):
    """The factors of the active rows."""

    q: Array
    r: Array
    members: Array  # the active rows' positions in `Faces`, in the order of the factors
    size: Array  # one element, so that compiled code can change it
    ray: Array  # after INFEASIBLE: a Farkas certificate over members[: size + 1]


def padded(dimension: int) -> int:
    """The length to which zeros should extend a row, so that no loop over it has a slow tail."""
    return -(-dimension // _VECTOR) * _VECTOR


def aligned_zeros(n_rows: int, dimension: int) -> Array:
    """A matrix that starts on a cache line, as all its rows then do if they are padded."""
    store = np.zeros(n_rows * dimension + _LINE)
    start = -store.ctypes.data // store.itemsize % _LINE
    return store[start : start + n_rows * dimension].reshape(n_rows, dimension)


def empty_basis(dimension: int, n_rows: int) -> Basis:
    """Allocate factors for a polytope of at most `n_rows` rows, none of them active."""
    capacity = min(dimension, n_rows) + 1
    return Basis(
        q=aligned_zeros(capacity, dimension),
        r=np.empty((capacity, capacity)),
        members=np.zeros(capacity, np.int64),
        size=np.zeros(1, np.int64),
        ray=np.zeros(capacity),
    )


def project(faces: Faces, basis: Basis, x: Array, tolerance: float, max_steps: int) -> int:
    """Move `x` to the optimum, where no row is off by more than `tolerance`; return a status."""
    pool, coordinates = np.empty(_POOL_SIZE, np.int64), np.empty(len(basis.members))
    [remainder] = aligned_zeros(1, len(x))
    return _project(faces, basis, x, tolerance, max_steps, pool, remainder, coordinates)


@compiled_leaf
def _project(
    faces: Faces,
    basis: Basis,
    x: Array,
    tolerance: float,
    max_steps: int,
    pool: Array,
    remainder: Array,
    coordinates: Array,
) -> int:
    steps, gap = 0, 0.0
    while True:
        if abs(gap) <= tolerance:  # drift matters only once the end may be near
            _settle(faces, basis, x, coordinates)
        pool_size, worst = _fill_pool(faces, x, tolerance, pool)
        if pool_size == 0:
            return SOLVED
        floor = max(tolerance, _REFILL_RATIO * worst)
        while True:
            chosen, gap = pool[0], 0.0
            for row in pool[:pool_size]:
                row_gap = _gap(faces, row, x)
                if abs(row_gap) > abs(gap):
                    chosen, gap = row, row_gap
            steps += 1
            if steps > max_steps:
                return OUT_OF_STEPS
            if abs(gap) <= floor:
                break
            if not _enter(faces, basis, x, chosen, gap, remainder, coordinates):
                return INFEASIBLE


@compiled_part
def _gap(faces: Faces, row: int, x: Array) -> float:
    """The signed change in an inactive row's value that optimality asks for."""
    if faces.side[row] != 0:
        return 0.0
    value = _dot(faces.rows[row], x)
    to_lower: float = faces.lower[row] - value
    if faces.multiplier[row] > 0:  # at its cap: wrong only if the row is no longer crossed
        return min(to_lower, 0.0)
    to_upper: float = faces.upper[row] - value
    return to_lower if to_lower > 0 else min(to_upper, 0.0)


@compiled_part
def _fill_pool(faces: Faces, x: Array, tolerance: float, pool: Array) -> tuple[int, float]:
    """Take the worst row of each stretch: neighbours are alike, and one step mends them all."""
    n_rows, size, worst = len(faces.rows), 0, 0.0
    for stretch in range(len(pool)):
        violation, chosen = tolerance, -1
        for row in range(stretch * n_rows // len(pool), (stretch + 1) * n_rows // len(pool)):
            row_violation = abs(_gap(faces, row, x))
            if row_violation > violation:
                violation, chosen = row_violation, row
        if chosen >= 0:
            pool[size] = chosen
            size += 1
            worst = max(worst, violation)
    return size, worst


@inlined
def _enter(
    faces: Faces, basis: Basis, x: Array, row: int, gap: float, remainder: Array, coordinates: Array
) -> bool:
    """Move one row's multiplier until its gap closes or its range ends; False if neither can."""
    sign = 1.0 if gap > 0 else -1.0
    side = 1 if gap > 0 or faces.multiplier[row] > 0 else -1
    room = faces.cap[row] if side > 0 else np.inf
    end = room if sign == side else 0.0
    violation = abs(gap)
    noise = _DEPENDENT**2 * _dot(faces.rows[row], faces.rows[row])
    _orthogonalise(basis, faces.rows[row], remainder, coordinates)
    rates = basis.ray
    while True:
        size = basis.size[0]
        length = _dot(remainder, remainder)
        independent = length > noise
        to_bound = violation / length if independent else np.inf
        _solve_r(basis, coordinates, -sign, rates)
        if not independent:
            _zero_noise(rates[:size])
        step, blocker = _longest_step(faces, basis, rates, min(to_bound, room))
        if step == np.inf:
            basis.members[size], rates[size] = row, sign
            return False
        _move_multipliers(faces, basis, rates, step)
        faces.multiplier[row] += sign * step
        if independent:
            _add_scaled(sign * step, remainder, x)
            violation = max(violation - step * length, 0.0)
        if blocker < 0:
            if room < to_bound:
                faces.multiplier[row] = end
            else:
                _append(basis, row, remainder, coordinates)
                faces.side[row] = side
            return True
        room -= step
        _drop(faces, basis, blocker, rates[blocker], coordinates)
        _add_scaled(coordinates[size - 1], basis.q[size - 1], remainder)


@inlined
def _settle(faces: Faces, basis: Basis, x: Array, shift: Array) -> None:
    """Put the active rows on their bounds, dropping those whose multipliers run out of range."""
    rates = basis.ray
    while True:
        size = basis.size[0]
        for slot in range(size):
            row = basis.members[slot]
            bound = faces.lower[row] if faces.side[row] > 0 else faces.upper[row]
            shift[slot] = bound - _dot(faces.rows[row], x)
        for slot in range(size):  # solve with Rᵀ
            shift[slot] /= basis.r[slot, slot]
            _add_scaled(-shift[slot], basis.r[slot, slot + 1 : size], shift[slot + 1 : size])
        _solve_r(basis, shift, 1.0, rates)
        step, blocker = _longest_step(faces, basis, rates, 1.0)
        _move_multipliers(faces, basis, rates, step)
        for slot in range(size):
            _add_scaled(step * shift[slot], basis.q[slot], x)
        if blocker < 0:
            return
        _drop(faces, basis, blocker, rates[blocker], shift)


@compiled_part
def _longest_step(faces: Faces, basis: Basis, rates: Array, step: float) -> tuple[float, int]:
    """Shorten `step` to keep the active multipliers in range; return it and the blocking slot."""
    blocker = -1
    for slot in range(basis.size[0]):
        row = basis.members[slot]
        if faces.side[row] * rates[slot] < 0:
            room = faces.side[row] * faces.multiplier[row]
        elif rates[slot] > 0:
            room = faces.cap[row] - faces.multiplier[row]
        else:
            continue
        if room < step * abs(rates[slot]):
            step, blocker = max(room, 0.0) / abs(rates[slot]), slot
    return step, blocker


@compiled_part
def _zero_noise(rates: Array) -> None:
    """A rate that should be zero would end an endless step at some absurd length."""
    noise = _NEGLIGIBLE_RATE * np.sqrt(_dot(rates, rates))
    for slot in range(len(rates)):
        if abs(rates[slot]) < noise:
            rates[slot] = 0.0


@compiled_part
def _move_multipliers(faces: Faces, basis: Basis, rates: Array, step: float) -> None:
    for slot in range(basis.size[0]):
        faces.multiplier[basis.members[slot]] += step * rates[slot]


@compiled_part
def _orthogonalise(basis: Basis, row: Array, remainder: Array, coordinates: Array) -> None:
    """Split a row into coordinates in Q and a remainder, by modified Gram–Schmidt."""
    for i in range(len(row)):
        remainder[i] = row[i]
    for slot in range(len(coordinates)):
        coordinates[slot] = 0.0
    length = _dot(remainder, remainder)
    for _ in range(2 if basis.size[0] else 0):
        along, last = 0.0, basis.q[0]
        for slot in range(basis.size[0]):  # one loop takes out an axis and measures the next
            axis, removed, along = basis.q[slot], along, 0.0
            for i in range(len(remainder)):
                value = remainder[i] - removed * last[i]
                remainder[i] = value
                along += value * axis[i]
            coordinates[slot] += along
            last = axis
        _add_scaled(-along, last, remainder)
        if _dot(remainder, remainder) > _REORTHOGONALISE**2 * length:
            return


@compiled_part
def _append(basis: Basis, row: int, remainder: Array, coordinates: Array) -> None:
    size = basis.size[0]
    norm = np.sqrt(_dot(remainder, remainder))
    for column in range(len(remainder)):
        basis.q[size, column] = remainder[column] / norm
    for slot in range(size):
        basis.r[slot, size] = coordinates[slot]
    basis.r[size, size] = norm
    basis.members[size] = row
    basis.size[0] += 1


@compiled_part
def _drop(faces: Faces, basis: Basis, slot: int, rate: float, coordinates: Array) -> None:
    """Deactivate a row. The direction that Q gives up is left just past its last row."""
    row = basis.members[slot]
    faces.multiplier[row] = faces.cap[row] if faces.side[row] > 0 and rate > 0 else 0.0
    faces.side[row] = 0
    basis.size[0] -= 1
    size, r = basis.size[0], basis.r
    for i in range(size + 1):
        tail = r[i, max(slot, i - 1) : size + 1]
        for j in range(len(tail) - 1):
            tail[j] = tail[j + 1]
    for i in range(slot, size):
        basis.members[i] = basis.members[i + 1]
        radius = np.sqrt(r[i, i] ** 2 + r[i + 1, i] ** 2)
        cos, sin = r[i, i] / radius, r[i + 1, i] / radius
        _rotate(r[i, i:size], r[i + 1, i:size], cos, sin)
        _rotate(basis.q[i], basis.q[i + 1], cos, sin)
        _rotate(coordinates[i : i + 1], coordinates[i + 1 : i + 2], cos, sin)


@compiled_part
def _solve_r(basis: Basis, right: Array, factor: float, out: Array) -> None:
    """Four rows at a time, since each sum would otherwise wait for the one before."""
    size, r = basis.size[0], basis.r
    for i in range(size):
        out[i] = factor * right[i]
    for stop in range(size, 0, -4):
        start = max(stop - 4, 0)
        if stop - start == 4:
            known = out[stop:size]
            a, b = r[start, stop:size], r[start + 1, stop:size]
            c, d = r[start + 2, stop:size], r[start + 3, stop:size]
            first = second = third = fourth = 0.0
            for j in range(len(known)):
                first += a[j] * known[j]
                second += b[j] * known[j]
                third += c[j] * known[j]
                fourth += d[j] * known[j]
            out[start] -= first
            out[start + 1] -= second
            out[start + 2] -= third
            out[start + 3] -= fourth
        else:
            for i in range(stop):
                out[i] -= _dot(r[i, stop:size], out[stop:size])
        for i in range(stop - 1, start - 1, -1):
            out[i] /= r[i, i]
            for above in range(start, i):
                out[above] -= r[above, i] * out[i]


@compiled_part
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled_part
def _add_scaled(factor: float, a: Array, out: Array) -> None:
    for i in range(len(a)):
        out[i] += factor * a[i]


@compiled_part
def _rotate(a: Array, b: Array, cos: float, sin: float) -> None:
    for i in range(len(a)):
        a[i], b[i] = cos * a[i] + sin * b[i], cos * b[i] - sin * a[i]
