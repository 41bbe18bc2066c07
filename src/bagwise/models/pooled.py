"""The pooled witness model: a bag's score is a smooth maximum of its instances'."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from bagwise.features.components import Components
from bagwise.features.kernels import Bandwidths, resolve_gamma
from bagwise.features.maps import Linear, Pooled, PooledMap, RowMap
from bagwise.features.prototypes import kernel_components, plenty_of_prototypes, prototype_distances
from bagwise.features.scaling import AUTO_SCALES, Scale, Scales
from bagwise.features.workspace import Workspace, subsample, subsampled_rows
from bagwise.models.base import ScoresInstances, SearchesSettings
from bagwise.models.classifier import ProbabilityClassifier
from bagwise.models.learner import Learner, Model, fewer_bags_if_many
from bagwise.models.other_tasks import BagOrdinal, BagRegressor, BagSurvival
from bagwise.selection.folds import Fold
from bagwise.solvers.pooled import Batch, PooledProblem
from bagwise.solvers.quasi_newton import Minima
from bagwise.support.arrays import Array
from bagwise.support.parameters import (
    NOT_ZERO,
    ClassWeight,
    Count,
    CountOrAuto,
    Folds,
    Label,
    Positives,
    Searchable,
    Seed,
    grid,
    searchable,
    values_to_try,
)
from bagwise.support.stored import stored
from bagwise.targets import Binary, Target
from bagwise.targets.base import Line

_GRID = {
    "scale": AUTO_SCALES,
    "gamma": ("half median", "median"),
    "sharpness": (0.1, 0.3),
    "penalty": (1e-3, 1e-4),
}
# Of two classes, either can be taken as the positive one. Other targets need both signs for that.
_BOTH_WAYS = _GRID | {"sharpness": (2.0, -2.0, 0.2), "penalty": (1e-3, 1e-2)}
_RANK = 256  # the kernel's further principal components cost time and add little

Sharpnesses: TypeAlias = Annotated[Searchable[float], searchable(NOT_ZERO)]


class _Pooled(ScoresInstances, SearchesSettings):
    def __init__(
        self,
        *,
        sharpness: Sharpnesses = "auto",
        penalty: Positives = "auto",
        gamma: Bandwidths = "half median",
        scale: Scales = "auto",
        n_landmarks: CountOrAuto = "auto",
        max_instances: Count = 200_000,
        inner_folds: Folds = 3,
        random_state: Seed = 0,
    ) -> None:
        self.sharpness = sharpness
        self.penalty = penalty
        self.gamma = gamma
        self.scale = scale
        self.n_landmarks = n_landmarks
        self.max_instances = max_instances
        self.inner_folds = inner_folds
        self.random_state = random_state

    def _learner(self, workspace: Workspace, target: Target) -> "PooledLearner":
        return PooledLearner(workspace, target, self, target, self._offset(target))

    @property
    def n_instances_used_(self) -> Any:
        return self._per_model(lambda model: model.n_instances_used)


class PooledLogistic(ProbabilityClassifier, _Pooled):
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

    def __init__(
        self,
        *,
        sharpness: Positives = "auto",
        penalty: Positives = "auto",
        gamma: Bandwidths = "half median",
        scale: Scales = "auto",
        n_landmarks: CountOrAuto = "auto",
        class_weight: ClassWeight = None,
        max_instances: Count = 200_000,
        inner_folds: Folds = 3,
        pos_label: Label = "auto",
        random_state: Seed = 0,
    ) -> None:
        super().__init__(
            sharpness=sharpness,
            penalty=penalty,
            gamma=gamma,
            scale=scale,
            n_landmarks=n_landmarks,
            max_instances=max_instances,
            inner_folds=inner_folds,
            random_state=random_state,
        )
        self.class_weight = class_weight
        self.pos_label = pos_label


class PooledRegressor(BagRegressor, _Pooled):
    """`PooledLogistic`'s model for a number a bag, with the squared error in standard units.

    A negative `sharpness` pools towards the lowest instance, and "auto" tries both ways.
    """

    instance_score_meaning = (
        "An instance's score is the prediction for a bag made only of such instances, and is "
        "comparable across bags."
    )


class PooledSurvival(BagSurvival, _Pooled):
    """`PooledRegressor`'s model for times to an event, with Cox's partial likelihood."""

    instance_score_meaning = (
        "An instance's score is the log hazard ratio of a bag made only of such instances, and is "
        "comparable across bags. A higher one speaks for an earlier event."
    )


class PooledOrdinal(BagOrdinal, _Pooled):
    """`PooledRegressor` on the ranks of ordered classes. `order` lists them, lowest first."""

    instance_score_meaning = (
        "An instance's score is the expected rank, from 0, of the class of a bag made only of such "
        "instances, and is comparable across bags."
    )

    def __init__(
        self,
        *,
        sharpness: Sharpnesses = "auto",
        penalty: Positives = "auto",
        gamma: Bandwidths = "half median",
        scale: Scales = "auto",
        n_landmarks: CountOrAuto = "auto",
        order: Sequence[Any] | None = None,
        max_instances: Count = 200_000,
        inner_folds: Folds = 3,
        random_state: Seed = 0,
    ) -> None:
        super().__init__(
            sharpness=sharpness,
            penalty=penalty,
            gamma=gamma,
            scale=scale,
            n_landmarks=n_landmarks,
            max_instances=max_instances,
            inner_folds=inner_folds,
            random_state=random_state,
        )
        self.order = order


@stored("soft maximum model")
@dataclass(frozen=True)
class SoftMaximumModel(Model):
    scorer: RowMap
    sharpness: float
    settings: dict[str, Any]
    n_instances_used: int

    @cached_property
    def pooled_maps(self) -> Sequence[PooledMap]:
        return [PooledMap(Linear(self.scorer, np.array([self.sharpness]), 0.0), "softmax")]

    def bag_scores(self, pooled: Pooled) -> Array:
        return pooled[self.pooled_maps[0]][:, 0] / self.sharpness

    @property
    def instance_scorer(self) -> RowMap:
        return self.scorer


class Candidate(NamedTuple):
    scale: Scale
    gamma: float | str
    sharpness: float
    penalty: float


class PooledLearner(Learner[Candidate]):
    """These bags may be a sample of `population`. `offset` is added to every score."""

    def __init__(
        self,
        workspace: Workspace,
        target: Target,
        estimator: _Pooled,
        population: Target,
        offset: float,
    ) -> None:
        candidates = grid(Candidate, estimator, _GRID if isinstance(target, Binary) else _BOTH_WAYS)
        super().__init__(workspace, target, candidates, estimator.inner_folds)
        self.train_on(fewer_bags_if_many(workspace, target, estimator.max_instances))
        self._estimator, self._population, self._offset = estimator, population, offset
        self._bags = subsample(self.workspace, estimator.max_instances)[0]
        self._fold_scores: dict[tuple[int, Candidate], Array] = {}
        self._fold_solutions: dict[Candidate, list[Array]] = {
            candidate: [] for candidate in self.candidates
        }

    def _components(self, candidate: Candidate) -> Components:
        workspace, gamma = (
            self.workspace,
            resolve_gamma(self.workspace, candidate.scale, candidate.gamma),
        )
        [n_landmarks] = values_to_try(
            self._estimator.n_landmarks, (plenty_of_prototypes(workspace),)
        )
        distances = prototype_distances(workspace, candidate.scale, n_landmarks)
        return kernel_components(workspace, distances, gamma, _RANK)

    def _solve(
        self, runs: Sequence[tuple[Array, Candidate]], start: Array | None
    ) -> tuple[Minima, Array]:
        """Solutions, and all bags' scores, for training sets and candidates of one kernel."""
        projection, variances = self._components(runs[0][1])
        features = subsampled_rows(self.workspace, self._estimator.max_instances, projection)
        problem = PooledProblem(features, self._bags.offsets, variances, self.target)
        bag_weights = np.zeros((len(runs), len(self.target)))
        for weights, (training, _) in zip(bag_weights, runs, strict=True):
            # Folds may favour the rarer class, but their scores must mean what the final ones do.
            weights[training] = self.target.weights(training)
        sharpness, penalty = np.transpose([(each.sharpness, each.penalty) for _, each in runs])
        batch = Batch(sharpness, penalty * sharpness**2, bag_weights)
        solutions = problem.solve(batch, start)
        return solutions, problem.scores(solutions.points, batch)

    def prepare(self) -> None:
        """Solve all folds of all candidates with one kernel together."""
        for kernel in dict.fromkeys(candidate[:2] for candidate in self.candidates if self.folds):
            alike = [candidate for candidate in self.candidates if candidate[:2] == kernel]
            runs = list(product(self.folds, alike))
            minima, scores = self._solve([(fold.train, each) for fold, each in runs], None)
            for (fold, candidate), solution, own in zip(runs, minima.points, scores, strict=True):
                self._fold_scores[fold.test[0], candidate] = own[fold.test]
                self._fold_solutions[candidate].append(solution)

    def validate(self, fold: Fold) -> dict[Candidate, Array]:
        return {each: self._fold_scores[fold.test[0], each] for each in self.candidates}

    def _calibration(self, candidate: Candidate) -> Line:
        """A single candidate on all the bags is taken as it is, which spares the folds."""
        is_sample = len(self.target) < len(self._population)
        has_folds = len(self.candidates) > 1 or is_sample
        scores = self.search.scores.get(candidate) if has_folds else None
        slope, shift = self.target.line(scores, self._population)
        return Line(slope, shift + self._offset)

    def held_out_scores(self) -> dict[Candidate, Array]:
        scores = self.search.scores
        return {each: np.polyval(self._calibration(each), scores[each]) for each in scores}

    def fit_best(self, ranking: Sequence[Candidate]) -> SoftMaximumModel:
        candidate = ranking[0]
        slope, shift = self._calibration(candidate)
        known = self._fold_solutions[candidate]
        start = np.mean(known, axis=0, keepdims=True) if known else None
        minima, [scores] = self._solve([(np.arange(len(self.target)), candidate)], start)
        [solution] = minima.final_points()
        shift += slope * (self.target.aligned(scores) - scores)[0]  # as each fold's model was
        projection = self._components(candidate).projection
        scorer = projection.scorer(slope * solution[:-1], slope * solution[-1] + shift)
        return SoftMaximumModel(
            scorer, candidate.sharpness / slope, candidate._asdict(), self._bags.n_instances
        )
