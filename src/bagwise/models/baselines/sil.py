"""SIL, the baseline that ignores the bags while it trains."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bagwise.features.workspace import Workspace
from bagwise.models.superbags.base import Setting
from bagwise.models.superbags.svm import SuperbagSVM
from bagwise.models.superbags.svm_learner import SVMLearner
from bagwise.solvers.label_rules import Evidence, Segments
from bagwise.support.arrays import Array
from bagwise.targets import Binary


class SIL(SuperbagSVM):
    """Single-instance learning: an SVM on instances that take their bags' labels.

    A bag scores as its highest instance. Parameters and attributes are described in `SuperbagSVM`.
    """

    rule = "al"
    max_rounds = 1

    def __init__(
        self,
        *,
        C: Any = 1.0,
        kernel: str = "rbf",
        gamma: Any = "median",
        loss: str = "squared_hinge",
        scale: Any = "robust",
        approximate: bool | str = "auto",
        max_instances: int | str = "auto",
        tol: float = 1e-3,
        inner_folds: int = 3,
        pos_label: Any = "auto",
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def _learner(self, workspace: Workspace, target: Binary) -> SVMLearner:
        return _Learner(workspace, target, self)


class _Learner(SVMLearner):
    def _rule(self, candidate: Setting) -> Callable[[Evidence, Segments, float], Array]:
        return lambda evidence, bags, temperature: np.ones(len(evidence.score))
