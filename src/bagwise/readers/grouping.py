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

    def take(self, rows: Array) -> "Coded":
        """The cells at these positions, of which −1 gives a blank."""
        return Coded(np.append(self.codes, -1)[rows], self.levels)

    def values(self) -> Array:
        """The column written out, with None or NaN for a blank."""
        if (self.codes >= 0).all():
            return np.asarray(self.levels[self.codes])
        kind, blank = (float, np.nan) if self.levels.dtype.kind in "iuf" else (object, None)
        padded = np.concatenate([self.levels.astype(kind), np.array([blank])])
        return np.asarray(padded[self.codes])


def whole_if_possible(values: Array) -> Array:
    """Integers in place of floats that are all whole, so that a label or id of 1 is not `1.0`."""
    whole = values.dtype.kind == "f" and (np.abs(values) < 2**53).all() and not (values % 1).any()
    return values.astype(np.int64) if whole else values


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

    def per_bag(self, column: Coded, what: str) -> Coded:
        """Each bag's one value, which may be written on only some of its rows."""
        highest, clashes = self._highest(column.codes)
        if len(clashes):
            bag = self.owners[clashes[0]]
            both = column.levels[[column.codes[clashes[0]], highest[bag]]]
            raise BagwiseError(f"Bag {quoted([self.ids[bag]])} has two {what}: {quoted(both)}.")
        return Coded(highest, column.levels)


def varies_within_bags(rows: Array, owners: Array) -> Array:
    """For each column, whether two adjacent rows of one bag differ. NaN differs from nothing."""
    differs = (rows[1:] > rows[:-1]) | (rows[1:] < rows[:-1])
    return np.asarray(differs[owners[1:] == owners[:-1]].any(axis=0))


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
