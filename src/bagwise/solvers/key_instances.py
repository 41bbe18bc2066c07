"""KI-SVM (Li, Kwok, Tsang and Zhou, 2009): a convex relaxation of the choice of witnesses.

A choice d of one key instance in each positive bag gives a kernel K(d) among those and the negative
examples. With J(K) the least value of ½‖f‖² + Σ uᵢ ℓ(yᵢ(f(xᵢ) + b)) for the squared hinge ℓ,
where a positive bag's u is C and the negative examples together weigh as much as those bags,

    minimise  J(Σ μ_d K(d))  over μ ≥ 0 with Σ μ_d = 1

J is convex in μ, with slopes −½ βᵀK(d)β at the SVM's coefficients β. Each round seeks the choice
with the steepest slope, which is the paper's most violated constraint, and moves weight to it from
the worst choice in use (a pairwise Frank-Wolfe step).
"""

import numpy as np

from bagwise.solvers.bag_means import Expansion, on_instances
from bagwise.solvers.roles import Roles
from bagwise.solvers.superbags import Outcome, fit_fully
from bagwise.solvers.svm import KernelSVM
from bagwise.support.arrays import Array
from bagwise.support.compiled import compiled_leaf, compiled_part

_GAP = 0.01  # of the objective
_FLAT_ENOUGH = 0.5  # a line search ends once the slope has shrunk by this factor
_EDGE = 0.1  # of a line search's bracket, at either end, where no trial is made
_MAX_TRIALS, _MAX_SWEEPS = 8, 20


class Relaxation:
    """`negatives` are rows of a kernel with the bags' means: instances, or whole bags."""

    def __init__(
        self, kernel: Array, roles: Roles, negatives: Array, C: float, tolerance: float
    ) -> None:
        self._kernel, self._roles, self._negatives = kernel, roles, negatives
        self._n_bags = n_bags = len(roles.positive_bags)
        # Among the SVM's examples, the positive bags come first. They start as their means.
        examples = np.append(roles.n_instances + roles.positive_bags, negatives)
        self._mixed = kernel[np.ix_(examples, examples)]
        self._across = kernel[np.ix_(roles.ambiguous, negatives)]
        self._svm = KernelSVM(self._mixed, np.arange(len(examples)), True, tolerance)
        self._weights = np.zeros((2, len(examples)))
        self._weights[0, :n_bags], self._weights[1, n_bags:] = C, C * n_bags / len(negatives)
        self._fit()
        first = roles.witnesses(self._scores(examples, self._svm.coefficients))
        self.choices = self._improved(np.searchsorted(roles.ambiguous, first))[None]
        self.mu = np.ones(1)  # one weight a row of `choices`, which are places in `ambiguous`
        self._mixed[:n_bags] = self._rows(self.choices[0])
        self._fit()

    def solve(self, max_rounds: int) -> Outcome[Expansion]:
        n_rounds, reason = 0, "max_rounds"
        while n_rounds < max_rounds:
            n_rounds += 1
            found = self._improved(self.choices[self._gains(self.choices).argmax()])
            if not (self.choices == found).all(axis=1).any():
                self.choices, self.mu = np.vstack([self.choices, found]), np.append(self.mu, 0)
            gains = self._gains(self.choices)
            if gains.max() - self.mu @ gains <= _GAP * self.objective:
                reason = "settled"
                break
            self._shift(int(np.where(self.mu > 0, gains, np.inf).argmin()), int(gains.argmax()))
        return self._outcome(n_rounds, reason)

    @property
    def objective(self) -> float:
        """At the squared hinge's optimum, it is half the sum of the dual variables."""
        return float(np.abs(self._svm.coefficients).sum() / 2)

    def _fit(self) -> None:
        """After a change to the positive bags' rows of the mixed kernel."""
        n_bags = self._n_bags
        self._mixed[n_bags:, :n_bags] = self._mixed[:n_bags, n_bags:].T
        self._svm.reread_kernel()
        fit_fully(self._svm, self._weights)
        self._betas, others = np.split(self._svm.coefficients, [n_bags])
        self._from_negatives = self._across @ others.astype(self._across.dtype)

    def _rows(self, choice: Array) -> Array:
        """The positive bags' rows of K(d)."""
        keys = self._roles.ambiguous[choice]
        return np.hstack([self._kernel[np.ix_(keys, keys)], self._across[choice]])

    def _gains(self, choices: Array) -> Array:
        """½ βᵀK(d)β for each choice, less the part among negatives, which all share."""
        gains = self._from_negatives[choices] @ self._betas
        _add_halved_squares(self._kernel, self._roles.ambiguous[choices], self._betas, gains)
        return np.asarray(gains)

    def _improved(self, choice: Array) -> Array:
        choice, bags = choice.copy(), self._roles.segments
        ambiguous, field = self._roles.ambiguous, self._from_negatives.astype(np.float64)
        _ascend(self._kernel, ambiguous, bags.starts, bags.sizes, self._betas, field, choice)
        return choice

    def _shift(self, source: int, goal: int) -> None:
        """Move weight between two choices while that lowers J, by the rule of false position."""
        pair, start = self.choices[[source, goal]], self._mixed[: self._n_bags].copy()
        change = self._rows(pair[1]) - self._rows(pair[0])
        first = at_low = float(np.diff(self._gains(pair))[0])
        low, high, at_high = 0.0, float(self.mu[source]), 0.0
        trial = high
        for _ in range(_MAX_TRIALS):
            step = trial
            self._mixed[: self._n_bags] = start + step * change
            self._fit()
            gain = float(np.diff(self._gains(pair))[0])
            if abs(gain) <= _FLAT_ENOUGH * first or (gain > 0 and step == self.mu[source]):
                break
            if gain > 0:
                low, at_low = step, gain
            else:
                high, at_high = step, gain
            # J can be far steeper at one end, and the secant alone would then creep.
            trial = low + (high - low) * np.clip(at_low / (at_low - at_high), _EDGE, 1 - _EDGE)
        self.mu[[source, goal]] += [-step, step]

    def _scores(self, examples: Array, coefficients: Array) -> Array:
        every = np.bincount(examples, coefficients, len(self._kernel)).astype(self._kernel.dtype)
        outputs = self._kernel[: self._roles.n_instances] @ every
        return np.asarray(outputs + np.float64(self._svm.bias))

    def _outcome(self, n_rounds: int, reason: str) -> Outcome[Expansion]:
        """The mean of the choices' classifiers under μ."""
        roles, svm = self._roles, self._svm
        keys = roles.ambiguous[self.choices]
        members, coefficients = on_instances(
            np.append(keys, self._negatives),
            np.append(np.outer(self.mu, self._betas), svm.coefficients[self._n_bags :]),
            roles.sizes,
        )
        scores = self._scores(members, coefficients)
        labels = np.zeros(roles.n_instances)
        labels[roles.witnesses(scores)] = 1
        expansion = Expansion(members, coefficients, svm.bias, True, svm.converged)
        return Outcome(expansion, scores, labels, n_rounds, reason)


