"""Bag labels of any kind, as a table of which bag is in which class."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from bagwise.bags.container import Bags
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted

# Booleans and signs as they are written in files: the negative word, then the positive one.
_SPELLED_PAIRS = [
    ("0", "1"),
    ("-1", "1"),
    ("-1", "+1"),
    ("-", "+"),
    ("false", "true"),
    ("no", "yes"),
    ("neg", "pos"),
    ("negative", "positive"),
]
_MANY_CLASSES = 20  # beyond this, numbers that seldom repeat are measurements


@dataclass(frozen=True)
class Labels:
    kind: Literal["binary", "multiclass", "multilabel"]
    classes: Array  # sorted; for multi-label data, the labels' names or positions
    members: Array  # boolean, (n_bags, n_classes)


def encode_labels(y: Any, bags: Bags) -> Labels:
    """Check `y` against the bags: two values, many classes, or a 0/1 matrix."""
    if y is None:
        raise BagwiseError("Training requires y to be passed, but the target y is None.")
    values = np.asarray(y)
    if values.ndim not in (1, 2) or len(values) != len(bags):
        raise BagwiseError(
            f"There are {len(bags):,} bags, but y has shape {values.shape}: "
            "give one label a bag, not one an instance."
        )
    if (blank := np.nonzero(pd.isna(np.asarray(y, object)))[0]).size:
        raise BagwiseError(f"Bag {bags.name(blank[0])} has no label (y contains NaN).")
    if values.ndim == 2 and values.shape[1] > 1:
        if not np.isin(values, (0, 1)).all():
            raise BagwiseError("A matrix of labels must hold only 0 and 1, one column a label.")
        names = np.asarray(getattr(y, "columns", range(values.shape[1])))
        return Labels("multilabel", names, values == 1)
    if values.ndim == 2:
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected.", DataConversionWarning, 3
        )
    try:
        classes, codes = np.unique(values.ravel(), return_inverse=True)
    except TypeError as error:
        raise BagwiseError("The labels mix text and numbers; make them all one kind.") from error
    if len(classes) == 1:
        raise BagwiseError(
            f"All bags have the label {quoted(classes)}, which is one class; "
            "two classes are needed."
        )
    if is_continuous(classes, len(values)):
        raise BagwiseError(
            f"The labels look continuous ({len(classes):,} values from {classes[0]} to "
            f"{classes[-1]}); make two classes of them with a cutoff, such as "
            f"--cutoff {np.median(values.astype(float)):.3g} or read_bags(cutoff=...)."
        )
    members = codes[:, None] == np.arange(len(classes))
    return Labels("binary" if len(classes) == 2 else "multiclass", classes, members)


def is_continuous(classes: Array, n_bags: int) -> bool:
    """Whether these distinct labels are measurements and not classes."""
    if len(classes) <= 2 or pd.Series(classes).infer_objects().dtype.kind not in "iuf":
        return False
    numbers = classes.astype(float)
    fractional = not np.isfinite(numbers).all() or bool((numbers % 1).any())
    return fractional or len(classes) > max(_MANY_CLASSES, n_bags / 2)


def evident_positive(classes: Array) -> int | None:
    """Which of two classes is plainly the positive one: the larger of 0/1, ±1 or booleans."""
    if classes.tolist() in ([0, 1], [-1, 1]):
        return 1
    words = tuple(str(label).casefold() for label in classes)
    return 1 if words in _SPELLED_PAIRS else 0 if words[::-1] in _SPELLED_PAIRS else None


def find_class(classes: Array, label: Any) -> int:
    """The position of a class that the user named, perhaps as text on a command line."""
    text = str(label).casefold()
    for same in (lambda c: c == label, lambda c: str(c).casefold() in (text, f"{text}.0")):
        if found := [i for i, candidate in enumerate(classes.tolist()) if same(candidate)]:
            return found[0]
    raise BagwiseError(
        f"The positive class {label!r} is not among the labels: {quoted(classes, 20)}."
    )
