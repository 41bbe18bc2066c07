"""The kernel solver and the linear one."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from bagwise.solvers.linear_svm import LinearSVM
from bagwise.solvers.svm import KernelSVM
from tests.solvers.oracles import minimise, variables

both_losses = pytest.mark.parametrize("squared", [False, True], ids=["hinge", "squared"])


def noisy_points(seed, n=60):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(n, 4))
    return points, points[:, 0] + 0.7 * rng.normal(size=n) > 0


def soft_weights(positive, seed, C=5.0):
    """Hard labels, soft labels and instances without weight, all mixed."""
    rng = np.random.default_rng(seed)
    kind = rng.integers(4, size=len(positive))
    p = np.where(kind < 2, positive, rng.uniform(size=len(positive)))
    return C * np.array([p, 1 - p]) * (kind < 3)


def loss(weights, scores, squared):
    hinges = np.maximum(1 - np.array([scores, -scores]), 0)
    return (weights * hinges ** (1 + squared)).sum()


def primal_minimum(features, weights, squared, free_bias=True):
    w, bias, slack = variables(features.shape[1], 1, weights.size)
    scores, prices = features @ w + free_bias * bias, weights.ravel()
    quadratic = w.T @ w + squared * 2 * (slack.T * prices) @ slack
    margins = [(np.vstack([-scores, scores]) - slack, -1), (-slack, 0), (slack, 100)]
    return minimise(quadratic, (not squared) * prices @ slack, margins)[0]


@pytest.mark.parametrize(("n", "C"), [(60, 0.1), (60, 10.0), (700, 1.0), (700, 100.0)])
def test_hard_labels_match_libsvm(n, C):
    points, positive = noisy_points(0, n)
    kernel = rbf_kernel(points, gamma=0.3).astype(np.float32)
    members = np.flatnonzero(np.arange(n) % 5)
    reference = SVC(kernel="precomputed", C=C, tol=1e-7)
    reference.fit(kernel[np.ix_(members, members)], positive[members])
    solver = KernelSVM(kernel, members, False, 1e-7)
    scores = solver.fit(C * np.array([positive, ~positive]))
    assert solver.converged
    assert scores == pytest.approx(reference.decision_function(kernel[:, members]), abs=1e-4)


@both_losses
@pytest.mark.parametrize("seed", range(3))
def test_soft_labels_reach_the_primal_minimum_also_from_a_warm_start(seed, squared):
    points, positive = noisy_points(seed)
    points[1] = points[0]
    kernel = rbf_kernel(points, gamma=0.3).astype(np.float32)
    values, vectors = np.linalg.eigh(kernel.astype(float))
    features = vectors * np.sqrt(np.maximum(values, 0))
    solver = KernelSVM(kernel, np.arange(len(points)), squared, 1e-7)
    for weights in (soft_weights(positive, seed), soft_weights(~positive, seed + 1)):
        scores, beta = solver.fit(weights), solver.coefficients
        assert scores == pytest.approx(kernel @ beta + solver.bias, abs=1e-9)
        reached = beta @ kernel @ beta / 2 + loss(weights, scores, squared)
        assert reached == pytest.approx(primal_minimum(features, weights, squared), rel=1e-6)


def test_without_a_free_support_vector_the_bias_is_the_middle_of_its_interval():
    points = np.array([[3.0], [1.0]], np.float32)
    solver = KernelSVM(points @ points.T, np.arange(2), False, 1e-9)
    # Both multipliers stop at 0.1, so w = 0.2, and any bias from −1.2 to 0.4 is optimal.
    assert solver.fit(0.1 * np.eye(2)) == pytest.approx([0.2, -0.2])


@both_losses
@pytest.mark.parametrize("seed", range(3))
def test_the_linear_machine_reaches_its_primal_minimum(seed, squared):
    points, positive = noisy_points(seed)
    points, members = points.astype(np.float32), np.arange(50)
    constant = np.sqrt((points[members] ** 2).sum(axis=1).mean())
    extended = np.column_stack([points, np.full(len(points), constant)])[members].astype(float)
    solver = LinearSVM(points, members, squared, 1e-6)
    for weights in (soft_weights(positive, seed, 1.0), soft_weights(~positive, seed + 1, 1.0)):
        for _ in range(200):  # each call goes on where the last stopped
            scores = solver.fit(weights)
        assert solver.converged
        penalty = solver.coefficients @ solver.coefficients + (solver.bias / constant) ** 2
        reached = penalty / 2 + loss(weights[:, members], scores[members], squared)
        expected = primal_minimum(extended, weights[:, members], squared, free_bias=False)
        assert reached == pytest.approx(expected, rel=1e-5)


def test_a_machine_that_stops_short_says_so():
    points, positive = noisy_points(0)
    solver = LinearSVM(points.astype(np.float32), np.arange(60), False, 1e-9)
    solver.fit(1e4 * np.array([positive, ~positive]))
    assert not solver.converged
