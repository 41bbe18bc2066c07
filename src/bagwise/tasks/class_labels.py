"""Check labels that are classes, in training and against the classes of training."""

from typing import Any

import numpy as np
import pandas as pd

from bagwise.bags import Bags
from bagwise.bags.labels import are_measurements, positions_in
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted
from bagwise.tasks.base import one_a_bag


def checked_labels(y: Any, bags: Bags) -> Array:
    if np.asarray(y).dtype.names:
        raise BagwiseError("The labels are times and events, which need a method for survival.")
    return one_a_bag(y, bags, or_one_row=True)


def distinct_classes(values: Array) -> Array:
    try:
        classes = np.unique(values)
    except TypeError as error:
        raise BagwiseError("The labels mix text and numbers; make them all one kind.") from error
    if len(classes) == 1:
        raise BagwiseError(
            f"All bags have the label {quoted(classes)}, which is one class; "
            "two classes are needed."
        )
    if are_measurements(values):
        raise BagwiseError(
            f"The labels look continuous ({len(classes):,} values from {classes[0]} to "
            f"{classes[-1]}), so say what is meant: to predict the number, --task regression or a "
            f"regressor; for two classes, a cutoff such as --cutoff {np.median(values):g}; if each "
            "value is a class, --task classification or labels given as text."
        )
    return classes


def written_truth(y: Any, explained: Array, classes: Array) -> Array:
    """The true labels, written as the predictions are."""
    labels = np.asarray(y[list(classes)] if hasattr(y, "columns") else y)
    known = {str(label).casefold() for label in classes}
    given = {str(label).removesuffix(".0") for label in pd.Series(labels.ravel()).dropna()}
    if labels.ndim == 1 and given and not any({g.casefold(), f"{g}.0"} & known for g in given):
        raise BagwiseError(
            f"The labels {quoted(sorted(given))} are not the model's classes, {quoted(classes)}."
        )
    labels = labels[explained[:, None] == classes] if labels.ndim == 2 else labels
    if labels.dtype.kind == "f" and np.isnan(labels).any():  # 1 and not 1.0, beside a blank
        return np.asarray(pd.Series(labels).convert_dtypes().to_numpy(object, na_value=None))
    return labels


def known_positions(classes: Array, labels: Array) -> Array:
    """The positions of test bags' labels among the classes of training."""
    if labels.size != len(labels):
        raise BagwiseError("The test bags need one label each, like the training bags.")
    positions = positions_in(classes, labels)
    refuse_strange(labels.ravel()[positions < 0])
    return positions


def refuse_strange(labels: Array) -> None:
    if len(labels):
        raise BagwiseError(
            f"The test bags have labels that no training bag has: {quoted(pd.unique(labels))}; "
            "spell them as in training, or leave those bags out with --missing."
        )
