"""What every kind of target provides."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import numpy as np

from bagwise.support.arrays import Array
from bagwise.targets.ranking import STANDARD_ERRORS


class Line(NamedTuple):
    """A rising line from a learner's scores to those that a user sees."""

    slope: float
    shift: float


class Link:
    """What turns a score into a fuller answer, such as an interval or a survival curve."""


class Target(ABC):
    """One value a bag, with all that depends on its kind.

    Where scores or weights have two axes, bags run along the last.
    """

    merit_name: ClassVar[str]
    couples_bags: ClassVar[bool] = False  # whether one bag's loss depends on the others' scores

    @abstractmethod
    def __getitem__(self, bags: Array | slice) -> Self: ...

    def __len__(self) -> int:
        return len(self.response)

    @property
    @abstractmethod
    def response(self) -> Array:
        """What least squares is fitted to in this target's place."""

    @property
    @abstractmethod
    def strata(self) -> Array:
        """A number for each bag, whose values folds should share evenly."""

    @property
    def is_informative(self) -> bool:
        """Whether there is anything to learn from these bags."""
        return len(self) > 1 and bool(np.ptp(self.response))

    def most_folds(self, units: Array) -> int:
        """How many folds these groups allow."""
        return len(np.unique(units))

    def sample(self, n_bags: int, rng: np.random.Generator) -> Array:
        """The sorted positions of at most this many bags."""
        return np.sort(rng.permutation(len(self))[:n_bags])

    def weights(self, training: Array) -> Array:
        """Weights that sum to 1, with which these bags stand for all."""
        return np.full(len(training), 1 / len(training))

    @abstractmethod
    def null_model(self, weights: Array) -> tuple[Array, Array]:
        """For each row of weights, the best constant score and the loss's curvature there."""

    @abstractmethod
    def loss(self, scores: Array, weights: Array) -> tuple[Array, Array]:
        """For each row, the weighted loss and its gradient in the scores."""

    def aligned(self, scores: Array) -> Array:
        """One fold's scores, made comparable with those of other folds."""
        return scores

    @abstractmethod
    def merit(self, scores: Array) -> float:
        """The figure named by `merit_name`. Higher is better."""

    def compare(self, scores: Array) -> tuple[Array, Array]:
        """Each row's merit, and how much of its gain over the first row may be noise."""
        merits = self._merit_by_bag(scores)
        gains = merits - merits[0]
        return merits.mean(axis=1), STANDARD_ERRORS * gains.std(axis=1) / np.sqrt(len(self))

    def _merit_by_bag(self, scores: Array) -> Array:
        return np.asarray(-((scores - self.response) ** 2))

    @abstractmethod
    def line(self, scores: Array | None, population: Self) -> Line:
        """Calibrate by out-of-fold scores, NaN where unknown; without any, only change units.

        These bags may be a sample of `population`.
        """

    def link(self, scores: Array) -> Link | None:
        """From calibrated out-of-fold scores of all these bags."""
        return None
