"""A number a bag, such as a potency."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bagwise.bags import Bags
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError
from bagwise.support.stored import stored
from bagwise.targets import Continuous, Target
from bagwise.tasks.base import Task, one_a_bag


@stored("regression")
@dataclass(frozen=True)
class Regression(Task):
    """The truth is the numbers, and a score is a prediction."""

    name = "regression"

    @classmethod
    def of(cls, y: Any, bags: Bags) -> tuple["Regression", Array]:
        given = one_a_bag(y, bags)
        try:
            values = given.astype(
                np.float64, casting="same_kind" if given.dtype.kind == "c" else "unsafe"
            )
        except (TypeError, ValueError) as error:
            raise BagwiseError(f"Regression needs labels that are numbers: {error}.") from error
        if not (finite := np.isfinite(values)).all():
            raise BagwiseError(f"Bag {bags.name(int(finite.argmin()))} has an infinite label.")
        return cls(), values

    def targets(self, truth: Array) -> list[Target]:
        return [Continuous.of(truth)]
