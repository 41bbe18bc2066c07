"""Bags of the handwritten digits that ship with scikit-learn."""

import numpy as np
from sklearn.datasets import load_digits

from bagwise.bags import BagData, Bags
from bagwise.bags.data import Reading

_N_BAGS, _TARGET = 160, 9


def digit_bags() -> BagData:
    """Every other bag holds one to three 9s. No image is in two bags, so folds share none."""
    digits = load_digits()
    rng = np.random.RandomState(0)  # unlike a Generator, its stream never changes
    targets = list(rng.permutation(np.flatnonzero(digits.target == _TARGET)))
    others = list(rng.permutation(np.flatnonzero(digits.target != _TARGET)))
    y, sizes = np.arange(_N_BAGS) % 2, rng.randint(7, 14, _N_BAGS)
    rows = []
    for size, n_witnesses in zip(sizes, y * rng.randint(1, 4, _N_BAGS), strict=True):
        bag = [(targets if i < n_witnesses else others).pop() for i in range(size)]
        rows += list(rng.permutation(bag))
    bags = Bags(
        digits.data[rows],
        sizes,
        feature_names=digits.feature_names,
        extras={"image": digits.images[rows]},
    )
    return BagData(
        bags, y, bags.split(1 * (digits.target[rows] == _TARGET)), reading=Reading("digits")
    )
