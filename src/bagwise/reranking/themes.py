"""Prefer the largest theme among the results that the classifier accepts.

A search for "jaguar" may bring many cats and some cars. Both are rare among the negatives, so a
classifier accepts both, and only their numbers tell which was meant. A theme here is soft: two
images share one as far as random walks from them, along nearest neighbours, end in the same places.
"""

import numpy as np
from scipy.special import expit

from bagwise.features.distances import Points
from bagwise.support.arrays import Array

_NEIGHBOURS = 12
_MAX_LANDMARKS = 1_000  # the walks cost the cube of this
_BLOCK_ROWS = 2_048
_NEIGHBOUR_WEIGHT = 0.4
_SMOOTHING_ROUNDS = 5
_WALK_STEPS = 128
_MEMBERSHIP_SLOPE = 4.0  # a theme counts its images, however confident each score is
_RELEVANCE_SLOPE = 1.5
_LEAST_TRAFFIC = 0.02  # through junk, which would otherwise bridge the themes


def weigh_by_theme(rows: Array, scores: Array, rng: np.random.Generator) -> Array:
    """From 0 to 1: the score, smoothed among neighbours, times the relative size of its theme."""
    landmarks = np.sort(rng.permutation(len(rows))[:_MAX_LANDMARKS])
    neighbours = _nearest(rows, rows[landmarks])
    smooth = scores
    for _ in range(_SMOOTHING_ROUNDS):
        around = smooth[landmarks][neighbours].mean(axis=1)
        smooth = (1 - _NEIGHBOUR_WEIGHT) * scores + _NEIGHBOUR_WEIGHT * around
    membership = expit(_MEMBERSHIP_SLOPE * smooth[landmarks])
    sizes = (_kinship(neighbours[landmarks], membership) @ membership)[neighbours].mean(axis=1)
    return np.asarray(expit(_RELEVANCE_SLOPE * smooth) * sizes / sizes.max())


def _nearest(rows: Array, landmarks: Array) -> Array:
    """Each row's nearest landmarks, itself included. Few rows get few, or all would be alike."""
    count, points = min(_NEIGHBOURS, len(landmarks) // 4 + 1), Points(landmarks)
    blocks = np.split(rows, range(_BLOCK_ROWS, len(rows), _BLOCK_ROWS))
    return np.vstack(
        [
            points.squared_distances(block).argpartition(count - 1)[:, :count].copy()
            for block in blocks
        ]
    )


def _kinship(neighbours: Array, membership: Array) -> Array:
    """For each pair, the cosine between where their walks end: 1 within a theme, 0 across two."""
    links = np.eye(len(neighbours))
    np.put_along_axis(links, neighbours, 1, axis=1)
    traffic = membership + _LEAST_TRAFFIC
    links = (links + links.T) * np.outer(traffic, traffic)
    walks = np.linalg.matrix_power(_divided_by_roots(links, links.sum(axis=1)), _WALK_STEPS)
    return _divided_by_roots(walks, walks.diagonal())


def _divided_by_roots(matrix: Array, values: Array) -> Array:
    return np.asarray(matrix / np.sqrt(np.outer(values, values)))
