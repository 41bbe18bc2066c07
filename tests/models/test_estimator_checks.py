"""scikit-learn's own checks, which skip nearly everything unless the input is one matrix."""

from functools import cache

import numpy as np
import pytest
from sklearn.utils.estimator_checks import estimator_checks_generator
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

import bagwise as bw
from bagwise.registry import METHODS


class RowsAsBags:
    """Makes each row a bag of one. scikit-learn checks the matrix, which only this adapter sees."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = True, False
        return tags

    def _training_bags(self, X):
        return super()._training_bags(bags_of_one(X))

    def _new_bags(self, X):
        check_is_fitted(self)
        return super()._new_bags(bags_of_one(X))


def bags_of_one(X):
    rows = check_array(X, accept_sparse="csr", ensure_all_finite=False)
    return bw.Bags(rows, np.ones(rows.shape[0], int))
