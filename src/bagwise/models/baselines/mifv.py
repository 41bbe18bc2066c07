"""miFV: multiple-instance learning with Fisher vectors."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from bagwise.features.embeddings import Embedding
from bagwise.features.fisher import fisher_embedding
from bagwise.features.scaling import AUTO_SCALES, Scale
from bagwise.features.workspace import Workspace
from bagwise.models.classifier import SearchingClassifier
from bagwise.models.embedded import EmbeddingSVMLearner
from bagwise.support.parameters import POSITIVE, SCALE, SEED, SHARE, Rule, grid, searchable, whole
from bagwise.targets import Binary

_GRID = {
    "scale": AUTO_SCALES,
    "energy": (1.0, 0.9, 0.8),
    "n_components": (3, 1, 2, 4, 5),
    "C": (1.0, 10.0, 0.05),
}


class MIFV(SearchingClassifier):
    """A linear SVM on each bag's Fisher vector under a Gaussian mixture (Wei, Wu and Zhou).

    `energy`, `n_components`, `C` and `scale` also take a list, or "auto", for the inner search.

    Parameters
    ----------
    energy : float
        The share of the variance that the principal components keep: 0.8, 0.9 or 1 by default.
    n_components : int
        Of the mixture: 1 to 5 by default.
    C : float
        Of the squared hinge loss, on vectors scaled to a total variance of 1.
    scale : "standard", "robust", "uniform" or None
    inner_folds, pos_label, random_state
    """

    _directional = False
    inner_folds: int
    _rules: ClassVar[Mapping[str, Rule]] = {
        "energy": searchable(SHARE),
        "n_components": searchable(whole(1)),
        "C": searchable(POSITIVE),
        "scale": SCALE,
        "inner_folds": whole(2),
        "random_state": SEED,
    }

    def __init__(
        self,
        *,
        energy: Any = "auto",
        n_components: Any = "auto",
        C: Any = "auto",
        scale: Any = "robust",
        inner_folds: int = 3,
        pos_label: Any = "auto",
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def _learner(self, workspace: Workspace, target: Binary) -> "_Learner":
        return _Learner(workspace, target, grid(_Candidate, self, _GRID), self.inner_folds)


class _Candidate(NamedTuple):
    scale: Scale
    energy: float
    n_components: int
    C: float


class _Learner(EmbeddingSVMLearner):
    def embedding(self, candidate: _Candidate) -> Embedding:
        return fisher_embedding(
            self.workspace, candidate.scale, candidate.energy, candidate.n_components
        )
