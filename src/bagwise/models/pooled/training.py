"""Solve many pooled problems on one working set, with the passes that renew it shared by all."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from bagwise.features.kernels import Products
from bagwise.features.maps import PooledMap
from bagwise.features.working_set import WorkingSet
from bagwise.features.workspace import Workspace
from bagwise.models.pooled.spaces import Space
from bagwise.solvers.pooled import Batch, PooledProblem
from bagwise.solvers.quasi_newton import Minima
from bagwise.solvers.ridge import Ridge
from bagwise.support.arrays import Array, Matrix
from bagwise.support.threads import thread_map
from bagwise.targets import Target

Guess: TypeAlias = Callable[[Array], Array]  # from some training bags to coefficients

_MAX_ROUNDS = 3
_SETTLED = 0.15  # how far a pass may still move the bags' scores, in deviations of them
_GUESS_BAGS = 1_500  # its cost grows with their cube
_FIRST_PENALTY = 0.1  # of the ridge regression of a guess
_FIRST_SPREAD = 2.0  # of sharpened instance scores: enough for a few rows to stand out


class Fits(NamedTuple):
    """Models of one space, one a row of `batch`, `minima` and `scores`."""

    space: Space
    batch: Batch
    minima: Minima
    scores: Array  # of every bag, from all its instances
    rows: WorkingSet  # which holds the highest rows of these models

    def only(self, runs: Array | slice) -> "Fits":
        return self._replace(
            batch=Batch(*(field[runs] for field in self.batch)),
            minima=Minima(*(field[runs] for field in self.minima)),
            scores=self.scores[runs],
        )

    def of_rows(self) -> Array:
        """The sharpened scores of the working set, one column a model, but for a constant."""
        weights = (
            self.space.basis.weights(self.minima.points[:, :-1]) * self.batch.sharpness[:, None]
        )
        features = self.rows.bags.with_rows(features_of(self.rows, self.space))
        return np.asarray(features.map(Products(None, weights.astype(np.float32))).instances)


def features_of(rows: WorkingSet, space: Space) -> Matrix:
    return rows.rows(space.features).astype(np.float32, copy=False)


def train(
    space: Space, rows: WorkingSet, target: Target, batch: Batch, start: Array | None
) -> Fits:
    """From these coefficients, or from zero, until a pass finds little that the set had missed."""
    points = None
    for _ in range(_MAX_ROUNDS):
        features = features_of(rows, space)
        problem = PooledProblem(features, rows.bags.offsets, space.basis, target, rows.shares)
        if points is None and start is not None:
            points = problem.starting_at(start, batch)
        minima = problem.solve(batch, points)
        scores = believed = problem.scores(points := minima.points, batch)
        if rows.is_everything:
            break
        rows, scores = renew(space, rows, points, batch.sharpness)
        moves = (scores - believed).std(axis=1) / (scores.std(axis=1) + 1e-12)
        if np.median(moves) < _SETTLED:  # a model that its penalty has flattened never settles
            break
    return Fits(space, batch, minima, scores, rows)


def renew(
    space: Space, rows: WorkingSet, points: Array, sharpness: Array
) -> tuple[WorkingSet, Array]:
    """One pass: the set with these models' highest rows, and their scores of the bags."""
    products, biases = space.scorers(points * sharpness[:, None])
    places, pooled = rows.survey(products, "softmax")
    return rows.renewed(places), ((pooled + biases) / sharpness).T


def by_means(space: Space, workspace: Workspace, response: Array) -> Guess:
    """The coefficients of a ridge regression on the bags' exact means.

    It looks past the directions in which bags differ anyway, such as their staining.
    """
    means = PooledMap(space.features, "mean")
    pooled = workspace.pooled([means])[means]

    def guess(training: Array) -> Array:
        vectors = space.basis.coordinates(pooled[training])
        return Ridge(vectors).fit(response[training], _FIRST_PENALTY)[0]

    return guess


def by_extremes(space: Space, workspace: Workspace, response: Array) -> Guess:
    """The same from each feature's maximum and minimum, for witnesses too few to move a mean."""
    maps = [PooledMap(space.features, pooling) for pooling in ("max", "min", "mean")]
    pooled = workspace.pooled(maps)

    def guess(training: Array) -> Array:
        highest, lowest, means = (values[training] for values in pooled.values())
        extremes = np.hstack([highest - means, lowest - means])
        spreads = extremes.std(axis=0)
        spreads += 1e-3 * spreads.mean() or 1.0
        weights = Ridge(extremes / spreads).fit(response[training], _FIRST_PENALTY)[0] / spreads
        return space.basis.coefficients(weights.reshape(2, -1).sum(axis=0)[None]).ravel()

    return guess


def train_towards(
    guessing: Callable[[Space, Workspace, Array], Guess],
    space: Space,
    rows: WorkingSet,
    target: Target,
    batch: Batch,
) -> Fits:
    """Start from a convex guess at the witnesses' direction, made from each training set.

    From zero, the descent follows what most rows share, and often never finds rare witnesses.
    """
    trainings, which = np.unique(batch.bag_weights > 0, axis=0, return_inverse=True)
    workspace, rng = rows.workspace, rows.workspace.rng("guesses")
    chosen = [own[target[own].sample(_GUESS_BAGS, rng)] for own in map(np.flatnonzero, trainings)]
    directions = np.array(list(thread_map(guessing(space, workspace, target.response), chosen)))
    spreads = np.sqrt(directions**2 @ space.basis.variances)[:, None]
    directions *= _FIRST_SPREAD / (spreads + 1e-12)
    start = directions[which.ravel()] / abs(batch.sharpness[:, None])
    if not rows.is_everything:
        rows = renew(space, rows, np.pad(start, ((0, 0), (0, 1))), batch.sharpness)[0]
    return train(space, rows, target, batch, start)


def train_from(teacher: Fits, space: Space, target: Target, batch: Batch) -> Fits:
    """Start each problem from the instance scores of the teacher's model of the same row."""
    features, scores = features_of(teacher.rows, space), teacher.of_rows()
    scores = (scores - scores.mean(axis=0)) * np.sign(teacher.batch.sharpness)
    # A kernel's components are uncorrelated, so each is regressed on by itself.
    variances = space.basis.variances + (1e-3 * space.basis.variances.mean() or 1.0)
    start = scores.T @ features / len(features) / variances / abs(batch.sharpness[:, None])
    return train(space, teacher.rows, target, batch, start)


def no_worse_than_folds(fits: Fits, target: Target, n_folds: int) -> Fits:
    """Each model of all bags follows its folds' models, and goes on from one that fits all better.

    Otherwise the folds could vouch for a final model that has missed the witnesses.
    """
    batch, coefficients = fits.batch, fits.minima.points[:, :-1].copy()
    finals = np.arange(n_folds, len(coefficients), n_folds + 1)
    losses = target.loss(fits.scores, np.repeat(batch.bag_weights[finals], n_folds + 1, axis=0))[0]
    values = losses + batch.penalty * np.vecdot(coefficients, coefficients) / 2
    best = finals - n_folds + values.reshape(len(finals), -1).argmin(axis=1)
    if (best == finals).all():
        return fits
    coefficients[finals] = coefficients[best]
    return train(fits.space, fits.rows, target, batch, coefficients)


def with_highest_rows(fits: Fits) -> Fits:
    """A set of all rows needs no pass for training, but one to tell which rows are highest."""
    if not fits.rows.is_everything:
        return fits
    rows = renew(fits.space, fits.rows, fits.minima.points, fits.batch.sharpness)[0]
    return fits._replace(rows=rows)
