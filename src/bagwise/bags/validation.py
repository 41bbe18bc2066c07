"""The checks that estimators make on the values and columns of bags."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bagwise.bags.container import Bags
from bagwise.bags.sources import Rows
from bagwise.support.arrays import Array, Matrix
from bagwise.support.errors import BagwiseError, quoted


def finite(bags: Bags) -> Bags:
    """The same bags, refusing NaN and infinity as rows are read, which saves a pass."""
    if isinstance(bags.source, _FiniteSource):
        return bags
    if bags.categories:
        raise BagwiseError(
            f"The features {quoted(bags.categories)} are categories, not numbers; "
            "put FillAndEncode() before the estimator in a pipeline, or ignore them."
        )
    return bags.with_rows(_FiniteSource(bags), bags.feature_names)


class _FiniteSource:
    def __init__(self, bags: Bags) -> None:
        self._bags = bags
        self.shape = (bags.n_instances, bags.n_features)
        self.dtype, self.is_sparse = bags.dtype, bags.is_sparse
        self.width = getattr(bags.source, "width", 0)

    def read(self, rows: Rows) -> Matrix:
        matrix = self._bags.read(rows)
        values = matrix.data if self.is_sparse else matrix.ravel()
        with np.errstate(all="ignore"):
            if not np.isfinite(values @ values):  # one BLAS call sees NaN, infinity and overflow
                raise BagwiseError(self._describe_fault(sparse.coo_array(matrix), rows))
        return matrix

    def _describe_fault(self, entries: Matrix, rows: Rows) -> str:
        worst = np.abs(entries.data).argmax()  # NaN counts as the largest
        value, column = entries.data[worst], entries.col[worst]
        row = np.arange(self.shape[0])[rows][entries.row[worst]]
        names = self._bags.feature_names
        place = f"column {names[column]!r}" if names else f"feature {column} (counting from 0)"
        fault = (
            "a missing value (NaN)"
            if np.isnan(value)
            else "an infinite value"
            if np.isinf(value)
            else f"a value too large to compute with ({value:.3g})"
        )
        remedy = (
            "rescale that feature, or leave it out with --ignore"
            if np.isfinite(value)
            else "correct it, or in Python put FillAndEncode() before the estimator"
        )
        bag = self._bags.name(int(self._bags.bag_of(row)))
        return f"Bag {bag} has {fault} in {place}; {remedy}."


def match_features(bags: Bags, n_features: int, names: Sequence[str] | None) -> Bags:
    """The columns that a model was fitted on: by name if both sides have names, or by place."""
    if names is None or bags.feature_names is None:
        if bags.n_features != n_features:
            raise BagwiseError(
                f"The bags have {bags.n_features:,} features, "
                f"but the model was fitted on {n_features:,}."
            )
        return bags
    if list(names) == bags.feature_names:
        return bags
    positions = {name.casefold(): i for i, name in enumerate(bags.feature_names)}
    positions |= {name: i for i, name in enumerate(bags.feature_names)}
    found = [positions.get(name, positions.get(name.casefold(), -1)) for name in names]
    if missing := [name for name, position in zip(names, found, strict=True) if position < 0]:
        raise BagwiseError(
            f"The bags lack features that the model was fitted on: {quoted(missing)}."
        )
    return bags.map(_Columns(np.array(found)), names)


@dataclass(frozen=True)
class _Columns:
    positions: Array

    def __call__(self, rows: Matrix) -> Matrix:
        return rows[:, self.positions]
