"""Quadratic programmes handed whole to an interior-point solver."""

import clarabel
import numpy as np
from scipy import sparse


def minimise(quadratic, linear, at_most, equal=()):
    """The minimum of ½xᵀPx + q·x, and x. Constraints are pairs of a matrix and its right side."""
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_feas = settings.tol_gap_abs = settings.tol_gap_rel = 1e-11
    blocks = [*equal, *at_most]
    rows = sparse.vstack([sparse.csr_array(matrix) for matrix, _ in blocks], format="csc")
    right = np.concatenate([np.broadcast_to(side, matrix.shape[0]) for matrix, side in blocks])
    n_equal = sum(matrix.shape[0] for matrix, _ in equal)
    cones = [clarabel.ZeroConeT(n_equal), clarabel.NonnegativeConeT(len(right) - n_equal)]
    solution = clarabel.DefaultSolver(
        sparse.csc_matrix(sparse.triu(quadratic)),
        linear,
        sparse.csc_matrix(rows),
        right.astype(float),
        cones,
        settings,
    ).solve()
    assert str(solution.status) in ("Solved", "AlmostSolved")
    return solution.obj_val, np.array(solution.x)


def variables(*sizes):
    """For each block of variables, the matrix that picks it out of all of them."""
    return np.split(np.eye(sum(sizes)), np.cumsum(sizes)[:-1])
