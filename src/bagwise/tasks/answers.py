"""What a model says of some bags, and how that is written as columns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from bagwise.support.arrays import Array

Columns: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Answers:
    """One entry or row a bag, coded as the task's truth is, whatever model gave them."""

    scores: Array = field(default_factory=lambda: np.empty(0))
    predicted: Array = field(default_factory=lambda: np.empty(0))
    intervals: Array = field(default_factory=lambda: np.empty(0))
    positive: int = -1  # the class that the model took to hold the witnesses, if it says


def named_columns(name: str, values: Array, classes: Iterable[Any]) -> Columns:
    """One column of a table, or one a class."""
    if values.ndim == 1:
        return {name: values}
    return {f"{name}_{label}": column for label, column in zip(classes, values.T, strict=True)}
