from itertools import product

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize
from scipy.special import entr

from bagwise.solvers.label_rules import (
    Evidence,
    Segments,
    all_labels,
    all_labels_with_prior,
    witness_labels,
)

SIZES = np.array([4, 1, 7, 2, 5])
BAGS = Segments(SIZES)
seeds = pytest.mark.parametrize("seed", range(3))


def random_evidence(seed, spread=1.5):
    """Mostly negative scores, so that the bag constraints bind."""
    scores = np.random.default_rng(seed).normal(-0.5 * spread, spread, SIZES.sum())
    return Evidence(np.maximum(1 - scores, 0), np.maximum(1 + scores, 0), scores)


def by_bag(*arrays):
    return zip(*(np.split(values, np.cumsum(SIZES)[:-1]) for values in arrays), strict=True)


def assert_minimises(p, objective, least, most=np.inf):
    found = minimize(
        objective,
        np.full(len(p), least / len(p)),
        method="SLSQP",
        bounds=[(0, 1)] * len(p),
        constraints=LinearConstraint(np.ones(len(p)), least, most),
        options={"ftol": 1e-12, "maxiter": 500},
    )
    assert least - 1e-9 <= p.sum() <= most + 1e-9
    assert objective(p) == pytest.approx(found.fun, abs=1e-5)


def equation_13(plus, minus, temperature, share=0.0, penalty=0.0):
    """Equation 9 is this without the penalty."""

    def objective(p):
        entropy = (entr(p) + entr(1 - p)).sum()
        prior = penalty * (p.sum() - share * len(p)) ** 2
        return p @ plus + (1 - p) @ minus - temperature * entropy + prior

    return objective


@seeds
@pytest.mark.parametrize("min_share", [0.0, 0.6])
@pytest.mark.parametrize("temperature", [0.4, 5.0])
def test_al_minimises_equation_9(seed, temperature, min_share):
    evidence = random_evidence(seed)
    labels = all_labels(evidence, BAGS, temperature, min_share)
    for p, plus, minus in by_bag(labels, *evidence[:2]):
        assert_minimises(p, equation_13(plus, minus, temperature), max(1, min_share * len(p)))


@seeds
@pytest.mark.parametrize("min_share", [0.0, 0.6, 1.0])
def test_hard_al_is_the_best_of_all_allowed_labellings(seed, min_share):
    evidence = random_evidence(seed)
    for p, plus, minus in by_bag(all_labels(evidence, BAGS, 0.0, min_share), *evidence[:2]):
        labellings = np.array(list(product([0, 1], repeat=len(p))))
        allowed = labellings[labellings.sum(axis=1) >= max(1, min_share * len(p))]
        assert p.tolist() == min(allowed, key=equation_13(plus, minus, 0.0)).tolist()


@seeds
@pytest.mark.parametrize("temperature", [0.0, 0.4, 5.0])
def test_aw_minimises_equation_12(seed, temperature):
    evidence = random_evidence(seed)
    for p, plus in by_bag(witness_labels(evidence, BAGS, temperature), evidence.loss_if_positive):
        assert_minimises(p, lambda q, plus=plus: q @ plus - temperature * entr(q).sum(), 1, 1)


@seeds
@pytest.mark.parametrize(("share", "penalty"), [(0.1, 0.3), (0.5, 1.0), (0.8, 10.0)])
@pytest.mark.parametrize("temperature", [0.0, 0.4, 5.0])
def test_alp_minimises_equation_13(seed, temperature, share, penalty):
    evidence = random_evidence(seed)
    labels = all_labels_with_prior(evidence, BAGS, temperature, share, penalty)
    for p, plus, minus in by_bag(labels, *evidence[:2]):
        assert_minimises(p, equation_13(plus, minus, temperature, share, penalty), 1)


@pytest.mark.parametrize("spread", [0.0, 1.0, 1e4])
@pytest.mark.parametrize("temperature", [0.0, 1e-3, 1.0, 1e5])
def test_bag_constraints_hold_at_any_scale(temperature, spread):
    evidence = random_evidence(0, spread)
    for labels, least in [
        (all_labels(evidence, BAGS, temperature), 1),
        (all_labels(evidence, BAGS, temperature, 0.5), np.maximum(1, SIZES / 2)),
        (all_labels_with_prior(evidence, BAGS, temperature, 0.01, 100.0), 1),
        (witness_labels(evidence, BAGS, temperature), 1),
    ]:
        assert ((labels >= 0) & (labels <= 1)).all()
        assert (np.bincount(BAGS.owners, labels) >= least - 1e-12).all()


def test_scores_settle_a_tie_of_hinges():
    evidence = Evidence(np.zeros(3), np.zeros(3), np.array([1.5, 3.0, 2.0]))
    assert witness_labels(evidence, Segments(np.array([3])), 0.0).tolist() == [0, 1, 0]
