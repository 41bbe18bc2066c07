"""QP-MIL: a bag's score is the mean of its instances' memberships, learned by one convex QP."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from bagwise.bags import Bags
from bagwise.features.distances import Distances
from bagwise.features.maps import Linear, Pooled, RowMap, View, WithConstant, weighted_sums
from bagwise.features.prototypes import (
    plenty_of_prototypes,
    prototype_distances,
    prototypes_without,
)
from bagwise.features.scaling import AUTO_SCALES, Scale, Scaler, column_statistics, fit_scaler
from bagwise.features.workspace import Workspace, shared
from bagwise.models.base import InstanceClassifier
from bagwise.models.learner import InstanceModel, Learner
from bagwise.selection.folds import Fold
from bagwise.selection.search import search, separation
from bagwise.solvers.qpmil import Programme, Solution
from bagwise.support.arrays import Array, Matrix
from bagwise.support.errors import BagwiseError
from bagwise.support.parameters import (
    POSITIVE,
    SCALE,
    SEED,
    Rule,
    candidates,
    one_of,
    searchable,
    whole,
)

_C_GRID = (1000.0, 100.0, 10.0, 1.0, 0.1, 0.01)  # the paper's values, the favourite first
_CONSTANT_SPAN = 1e-3  # training scores that span less than this come from a collapsed model
_ROUNDING = 1e-6  # the share of a score that float32 distances leave in doubt
_MAX_FEATURES = 10_000  # without prototypes, the solver holds dense rows of this width


class QPMIL(InstanceClassifier):
    """Quadratic programming for multiple-instance learning (Küçükaşcı, Baydoğan and Taşkın).

    Each instance gets a membership w·d, where d holds its distances to k-means prototypes. A
    bag is positive if the mean of its memberships is above a threshold. The programme keeps
    training memberships in [0, 1] and pushes the two classes' means apart.

    Parameters
    ----------
    C : float, list or "auto"
        The weight of the margin against ½‖w‖². "auto" searches 0.01, 0.1, … 1000.
    n_prototypes : int, "auto", "elbow" or None
        "elbow" is the paper's rule. "auto" follows it if you name a `scale`, and otherwise takes
        500 (at most half the instances), which is more accurate on wide data.
        None uses the features as given.
    scale : "auto", "standard", "robust", "uniform" or None
        "standard" is the paper's z-score. "auto" searches "robust" and "uniform".
    margin : "auto", "hard", "soft" or "none"
        "hard", the paper's, puts every training bag on its side of the threshold. "soft" lets
        bags cross at a price. "none" drops these constraints and picks the threshold afterwards.
        "auto" searches the first two, and uses the third if both collapse.
    slack_penalty : float
        The soft margin's price, in units of C.
    inner_folds : int
    pos_label : label or "auto"
        The class that holds the witnesses.
    random_state : int, RandomState or None

    Attributes
    ----------
    coef_, intercept_ : the weights of the distances, or of the scaled features.
    threshold_ : the mean membership above which a bag is positive.
    prototypes_ : the cluster centres in the units of the data, or None.
    C_, scale_ : the settings chosen.
    solution_ : the solve's status, margin, objective, duality gap and largest violation.

    With more than two classes each of these is a list, with one entry a class.
    """

    instance_score_meaning = (
        "An instance's score is its membership of the class, from about 0 to 1, and is comparable "
        "across bags. A bag's score is the mean of its memberships less the threshold."
    )
    _rules: ClassVar[Mapping[str, Rule]] = {
        "C": searchable(POSITIVE),
        "n_prototypes": one_of("auto", "elbow", None) | whole(1),
        "scale": SCALE,
        "margin": one_of("auto", "hard", "soft", "none"),
        "slack_penalty": POSITIVE,
        "inner_folds": whole(2),
        "random_state": SEED,
    }

    def __init__(
        self,
        C: float | Sequence[float] | str = "auto",
        n_prototypes: int | str | None = "auto",
        scale: str | None = "auto",
        margin: str = "auto",
        slack_penalty: float = 1.0,
        inner_folds: int = 5,
        pos_label: Any = "auto",
        random_state: Any = 0,
    ) -> None:
        self.C = C
        self.n_prototypes = n_prototypes
        self.scale = scale
        self.margin = margin
        self.slack_penalty = slack_penalty
        self.inner_folds = inner_folds
        self.pos_label = pos_label
        self.random_state = random_state

    def _learner(self, workspace: Workspace, positive: Array) -> "QPMILLearner":
        return QPMILLearner(workspace, positive, self)

    @property
    def coef_(self) -> Any:
        return self._per_model(lambda model: model.coef)

    @property
    def intercept_(self) -> Any:
        return self._per_model(lambda model: model.intercept)

    @property
    def threshold_(self) -> Any:
        return self._per_model(lambda model: model.solution.threshold)

    @property
    def prototypes_(self) -> Any:
        return self._per_model(lambda model: model.prototypes)

    @property
    def C_(self) -> Any:
        return self._per_model(lambda model: model.solution.C)

    @property
    def scale_(self) -> Any:
        return self._per_model(lambda model: model.scale)

    @property
    def solution_(self) -> Any:
        return self._per_model(lambda model: model.solution)


@dataclass(frozen=True)
class QPMILModel(InstanceModel):
    solution: Solution
    scale: Scale
    spread: float  # of the training bags' scores

    def bag_scores(self, pooled: Pooled) -> Array:
        return super().bag_scores(pooled) - self.solution.threshold

    @property
    def score_unit(self) -> float:
        return self.spread

    @property
    def coef(self) -> Array:
        weights = self.solution.weights
        return weights[:-1] if isinstance(self.scorer.source, WithConstant) else weights

    @property
    def intercept(self) -> float:
        return float(self.solution.weights[len(self.coef) :].sum())

    @property
    def prototypes(self) -> Matrix | None:
        features = self.scorer.source
        if isinstance(features, Distances) and isinstance(features.source, Scaler):
            return features.source.invert(features.points)
        return None


class _Cell(NamedTuple):
    scale: Scale
    slack_penalty: float
    C: float


class QPMILLearner(Learner[_Cell]):
    def __init__(self, workspace: Workspace, positive: Array, settings: QPMIL) -> None:
        penalties = {"hard": np.inf, "soft": settings.slack_penalty, "none": 0.0}
        cells = [
            _Cell(scale, penalties[margin], C)
            for scale in candidates(settings.scale, AUTO_SCALES)
            for C in candidates(settings.C, _C_GRID)
            for margin in candidates(settings.margin, ("hard", "soft"))
        ]
        super().__init__(workspace, positive, cells, settings.inner_folds)
        self._n_prototypes, self._margin = settings.n_prototypes, settings.margin
        if settings.n_prototypes == "auto":
            plenty = plenty_of_prototypes(workspace)
            self._n_prototypes = plenty if settings.scale == "auto" else "elbow"

    def _features(self, scale: Scale) -> RowMap:
        if self._n_prototypes is None:
            return _plain_features(self.workspace, scale)
        return prototype_distances(self.workspace, scale, self._n_prototypes)

    def _bag_means(self, scale: Scale) -> Array:
        view = View(self._features(scale), "mean")
        return self.workspace.pooled([view])[view]

    def prepare(self) -> None:
        features = [self._features(scale) for scale in dict.fromkeys(c.scale for c in self.cells)]
        for row_map in features:
            self.workspace.sample(row_map)
        self.workspace.pooled(View(row_map, "mean") for row_map in features)  # in one pass

    def validate(self, fold: Fold) -> dict[_Cell, Array]:
        scores = {}
        for cell, weights, threshold in self._solve_fold(fold, self.cells):
            bag_scores = self._bag_means(cell.scale) @ weights
            if np.ptp(bag_scores[fold.train]) >= _CONSTANT_SPAN:
                scores[cell] = bag_scores[fold.test] - threshold
        return scores

    def _solve_fold(self, fold: Fold, cells: Sequence[_Cell]) -> list[tuple[_Cell, Array, float]]:
        """Solve on the workspace's sample of rows, along one rising path of C a programme."""
        workspace, solved = self.workspace, []
        held_out = np.isin(workspace.sample_bags, fold.test)
        rising = sorted(cells, key=lambda cell: (str(cell.scale), cell.slack_penalty, cell.C))
        for (scale, penalty), path in groupby(rising, key=lambda cell: cell[:2]):
            features = self._features(scale)
            rows = workspace.sample(features)
            kept = np.ones(rows.shape[1], bool)
            if isinstance(features, Distances):
                kept = prototypes_without(workspace, features, held_out)
            bag_means = self._bag_means(scale)[np.ix_(fold.train, kept)]
            programme = Programme(
                _SomeColumns(rows, kept), bag_means, self.positive[fold.train], penalty, ~held_out
            )
            for cell in path:
                solution = programme.solve(cell.C)
                solved.append((cell, _widen(solution.weights, kept), solution.threshold))
        return solved

    def fit_best(self, ranking: Sequence[_Cell]) -> QPMILModel:
        model = self._first_useful(ranking)
        if (solution := model.solution).status != "optimal":
            warnings.warn(
                f"QP-MIL's solve is inaccurate (duality gap {solution.duality_gap:.2g}, largest "
                f"violation {solution.largest_violation:.2g}); scaled features, a smaller C or "
                "margin='soft' may help.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return model

    def _first_useful(self, ranking: Sequence[_Cell]) -> QPMILModel:
        # A collapse comes from the constraints, so other values of C would collapse too.
        attempts = {cell[:2]: cell for cell in reversed(ranking)}
        for cell in sorted(attempts.values(), key=ranking.index):
            model = self._fit(cell)
            if model.spread >= _CONSTANT_SPAN:
                return model
        if self._margin in ("auto", "none"):
            model = self._fit(ranking[0]._replace(slack_penalty=0.0))
            if model.spread > _ROUNDING * abs(model.solution.threshold):
                return model
            raise BagwiseError("QP-MIL finds no difference between the bags of the two classes.")
        raise BagwiseError(
            f"With margin={self._margin!r} the model is constant, as the training bags cannot be "
            "separated or C is too small; use margin='auto'."
        )

    def _fit(self, cell: _Cell) -> QPMILModel:
        rows = _StreamedRows(self.workspace.mapped(features := self._features(cell.scale)))
        bag_means = self._bag_means(cell.scale)
        solution = Programme(rows, bag_means, self.positive, cell.slack_penalty).solve(cell.C)
        spread = float(np.ptp(bag_means @ solution.weights))
        scorer = Linear(features, solution.weights, 0.0)
        return QPMILModel(scorer, "mean", solution, cell.scale, spread)

    def witness_evidence(self) -> tuple[float, float]:
        """Means part the classes as well either way round; only witnesses raise the maximum."""
        workspace, cell = self.workspace, self.cells[0]._replace(slack_penalty=0.0, C=1.0)

        def highest_scores(fold: Fold) -> dict[_Cell, Array]:
            [(_, weights, threshold)] = self._solve_fold(fold, [cell])
            scores = weighted_sums(workspace.sample(self._features(cell.scale)), weights)
            highest = np.zeros(len(self.positive))
            np.maximum.at(highest, workspace.sample_bags, scores)
            return {cell: highest[fold.test] - threshold}

        self.prepare()
        result = search([cell], self.folds, self.positive, highest_scores)
        return separation(self.positive, result.scores.get(cell))


@shared
def _plain_features(workspace: Workspace, scale: Scale) -> RowMap:
    """The scaled features. If they take both signs, 0 ≤ Xw needs a constant column to be met."""
    if workspace.bags.n_features > _MAX_FEATURES:
        raise BagwiseError(
            f"n_prototypes=None takes at most {_MAX_FEATURES:,} features, not "
            f"{workspace.bags.n_features:,}; n_prototypes='auto' has no such limit."
        )
    scaler = fit_scaler(workspace, scale, centred=scale is not None)
    columns = column_statistics(workspace)
    extremes = scaler(np.array([columns.lowest, columns.highest]))
    return WithConstant(scaler) if extremes.min() < 0 < extremes.max() else scaler


def _dense(rows: Matrix) -> Array:
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows)


def _widen(weights: Array, kept: Array) -> Array:
    wide = np.zeros(len(kept))
    wide[kept] = weights
    return wide


@dataclass(frozen=True)
class _SomeColumns:
    """Part of a matrix as the solver sees it, without a copy."""

    rows: Matrix
    kept: Array

    def __len__(self) -> int:
        return int(self.rows.shape[0])

    def __matmul__(self, weights: Array) -> Array:
        return weighted_sums(self.rows, _widen(weights, self.kept))

    def __getitem__(self, rows: Array) -> Array:
        return _dense(self.rows[rows]).compress(self.kept, axis=1)


@dataclass(frozen=True)
class _StreamedRows:
    """All instances as the solver sees them, a chunk at a time."""

    bags: Bags

    def __len__(self) -> int:
        return self.bags.n_instances

    def __matmul__(self, weights: Array) -> Array:
        return np.concatenate(
            list(self.bags.scan(lambda chunk: weighted_sums(chunk.rows, weights)))
        )

    def __getitem__(self, rows: Array) -> Array:
        return _dense(self.bags.take(rows))
