"""Fill missing values and turn categories into numbers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from bagwise.bags import Bags, as_bags
from bagwise.bags.container import Chunk
from bagwise.bags.validation import match_features
from bagwise.support.arrays import Array, Matrix
from bagwise.support.errors import BagwiseError, quoted
from bagwise.support.spellings import spelling_keys
from bagwise.transformers.base import BagsToBags


class FillAndEncode(BagsToBags):
    """Make bags fit for an estimator, learning only from the bags it is fitted on.

    A missing or infinite number becomes its feature's mean. A feature of categories becomes one
    0/1 column for each category seen in training; an unseen or missing one is 0 in all of them.

    Attributes
    ----------
    means_ : array
    categories_ : dict from a feature's name to its categories
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        bags = self._training_bags(X)
        totals, counts = sum(bags.scan(_totals_and_counts), np.zeros((2, bags.n_features)))
        self.means_ = totals / np.maximum(counts, 1)
        self.categories_ = {}
        if bags.categories:
            columns = [(bags.feature_names or []).index(name) for name in bags.categories]
            codes = bags.map(lambda rows: rows[:, columns]).instances
            for (name, levels), column in zip(bags.categories.items(), codes.T, strict=True):
                seen = np.unique(column[~np.isnan(column)]).astype(int)
                self.categories_[name] = sorted(levels[code] for code in seen)
        return self

    def transform(self, X: Any) -> Bags:
        """Lazy bags with the same ids, groups and extras."""
        check_is_fitted(self)
        given, names = as_bags(X), list(getattr(self, "feature_names_in_", ()))
        bags = match_features(given, self.n_features_in_, names or None)
        if self.categories_ and given.feature_names is None:
            raise BagwiseError(
                f"The features {quoted(self.categories_)} are categories, which plain arrays "
                "cannot hold; pass the Bags that read_bags returns."
            )
        text = {name.casefold(): levels for name, levels in given.categories.items()}
        if wrong := [n for n in names if n.casefold() in text and n not in self.categories_]:
            raise BagwiseError(
                f"The features {quoted(wrong)} hold text, but held numbers in training."
            )
        indicators = [
            (names.index(name), value)
            for name, categories in self.categories_.items()
            for value in _values_of(categories, text.get(name.casefold()))
        ]
        numeric = np.setdiff1d(range(bags.n_features), [names.index(n) for n in self.categories_])
        encode = _Encode(self.means_, numeric, *np.reshape(indicators, (-1, 2)).T)
        return bags.map(encode, list(self.get_feature_names_out()) if names else None)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
        numeric = [name for name in names if name not in self.categories_]
        coded = [f"{name}={level}" for name, levels in self.categories_.items() for level in levels]
        return np.array(numeric + coded, dtype=object)


def _totals_and_counts(chunk: Chunk) -> Array:
    rows = chunk.rows
    if not sparse.issparse(rows):
        known = np.isfinite(rows)
        return np.array([np.where(known, rows, 0).sum(axis=0, dtype=float), known.sum(axis=0)])
    known, width = np.isfinite(rows.data), rows.shape[1]
    totals = np.bincount(rows.indices[known], rows.data[known], width)
    return np.array([totals, rows.shape[0] - np.bincount(rows.indices[~known], minlength=width)])


def _values_of(categories: list[str], levels: list[str] | None) -> list[float]:
    """What stands for each training category in these bags; NaN if nothing does."""
    if levels is None:  # this time the column held only categories that look like numbers
        return list(pd.to_numeric(categories, errors="coerce"))
    keys = spelling_keys([*levels, *categories])
    respelled = {keys[code]: code for code, level in enumerate(levels) if level not in categories}
    return [
        levels.index(category) if category in levels else respelled.get(key, np.nan)
        for category, key in zip(categories, keys[len(levels) :], strict=True)
    ]


@dataclass(frozen=True)
class _Encode:
    means: Array
    numeric: Array
    indicator_columns: Array
    indicator_values: Array

    def __call__(self, rows: Matrix) -> Matrix:
        if sparse.issparse(rows):
            filled = rows.copy()
            filled.data = np.where(np.isfinite(rows.data), rows.data, self.means[rows.indices])
            return filled.astype(rows.dtype)
        missing = ~np.isfinite(rows)
        filled = np.where(missing, self.means.astype(rows.dtype), rows) if missing.any() else rows
        if len(self.numeric) == rows.shape[1]:
            return filled
        indicators = rows[:, self.indicator_columns.astype(int)] == self.indicator_values
        return np.hstack([filled[:, self.numeric], indicators], dtype=rows.dtype)
