import numpy as np
from scipy.optimize import rosen, rosen_der

from bagwise.solvers.quasi_newton import minimise


def test_each_problem_reaches_its_own_minimum():
    shifts = np.array([[0.0, 0.0], [3.0, -2.0], [-1.0, 0.5]])

    def objective(points, chosen):
        moved = points - shifts[chosen]
        return 1 + rosen(moved.T), np.array([rosen_der(point) for point in moved])

    found = minimise(objective, np.zeros((3, 2)), np.ones((3, 2)), 1e-14, 2000).points
    np.testing.assert_allclose(found, 1 + shifts, atol=1e-4)
