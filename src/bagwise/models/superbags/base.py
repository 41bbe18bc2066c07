"""What the superbag estimators share, whatever classifier they train."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bagwise.bags import Bags
from bagwise.bags.pooling import pool
from bagwise.features.kernels import Bandwidths
from bagwise.features.maps import Pooled, RowMap
from bagwise.features.scaling import AUTO_SCALES, Scale, Scales
from bagwise.features.workspace import Workspace, subsample
from bagwise.models.classifier import InstanceClassifier, SearchingClassifier
from bagwise.models.learner import InstanceModel, Learner, fewer_bags_if_many
from bagwise.selection.folds import Fold
from bagwise.solvers.label_rules import (
    Evidence,
    Segments,
    all_labels,
    all_labels_with_prior,
    witness_labels,
)
from bagwise.solvers.superbags import (
    Alternation,
    Outcome,
    Scheme,
    annealing,
    draw_superbags,
    has_converged,
)
from bagwise.solvers.threshold import balanced_accuracy, best_cut
from bagwise.support.arrays import Array
from bagwise.support.parameters import (
    AUTO,
    NOT_NEGATIVE,
    POSITIVE,
    Auto,
    CountOrAuto,
    Positives,
    Shares,
    grid,
    values_to_try,
)
from bagwise.support.stored import stored
from bagwise.targets import Binary
from bagwise.targets.calibration import restoring_weights

Temperature: TypeAlias = Annotated[float | Auto, NOT_NEGATIVE | AUTO]
SharePenalty: TypeAlias = Annotated[float | Auto, POSITIVE | AUTO]

_START_TEMPERATURE = 10.0  # in units of C, as in the paper
_SHARE_PENALTY = 10.0  # in units of C: with less, the share is not reached
_MAX_INSTANCES = 200_000
_WORTH_MOVING = 0.1  # the gain in balanced accuracy on the training bags
_CONSTANT_SPAN = 0.01  # of instance scores, in margins; less is the solver's noise around w = 0


class Setting(NamedTuple):
    """One combination of the parameters that the inner search can vary."""

    scale: Scale
    gamma: float | str
    C: float
    fraction: float
    beta: float
    positive_share: float


# What "auto" searches, the favourite first. Bandwidths are in units of the median distance.
_GRID: dict[str, tuple[Any, ...]] = {
    "scale": AUTO_SCALES,
    "gamma": ("median", "half median", "twice median"),
    "C": (10.0, 1.0),
    "fraction": (0.5, 0.8, 0.2),
    "beta": (0.5, 1.0, 2.0),
    "positive_share": (0.3, 0.2, 0.4, 0.1, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0),
}


@stored("superbag model")
@dataclass(frozen=True)
class SuperbagModel(InstanceModel):
    threshold: float
    settings: dict[str, Any]
    diagnostics: dict[str, Any]

    def bag_scores(self, pooled: Pooled) -> Array:
        return super().bag_scores(pooled) - self.threshold


class SuperbagEstimator(InstanceClassifier, SearchingClassifier):
    """A subclass takes some of these parameters. The others keep the values given here."""

    rule: str
    n_superbags: int = 1
    fraction: Shares = 1.0
    beta: Positives = 1.0
    C: Positives = 1.0
    gamma: Bandwidths = "median"
    temperature: Temperature = 0.0
    min_share: float = 0.0
    positive_share: Shares = 0.3
    share_penalty: SharePenalty = "auto"
    scale: Scales
    max_rounds: int
    max_instances: CountOrAuto
    inner_folds: int

    instance_score_meaning = (
        "An instance's score is its classifier's margin, above 0 for a witness, and is comparable "
        "across bags. The highest instance decides the bag."
    )

    @property
    def instance_labels_(self) -> Any:
        def by_bag(model: SuperbagModel) -> list[Array]:
            return np.split(model.diagnostics["labels"], np.cumsum(model.diagnostics["sizes"])[:-1])

        return self._per_model(by_bag)

    @property
    def n_rounds_(self) -> Any:
        return self._per_model(lambda model: model.diagnostics["n_rounds"])

    @property
    def stop_reason_(self) -> Any:
        return self._per_model(lambda model: model.diagnostics["stop_reason"])

    @property
    def threshold_(self) -> Any:
        return self._per_model(lambda model: model.threshold)

    @property
    def n_instances_used_(self) -> Any:
        return self._per_model(lambda model: int((model.diagnostics["labels"] >= 0).sum()))


class SuperbagLearner(Learner[Setting]):
    """Runs the loop on one problem. A subclass supplies the classifier."""

    rank: int | None = None

    def __init__(self, workspace: Workspace, target: Binary, estimator: SuperbagEstimator) -> None:
        self.estimator = estimator
        self._all_bags, self._population = workspace.bags, target.positive
        self.max_instances = self._max_instances()
        candidates = grid(Setting, estimator, _GRID)
        super().__init__(workspace, target, candidates, estimator.inner_folds)
        self.train_on(fewer_bags_if_many(workspace, target, self.max_instances))

    def _max_instances(self) -> int:
        return int(values_to_try(self.estimator.max_instances, (_MAX_INSTANCES,))[0])

    @abstractmethod
    def solver_maker(self, candidate: Setting) -> Callable[[Array], Any]:
        """A function from some instances' positions to a solver that trains on them."""

    @abstractmethod
    def loss(self) -> Callable[[Array], Array]: ...

    @abstractmethod
    def scorer(self, candidate: Setting, solver: Any) -> RowMap:
        """The trained classifier as a function of new rows."""

    def settings(self, candidate: Setting, solver: Any) -> dict[str, Any]:
        """What was chosen, under the names of the estimator's parameters."""
        taken = self.estimator.get_params(deep=False)
        return {name: value for name, value in candidate._asdict().items() if name in taken}

    @cached_property
    def bags(self) -> Bags:
        """The instances that training sees."""
        return subsample(self.workspace, self.max_instances)[0]

    def prepare(self) -> None:
        for candidate in self.candidates:
            self.solver_maker(candidate)

    def validate(self, fold: Fold) -> dict[Setting, Array]:
        outcomes = ((candidate, self.run(candidate, fold.train)) for candidate in self.candidates)
        highest = {
            candidate: np.maximum.reduceat(outcome.scores, self.bags.offsets[:-1])
            for candidate, outcome in outcomes
            if not is_constant(outcome)
        }
        return {
            candidate: scores[fold.test] - _threshold(scores[fold.train], self.positive[fold.train])
            for candidate, scores in highest.items()
        }

    def fit_best(self, ranking: Sequence[Setting]) -> SuperbagModel:
        candidate, bags = ranking[0], self.workspace.bags
        outcome = self.run(candidate, np.arange(len(bags)))
        _warn_if_unsound(outcome)
        labels = np.full(self._all_bags.n_instances, -1, np.int8)
        sampled = subsample(self.workspace, self.max_instances)[1]
        labels[self._all_bags.rows_of(self.positions)[sampled]] = outcome.labels >= 0.5
        scorer = self.scorer(candidate, outcome.solver)
        highest = np.maximum.reduceat(outcome.scores, self.bags.offsets[:-1])
        if self.bags.n_instances < bags.n_instances:  # a whole bag reaches higher than its sample
            highest = pool(bags.map(scorer), "max")[:, 0]
        threshold = _threshold(highest, self.positive)
        if threshold == 0 and len(bags) < len(self._all_bags):  # that zero favours the rarer class
            weights = restoring_weights(self.positive, self._population)
            threshold = best_cut(highest, self.positive, weights)
        return SuperbagModel(
            scorer=scorer,
            pooling="max",
            threshold=threshold,
            settings=self.settings(candidate, outcome.solver),
            diagnostics={
                "labels": labels,  # of the training instances; -1 for those left out of training
                "sizes": self._all_bags.sizes,
                "n_rounds": outcome.n_rounds,
                "stop_reason": outcome.stop_reason,
                "rank": self.rank,  # of the kernel's approximation, if there is one
            },
        )

    def run(self, candidate: Setting, training: Array) -> Outcome[Any]:
        estimator, rng = self.estimator, self.workspace.rng("superbags")
        superbags = draw_superbags(
            training, self.positive, estimator.n_superbags, candidate.fraction, rng
        )
        scheme = Scheme(
            self._rule(candidate), self.loss(), estimator.rule == "aw", candidate.C, candidate.beta
        )
        loop = Alternation(
            self.solver_maker(candidate),
            self.bags.sizes,
            self.positive,
            training,
            superbags,
            scheme,
        )
        [start] = values_to_try(estimator.temperature, (_START_TEMPERATURE * candidate.C,))
        return loop.run(annealing(start, candidate.C), estimator.max_rounds)

    def _rule(self, candidate: Setting) -> Callable[[Evidence, Segments, float], Array]:
        if self.estimator.rule == "aw":
            return witness_labels
        if self.estimator.rule == "al":
            return partial(all_labels, min_share=self.estimator.min_share)
        [penalty] = values_to_try(self.estimator.share_penalty, (_SHARE_PENALTY * candidate.C,))
        return partial(all_labels_with_prior, share=candidate.positive_share, penalty=penalty)


def _threshold(highest: Array, positive: Array) -> float:
    """The classifier's own zero, unless that plainly fails on the training bags.

    It does when the labels assume more witnesses than there are: every bag then has a positive.
    """
    cut = best_cut(highest, positive)
    gain = balanced_accuracy(highest - cut, positive) - balanced_accuracy(highest, positive)
    return cut if gain > _WORTH_MOVING else 0.0


def is_constant(outcome: Outcome[Any]) -> bool:
    return bool(np.ptp(outcome.scores) < _CONSTANT_SPAN)


def _warn_if_unsound(outcome: Outcome[Any]) -> None:
    if is_constant(outcome):
        problem = "gives all instances nearly the same score; another loss or a larger C may help"
    elif not has_converged(outcome.solver):
        problem = "did not converge; scaled features or a smaller C may help"
    else:
        return
    warnings.warn(f"The final classifier {problem}.", ConvergenceWarning, stacklevel=3)
