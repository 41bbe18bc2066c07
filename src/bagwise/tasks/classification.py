"""Two classes, many classes, or several labels a bag. One-vs-rest lives here alone."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, softmax

from bagwise.bags import Bags
from bagwise.bags.labels import encode_labels
from bagwise.support.arrays import Array
from bagwise.support.stored import stored
from bagwise.targets import Binary, Link, Target
from bagwise.tasks.base import Task


@dataclass(frozen=True, eq=False)
class Classification(Task):
    """The truth is a boolean table of bags by classes."""

    classes: Array  # sorted; for several labels, their names or positions

    name = "classification"

    @classmethod
    def of(cls, y: Any, bags: Bags) -> tuple["Classification", Array]:
        labels = encode_labels(y, bags)
        return KINDS[labels.kind](labels.classes), labels.members

    def targets(self, truth: Array) -> list[Target]:
        """Each class against the rest. Of two, a model needs only one."""
        return [Binary(members) for members in truth.T]

    @abstractmethod
    def probabilities(self, scores: Array) -> Array:
        """One column a class, from log-odds."""


@stored("two classes")
class TwoClasses(Classification):
    """A score points to the second class."""

    def predict(self, scores: Array, link: Link | None) -> Array:
        return np.asarray(self.classes[1 * (scores > 0)])

    def probabilities(self, scores: Array) -> Array:
        return np.asarray(expit(np.column_stack([-scores, scores])))


@stored("many classes")
class ManyClasses(Classification):
    def predict(self, scores: Array, link: Link | None) -> Array:
        return np.asarray(self.classes[scores.argmax(axis=1)])

    def probabilities(self, scores: Array) -> Array:
        return np.asarray(softmax(log_expit(scores), axis=1))


@stored("many labels")
class ManyLabels(Classification):
    def predict(self, scores: Array, link: Link | None) -> Array:
        return (scores > 0).astype(np.int64)

    def probabilities(self, scores: Array) -> Array:
        return np.asarray(expit(scores))


KINDS: dict[str, type[Classification]] = {
    "binary": TwoClasses,
    "multiclass": ManyClasses,
    "multilabel": ManyLabels,
}
