"""MInD: multiple-instance learning with bag dissimilarities."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, get_args

from bagwise.features.embeddings import Embedding
from bagwise.features.neighbours import MAX_REFERENCES, Dissimilarity, dissimilarities
from bagwise.features.scaling import AUTO_SCALES, Scale
from bagwise.features.workspace import Workspace
from bagwise.models.classifier import SearchingClassifier
from bagwise.models.embedded import EmbeddingSVMLearner
from bagwise.support.parameters import POSITIVE, SCALE, SEED, Rule, grid, one_of, searchable, whole
from bagwise.targets import Binary

_GRID = {"scale": AUTO_SCALES, "dissimilarity": get_args(Dissimilarity), "C": (100.0, 10.0, 1000.0)}


class MInD(SearchingClassifier):
    """A linear SVM on a bag's dissimilarities to all training bags (Cheplygina, Tax and Loog).

    `dissimilarity`, `C` and `scale` also take a list, or "auto", for the inner search.

    Parameters
    ----------
    dissimilarity : "meanmin", "minmin", "maxmin" or "meanmean"
        "meanmin" is the mean, over a bag's instances, of the least squared distance to the other
        bag's. The rest are named alike.
    C : float
        Of the squared hinge loss, on vectors scaled to a total variance of 1.
    scale : "standard", "robust", "uniform" or None
    max_instances : int
        Beyond this many, the training bags are represented by a fair sample of their instances.
    inner_folds, pos_label, random_state
    """

    _directional = False
    _rules: ClassVar[Mapping[str, Rule]] = {
        "dissimilarity": searchable(one_of(*get_args(Dissimilarity))),
        "C": searchable(POSITIVE),
        "scale": SCALE,
        "max_instances": whole(1),
        "inner_folds": whole(2),
        "random_state": SEED,
    }

    def __init__(
        self,
        *,
        dissimilarity: Any = "meanmin",
        C: Any = "auto",
        scale: Any = "auto",
        max_instances: int = MAX_REFERENCES,
        inner_folds: int = 3,
        pos_label: Any = "auto",
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def _learner(self, workspace: Workspace, target: Binary) -> "_Learner":
        return _Learner(workspace, target, self)


class _Candidate(NamedTuple):
    scale: Scale
    dissimilarity: Dissimilarity
    C: float


class _Learner(EmbeddingSVMLearner):
    def __init__(self, workspace: Workspace, target: Binary, estimator: Any) -> None:
        super().__init__(
            workspace, target, grid(_Candidate, estimator, _GRID), estimator.inner_folds
        )
        self._max_instances = estimator.max_instances

    def embedding(self, candidate: _Candidate) -> Embedding:
        return dissimilarities(
            self.workspace, candidate.scale, candidate.dissimilarity, self._max_instances
        )
