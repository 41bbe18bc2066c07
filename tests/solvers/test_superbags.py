from functools import partial
from itertools import cycle, islice, repeat

import numpy as np
import pytest
from scipy.special import entr
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from bagwise.solvers.label_rules import all_labels, all_labels_with_prior, witness_labels
from bagwise.solvers.superbags import (
    Alternation,
    Scheme,
    annealing,
    draw_superbags,
    hinge,
    squared_hinge,
)
from bagwise.solvers.svm import KernelSVM
from tests.examples import planted_bags

BAGS, Y, _ = planted_bags(24, shift=2.0)
SIZES, POSITIVE, EVERY_BAG = np.array([len(bag) for bag in BAGS]), Y == 1, np.arange(len(Y))
OWNERS = np.repeat(EVERY_BAG, SIZES)
AMBIGUOUS = POSITIVE[OWNERS]
KERNEL = rbf_kernel(np.concatenate(BAGS), gamma=0.1).astype(np.float32)
C, SHARE, PENALTY = 3.0, 0.3, 5.0
RULES = {
    "al": all_labels,
    "aw": witness_labels,
    "alp": partial(all_labels_with_prior, share=SHARE, penalty=PENALTY),
}


def make_loop(rule, loss=hinge, superbags=(EVERY_BAG,), training=EVERY_BAG):
    make_solver = partial(KernelSVM, KERNEL, squared=loss is squared_hinge, tolerance=1e-8)
    scheme = Scheme(RULES[rule], loss, rule == "aw", C, 0.5)
    return Alternation(make_solver, SIZES, POSITIVE, training, superbags, scheme)


class Scripted:
    """Gives these scores in turn, whatever it is trained on."""

    def __init__(self, *scores):
        self._scores = cycle(scores)

    def fit(self, weights, leeway=0.0):
        return np.array(next(self._scores), float)


def scripted_loop(solvers, superbags, rule=witness_labels, beta=1.0):
    """A positive bag of two instances, then a negative and a positive bag of one."""
    solvers, scheme = iter(solvers), Scheme(rule, hinge, True, 2.0, beta)
    sizes, positive = np.array([2, 1, 1]), np.array([True, False, True])
    return Alternation(lambda _: next(solvers), sizes, positive, np.arange(3), superbags, scheme)


def objective(solver, labels, rule, loss, temperature):
    beta = solver.coefficients
    scores = KERNEL @ beta + solver.bias
    total = beta @ KERNEL @ beta / 2 + C * loss(-scores[~AMBIGUOUS]).sum()
    total += C * labels @ loss(scores[AMBIGUOUS]) - temperature * entr(labels).sum()
    if rule != "aw":
        total += C * (1 - labels) @ loss(-scores[AMBIGUOUS]) - temperature * entr(1 - labels).sum()
    if rule == "alp":
        counts = np.bincount(OWNERS[AMBIGUOUS], labels)[POSITIVE]
        total += PENALTY * ((counts - SHARE * SIZES[POSITIVE]) ** 2).sum()
    return total


@pytest.mark.parametrize("temperature", [0.0, 1.0])
@pytest.mark.parametrize("loss", [hinge, squared_hinge])
@pytest.mark.parametrize("rule", RULES)
def test_the_plain_objective_never_rises(rule, loss, temperature):
    loop, values = make_loop(rule, loss), []
    labels = loop.first_labels(0.0)
    for _ in range(8):
        labels = loop.step(labels, temperature)
        values.append(objective(loop.solvers[0], labels, rule, loss, temperature))
    assert np.diff(values).max() < 1e-5
    assert values[-1] < values[0]


def test_the_plain_al_loop_is_mi_svm():
    labels, previous = AMBIGUOUS, None
    while not np.array_equal(labels, previous):
        scores = (
            SVC(kernel="precomputed", C=C, tol=1e-8).fit(KERNEL, labels).decision_function(KERNEL)
        )
        is_best = scores == np.maximum.reduceat(scores, np.cumsum(SIZES) - SIZES)[OWNERS]
        previous, labels = labels, AMBIGUOUS & ((scores > 0) | is_best)
    outcome = make_loop("al").run(repeat(0.0), 50)
    assert outcome.stop_reason == "settled"
    assert outcome.labels.tolist() == labels.tolist()
    assert outcome.scores == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize("max_rounds", [1, 3, 10**12])
@pytest.mark.parametrize("rule", RULES)
def test_final_labels_meet_the_bag_constraints_however_soon_the_loop_stops(rule, max_rounds):
    superbags = draw_superbags(EVERY_BAG, POSITIVE, 4, 0.5, np.random.default_rng(0))
    outcome = make_loop(rule, squared_hinge, superbags).run(annealing(10 * C, C), max_rounds)
    assert (np.bincount(OWNERS, outcome.labels == 1)[POSITIVE] >= 1).all()
    assert not outcome.labels[~AMBIGUOUS].any()
    assert outcome.n_rounds <= max_rounds
    assert (outcome.stop_reason == "max_rounds") == (max_rounds <= 3)


def test_bags_outside_training_are_scored_but_not_learned_from():
    training = EVERY_BAG[:16]
    outcome = make_loop("al", superbags=[training[:10]], training=training).run(repeat(0.0), 20)
    assert outcome.solver.members.tolist() == np.flatnonzero(OWNERS < 16).tolist()
    assert outcome.scores.shape == OWNERS.shape


def test_a_machine_that_saw_a_bag_has_weight_beta():
    solvers = [Scripted([0, -1, 0, 0]), Scripted([-3, 1, 0, -4])]
    superbags = [np.array([0, 1]), np.array([1, 2])]
    loop = scripted_loop(solvers, superbags, lambda evidence, *_: evidence.loss_if_positive, 0.5)
    weighted_means = np.array([0.5 * 1 + 4, 0.5 * 2 + 0, 1 + 0.5 * 5]) / 1.5
    assert loop.step(np.ones(3), 0.0) == pytest.approx(2.0 * weighted_means)


def test_a_cycle_stops_the_loop():
    loop = scripted_loop([Scripted([1, 0, 0, 0], [0, 1, 0, 0])], [np.arange(3)])
    outcome = loop.run(repeat(0.0), 50)
    assert (outcome.stop_reason, outcome.n_rounds) == ("cycle", 3)


def test_the_final_machine_resumes_until_it_converges():
    class Slow:
        n_fits = 0

        def fit(self, weights, leeway=0.0):
            self.n_fits += 1
            self.converged = self.n_fits == 6
            return np.zeros(4)

    outcome = scripted_loop([Slow()], [np.arange(3)]).run(repeat(0.0), 1)
    assert outcome.solver.n_fits == 6


@pytest.mark.parametrize(("fraction", "n_positive", "n_negative"), [(0.5, 2, 8), (0.01, 1, 1)])
def test_superbags_hold_both_classes_and_no_bag_twice(fraction, n_positive, n_negative):
    positive, training = np.arange(30) % 5 == 0, np.arange(10, 30)
    superbags = draw_superbags(training, positive, 10, fraction, np.random.default_rng(0))
    assert len({tuple(superbag) for superbag in superbags}) > 5
    for superbag in superbags:
        assert len(set(superbag) & set(training)) == len(superbag) == n_positive + n_negative
        assert positive[superbag].sum() == n_positive


def test_annealing_cools_by_a_third_and_ends_at_zero():
    temperatures = list(islice(annealing(90.0, 9.0), 30))
    assert temperatures[:3] == pytest.approx([90, 60, 40])
    assert temperatures[-10:] == [0.0] * 10
