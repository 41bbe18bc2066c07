"""MILIS: multiple-instance learning with instance selection."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from bagwise.bags.container import Chunk
from bagwise.features.kernels import kernel_matrix
from bagwise.features.neighbours import MAX_REFERENCES, reference_instances
from bagwise.features.scaling import AUTO_SCALES, Scales
from bagwise.features.workspace import Workspace
from bagwise.models.baselines.similarities import (
    Candidate,
    Gammas,
    Selection,
    SimilarityClassifier,
    SimilarityLearner,
)
from bagwise.models.embedded import label_weights
from bagwise.solvers.superbags import squared_hinge
from bagwise.solvers.svm import KernelSVM
from bagwise.support.arrays import Array
from bagwise.support.parameters import Count, Folds, Label, Positives, Seed
from bagwise.targets import Binary

_NEIGHBOURS = 10  # of the density estimate
_MAX_NEGATIVES = 3_000  # that the density is estimated from
_MAX_ROUNDS = 10
_TOLERANCE = 1e-2


class MILIS(SimilarityClassifier):
    """An SVM on a bag's similarity to one instance of each training bag.

    A density estimate of the negative instances picks each positive bag's least typical one and
    each negative bag's most typical. Training then alternates with exchanges that lower the loss.

    Parameters are those of `MILES`, except that `C` weighs the loss against ½‖w‖².

    Examples
    --------
    >>> bags = [[[0.1 * i], [1 + 4 * (i % 2)]] for i in range(20)]  # every other bag holds a 5
    >>> model = MILIS().fit(bags, [0, 1] * 10)
    >>> model.predict([[[0.5], [5]], [[0.5], [1]]]).tolist()
    [1, 0]

    References
    ----------
    Fu, Robles-Kelly and Zhou (2011), MILIS: multiple instance learning with instance selection.
    """

    def __init__(
        self,
        *,
        C: Positives = "auto",
        gamma: Gammas = "medium",
        scale: Scales = "robust",
        max_instances: Count = MAX_REFERENCES,
        inner_folds: Folds = 3,
        pos_label: Label = "auto",
        random_state: Seed = 0,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.scale = scale
        self.max_instances = max_instances
        self.inner_folds = inner_folds
        self.pos_label = pos_label
        self.random_state = random_state

    def _learner(self, workspace: Workspace, target: Binary) -> "_Learner":
        return _Learner(workspace, target, self)


class _Learner(SimilarityLearner):
    auto_grid: ClassVar[Mapping[str, tuple[Any, ...]]] = {
        "scale": AUTO_SCALES,
        "gamma": ("medium", "wide", "narrow"),
        "C": (1.0, 0.1, 10.0),
    }

    def select(self, path: Sequence[Candidate], training: Array) -> list[Selection]:
        first = self._first_choice(path[0], training)
        return [self._alternate(candidate, training, first.copy()) for candidate in path]

    def _first_choice(self, candidate: Candidate, training: Array) -> Array:
        references = self.references
        negatives = references.rows_of(training[~self.positive[training]])
        kernel = self.kernel(candidate, negatives[:: 1 + len(negatives) // _MAX_NEGATIVES])
        n_nearest = min(_NEIGHBOURS, kernel.own_width)

        def density(chunk: Chunk) -> Array:
            nearest = np.partition(kernel.apply(chunk.rows), -n_nearest, axis=1)[:, -n_nearest:]
            return np.asarray(nearest.sum(axis=1))

        points = reference_instances(self.workspace, candidate.scale, self.max_instances).points
        scan = references.with_rows(points).scan(density, kernel.own_width)
        densities = references.split(np.concatenate(list(scan)))
        places = [(np.argmin if self.positive[j] else np.argmax)(densities[j]) for j in training]
        return np.asarray(references.offsets[training] + places)

    def _alternate(self, candidate: Candidate, training: Array, chosen: Array) -> Selection:
        similarities, offsets = self.similarities(candidate), self.references.offsets
        positive, members = self.positive[training], np.arange(len(training))
        signs = np.where(positive, 1.0, -1.0)
        for _ in range(_MAX_ROUNDS):
            vectors = similarities[np.ix_(training, chosen)]
            centred = vectors - vectors.mean(axis=0)
            solver = KernelSVM(kernel_matrix(centred, None), members, True, _TOLERANCE)
            scores = solver.fit(label_weights(positive, members, candidate.C))
            weights = solver.coefficients @ centred
            bias = solver.bias - vectors.mean(axis=0) @ weights
            selection = Selection(chosen.copy(), weights, bias, solver.converged)
            for place in np.flatnonzero(signs * scores < 0):  # only misclassified bags exchange
                start, stop = offsets[training[place] : training[place] + 2]
                changes = similarities[training, start:stop] - vectors[:, [place]]
                trials = scores[:, None] + weights[place] * changes
                losses = squared_hinge(signs[:, None] * trials).sum(axis=0)
                if losses.min() < losses[chosen[place] - start]:
                    chosen[place], scores = start + losses.argmin(), trials[:, losses.argmin()]
            if (chosen == selection.instances).all():
                break
        return selection
