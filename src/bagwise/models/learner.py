"""What a method supplies: how to learn one class against the rest."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple

import numpy as np

from bagwise.bags.pooling import Pooling
from bagwise.features.maps import Pooled, RowMap, View
from bagwise.features.workspace import Workspace
from bagwise.selection.direction import WitnessScores
from bagwise.selection.folds import Fold, balanced_sample, inner_folds
from bagwise.selection.search import Cell, Search, search
from bagwise.support.arrays import Array

_THINNED_SIZE = 100
_ENOUGH_BAGS = 2_000


class BinaryModel(ABC):
    """A fitted scorer of bags, above zero for positive ones."""

    @property
    @abstractmethod
    def views(self) -> Sequence[View]:
        """The summaries of a bag that its score depends on."""

    @abstractmethod
    def bag_scores(self, pooled: Pooled) -> Array: ...

    @property
    def instance_scorer(self) -> RowMap | None:
        """A map to one column of scores, if the method has meaningful ones."""
        return None

    @property
    def score_unit(self) -> float:
        """The size of a typical margin, which makes the scores of rival classes comparable."""
        return 1.0


@dataclass(frozen=True)
class InstanceModel(BinaryModel):
    """Scores instances, and pools their scores into the bag's."""

    scorer: RowMap
    pooling: Pooling

    @property
    def views(self) -> Sequence[View]:
        return [View(self.scorer, self.pooling)]

    def bag_scores(self, pooled: Pooled) -> Array:
        return pooled[self.views[0]][:, 0]

    @property
    def instance_scorer(self) -> RowMap:
        return self.scorer


class Subset(NamedTuple):
    workspace: Workspace
    positive: Array
    positions: Array  # among all the training bags


def at_most_bags(workspace: Workspace, positive: Array, n_bags: int) -> Subset:
    """The problem itself, or a sample of whole bags that favours the rarer class."""
    if len(positive) <= n_bags:
        return Subset(workspace, positive, np.arange(len(positive)))
    chosen = balanced_sample(positive, n_bags, workspace.rng("bags"))
    return Subset(Workspace(workspace.bags[chosen], workspace.seed), positive[chosen], chosen)


def worth_thinning(workspace: Workspace, positive: Array, max_instances: int) -> Subset:
    """Fewer bags if there are so many that a sample of each would seldom hold its witnesses."""
    kept_size = min(workspace.bags.sizes.mean(), _THINNED_SIZE)
    return at_most_bags(workspace, positive, max(round(max_instances / kept_size), _ENOUGH_BAGS))


class Trainer(ABC):
    """One method on one binary problem."""

    @abstractmethod
    def fit(self) -> BinaryModel: ...

    @abstractmethod
    def witness_evidence(self) -> WitnessScores:
        """How well it goes to assume that the positive bags are those with witnesses."""


class Learner(Trainer, Generic[Cell]):
    """A trainer that chooses among cells, each one choice of all its settings."""

    def __init__(
        self, workspace: Workspace, positive: Array, cells: Sequence[Cell], n_folds: int
    ) -> None:
        self.workspace, self.positive = workspace, positive
        self.cells = list(dict.fromkeys(cells))  # in order of preference
        self.n_folds = n_folds

    def prepare(self) -> None:
        """Do the work that folds share, before they run on parallel threads."""

    @abstractmethod
    def validate(self, fold: Fold) -> Mapping[Cell, Array]:
        """Train on a fold and score its test bags under every cell that gives a useful model."""

    @abstractmethod
    def fit_best(self, ranking: Sequence[Cell]) -> BinaryModel:
        """Train on all bags with the first of these cells that gives a useful model."""

    @cached_property
    def folds(self) -> list[Fold]:
        workspace = self.workspace
        return inner_folds(self.positive, workspace.bags.groups, self.n_folds, workspace.seed)

    @cached_property
    def search(self) -> Search[Cell]:
        self.prepare()
        return search(self.cells, self.folds, self.positive, self.validate)

    def held_out_scores(self) -> Mapping[Cell, Array]:
        """Each useful cell's scores in `search`, on the scale of its model from `fit_best`."""
        return self.search.scores

    def fit(self) -> BinaryModel:
        return self.fit_best(self.search.ranking if len(self.cells) > 1 else self.cells)

    def witness_evidence(self) -> WitnessScores:
        return WitnessScores(self.positive, self.search.scores.get(self.search.ranking[0]))
