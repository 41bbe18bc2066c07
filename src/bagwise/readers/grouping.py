"""Gather rows into bags by their ids."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bagwise.bags import BagData, Bags
from bagwise.bags.data import Reading
from bagwise.support.arrays import Array, Matrix
from bagwise.support.errors import BagwiseError, quoted


@dataclass(frozen=True)
class Coded:
    """A column as positions in a list of its distinct values, with −1 for a blank."""

    codes: Array
    levels: Array

    @classmethod
    def of(cls, values: Array) -> "Coded":
        return cls(*pd.factorize(values))

    def values(self) -> Array:
        """The column written out, with None or NaN for a blank."""
        if (self.codes >= 0).all():
            return self.levels[self.codes]
        numeric = self.levels.dtype.kind in "iufb"
        padded = np.append(
            self.levels.astype(float if numeric else object), np.nan if numeric else None
        )
        return padded[self.codes]


@dataclass(frozen=True)
class Grouping:
    """Bags in order of first appearance. A bag's rows keep their order and need not be adjacent."""

    owners: Array  # each row's bag
    ids: Array

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.owners, minlength=len(self.ids))

    @cached_property
    def order(self) -> Array | slice:
        """The index that puts rows bag after bag."""
        adjacent = (np.diff(self.owners) >= 0).all()
        return slice(None) if adjacent else np.argsort(self.owners, kind="stable")

    def _highest(self, codes: Array) -> tuple[Array, Array]:
        """Each bag's highest code, and the rows that disagree with it."""
        highest = np.full(len(self.ids), -1)
        np.maximum.at(highest, self.owners, codes)
        return highest, np.flatnonzero((codes >= 0) & (codes != highest[self.owners]))

    def agrees(self, column: Coded) -> bool:
        """Whether no bag has two values in this column."""
        return not len(self._highest(column.codes)[1])

    def per_bag(self, column: Coded, what: str, unit: str = "Bag") -> Coded:
        """Each bag's one value, which may be written on only some of its rows."""
        highest, clashes = self._highest(column.codes)
        if len(clashes):
            bag = self.owners[clashes[0]]
            both = column.levels[[column.codes[clashes[0]], highest[bag]]]
            raise BagwiseError(f"{unit} {quoted([self.ids[bag]])} has two {what}: {quoted(both)}.")
        return Coded(highest, column.levels)


def from_rows(
    rows: Matrix, ids: Array, labels: Array | None, file_format: str, names: Array | None = None
) -> BagData:
    """Bags from a matrix with one bag id a row, in a layout whose labels are written on rows.

    Such layouts allow true instance labels of 0/1 or ±1, and then a bag takes its highest.
    """
    coded = Coded.of(ids)
    if (coded.codes < 0).any():
        raise BagwiseError(f"Instance {coded.codes.argmin() + 1} has no bag id.")
    grouping = Grouping(coded.codes, coded.levels)
    extras = {} if names is None else {"instance_id": names[grouping.order]}
    bags = Bags(rows[grouping.order], grouping.sizes, ids=grouping.ids, extras=extras)
    y = instance_y = None
    if labels is not None:
        column = Coded.of(labels)
        if not grouping.agrees(column) and sorted(column.levels) in ([0, 1], [-1, 1]):
            instance_y = bags.split(labels[grouping.order])
            y = np.maximum.reduceat(labels[grouping.order], bags.offsets[:-1])
        else:
            y = grouping.per_bag(column, "labels").values()
    return BagData(bags, y, instance_y, reading=Reading(file_format))
