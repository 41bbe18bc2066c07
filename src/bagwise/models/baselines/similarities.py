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
from bagwise.features.workspace import Workspace, shared, subsample
from bagwise.models.classifier import InstanceClassifier, SearchingClassifier
from bagwise.models.embedded import ConceptModel, concept_model
from bagwise.models.learner import Learner
from bagwise.selection.direction import WitnessScores
from bagwise.selection.folds import Fold
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError
from bagwise.support.parameters import POSITIVE, SCALE, SEED, Rule, grid, one_of, searchable, whole
from bagwise.targets import Binary


class Candidate(NamedTuple):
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


class SimilarityLearner(Learner[Candidate]):
    auto_grid: ClassVar[Mapping[str, tuple[Any, ...]]]

    def __init__(self, workspace: Workspace, target: Binary, estimator: Any) -> None:
        candidates = grid(Candidate, estimator, self.auto_grid)
        super().__init__(workspace, target, candidates, estimator.inner_folds)
        self.max_instances = estimator.max_instances
        self.references = subsample(workspace, estimator.max_instances)[0]

    @abstractmethod
    def select(self, path: Sequence[Candidate], training: Array) -> list[Selection]:
        """Train on these bags for candidates that differ only in a rising C."""

    def similarities(self, candidate: Candidate) -> Array:
        """One row a bag, and one column a reference instance."""
        return _similarities(self.workspace, candidate.scale, candidate.gamma, self.max_instances)

    def kernel(self, candidate: Candidate, instances: Array) -> Similarities:
        """The similarity of any row to these reference instances."""
        references = reference_instances(self.workspace, candidate.scale, self.max_instances)
        embedding = nearest_similarities(
            self.workspace, candidate.scale, candidate.gamma, self.max_instances
        )
        return Similarities(references.source, references.points[instances], embedding.gamma)

    def prepare(self) -> None:
        for candidate in self.candidates:
            self.similarities(candidate)

    def validate(self, fold: Fold) -> dict[Candidate, Array]:
        scores = {}
        rising = sorted(self.candidates, key=lambda candidate: (str(candidate[:2]), candidate.C))
        for _, candidates in groupby(rising, key=lambda candidate: candidate[:2]):
            path = list(candidates)
            for candidate, (chosen, weights, bias) in zip(
                path, self.select(path, fold.train), strict=True
            ):
                if len(chosen):
                    scores[candidate] = (
                        self.similarities(candidate)[np.ix_(fold.test, chosen)] @ weights + bias
                    )
        return scores

    def fit_best(self, ranking: Sequence[Candidate]) -> ConceptModel:
        for candidate in ranking:
            [(chosen, weights, bias)] = self.select([candidate], np.arange(len(self.positive)))
            if len(chosen):
                return concept_model(self.kernel(candidate, chosen), weights, bias, candidate)
        raise BagwiseError("No instance tells the classes apart at this C; try a larger one.")

    def witness_evidence(self) -> WitnessScores:
        """Bags part as well either way round; only witnesses raise the highest instance score."""
        highest = View(self.fit_best(self.candidates).instance_scorer, "max")
        return WitnessScores(self.positive, self.workspace.pooled([highest])[highest][:, 0])


@shared
def _similarities(
    workspace: Workspace, scale: Scale, gamma: float | str, max_instances: int
) -> Array:
    return nearest_similarities(workspace, scale, gamma, max_instances).of_training_bags(workspace)
