import numpy as np
import pytest
from scipy.optimize import minimize

from bagwise.solvers.sparse_svm import SparseSVM


@pytest.mark.parametrize("seed", range(4))
def test_objective_along_a_path_equals_a_bounded_smooth_minimisation(seed):
    rng = np.random.default_rng(seed)
    features = rng.random((30, 150))
    features[:, 1] = features[:, 0]
    positive = features[:, 0] + features[:, 2] + 0.3 * rng.normal(size=30) > 1
    signs, allowed = np.where(positive, 1.0, -1.0), np.arange(150) != 2
    solver = SparseSVM(features, positive, allowed, tolerance=1e-5)
    for C in (0.3, 3.0):
        weights = C * rng.random(30) * (np.arange(30) < 25)

        def split_objective(point, weights=weights):  # w = w⁺ − w⁻ makes the norm linear
            slacks = np.maximum(
                1 - signs * (features @ (point[:150] - point[150:-1]) + point[-1]), 0
            )
            pulls = -2 * weights * slacks * signs
            gradient = np.r_[1 + pulls @ features, 1 - pulls @ features, pulls.sum()]
            return point[:-1].sum() + weights @ slacks**2, gradient

        bounds = [(0, None if is_allowed else 0) for is_allowed in allowed] * 2 + [(None, None)]
        expected = minimize(split_objective, np.zeros(301), jac=True, bounds=bounds, tol=1e-14).fun
        slacks = np.maximum(1 - signs * solver.fit(weights), 0)
        assert abs(solver.coefficients).sum() + weights @ slacks**2 == pytest.approx(expected, 1e-5)
        assert solver.converged
        assert 2 not in solver.support
    assert 0 < len(solver.support) <= 26
