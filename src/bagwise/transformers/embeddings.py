"""Bag embeddings as transformers: bags in, one row a bag out, for any classifier to follow."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self, get_args

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from bagwise.bags.validation import finite
from bagwise.features.embeddings import Embedding, Statistic, statistics
from bagwise.features.fisher import fisher_embedding
from bagwise.features.maps import Unchanged, View
from bagwise.features.neighbours import (
    MAX_REFERENCES,
    NAMED_GAMMAS,
    Dissimilarity,
    dissimilarities,
    nearest_similarities,
)
from bagwise.features.prototypes import prototype_distances
from bagwise.features.workspace import Workspace
from bagwise.support.arrays import Array
from bagwise.support.parameters import (
    ONE_SCALE,
    POSITIVE,
    SEED,
    SHARE,
    Rule,
    one_of,
    several,
    whole,
)
from bagwise.transformers.base import BagEstimator

_COMMON_RULES = {"scale": ONE_SCALE, "random_state": SEED}


class _BagEmbedder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BagEstimator, ABC):
    scale: Any

    @abstractmethod
    def _embedding(self, workspace: Workspace) -> Embedding: ...

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the embedding from these bags. Labels are not used."""
        workspace = self._workspace(self._training_bags(X))
        self.embedding_ = self._embedding(workspace)
        self.n_features_out_ = self.embedding_.of(workspace.bags[:1]).shape[1]
        return self

    def transform(self, X: Any) -> Array:
        """A matrix with one row a bag."""
        bags = finite(self._new_bags(X))
        return self.embedding_.of(bags)

    @property
    def _n_features_out(self) -> int:
        return int(self.n_features_out_)


class PrototypeDistances(_BagEmbedder):
    """The "mean", "min" or "max" distance from a bag's instances to each k-means centre.

    `n_prototypes` is a number or "elbow".
    """

    n_prototypes: int | str
    pooling: Any
    _rules: ClassVar[Mapping[str, Rule]] = _COMMON_RULES | {
        "n_prototypes": whole(1) | one_of("elbow"),
        "pooling": one_of("mean", "min", "max"),
    }

    def __init__(
        self,
        n_prototypes: int | str = "elbow",
        pooling: str = "mean",
        *,
        scale: str | None = "robust",
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def _embedding(self, workspace: Workspace) -> Embedding:
        distances = prototype_distances(workspace, self.scale, self.n_prototypes)
        return Embedding((View(distances, self.pooling),))


class InstanceSimilarities(_BagEmbedder):
    """A bag's similarity to each training instance. Parameters are those of `MILES`."""

    gamma: float | str
    max_instances: int
    _rules: ClassVar[Mapping[str, Rule]] = _COMMON_RULES | {
        "gamma": POSITIVE | one_of(*NAMED_GAMMAS),
        "max_instances": whole(1),
    }

    def __init__(
        self,
        gamma: float | str = "wide",
        *,
        scale: str | None = "robust",
        max_instances: int = MAX_REFERENCES,
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def _embedding(self, workspace: Workspace) -> Embedding:
        return nearest_similarities(workspace, self.scale, self.gamma, self.max_instances)


class BagDissimilarities(_BagEmbedder):
    """A bag's dissimilarity to each training bag. Parameters are those of `MInD`."""

    dissimilarity: Dissimilarity
    max_instances: int
    _rules: ClassVar[Mapping[str, Rule]] = _COMMON_RULES | {
        "dissimilarity": one_of(*get_args(Dissimilarity)),
        "max_instances": whole(1),
    }

    def __init__(
        self,
        dissimilarity: str = "meanmin",
        *,
        scale: str | None = "robust",
        max_instances: int = MAX_REFERENCES,
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def _embedding(self, workspace: Workspace) -> Embedding:
        return dissimilarities(workspace, self.scale, self.dissimilarity, self.max_instances)


class FisherVectors(_BagEmbedder):
    """A bag's Fisher vector under a Gaussian mixture. Parameters are those of `MIFV`."""

    n_components: int
    energy: float
    _rules: ClassVar[Mapping[str, Rule]] = _COMMON_RULES | {
        "n_components": whole(1),
        "energy": SHARE,
    }

    def __init__(
        self,
        n_components: int = 3,
        energy: float = 1.0,
        *,
        scale: str | None = "robust",
        random_state: Any = 0,
    ) -> None:
        self._store(locals())

    def _embedding(self, workspace: Workspace) -> Embedding:
        return fisher_embedding(workspace, self.scale, self.energy, self.n_components)


class SummaryStatistics(_BagEmbedder):
    """Each feature's "mean", "std", "min" and "max" within the bag, in the data's own units."""

    statistics: Sequence[Statistic]
    _rules: ClassVar[Mapping[str, Rule]] = {"statistics": several(one_of(*get_args(Statistic)))}

    def __init__(self, statistics: Sequence[str] = get_args(Statistic)) -> None:
        self._store(locals())

    def _embedding(self, workspace: Workspace) -> Embedding:
        return statistics(Unchanged(None), self.statistics)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        return np.array([f"{kind} {name}" for kind in self.statistics for name in names], object)
