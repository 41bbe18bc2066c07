"""Pooled logistic regression: a bag's log-odds are a smooth maximum of its instances'."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import logit

from bagwise.features.components import Components
from bagwise.features.kernels import BANDWIDTHS, resolve_gamma
from bagwise.features.maps import Linear, Pooled, RowMap, View
from bagwise.features.prototypes import kernel_components, plenty_of_prototypes, prototype_distances
from bagwise.features.scaling import AUTO_SCALES, Scale
from bagwise.features.workspace import Workspace, thinned, thinned_rows
from bagwise.models.base import InstanceClassifier, ProbabilityClassifier, SearchingClassifier
from bagwise.models.learner import BinaryModel, Learner, worth_thinning
from bagwise.selection.calibration import balancing_shift, calibrate, restoring_weights
from bagwise.selection.folds import Fold
from bagwise.solvers.pooled_logistic import PooledProblem, Tasks
from bagwise.support.arrays import Array
from bagwise.support.parameters import (
    AUTO,
    POSITIVE,
    SCALE,
    SEED,
    Rule,
    candidates,
    grid,
    one_of,
    searchable,
    whole,
)

_GRID = {
    "scale": AUTO_SCALES,
    "gamma": ("half median", "median"),
    "sharpness": (0.1, 0.3),
    "penalty": (1e-3, 1e-4),
}
_RANK = 256  # the kernel's further principal components cost time and add little


class PooledLogistic(InstanceClassifier, ProbabilityClassifier, SearchingClassifier):
    """Kernel logistic regression through a smooth maximum, which finds rare witnesses.

    An instance's score f is linear in Nyström features of an RBF kernel. A bag's log-odds are
    log(mean exp(s·f)) / s, so an instance's score is the log-odds of a bag of its like.

    `sharpness`, `penalty`, `gamma` and `scale` also take a list, or "auto", for the inner search.
    If there is a search, or a sample of the bags, out-of-fold scores calibrate the probabilities.

    Parameters
    ----------
    sharpness : float
        s: near 0 a bag scores the mean of its instances, and when large their maximum.
    penalty : float
        The weight of ½‖s·w‖² against the mean logistic loss.
    gamma : float, "median", "half median" or "twice median"
        As in `SuperbagSVM`.
    scale : "standard", "robust", "uniform" or None
    n_landmarks : int or "auto"
        The k-means centres that span the features; "auto" is 500, or half the instances.
    class_weight : None or "balanced"
        "balanced" gives the probabilities that would hold if the classes were equally common.
    max_instances : int
        Beyond this many, training sees a fair sample of each bag, or of thousands of small bags
        some whole ones. Prediction always sees all.
    inner_folds, pos_label, random_state

    Attributes
    ----------
    settings_, n_instances_used_ : the settings chosen, and how many instances training saw.
    """

    instance_score_meaning = (
        "An instance's score is the log-odds of the class for a bag made only of such instances, "
        "and is comparable across bags. It is not a weight, and one high score can decide a bag."
    )
    _rules: ClassVar[Mapping[str, Rule]] = {
        "sharpness": searchable(POSITIVE),
        "penalty": searchable(POSITIVE),
        "gamma": searchable(POSITIVE | one_of(*BANDWIDTHS)),
        "scale": SCALE,
        "n_landmarks": whole(1) | AUTO,
        "class_weight": one_of(None, "balanced"),
        "max_instances": whole(1),
        "inner_folds": whole(2),
        "random_state": SEED,
    }

    def __init__(
        self,
        *,
        sharpness: Any = "auto",
        penalty: Any = "auto",
        gamma: Any = "half median",
        scale: Any = "auto",
        n_landmarks: int | str = "auto",
        class_weight: str | None = None,
        max_instances: int = 200_000,
        inner_folds: int = 3,
        pos_label: Any = "auto",
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def _learner(self, workspace: Workspace, positive: Array) -> "PooledLogisticLearner":
        return PooledLogisticLearner(workspace, positive, self, population=positive)

    @property
    def n_instances_used_(self) -> Any:
        return self._per_model(lambda model: model.n_instances_used)


@dataclass(frozen=True)
class SoftMaximumModel(BinaryModel):
    scorer: RowMap
    sharpness: float
    settings: dict[str, Any]
    n_instances_used: int

    @cached_property
    def views(self) -> Sequence[View]:
        return [View(Linear(self.scorer, np.array([self.sharpness]), 0.0), "softmax")]

    def bag_scores(self, pooled: Pooled) -> Array:
        return pooled[self.views[0]][:, 0] / self.sharpness

    @property
    def instance_scorer(self) -> RowMap:
        return self.scorer


class Cell(NamedTuple):
    scale: Scale
    gamma: float | str
    sharpness: float
    penalty: float


class PooledLogisticLearner(Learner[Cell]):
    """`population` holds the labels of all training bags, of which these may be a sample."""

    def __init__(
        self, workspace: Workspace, positive: Array, estimator: Any, population: Array
    ) -> None:
        self.subset = subset = worth_thinning(workspace, positive, estimator.max_instances)
        cells = grid(Cell, estimator, _GRID)
        super().__init__(subset.workspace, subset.positive, cells, estimator.inner_folds)
        self._estimator, self._population = estimator, population
        self._bags = thinned(subset.workspace, estimator.max_instances)[0]
        self._fold_scores: dict[tuple[int, Cell], Array] = {}
        self._fold_solutions: dict[Cell, list[Array]] = {cell: [] for cell in self.cells}

    def _components(self, cell: Cell) -> Components:
        workspace, gamma = self.workspace, resolve_gamma(self.workspace, cell.scale, cell.gamma)
        [n_landmarks] = candidates(self._estimator.n_landmarks, (plenty_of_prototypes(workspace),))
        distances = prototype_distances(workspace, cell.scale, n_landmarks)
        return kernel_components(workspace, distances, gamma, _RANK)

    def _solve(
        self, runs: Sequence[tuple[Array, Cell]], start: Array | None
    ) -> tuple[Array, Array]:
        """The solutions and logits of these cells, which share a kernel, on their training bags."""
        projection, variances = self._components(runs[0][1])
        features = thinned_rows(self.workspace, self._estimator.max_instances, projection)
        problem = PooledProblem(features, self._bags.offsets, variances, self.positive)
        bag_weights = np.zeros((len(runs), len(self.positive)))
        for weights, (training, _) in zip(bag_weights, runs, strict=True):
            # Folds may favour the rarer class, but their logits must mean what the final ones do.
            weights[training] = restoring_weights(self.positive[training], self.positive)
        sharpness, penalty = np.transpose([(cell.sharpness, cell.penalty) for _, cell in runs])
        tasks = Tasks(sharpness, penalty * sharpness**2, bag_weights)
        solutions = problem.solve(tasks, start)
        return solutions, problem.logits(solutions, tasks)

    def prepare(self) -> None:
        """Solve all folds of all cells with one kernel together."""
        for kernel in dict.fromkeys(cell[:2] for cell in self.cells if self.folds):
            runs = list(product(self.folds, [cell for cell in self.cells if cell[:2] == kernel]))
            solutions, logits = self._solve([(fold.train, cell) for fold, cell in runs], None)
            for (fold, cell), solution, scores in zip(runs, solutions, logits, strict=True):
                self._fold_scores[fold.test[0], cell] = scores[fold.test]
                self._fold_solutions[cell].append(solution)

    def validate(self, fold: Fold) -> dict[Cell, Array]:
        return {cell: self._fold_scores[fold.test[0], cell] for cell in self.cells}

    def _calibration(self, cell: Cell) -> tuple[float, float]:
        """The slope and shift that turn this cell's logits into the population's log-odds."""
        population = self._population
        is_sample = len(self.positive) < len(population)
        slope, shift = 1.0, logit(population.mean()) - logit(self.positive.mean())
        if (len(self.cells) > 1 or is_sample) and cell in self.search.scores:
            slope, shift = calibrate(self.search.scores[cell], self.positive, population)
        return slope, shift + balancing_shift(population, self._estimator.class_weight)

    def held_out_scores(self) -> dict[Cell, Array]:
        scores = self.search.scores
        return {cell: np.polyval(self._calibration(cell), scores[cell]) for cell in scores}

    def fit_best(self, ranking: Sequence[Cell]) -> SoftMaximumModel:
        cell = ranking[0]
        slope, shift = self._calibration(cell)
        known = self._fold_solutions[cell]
        start = np.mean(known, axis=0, keepdims=True) if known else None
        [solution], _ = self._solve([(np.arange(len(self.positive)), cell)], start)
        projection = self._components(cell).projection
        scorer = projection.scorer(slope * solution[:-1], slope * solution[-1] + shift)
        return SoftMaximumModel(
            scorer, cell.sharpness / slope, cell._asdict(), self._bags.n_instances
        )
