"""The two kinds of member: ridge regression on a bag embedding, and a whole method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from bagwise.features.bag_kernels import Kernel, kernel_features
from bagwise.features.embeddings import Embedding
from bagwise.features.workspace import Workspace, shared
from bagwise.models.embedded import EmbeddingModel
from bagwise.models.learner import BinaryModel, Learner
from bagwise.selection.stacking import correlations
from bagwise.solvers.ridge import Ridge
from bagwise.support.arrays import Array

_PENALTIES = np.array([1e-3, 1e-2, 1e-1, 1.0])


@dataclass(frozen=True)
class Member:
    """A candidate at its best settings. It is trained on all bags only if it gets a weight."""

    settings: dict[str, Any]
    scores: Array  # out of fold; NaN for a bag that no fold held out
    fit: Callable[[], BinaryModel]


def ridge_member(
    workspace: Workspace, positive: Array, inner: Embedding, kernel: Kernel | None
) -> Member:
    embedding, ridge, lower = _ridge(workspace, inner, kernel)
    scores = ridge.held_out(1.0 * positive, _PENALTIES)
    best = int(correlations(scores, positive).argmax())
    settings = {"penalty": float(_PENALTIES[best])}

    def fit() -> EmbeddingModel:
        weights, bias = ridge.fit(1.0 * positive, _PENALTIES[best])
        if lower is not None:
            weights = linalg.solve_triangular(lower, weights, trans="T", lower=True)
        return EmbeddingModel(embedding, weights, bias, settings)

    return Member(settings, scores[best], fit)


def method_member(learner: Learner[Any]) -> Member | None:
    """None if no fold could be made, or no setting gave a useful model."""
    scores = learner.search.scores
    if not scores:
        return None
    cell = max(scores, key=lambda cell: float(correlations(scores[cell], learner.positive)))
    return Member(cell._asdict(), scores[cell], partial(learner.fit_cell, cell))


@shared
def _ridge(
    workspace: Workspace, inner: Embedding, kernel: Kernel | None
) -> tuple[Embedding, Ridge, Array | None]:
    if kernel is None:
        return inner, Ridge(inner.of_training_bags(workspace), workspace.bags.groups), None
    embedding, features, lower = kernel_features(workspace, inner, kernel)
    return embedding, Ridge(features, workspace.bags.groups), lower
