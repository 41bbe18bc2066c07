import numpy as np
import pytest

from bagwise.solvers import projection
from tests.solvers.oracles import minimise, variables


def make_faces(rows, lower, upper, cap):
    lower, upper, cap = (np.full(len(rows), values, float) for values in (lower, upper, cap))
    return projection.Faces(
        rows, lower, upper, cap, np.zeros(len(rows)), np.zeros(len(rows), np.int8)
    )


def project(faces, start, max_steps=10_000):
    x, basis = start.copy(), projection.empty_basis(len(start), len(faces.rows))
    return projection.project(faces, basis, x, 1e-10, max_steps), x, basis


def test_projecting_onto_a_box_clips():
    status, x, _ = project(make_faces(np.eye(3), 0, 1, np.inf), np.array([-2.0, 0.4, 7.0]))
    assert status == projection.SOLVED
    assert x == pytest.approx([0, 0.4, 1])


@pytest.mark.parametrize("seed", range(6))
def test_priced_faces_equal_an_independent_solver(seed):
    rng = np.random.default_rng(seed)
    rows, start = rng.normal(size=(40, 6)), 3 * rng.normal(size=6)
    rows[-5:] = rows[:5]  # dependent rows are where active-set methods stall
    faces = make_faces(rows, rng.uniform(-1, 1, 40), 2, rng.uniform(0.1, 2, 40))
    point, crossing = variables(6, 40)
    _, expected = minimise(
        point.T @ point,
        faces.cap @ crossing - start @ point,
        [(rows @ point, faces.upper), (-rows @ point - crossing, -faces.lower), (-crossing, 0)],
    )
    status, x, _ = project(faces, start)
    assert status == projection.SOLVED
    assert x == pytest.approx(point @ expected, abs=1e-6)
    assert x == pytest.approx(start + faces.multiplier @ rows)


def test_an_empty_polytope_comes_with_a_proof():
    rows = np.array([[1.0, 0], [0, 1], [1, 1]])
    faces = make_faces(rows, [1, 1, -9], [9, 9, 1], np.inf)
    status, _, basis = project(faces, np.zeros(2))
    members, ray = basis.members[:3], basis.ray[:3]
    assert status == projection.INFEASIBLE
    assert ray @ rows[members] == pytest.approx([0, 0])
    assert ray @ np.where(ray > 0, faces.lower[members], faces.upper[members]) > 0


def test_running_out_of_steps_is_reported():
    status, _, _ = project(make_faces(np.eye(5), 1, 2, np.inf), np.zeros(5), max_steps=2)
    assert status == projection.OUT_OF_STEPS
