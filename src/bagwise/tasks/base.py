"""What every task provides."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from bagwise.bags import Bags
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError
from bagwise.targets import Link, Target


class Task(ABC):
    """A task holds no labels. They come as `truth`, an array with one entry or row a bag."""

    name: ClassVar[str]

    @classmethod
    @abstractmethod
    def of(cls, y: Any, bags: Bags) -> tuple["Task", Array]:
        """Check `y` against the bags, and give the task and the truth."""

    @abstractmethod
    def targets(self, truth: Array) -> list[Target]:
        """One for each score that a bag gets."""

    def predict(self, scores: Array, link: Link | None) -> Array:
        """What an estimator's `predict` gives for these scores."""
        return scores


def one_a_bag(y: Any, bags: Bags) -> Array:
    if y is None:
        raise BagwiseError("Training requires y to be passed, but the target y is None.")
    values = np.asarray(y)
    if values.shape == (len(bags), 1):
        values = column_or_1d(values, warn=True)
    if values.shape != bags.shape:
        raise BagwiseError(
            f"There are {len(bags):,} bags, but y has shape {values.shape}: "
            "give one label a bag, not one an instance."
        )
    if values.dtype.names is None and (blank := pd.isna(values)).any():
        raise BagwiseError(f"Bag {bags.name(int(blank.argmax()))} has no label (y contains NaN).")
    return values
