"""What AutoMIL tries. Each member covers a way in which instances can decide a bag's label."""

from collections.abc import Callable
from functools import partial
from typing import Any

from bagwise.bags.pooling import Pooling
from bagwise.features.counts import common_columns, has_negative_values, is_mostly_zero
from bagwise.features.distances import Norms
from bagwise.features.embeddings import Embedding, Roots, Statistic, statistics
from bagwise.features.kernels import median_gamma
from bagwise.features.maps import PooledMap, RowMap
from bagwise.features.prototypes import plenty_of_prototypes, prototype_distances, prototype_kernel
from bagwise.features.scaling import Scale, fit_scaler
from bagwise.features.workspace import Workspace, shared
from bagwise.models.auto.members import Member, Method, Obstacle, OnEmbedding, Problem
from bagwise.models.learner import Learner
from bagwise.models.qpmil.estimator import QPMIL
from bagwise.models.superbags.svm import ALSVM, AWSVM
from bagwise.targets import Binary, Continuous, TimeToEvent

WITNESSES = "PooledLogistic"  # the member that scores instances, whatever its weight

_MAX_FEATURES, _MAX_VALUES = 2_500, 5_000_000  # for statistics of each feature in each bag


def _qpmil(problem: Problem) -> Learner[Any]:
    """On the scaler and the prototypes that the embeddings use."""
    n_prototypes = plenty_of_prototypes(problem.workspace)
    method = QPMIL([1000, 10], n_prototypes, "robust", "soft", inner_folds=4)
    return method._learner(problem.workspace, problem.target)


def _superbags(kind: type[AWSVM | ALSVM], problem: Problem) -> Learner[Any]:
    return kind(gamma="half median", inner_folds=4)._learner(problem.workspace, problem.target)


@shared
def _by_prototype(
    workspace: Workspace, pooling: Pooling, scale: Scale, narrowing: int
) -> Embedding:
    """Distances to the prototypes, or similarities under an RBF kernel with this much more γ."""
    distances = prototype_distances(workspace, scale, plenty_of_prototypes(workspace))
    rows: RowMap = distances
    if narrowing:
        rows = prototype_kernel(workspace, distances, narrowing * median_gamma(workspace, scale))
    return (Roots if pooling == "sum" else Embedding)((PooledMap(rows, pooling),))


def _prototypes(
    pooling: Pooling, narrowing: int = 0, scale: Scale = "robust"
) -> Callable[[Workspace], Embedding]:
    return lambda workspace: _by_prototype(workspace, pooling, scale, narrowing)


@shared
def _of_features(workspace: Workspace, names: tuple[Statistic, ...]) -> Embedding:
    return statistics(fit_scaler(workspace, "robust"), names)


@shared
def _of_counts(workspace: Workspace, pooling: Pooling) -> Embedding:
    return Embedding((PooledMap(common_columns(workspace), pooling),))


@shared
def _totals(workspace: Workspace) -> Embedding:
    return Embedding((PooledMap(fit_scaler(workspace, "standard", centred=False), "sum"),))


@shared
def _norms(workspace: Workspace) -> Embedding:
    return statistics(Norms(fit_scaler(workspace, "uniform")), ["mean", "max", "std"])


def _at_most(n_instances: int) -> Obstacle:
    """Beyond this, the member would cost more than all the others together."""
    reason = f"needs at most {n_instances:,} instances"
    return lambda problem: reason if problem.workspace.bags.n_instances > n_instances else None


def _narrow(problem: Problem) -> str | None:
    bags = problem.workspace.bags
    most = min(_MAX_FEATURES, _MAX_VALUES // len(bags))
    is_wide = bags.is_sparse or bags.n_features > most
    return f"needs at most {most:,} dense features" if is_wide else None


def _scalable(problem: Problem) -> str | None:
    """Scaling magnifies rare counts, and a bag then knows the prototypes that it shaped."""
    are_counts = not isinstance(problem.target, Binary) and is_mostly_zero(problem.workspace)
    return "needs features that are not mostly zero" if are_counts else None


def _counts(problem: Problem) -> str | None:
    return None if is_mostly_zero(problem.workspace) else "needs features that are mostly zero"


def _true_counts(problem: Problem) -> str | None:
    return _counts(problem) or (
        "needs no negative values" if has_negative_values(problem.workspace) else None
    )


_means = partial(_of_features, names=("mean",))
_maxima = partial(_of_features, names=("max",))
_ranges = partial(_of_features, names=("mean", "min", "max"))
_summary = partial(_of_features, names=("mean", "min", "max", "std"))
_sums, _shares = partial(_of_counts, pooling="sum"), partial(_of_counts, pooling="mean")
_similarity = _prototypes("mean", 8)
_uniform_distance = _prototypes("mean", 0, "uniform")
_uniform_similarity = _prototypes("mean", 8, "uniform")
_on = OnEmbedding
_B, _C, _T = {Binary}, {Continuous}, {TimeToEvent}

# A member of the core is one that few events fall back on.
MEMBERS = [
    # Single instances.
    Member(WITNESSES, _B | _C | _T, Method(lambda problem: problem.witnesses)),
    Member("QPMIL", _B, Method(_qpmil), _at_most(100_000)),
    Member("AWSVM", _B, Method(partial(_superbags, AWSVM)), _at_most(3_000)),
    Member("ALSVM", _B, Method(partial(_superbags, ALSVM)), _at_most(1_500)),
    # What a bag is made of.
    Member("mean distance", _B | _C | _T, _on(_prototypes("mean"), "linear"), _scalable, core=True),
    Member("mean distance, uniform scale", _B | _C, _on(_uniform_distance, "linear")),
    Member("mean similarity", _B | _C | _T, _on(_similarity, "linear"), _scalable, core=True),
    Member("mean similarity, uniform scale", _B | _C, _on(_uniform_similarity, "linear")),
    Member("mean close similarity", _B, _on(_prototypes("mean", 32), "gaussian")),
    # What is present in it.
    Member("least distance", _B | _C | _T, _on(_prototypes("min"), "linear"), _scalable, core=True),
    Member("least distance", _B | _C, _on(_prototypes("min"), "gaussian"), _scalable),
    Member("top similarity", _B, _on(_prototypes("max", 8), "linear")),
    Member("top similarity", _B | _C | _T, _on(_prototypes("max", 8), "gaussian"), _scalable),
    Member("distance from the centre", _B | _C | _T, _on(_norms, "gaussian", squash=True)),
    # Each feature by itself.
    Member("feature means", _C | _T, _on(_means, "linear"), _narrow, core=True),
    Member("feature maxima", _B | _C, _on(_maxima, "gaussian"), _narrow),
    Member("feature ranges", _B | _C | _T, _on(_ranges, "linear"), _narrow, core=True),
    Member("feature ranges", _B, _on(_ranges, "sparse"), _narrow),
    Member("feature ranges", _B, _on(_ranges, "gaussian"), _narrow),
    Member("feature ranges", _B | _C | _T, _on(_ranges, "laplacian", squash=True), _narrow),
    Member("feature summary", _C, _on(_summary, "linear", squash=True), _narrow),
    Member("feature summary", _C, _on(_summary, "trees"), _narrow),
    # How much of each thing it holds.
    Member("total similarity", _C, _on(_prototypes("sum", 8), "gaussian"), _scalable),
    Member("feature totals", _C, _on(_totals, "linear"), _narrow),
    Member("counts", _C | _T, _on(_sums, "laplacian"), _counts, core=True),
    Member("counts", _C, _on(_sums, "trees"), _counts),
    Member("shares", _C | _T, _on(_shares, "min-max"), _true_counts, core=True),
]
