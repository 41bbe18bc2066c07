"""Baselines: logistic regression on each bag's mean, or on its maxima."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bagwise.bags.pooling import Pooling
from bagwise.features.embeddings import Embedding
from bagwise.features.maps import View
from bagwise.features.scaling import AUTO_SCALES, Scale, fit_scaler
from bagwise.features.workspace import Workspace
from bagwise.models.base import ProbabilityClassifier, SearchingClassifier
from bagwise.models.embedded import EmbeddingModel, normalisation
from bagwise.models.learner import Learner
from bagwise.selection.folds import Fold
from bagwise.solvers.pooled_logistic import PooledProblem, Tasks
from bagwise.support.arrays import Array
from bagwise.support.parameters import POSITIVE, SCALE, SEED, Rule, grid, searchable, whole

_GRID = {"scale": AUTO_SCALES, "C": (10.0, 1.0, 100.0, 1000.0)}
_TOLERANCE = 1e-6


class _PoolingBaseline(ProbabilityClassifier, SearchingClassifier):
    _pooling: ClassVar[Pooling]
    _directional = False
    _rules: ClassVar[Mapping[str, Rule]] = {
        "C": searchable(POSITIVE),
        "scale": SCALE,
        "inner_folds": whole(2),
        "random_state": SEED,
    }

    def __init__(
        self,
        *,
        C: Any = "auto",
        scale: Any = "auto",
        inner_folds: int = 3,
        pos_label: Any = "auto",
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def _learner(self, workspace: Workspace, positive: Array) -> "_Learner":
        return _Learner(workspace, positive, self, self._pooling)


class MeanPool(_PoolingBaseline):
    """Logistic regression on the mean of each bag's scaled instances.

    `C` weighs the summed loss against ½‖w‖², on vectors scaled to a total variance of 1. It and
    `scale` also take a list, or "auto", for the inner search.
    """

    _pooling = "mean"


class MaxPool(_PoolingBaseline):
    """Logistic regression on each feature's maximum in the bag. Parameters are `MeanPool`'s."""

    _pooling = "max"


class _Cell(NamedTuple):
    scale: Scale
    C: float


class _Learner(Learner[_Cell]):
    def __init__(
        self, workspace: Workspace, positive: Array, estimator: Any, pooling: Pooling
    ) -> None:
        super().__init__(workspace, positive, grid(_Cell, estimator, _GRID), estimator.inner_folds)
        self._embeddings = {
            cell.scale: Embedding((View(fit_scaler(workspace, cell.scale), pooling),))
            for cell in self.cells
        }

    def prepare(self) -> None:
        for embedding in self._embeddings.values():
            embedding.of_training_bags(self.workspace)

    def validate(self, fold: Fold) -> dict[_Cell, Array]:
        scores = {}
        for scale, embedding in self._embeddings.items():
            cells = [cell for cell in self.cells if cell.scale == scale]
            held_out = embedding.of_training_bags(self.workspace)[fold.test]
            for cell, model in zip(cells, self._fit(cells, fold.train), strict=True):
                scores[cell] = held_out @ model.weights + model.bias
        return scores

    def fit_best(self, ranking: Sequence[_Cell]) -> EmbeddingModel:
        return self._fit(ranking[:1], np.arange(len(self.positive)))[0]

    def _fit(self, cells: Sequence[_Cell], training: Array) -> list[EmbeddingModel]:
        """These cells, which share their scale. Each vector is a bag of one to the solver."""
        embedding, n = self._embeddings[cells[0].scale], len(training)
        vectors = embedding.of_training_bags(self.workspace)[training]
        centre, factor = normalisation(vectors)
        rows = ((vectors - centre) * factor).astype(np.float32)
        problem = PooledProblem(rows, np.arange(n + 1), rows.var(axis=0), self.positive[training])
        penalties = np.array([1 / (n * cell.C) for cell in cells])
        tasks = Tasks(np.ones(len(cells)), penalties, np.full((len(cells), n), 1 / n))
        solutions = problem.solve(tasks, tolerance=_TOLERANCE)
        return [
            EmbeddingModel(embedding, weights, float(bias - weights @ centre), cell._asdict())
            for cell, weights, bias in zip(
                cells, factor * solutions[:, :-1], solutions[:, -1], strict=True
            )
        ]
