"""The label steps of AL-, AW- and ALP-SVM: from the instances' losses to their probabilities.

Each rule sees the instances of positive bags only, bag after bag, and minimises its equation of
the Superbags paper exactly. H is the entropy and T the temperature.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from bagwise.support.arrays import Array

_BISECTIONS = 48
_SATURATED = 40  # the logistic function of this is 1 to the last digit


@dataclass(frozen=True)
class Segments:
    """Consecutive runs of instances, one a bag."""

    sizes: Array

    @cached_property
    def starts(self) -> Array:
        return np.asarray(np.cumsum(self.sizes) - self.sizes)

    @cached_property
    def owners(self) -> Array:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def reduce(self, operation: np.ufunc, values: Array) -> Array:
        return np.asarray(operation.reduceat(values, self.starts))

    def ranks(self, gains: Array, scores: Array) -> Array:
        """Each instance's place in its bag by falling gain. Where hinges tie, scores decide."""
        order = np.lexsort((-scores, -gains, self.owners))
        ranks = np.empty(len(order))
        ranks[order] = np.arange(len(order)) - self.starts[self.owners]
        return ranks


class Evidence(NamedTuple):
    loss_if_positive: Array  # L⁺
    loss_if_negative: Array  # L⁻
    score: Array


def all_labels(
    evidence: Evidence, bags: Segments, temperature: float, min_share: float = 0.0
) -> Array:
    """AL, equation 9: minimise Σ pL⁺ + (1 − p)L⁻ − T·H(p) with Σp ≥ max(1, min_share · size)."""
    gains = evidence.loss_if_negative - evidence.loss_if_positive
    least = np.maximum(1, min_share * bags.sizes)
    if temperature == 0:
        needed = np.ceil(least - 1e-9)[bags.owners]
        return 1.0 * ((gains > 0) | (bags.ranks(gains, evidence.score) < needed))
    return _shifted_logistic(gains, bags, temperature, least, least, 0.0)


def all_labels_with_prior(
    evidence: Evidence, bags: Segments, temperature: float, share: float, penalty: float
) -> Array:
    """ALP, equation 13: AL's objective plus penalty · (Σp − share · size)² in each bag."""
    gains = evidence.loss_if_negative - evidence.loss_if_positive
    expected = share * bags.sizes
    if temperature == 0:
        ranks = bags.ranks(gains, evidence.score)
        worthwhile = expected[bags.owners] + gains / (2 * penalty) - ranks
        return np.where(ranks == 0, 1.0, np.clip(worthwhile, 0, 1))
    return _shifted_logistic(gains, bags, temperature, np.ones(len(expected)), expected, penalty)


def witness_labels(evidence: Evidence, bags: Segments, temperature: float) -> Array:
    """AW, equation 12: minimise Σ pL⁺ − T·H(p) with Σp = 1."""
    gains = -evidence.loss_if_positive
    if temperature == 0:
        return np.where(bags.ranks(gains, evidence.score) == 0, 1.0, 0.0)
    odds = np.exp((gains - bags.reduce(np.maximum, gains)[bags.owners]) / temperature)
    return np.asarray(odds / bags.reduce(np.add, odds)[bags.owners])


def _shifted_logistic(
    gains: Array, bags: Segments, temperature: float, least: Array, expected: Array, penalty: float
) -> Array:
    """p = logistic((gain + λ) / T), with each bag's least λ that meets two rising conditions.

    They are Σp ≥ least, and λ ≥ 2·penalty·(expected − Σp), which without a penalty is λ ≥ 0.
    """
    reach = 2 * penalty * bags.sizes
    low = -reach
    high = np.maximum(reach, _SATURATED * temperature - bags.reduce(np.minimum, gains))
    for _ in range(_BISECTIONS):
        shift = (low + high) / 2
        totals = bags.reduce(np.add, expit((gains + shift[bags.owners]) / temperature))
        enough = (totals >= least) & (shift >= 2 * penalty * (expected - totals))
        low, high = np.where(enough, low, shift), np.where(enough, shift, high)
    return np.asarray(expit((gains + high[bags.owners]) / temperature))
