"""Apply an ordinary scikit-learn transformer to the instances of bags."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone

from bagwise.bags import Bags
from bagwise.bags.sampling import fair_sample
from bagwise.support.arrays import Matrix
from bagwise.support.parameters import Count, Seed
from bagwise.transformers.base import BagsToBags, default_config


class OnInstances(BagsToBags):
    """Bags in, bags out: fit `transformer` on instances, and apply it to each of them.

    Parameters
    ----------
    transformer : transformer of single rows, such as `PCA(64)`
        If `fit` is given labels, it gets each instance's bag label.
    max_instances : int
        Beyond this many, it is fitted on a fair sample.
    random_state

    Attributes
    ----------
    transformer_ : the fitted copy.

    Examples
    --------
    >>> from sklearn.preprocessing import MinMaxScaler
    >>> OnInstances(MinMaxScaler()).fit_transform([[[0], [2]], [[4]]])[0].tolist()
    [[0.0], [0.5]]
    """

    def __init__(
        self, transformer: BaseEstimator, *, max_instances: Count = 100_000, random_state: Seed = 0
    ) -> None:
        self.transformer = transformer
        self.max_instances = max_instances
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        bags = self._training_bags(X)
        rows = fair_sample(bags, self.max_instances, np.random.default_rng(self._seed()))
        labels = None if y is None else np.asarray(y)[bags.bag_of(rows)]
        with default_config():
            self.transformer_ = clone(self.transformer).fit(_own(bags.take(rows)), labels)
        return self

    def transform(self, X: Any) -> Bags:
        """Bags with the same ids, groups and extras."""
        bags = self._new_bags(X)
        return bags.map(_Transform(self.transformer_)).cached()


@dataclass(frozen=True)
class _Transform:
    transformer: Any

    def __call__(self, rows: Matrix) -> Matrix:
        with default_config():
            result = self.transformer.transform(_own(rows))
        return result if sparse.issparse(result) else np.asarray(result)


def _own(rows: Matrix) -> Matrix:
    """A copy, since a transformer with `copy=False` would write to the user's data."""
    return rows.copy()
