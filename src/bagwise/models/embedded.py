"""Linear classifiers on one vector a bag."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bagwise.features.embeddings import Embedding
from bagwise.features.kernels import kernel_matrix
from bagwise.features.maps import Linear, Pooled, PooledMap, RowMap
from bagwise.features.workspace import Workspace, shared
from bagwise.models.learner import Learner, Model
from bagwise.selection.folds import Fold
from bagwise.solvers.svm import KernelSVM
from bagwise.support import memory
from bagwise.support.arrays import Array
from bagwise.support.stored import stored

_TOLERANCE = 1e-2


@stored("embedding model")
@dataclass(frozen=True)
class EmbeddingModel(Model):
    embedding: Embedding
    weights: Array
    bias: float
    settings: dict[str, Any]

    @property
    def pooled_maps(self) -> Sequence[PooledMap]:
        return self.embedding.pooled_maps

    def bag_scores(self, pooled: Pooled) -> Array:
        return np.asarray(self.embedding.vectors(pooled) @ self.weights + self.bias)


@stored("concept model")
@dataclass(frozen=True)
class ConceptModel(EmbeddingModel):
    """Weighs a bag's nearness to some points. An instance scores as a bag of it alone would."""

    @cached_property
    def instance_scorer(self) -> RowMap:
        return Linear(self.pooled_maps[0].rows, self.weights, self.bias)


def concept_model(nearness: RowMap, weights: Array, bias: float, candidate: Any) -> ConceptModel:
    return ConceptModel(
        Embedding((PooledMap(nearness, "max"),)), weights, float(bias), candidate._asdict()
    )


def label_weights(positive: Array, training: Array, C: float) -> Array:
    """The weights of positive and negative loss that a solver takes, for these training bags."""
    weights = np.zeros((2, len(positive)))
    weights[1 - positive[training], training] = C
    return weights


class EmbeddingSVMLearner(Learner[Any]):
    """A linear SVM on whichever embedding a candidate asks for. Every candidate has a `C`."""

    @abstractmethod
    def embedding(self, candidate: Any) -> Embedding: ...

    def prepare(self) -> None:
        for candidate in self.candidates:
            _bag_kernel(self.workspace, self.embedding(candidate))

    def validate(self, fold: Fold) -> dict[Any, Array]:
        solvers: dict[Embedding, KernelSVM] = {}
        scores = {}
        for candidate in sorted(
            self.candidates, key=lambda candidate: candidate.C
        ):  # each starts from the last
            if (embedding := self.embedding(candidate)) not in solvers:
                solvers[embedding] = self._solver(embedding, fold.train)
            weights = label_weights(self.positive, fold.train, candidate.C)
            scores[candidate] = solvers[embedding].fit(weights)[fold.test]
        return scores

    def fit_best(self, ranking: Sequence[Any]) -> EmbeddingModel:
        candidate, everything = ranking[0], np.arange(len(self.positive))
        solver = self._solver(embedding := self.embedding(candidate), everything)
        solver.fit(label_weights(self.positive, everything, candidate.C))
        vectors = embedding.of_training_bags(self.workspace)
        centre, factor = normalisation(vectors)
        weights = factor**2 * (solver.coefficients @ (vectors - centre))
        return EmbeddingModel(
            embedding, weights, solver.bias - centre @ weights, candidate._asdict()
        )

    def _solver(self, embedding: Embedding, training: Array) -> KernelSVM:
        return KernelSVM(_bag_kernel(self.workspace, embedding), training, True, _TOLERANCE)


@shared
def _bag_kernel(workspace: Workspace, embedding: Embedding) -> Array:
    n_bags = len(workspace.bags)
    memory.require(4 * n_bags**2, f"An SVM on {n_bags:,} bags", "use AutoMIL or QPMIL")
    vectors = embedding.of_training_bags(workspace)
    centre, factor = normalisation(vectors)
    return kernel_matrix((vectors - centre) * factor, None)


def normalisation(vectors: Array) -> tuple[Array, float]:
    """The centre, and one factor that gives a total variance of 1, so that C suits any units."""
    return vectors.mean(axis=0), 1 / (float(np.sqrt(vectors.var(axis=0).sum())) or 1.0)
