"""The superbag loop on our solver and on scikit-learn's SVC, with one thread and tolerance 1e-3."""

from functools import partial

import numpy as np
import pandas as pd
import sklearn
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import bagwise as bw
from bagwise.features.kernels import kernel_matrix, median_gamma
from bagwise.features.scaling import fit_scaler
from bagwise.features.workspace import Workspace
from bagwise.solvers.label_rules import all_labels, witness_labels
from bagwise.solvers.superbags import Alternation, Scheme, annealing, draw_superbags, hinge
from bagwise.solvers.svm import KernelSVM
from benchmarks.common import geometric_mean, load_problem, show, timed

C, TOLERANCE = 10.0, 1e-3


class PrecomputedSVC:
    """SVC at its best: the superbag's kernel is cut out once, and scoring is one product."""

    def __init__(self, kernel, members):
        self.kernel, self.members = kernel, members
        self.own = kernel[np.ix_(members, members)]

    def fit(self, weights, leeway=0.0):
        own_weights = weights[:, self.members]
        used = np.flatnonzero(own_weights.any(axis=0))
        gram = self.own if len(used) == len(self.own) else self.own[np.ix_(used, used)]
        svc = SVC(C=1, kernel="precomputed", tol=TOLERANCE, cache_size=1000)
        svc.fit(gram, own_weights[0, used] > 0, sample_weight=own_weights.sum(axis=0)[used])
        return svc.dual_coef_[0] @ self.kernel[self.members[used[svc.support_]]] + svc.intercept_


class RbfSVC:
    """Scores only the instances whose labels are in doubt."""

    def __init__(self, rows, gamma, ambiguous, _members):
        self.rows, self.ambiguous = rows, ambiguous
        self.svc = SVC(C=C, gamma=gamma, tol=TOLERANCE, cache_size=1000)

    def fit(self, weights, leeway=0.0):
        scores = np.zeros(len(self.rows))
        self.svc.fit(self.rows, weights[0] > 0)
        scores[self.ambiguous] = self.svc.decision_function(self.rows[self.ambiguous])
        return scores


def run_loop(make_solver, data, rule, fraction):
    bags, positive = np.arange(len(data.y)), data.y == 1
    superbags = draw_superbags(bags, positive, 10, fraction, np.random.default_rng(0))
    scheme = Scheme(rule, hinge, rule is witness_labels, C, 0.5)
    loop = Alternation(make_solver, data.bags.sizes, positive, bags, superbags, scheme)
    return loop.run(annealing(0, C), 50)


def measure(name):
    data = load_problem(name)
    workspace = Workspace(data.bags, 0)
    rows, gamma = (
        workspace.sample(fit_scaler(workspace, "robust")),
        median_gamma(workspace, "robust"),
    )
    kernel = kernel_matrix(rows, gamma)
    ours = partial(KernelSVM, kernel, squared=False, tolerance=TOLERANCE)
    theirs = partial(PrecomputedSVC, kernel.astype(np.float64))
    loops = []
    for label, rule in (("AL", all_labels), ("AW", witness_labels)):
        our_time, our_end = timed(partial(run_loop, ours, data, rule, 0.5), 9)
        their_time, their_end = timed(partial(run_loop, theirs, data, rule, 0.5), 3)
        loops.append({
            "data": name, "rule": label, "ours ms": 1e3 * our_time, "SVC ms": 1e3 * their_time,
            "ratio": their_time / our_time, "rounds": f"{our_end.n_rounds}/{their_end.n_rounds}",
            "same labels %": 100 * np.mean(our_end.labels == their_end.labels),
        })  # fmt: skip
    plain = partial(RbfSVC, rows, gamma, np.repeat(data.y == 1, data.bags.sizes))
    whole = {
        "data": name,
        "ALSVM().fit ms": 1e3 * timed(lambda: bw.ALSVM().fit(data.bags, data.y), 5)[0],
        "mi-SVM on SVC ms": 1e3 * timed(partial(run_loop, plain, data, all_labels, 1), 3)[0],
    }
    return loops, whole


if __name__ == "__main__":
    with (
        threadpool_limits(1),
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
    ):
        loops, wholes = zip(*map(measure, ["musk1", "elephant", "musk2"]), strict=True)
    table = pd.DataFrame([row for rows in loops for row in rows])
    show("Ten superbags on one precomputed kernel", table)
    print(f"geometric mean: {geometric_mean(table['ratio']):.1f}")
    show(
        "Ten superbags, kernel included, against plain mi-SVM on SVC(kernel='rbf')",
        pd.DataFrame(wholes),
    )
