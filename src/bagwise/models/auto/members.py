"""The kinds of member: a ridge regression or a sparse SVM on an embedding, or a whole method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import linalg

from bagwise.features.bag_kernels import Kernel, kernel_features
from bagwise.features.embeddings import Embedding
from bagwise.features.workspace import Workspace, shared
from bagwise.models.embedded import EmbeddingModel
from bagwise.models.learner import BinaryModel, Learner
from bagwise.selection.folds import Fold
from bagwise.selection.stacking import correlations
from bagwise.solvers.ridge import Ridge
from bagwise.solvers.sparse_svm import SparseMachine, balanced_loss_weights
from bagwise.support.arrays import Array

_PENALTIES = np.array([1e-3, 1e-2, 1e-1, 1.0])
_SPARSE_COSTS = (0.03, 0.1, 0.4)  # rising, on features of unit variance
_SPARSE_FOLDS = 5

Head = Kernel | Literal["linear", "sparse"]


@dataclass(frozen=True)
class Member:
    """A candidate at its best settings. It is trained on all bags only if it gets a weight."""

    settings: dict[str, Any]
    scores: Array  # out of fold; NaN for a bag that no fold held out
    fit: Callable[[], BinaryModel]


def embedding_member(
    workspace: Workspace, positive: Array, inner: Embedding, head: Head
) -> Member | None:
    if head == "sparse":
        return method_member(_SparseLearner(workspace, positive, inner))
    embedding, ridge, lower = _ridge(workspace, inner, None if head == "linear" else head)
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
    scores = learner.held_out_scores()
    if not scores:
        return None
    cell = max(scores, key=lambda cell: float(correlations(scores[cell], learner.positive)))
    searched = [len(set(values)) > 1 for values in zip(*learner.cells, strict=True)]
    settings = dict(compress(cell._asdict().items(), searched))
    return Member(settings, scores[cell], partial(learner.fit_best, [cell]))


@shared
def _ridge(
    workspace: Workspace, inner: Embedding, kernel: Kernel | None
) -> tuple[Embedding, Ridge, Array | None]:
    if kernel is None:
        return inner, Ridge(inner.of_training_bags(workspace), workspace.bags.groups), None
    embedding, features, lower = kernel_features(workspace, inner, kernel)
    return embedding, Ridge(features, workspace.bags.groups), lower


class _Cost(NamedTuple):
    C: float


class _SparseLearner(Learner[_Cost]):
    """For labels that depend on a few of many features."""

    def __init__(self, workspace: Workspace, positive: Array, embedding: Embedding) -> None:
        super().__init__(workspace, positive, list(map(_Cost, _SPARSE_COSTS)), _SPARSE_FOLDS)
        vectors = embedding.of_training_bags(workspace)
        self._embedding, self._unit = embedding, float(np.sqrt(vectors.var(axis=0).mean())) or 1.0
        self._vectors = (vectors / self._unit).astype(np.float32)

    def validate(self, fold: Fold) -> dict[_Cost, Array]:
        machine = SparseMachine(self._vectors, self.positive)
        weights = balanced_loss_weights(self.positive, fold.train)
        return {cell: machine.fit(cell.C * weights)[fold.test] for cell in self.cells}

    def fit_best(self, ranking: Sequence[_Cost]) -> EmbeddingModel:
        machine, everything = (
            SparseMachine(self._vectors, self.positive),
            np.arange(len(self.positive)),
        )
        machine.fit(ranking[0].C * balanced_loss_weights(self.positive, everything))
        weights = np.zeros(self._vectors.shape[1])
        weights[machine.support] = machine.coefficients / self._unit
        return EmbeddingModel(self._embedding, weights, machine.bias, ranking[0]._asdict())
