import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der
from sklearn.exceptions import ConvergenceWarning

from bagwise.solvers.quasi_newton import minimise


def test_each_problem_reaches_its_own_minimum():
    shifts = np.array([[0.0, 0.0], [3.0, -2.0], [-1.0, 0.5]])

    def objective(points, chosen):
        moved = points - shifts[chosen]
        return 1 + rosen(moved.T), np.array([rosen_der(point) for point in moved])

    found = minimise(objective, np.zeros((3, 2)), np.ones((3, 2)), 1e-14, 2000)
    np.testing.assert_allclose(found.final_points(), 1 + shifts, atol=1e-4)


def test_each_problem_has_its_own_status():
    def objective(points, chosen):
        gradients = np.array([rosen_der(point) for point in points])
        return 1 + rosen(points.T), np.where(chosen[:, None] == 2, -gradients, gradients)

    start = np.array([[1.0, 1.0], [-1.2, 1.0], [0.0, 0.0]])  # the last is led uphill
    found = minimise(objective, start, np.ones((3, 2)), 1e-14, 15)
    assert found.statuses.tolist() == ["converged", "max_passes", "stalled"]
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        found.final_points()
