"""Classes in an order, such as grades."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bagwise.bags import Bags
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted
from bagwise.support.stored import stored
from bagwise.targets import Link, Ranks, Target
from bagwise.targets.continuous import Thresholds
from bagwise.tasks.base import Task, one_a_bag


@stored("ordinal")
@dataclass(frozen=True, eq=False)
class Ordinal(Task):
    """The truth is each bag's position in `classes`, and a score an expected position."""

    classes: Array  # lowest first

    name = "ordinal"

    @classmethod
    def of(cls, y: Any, bags: Bags, order: Sequence[Any] | None = None) -> tuple["Ordinal", Array]:
        """The order is that given, else that of an ordered `Categorical`, else that of numbers."""
        values = one_a_bag(y, bags)
        if order is None and getattr(getattr(y, "dtype", None), "ordered", False):
            order = list(y.dtype.categories)
        present = pd.unique(values).tolist()
        if order is None and any(isinstance(label, str) for label in present):
            raise BagwiseError(f"Give the order of the classes {quoted(present)} with --order.")
        order = sorted(present) if order is None else order
        if absent := [label for label in present if label not in order]:
            raise BagwiseError(f"The order of the classes lacks {quoted(absent)}.")
        classes = np.array([label for label in order if label in present], values.dtype)
        return cls(classes), pd.Index(classes).get_indexer(values)

    def targets(self, truth: Array) -> list[Target]:
        return [Ranks.of(truth.astype(np.float64))]

    def predict(self, scores: Array, link: Link | None) -> Array:
        assert isinstance(link, Thresholds)
        return np.asarray(self.classes[link.probabilities(scores).argmax(axis=1)])