@compiled_leaf
def _add_halved_squares(kernel: Array, keys: Array, betas: Array, totals: Array) -> None:
    for choice in range(len(keys)):
        for i in range(len(betas)):
            row, inner = kernel[keys[choice, i]], 0.0
            for j in range(len(betas)):
                inner += betas[j] * row[keys[choice, j]]
            totals[choice] += betas[i] * inner / 2


@compiled_leaf
def _ascend(
    kernel: Array,
    ambiguous: Array,
    starts: Array,
    sizes: Array,
    betas: Array,
    field: Array,
    choice: Array,
) -> None:
    """Raise βᵀK(d)β, one bag's key at a time. `field` comes in as the negatives' part of f."""
    for bag in range(len(choice)):
        _add_to_field(kernel[ambiguous[choice[bag]]], ambiguous, betas[bag], field)
    for _ in range(_MAX_SWEEPS):
        moved = False
        for bag in range(len(choice)):
            old, beta = choice[bag], betas[bag]
            row = kernel[ambiguous[old]]
            highest = field[old] - beta * row[ambiguous[old]] / 2
            for place in range(starts[bag], starts[bag] + sizes[bag]):
                instance = ambiguous[place]
                gain = field[place] + beta * (kernel[instance, instance] / 2 - row[instance])
                if gain > highest:
                    choice[bag], highest = place, gain
            if choice[bag] != old:
                _add_to_field(row, ambiguous, -beta, field)
                _add_to_field(kernel[ambiguous[choice[bag]]], ambiguous, beta, field)
                moved = True
        if not moved:
            return


@compiled_part
def _add_to_field(row: Array, ambiguous: Array, factor: float, field: Array) -> None:
    for place in range(len(field)):
        field[place] += factor * row[ambiguous[place]]
