"""The kinds of member: a model of a bag embedding, or a whole method."""

from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import compress
from operator import methodcaller
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from scipy import linalg
from scipy.special import softmax

from bagwise.features.bag_kernels import Kernel, kernel_features, nystroem_features, squashed
from bagwise.features.embeddings import Embedding
from bagwise.features.maps import PooledMap
from bagwise.features.prototypes import as_strangers
from bagwise.features.workspace import Workspace, shared
from bagwise.models.auto.attribution import values_to_sketch
from bagwise.models.auto.caution import caution_for
from bagwise.models.auto.trees import grow_forest
from bagwise.models.embedding_model import EmbeddingModel
from bagwise.models.learner import Learner
from bagwise.models.model import Model
from bagwise.models.pooled.learner import PooledLearner
from bagwise.selection.folds import Fold
from bagwise.selection.stacking import correlations, log_likelihoods
from bagwise.solvers.ridge import Ridge
from bagwise.solvers.sparse_svm import SparseSVM, balanced_loss_weights
from bagwise.support.arrays import Array
from bagwise.support.progress import track
from bagwise.support.threads import blas_on_all_threads, thread_map
from bagwise.targets import Target

_SPARSE_COSTS = (0.03, 0.1, 0.4)  # rising, on features of unit variance
_SPARSE_FOLDS = 5
_MANY_BAGS = 3_000  # whose regressions need much memory, and outlast computing rows again

Head = Kernel | Literal["linear", "sparse", "trees"]


class Problem(NamedTuple):
    workspace: Workspace
    target: Any  # of a kind that the member names
    witnesses: PooledLearner  # which remembers what it has solved


@dataclass(frozen=True)
class Trial:
    """A member at its best settings. It is trained on all bags only if it gets a weight."""

    settings: dict[str, Any]
    scores: Array  # out of fold; NaN for a bag that no fold held out
    fit: Callable[[], Model]
    uses_size: bool = False


class Recipe(Protocol):
    def attempt(self, problem: Problem) -> Trial | None:
        """None if it gives no useful model."""


Obstacle = Callable[[Problem], str | None]  # gives the reason why a member does not apply


class Member(NamedTuple):
    title: str
    targets: Collection[type[Target]]
    recipe: "Recipe | OnEmbedding"
    obstacle: Obstacle = lambda problem: None
    core: bool = False
    refined_by: str | None = None  # a member that it gives way to, unless it is clearly better

    @property
    def name(self) -> str:
        head = f" ({self.recipe.head})" if isinstance(self.recipe, OnEmbedding) else ""
        return self.title + head


@dataclass(frozen=True)
class Method:
    """A whole method, with its own inner search."""

    learner: Callable[[Problem], Learner[Any]]

    def attempt(self, problem: Problem) -> Trial | None:
        return _at_its_best(self.learner(problem))


@dataclass(frozen=True)
class OnEmbedding:
    """A model of one vector a bag. `embedding` must give the same object for the same workspace."""

    embedding: Callable[[Workspace], Embedding]
    head: Head
    squash: bool = False

    def attempts(self, workspace: Workspace, targets: Sequence[Target]) -> list[Trial | None]:
        """One for each target, or None where it gives no useful model."""
        inner = self.embedding(workspace)
        inner = squashed(workspace, inner) if self.squash else inner
        if self.head == "sparse":
            trials = [_at_its_best(_SparseLearner(workspace, each, inner)) for each in targets]
        elif self.head == "trees":
            trials = [_of_trees(workspace, inner, each) for each in targets]
        else:
            regression = _regression(workspace, inner, None if self.head == "linear" else self.head)
            trials = [_over_penalties(regression, each) for each in targets]
        uses_size = holds_sums(inner.pooled_maps)
        return [trial and replace(trial, uses_size=uses_size) for trial in trials]


@shared
def attempt_together(
    workspace: Workspace, recipes: tuple[OnEmbedding, ...], targets: tuple[Target, ...]
) -> dict[tuple[OnEmbedding, Target], Trial | None]:
    """One pass serves all recipes. Each then serves all targets, and is freed before the next."""
    last_users = {
        each: recipe for recipe in recipes for each in recipe.embedding(workspace).pooled_maps
    }
    if is_large := len(workspace.bags) >= _MANY_BAGS:
        workspace.shed_rows()
    workspace.pooled(last_users)
    attempt = methodcaller("attempts", workspace, targets)
    # Small regressions get a thread each. Large ones, and the other heads, use all by themselves.
    regressions = [
        each for each in recipes if each.head not in ("sparse", "trees") and not is_large
    ]
    done = dict(zip(regressions, list(thread_map(attempt, regressions)), strict=True))
    trials = {}
    for recipe in track(recipes, "Trying embeddings", len(recipes)):
        with blas_on_all_threads() if is_large else nullcontext():
            own = done.get(recipe) or attempt(recipe)
        for target, trial in zip(targets, own, strict=True):
            trials[recipe, target] = trial
        for pooled_map, last_user in last_users.items():
            if is_large and last_user is recipe:
                values_to_sketch(workspace, pooled_map)  # all that is needed of it later
                workspace.shed_pooled(pooled_map)
    return trials


