"""MILES: multiple-instance learning via embedded instance selection."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from bagwise.features.neighbours import MAX_REFERENCES
from bagwise.features.scaling import AUTO_SCALES
from bagwise.features.workspace import Workspace
from bagwise.models.baselines.similarities import (
    Candidate,
    Selection,
    SimilarityClassifier,
    SimilarityLearner,
)
from bagwise.solvers.sparse_svm import SparseSVM, balanced_loss_weights
from bagwise.support.arrays import Array
from bagwise.targets import Binary


class MILES(SimilarityClassifier):
    """An L1-penalised SVM on a bag's similarity to every training instance (Chen, Bi and Wang).

    `C`, `gamma` and `scale` also take a list, or "auto", for the inner search.

    Parameters
    ----------
    C : float
        The mean weight of a bag's squared hinge loss against ‖w‖₁. The classes weigh the same.
    gamma : float, "medium", "wide" or "narrow"
        Of exp(−γd²), where d is the distance to the bag's nearest instance. The names stand for
        1, ¼ and 4 over the mean of d².
    scale : "standard", "robust", "uniform" or None
    max_instances : int
        Beyond this many, the candidates are a fair sample of the training instances.
    inner_folds, pos_label, random_state
    """

    def __init__(
        self,
        *,
        C: Any = "auto",
        gamma: Any = "wide",
        scale: Any = "auto",
        max_instances: int = MAX_REFERENCES,
        inner_folds: int = 3,
        pos_label: Any = "auto",
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def _learner(self, workspace: Workspace, target: Binary) -> "_Learner":
        return _Learner(workspace, target, self)


class _Learner(SimilarityLearner):
    auto_grid: ClassVar[Mapping[str, tuple[Any, ...]]] = {
        "scale": AUTO_SCALES,
        "gamma": ("wide", "medium", "narrow"),
        "C": (5.0, 1.0, 25.0),
    }

    def select(self, path: Sequence[Candidate], training: Array) -> list[Selection]:
        allowed = np.zeros(self.references.n_instances, bool)
        allowed[self.references.rows_of(training)] = True
        shares = balanced_loss_weights(self.positive, training)
        solver = SparseSVM(self.similarities(path[0]), self.positive, allowed)
        selections = []
        for candidate in path:
            solver.fit(candidate.C * shares)
            selections.append(Selection(solver.support, solver.coefficients, solver.bias))
        return selections
