"""MILES: multiple-instance learning via embedded instance selection."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from bagwise.features.neighbours import MAX_REFERENCES
from bagwise.features.scaling import AUTO_SCALES, Scales
from bagwise.features.workspace import Workspace
from bagwise.models.baselines.similarities import (
    Candidate,
    Gammas,
    Selection,
    SimilarityClassifier,
    SimilarityLearner,
)
from bagwise.solvers.sparse_svm import SparseSVM, balanced_loss_weights
from bagwise.support.arrays import Array
from bagwise.support.parameters import Count, Folds, Label, Positives, Seed
from bagwise.targets import Binary


class MILES(SimilarityClassifier):
    """An L1-penalised SVM on a bag's similarity to every training instance.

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
        Beyond this many, the concepts are chosen from a fair sample of the training instances.
    inner_folds, pos_label, random_state

    Examples
    --------
    >>> bags = [[[0.1 * i], [1 + 4 * (i % 2)]] for i in range(20)]  # every other bag holds a 5
    >>> model = MILES().fit(bags, [0, 1] * 10)
    >>> model.predict([[[0.5], [5]], [[0.5], [1]]]).tolist()
    [1, 0]

    References
    ----------
    Chen, Bi and Wang (2006), MILES: multiple-instance learning via embedded instance selection.
    """

    def __init__(
        self,
        *,
        C: Positives = "auto",
        gamma: Gammas = "wide",
        scale: Scales = "auto",
        max_instances: Count = MAX_REFERENCES,
        inner_folds: Folds = 3,
        pos_label: Label = "auto",
        random_state: Seed = 0,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.scale = scale
        self.max_instances = max_instances
        self.inner_folds = inner_folds
        self.pos_label = pos_label
        self.random_state = random_state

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
            selections.append(
                Selection(solver.support, solver.coefficients, solver.bias, solver.converged)
            )
        return selections