def holds_sums(pooled_maps: Sequence[PooledMap]) -> bool:
    return any(pooled_map.pooling == "sum" for pooled_map in pooled_maps)


def _of_trees(workspace: Workspace, embedding: Embedding, target: Target) -> Trial:
    forest, held_out = grow_forest(workspace, embedding, target.response)
    return Trial({}, held_out, lambda: forest)


def _over_penalties(regression: "_Regression", target: Target) -> Trial:
    """An average by each penalty's evidence, since choosing one would flatter the member."""
    (embedding, ridge, lower, changes), response = regression, target.response
    penalties, log_prior, doubt, *_ = caution_for(target)
    scores = ridge.held_out(response, penalties, changes)
    evidence = log_likelihoods(scores, response) + log_prior
    shares, spreads = softmax(evidence / doubt), scores.std(axis=1)
    factors = shares * np.divide(spreads.max(), spreads, np.zeros(len(shares)), where=spreads > 0)
    settings = {"penalty": float(f"{penalties[shares.argmax()]:.3g}")}
    weights, bias = ridge.fit_mixture(response, penalties, factors)
    if lower is not None:
        weights = linalg.solve_triangular(lower, weights, trans="T", lower=True, check_finite=False)
    model = EmbeddingModel(embedding, weights, bias, settings)
    return Trial(settings, factors @ scores, lambda: model)


def _at_its_best(learner: Learner[Any]) -> Trial | None:
    """None if no fold could be made, or no setting gave a useful model."""
    scores, response = learner.held_out_scores(), learner.target.response
    if not scores:
        return None
    best = max(scores, key=lambda candidate: float(correlations(scores[candidate], response)))
    searched = [len(set(values)) > 1 for values in zip(*learner.candidates, strict=True)]
    settings = dict(compress(best._asdict().items(), searched))
    fit = cache(partial(learner.fit_best, [best]))
    return Trial(settings, learner.for_all_bags(scores[best]), fit)


class _Regression(NamedTuple):
    """A ridge regression on an embedding, but for the labels."""

    embedding: Embedding
    ridge: Ridge
    lower: Array | None  # for a kernel, as from `kernel_features`
    changes: Array | None  # in each bag's features, were it new


def _regression(workspace: Workspace, inner: Embedding, kernel: Kernel | None) -> _Regression:
    embedding, lower = inner, None
    if kernel is None:
        features = inner.of_training_bags(workspace)
    else:
        embedding, features, lower = kernel_features(workspace, inner, kernel)
    changes, pooled_map = None, inner.pooled_maps[0]
    if (values := as_strangers(workspace, pooled_map)) is not None:
        changes = embedding.vectors({pooled_map: values})
        del values  # as large as the embedding, and the peak is yet to come
        changes = changes if lower is None else nystroem_features(changes, lower)
        changes -= features
    ridge = Ridge(features, workspace.bags.groups, overwrite=True)
    return _Regression(embedding, ridge, lower, None if changes is None else ridge.turned(changes))


class _Cost(NamedTuple):
    C: float


@shared
def _in_own_unit(workspace: Workspace, embedding: Embedding) -> tuple[Array, float]:
    """The training bags' vectors at a mean variance of one, and what they were divided by."""
    vectors = embedding.of_training_bags(workspace)
    unit = float(np.sqrt(vectors.var(axis=0).mean())) or 1.0
    return (vectors / unit).astype(np.float32), unit


class _SparseLearner(Learner[_Cost]):
    """For labels that depend on a few of many features."""

    def __init__(self, workspace: Workspace, target: Target, embedding: Embedding) -> None:
        super().__init__(workspace, target, list(map(_Cost, _SPARSE_COSTS)), _SPARSE_FOLDS)
        self._embedding = embedding
        self._vectors, self._unit = _in_own_unit(workspace, embedding)

    def validate(self, fold: Fold) -> dict[_Cost, Array]:
        solver = SparseSVM(self._vectors, self.positive)
        weights = balanced_loss_weights(self.positive, fold.train)
        return {
            candidate: solver.fit(candidate.C * weights)[fold.test] for candidate in self.candidates
        }

    def fit_best(self, ranking: Sequence[_Cost]) -> EmbeddingModel:
        solver, everything = (
            SparseSVM(self._vectors, self.positive),
            np.arange(len(self.positive)),
        )
        solver.fit(ranking[0].C * balanced_loss_weights(self.positive, everything))
        weights = np.zeros(self._vectors.shape[1])
        weights[solver.support] = solver.coefficients / self._unit
        return EmbeddingModel(self._embedding, weights, solver.bias, ranking[0]._asdict())
