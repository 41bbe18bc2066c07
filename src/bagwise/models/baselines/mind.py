"""MInD: multiple-instance learning with bag dissimilarities."""

from typing import Annotated, NamedTuple, get_args

from bagwise.features.embeddings import Embedding
from bagwise.features.neighbours import (
    DISSIMILARITY,
    MAX_REFERENCES,
    Dissimilarity,
    dissimilarities,
)
from bagwise.features.scaling import AUTO_SCALES, Scale, Scales
from bagwise.features.workspace import Workspace
from bagwise.models.classifier import SearchingClassifier
from bagwise.models.embedded import EmbeddingSVMLearner
from bagwise.support.parameters import (
    Count,
    Folds,
    Label,
    Positives,
    Searchable,
    Seed,
    grid,
    searchable,
)
from bagwise.targets import Binary

_GRID = {"scale": AUTO_SCALES, "dissimilarity": get_args(Dissimilarity), "C": (100.0, 10.0, 1000.0)}


class MInD(SearchingClassifier):
    """A linear SVM on a bag's dissimilarities to all training bags.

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

    Examples
    --------
    >>> bags = [[[0.1 * i], [1 + 4 * (i % 2)]] for i in range(20)]  # every other bag holds a 5
    >>> model = MInD().fit(bags, [0, 1] * 10)
    >>> model.predict([[[0.5], [5]], [[0.5], [1]]]).tolist()
    [1, 0]

    References
    ----------
    Cheplygina, Tax and Loog (2015), Multiple instance learning with bag dissimilarities.
    """

    _directional = False

    def __init__(
        self,
        *,
        dissimilarity: Annotated[Searchable[Dissimilarity], searchable(DISSIMILARITY)] = "meanmin",
        C: Positives = "auto",
        scale: Scales = "auto",
        max_instances: Count = MAX_REFERENCES,
        inner_folds: Folds = 3,
        pos_label: Label = "auto",
        random_state: Seed = 0,
    ) -> None:
        self.dissimilarity = dissimilarity
        self.C = C
        self.scale = scale
        self.max_instances = max_instances
        self.inner_folds = inner_folds
        self.pos_label = pos_label
        self.random_state = random_state

    def _learner(self, workspace: Workspace, target: Binary) -> "_Learner":
        return _Learner(workspace, target, self)


class _Candidate(NamedTuple):
    scale: Scale
    dissimilarity: Dissimilarity
    C: float


class _Learner(EmbeddingSVMLearner):
    def __init__(self, workspace: Workspace, target: Binary, estimator: MInD) -> None:
        candidates = grid(_Candidate, estimator, _GRID)
        super().__init__(workspace, target, candidates, estimator.inner_folds)
        self._max_instances = estimator.max_instances

    def embedding(self, candidate: _Candidate) -> Embedding:
        return dissimilarities(
            self.workspace, candidate.scale, candidate.dissimilarity, self._max_instances
        )
