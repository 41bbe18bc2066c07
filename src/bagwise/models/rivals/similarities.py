"""What MILES and MILIS share: both choose concepts among the training instances."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bagwise.features.kernels import Similarities
from bagwise.features.maps import View
from bagwise.features.neighbours import NAMED_GAMMAS, nearest_similarities, reference_instances
from bagwise.features.scaling import Scale
from bagwise.features.workspace import Workspace, shared, thinned
from bagwise.models.base import InstanceClassifier, SearchingClassifier
from bagwise.models.embedded import ConceptModel, concept_model
from bagwise.models.learner import Learner
from bagwise.selection.direction import WitnessScores
from bagwise.selection.folds import Fold
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError
from bagwise.support.parameters import POSITIVE, SCALE, SEED, Rule, grid, one_of, searchable, whole


class Cell(NamedTuple):
    scale: Scale
    gamma: float | str
    C: float


class Selection(NamedTuple):
    instances: Array
    weights: Array
    bias: float


class SimilarityClassifier(InstanceClassifier, SearchingClassifier):
    _rules: ClassVar[Mapping[str, Rule]] = {
        "C": searchable(POSITIVE),
        "gamma": searchable(POSITIVE | one_of(*NAMED_GAMMAS)),
        "scale": SCALE,
        "max_instances": whole(1),
        "inner_folds": whole(2),
        "random_state": SEED,
    }


class SimilarityLearner(Learner[Cell]):
    auto_grid: ClassVar[Mapping[str, tuple[Any, ...]]]

    def __init__(self, workspace: Workspace, positive: Array, estimator: Any) -> None:
        cells = grid(Cell, estimator, self.auto_grid)
        super().__init__(workspace, positive, cells, estimator.inner_folds)
        self.max_instances = estimator.max_instances
        self.references = thinned(workspace, estimator.max_instances)[0]

    @abstractmethod
    def select(self, path: Sequence[Cell], training: Array) -> list[Selection]:
        """Train on these bags for cells that differ only in a rising C."""

    def similarities(self, cell: Cell) -> Array:
        """One row a bag, and one column a reference instance."""
        return _similarities(self.workspace, cell.scale, cell.gamma, self.max_instances)

    def kernel(self, cell: Cell, instances: Array) -> Similarities:
        """The similarity of any row to these reference instances."""
        references = reference_instances(self.workspace, cell.scale, self.max_instances)
        embedding = nearest_similarities(self.workspace, cell.scale, cell.gamma, self.max_instances)
        return Similarities(references.source, references.points[instances], embedding.gamma)

    def prepare(self) -> None:
        for cell in self.cells:
            self.similarities(cell)

    def validate(self, fold: Fold) -> dict[Cell, Array]:
        scores = {}
        rising = sorted(self.cells, key=lambda cell: (str(cell[:2]), cell.C))
        for _, cells in groupby(rising, key=lambda cell: cell[:2]):
            path = list(cells)
            for cell, (chosen, weights, bias) in zip(
                path, self.select(path, fold.train), strict=True
            ):
                if len(chosen):
                    scores[cell] = (
                        self.similarities(cell)[np.ix_(fold.test, chosen)] @ weights + bias
                    )
        return scores

    def fit_best(self, ranking: Sequence[Cell]) -> ConceptModel:
        for cell in ranking:
            [(chosen, weights, bias)] = self.select([cell], np.arange(len(self.positive)))
            if len(chosen):
                return concept_model(self.kernel(cell, chosen), weights, bias, cell)
        raise BagwiseError("No instance tells the classes apart at this C; try a larger one.")

    def witness_evidence(self) -> WitnessScores:
        """Bags part as well either way round; only witnesses raise the highest instance score."""
        highest = View(self.fit_best(self.cells).instance_scorer, "max")
        return WitnessScores(self.positive, self.workspace.pooled([highest])[highest][:, 0])


@shared
def _similarities(
    workspace: Workspace, scale: Scale, gamma: float | str, max_instances: int
) -> Array:
    return nearest_similarities(workspace, scale, gamma, max_instances).of_training_bags(workspace)
