"""Refit a model of bags as a classifier of instances, on the witnesses that it has found.

A bag's loss is content with one witness, so it learns from one row a bag. Here every likely
witness counts, against every row of the negative bags.
"""

import numpy as np

from bagwise.models.pooled.training import Fits, features_of, renew
from bagwise.solvers.pooled import Batch, PooledProblem
from bagwise.support.arrays import Array
from bagwise.targets import Binary

_ROUNDS, _ROUNDS_A_PASS = 8, 4
_SURENESS = 5.0  # times as common in positive bags as in negative ones, for a witness's score
_PENALTY = 1e-3
_TOLERANCE = 3e-3


def relabelled(fits: Fits, positive: Array) -> Fits:
    """One classifier for each of these models, on the same training bags."""
    n_models = len(fits.scores)
    fits = fits._replace(batch=fits.batch._replace(sharpness=np.ones(n_models)))
    for number in range(_ROUNDS):
        rows, sizes = fits.rows, fits.rows.bags.sizes
        is_positive = np.repeat(positive, sizes)
        masses = np.repeat(fits.batch.bag_weights, sizes, axis=1) * rows.shares
        weights = np.array(
            [_weights(*own, is_positive) for own in zip(fits.of_rows().T, masses, strict=True)]
        )
        used = np.flatnonzero(weights.any(axis=0))
        features = rows.bags.with_rows(features_of(rows, fits.space))
        problem = PooledProblem(
            features.take(used),
            np.arange(len(used) + 1),
            fits.space.basis,
            Binary(is_positive[used]),
        )
        batch = Batch(np.ones(n_models), np.full(n_models, _PENALTY), weights[:, used])
        start = fits.minima.points if number else None
        fits = fits._replace(minima=problem.solve(batch, start, _TOLERANCE))
        if not rows.is_everything and (number + 1) % _ROUNDS_A_PASS == 0:
            rows, scores = renew(fits.space, rows, fits.minima.points, batch.sharpness)
            fits = fits._replace(rows=rows, scores=scores)
    return fits


def _weights(scores: Array, masses: Array, is_positive: Array) -> Array:
    """Of each row in the classifier's loss. `masses` are their shares of the training bags."""
    of_positive, of_negative = (
        masses * side / (masses @ side) for side in (is_positive, ~is_positive)
    )
    order = np.argsort(-scores)
    order = order[np.argmax(of_positive[order] > 0) :]  # so that at least one row is a witness
    surplus = np.cumsum(of_positive[order] - _SURENESS * of_negative[order])
    is_witness = (scores >= scores[order[surplus.argmax()]]) & (of_positive > 0)
    # Witnesses weigh more than their true share, and less than the negatives.
    odds = np.sqrt(of_positive @ is_witness) / 2
    return np.asarray((of_negative + odds * is_witness / is_witness.sum()) / (1 + odds))
