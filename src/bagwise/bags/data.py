"""Bags with their labels, as a reader or a data set supplies them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bagwise.bags.container import Bags
from bagwise.bags.labels import find_class, is_continuous
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError


@dataclass
class Reading:
    """What a reader took for what."""

    format: str = "arrays"
    columns: dict[str, str] = field(default_factory=dict)  # from a role, such as "bag", to a name
    ignored: dict[str, str] = field(default_factory=dict)  # from a column to the reason
    unmatched_bags: list[str] = field(default_factory=list)  # absent from the label table
    unmatched_labels: list[str] = field(default_factory=list)  # listed there, but without a bag
    n_missing_values: int = 0


@dataclass(frozen=True)
class BagData:
    """Bags and whatever labels came with them.

    Attributes
    ----------
    bags : Bags
    y : array or None
        One label a bag, or a 0/1 matrix with one column for each of `label_names`.
    instance_y : list of arrays or None
        One array a bag, coded like `y`, with NaN where an instance has no label.
    unlabelled : Bags or None
        The bags that were left out because their label is blank.
    reading : Reading
    """

    bags: Bags
    y: Array | None = None
    instance_y: list[Array] | None = None
    label_names: list[str] | None = None
    unlabelled: Bags | None = None
    reading: Reading = field(default_factory=Reading)

    @property
    def groups(self) -> Array | None:
        return self.bags.groups

    @property
    def named_y(self) -> Any:
        """`y` for training: a data frame if it has several labels, so that their names are kept."""
        if self.y is None:
            raise BagwiseError(
                "The data has no labels; name their column with --label "
                "or their table with --labels."
            )
        return (
            self.y if self.label_names is None else pd.DataFrame(self.y, columns=self.label_names)
        )

    def one_against_rest(self, positive: Any) -> "BagData":
        """The 0/1 problem of one class, or of one of several labels."""
        y = np.asarray(self.named_y)
        classes = np.unique(y) if self.label_names is None else np.array(self.label_names)
        chosen = find_class(classes, positive)

        def select(labels: Array) -> Array:
            if labels.ndim == 2:
                return labels[:, chosen]
            return np.where(pd.isna(labels), np.nan, labels == classes[chosen])

        instance_y = None if self.instance_y is None else [select(bag) for bag in self.instance_y]
        return replace(self, y=select(y).astype(np.int64), instance_y=instance_y, label_names=None)

    def label_counts(self) -> dict[str, int] | None:
        """The number of bags in each class, or None without classes."""
        if self.y is None:
            return None
        if self.label_names is not None:
            return dict(zip(self.label_names, self.y.sum(axis=0).tolist(), strict=True))
        classes, counts = np.unique(self.y, return_counts=True)
        if is_continuous(classes, len(self.y)):
            return None
        return dict(zip(map(str, classes), counts.tolist(), strict=True))

    def describe(self) -> dict[str, Any]:
        """Sizes, class balance and how the source was read, as plain values."""
        bags, counts, y = self.bags, self.label_counts(), self.y
        return {
            "n_bags": len(bags),
            "n_instances": bags.n_instances,
            "n_features": bags.n_features,
            "n_groups": None if bags.groups is None else len(np.unique(bags.groups)),
            "label_counts": counts,
            "label_range": None if counts or y is None else [float(y.min()), float(y.max())],
            "n_unlabelled_bags": len(self.unlabelled or ()),
            "bag_sizes": {
                "min": int(bags.sizes.min()),
                "median": float(np.median(bags.sizes)),
                "max": int(bags.sizes.max()),
            },
            "feature_names": bags.feature_names,
            "categories": bags.categories,
            "instance_extras": list(bags.extras),
            "has_instance_labels": self.instance_y is not None,
            **vars(self.reading),
        }
