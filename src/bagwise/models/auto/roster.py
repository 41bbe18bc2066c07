"""What AutoMIL tries. Each member covers a way in which instances can decide a bag's label."""

from collections.abc import Callable
from functools import partial
from typing import Any

from bagwise.bags import Bags
from bagwise.bags.pooling import Pooling
from bagwise.features.distances import Norms
from bagwise.features.embeddings import Embedding, Statistic, statistics
from bagwise.features.kernels import median_gamma
from bagwise.features.maps import RowMap, View
from bagwise.features.prototypes import plenty_of_prototypes, prototype_distances, prototype_kernel
from bagwise.features.scaling import Scale, fit_scaler
from bagwise.features.workspace import Workspace, shared
from bagwise.models.auto.members import Member, Method, OnEmbedding, Problem
from bagwise.models.learner import Learner
from bagwise.models.qpmil.estimator import QPMIL
from bagwise.models.superbags.svm import ALSVM, AWSVM
from bagwise.targets import Binary, Target

WITNESSES = "PooledLogistic"  # the member that scores instances, whatever its weight

_MAX_FEATURES, _MAX_VALUES = 2_500, 5_000_000  # for statistics of each feature in each bag
_ANY, _CLASSES = (Target,), (Binary,)


def _qpmil(problem: Problem) -> Learner[Any]:
    """On the scaler and the prototypes that the embeddings use."""
    n_prototypes = plenty_of_prototypes(problem.workspace)
    method = QPMIL([1000, 10], n_prototypes, "robust", "soft", inner_folds=4)
    return method._learner(problem.workspace, problem.target)


def _superbags(kind: type[AWSVM | ALSVM], problem: Problem) -> Learner[Any]:
    return kind(gamma="half median", inner_folds=4)._learner(problem.workspace, problem.target)


@shared
def _by_prototype(
    workspace: Workspace, pooling: Pooling, scale: Scale, sharpness: int
) -> Embedding:
    """Distances to the prototypes, or with a sharpness the RBF kernel's similarities."""
    distances = prototype_distances(workspace, scale, plenty_of_prototypes(workspace))
    rows: RowMap = distances
    if sharpness:
        rows = prototype_kernel(workspace, distances, sharpness * median_gamma(workspace, scale))
    return Embedding((View(rows, pooling),))


def _prototypes(
    pooling: Pooling, scale: Scale = "robust", sharpness: int = 0
) -> Callable[[Workspace], Embedding]:
    return lambda workspace: _by_prototype(workspace, pooling, scale, sharpness)


@shared
def _of_features(workspace: Workspace, names: tuple[Statistic, ...]) -> Embedding:
    return statistics(fit_scaler(workspace, "robust"), names)


@shared
def _norms(workspace: Workspace) -> Embedding:
    return statistics(Norms(fit_scaler(workspace, "uniform")), ["mean", "max", "std"])


_maxima = partial(_of_features, names=("max",))
_ranges = partial(_of_features, names=("mean", "min", "max"))


def _at_most(n_instances: int) -> Callable[[Bags], str | None]:
    """Beyond this, the member would cost more than all the others together."""
    reason = f"needs at most {n_instances:,} instances"
    return lambda bags: reason if bags.n_instances > n_instances else None


def _narrow(bags: Bags) -> str | None:
    most = min(_MAX_FEATURES, _MAX_VALUES // len(bags))
    is_wide = bags.is_sparse or bags.n_features > most
    return f"needs at most {most:,} dense features" if is_wide else None


def _on(
    name: str,
    embedding: Callable[[Workspace], Embedding],
    head: Any,
    targets: Any = _ANY,
    **options: Any,
) -> Member:
    recipe = OnEmbedding(embedding, head, options.pop("squash", False))
    return Member(f"{name} ({head})", targets, recipe, **options)


MEMBERS = [
    Member(WITNESSES, _ANY, Method(lambda problem: problem.witnesses)),
    Member("QPMIL", _CLASSES, Method(_qpmil), _at_most(100_000)),
    Member("AWSVM", _CLASSES, Method(partial(_superbags, AWSVM)), _at_most(3_000)),
    Member("ALSVM", _CLASSES, Method(partial(_superbags, ALSVM)), _at_most(1_500)),
    # What a bag is made of.
    _on("mean distance", _prototypes("mean"), "linear"),
    _on("mean distance, uniform scale", _prototypes("mean", "uniform"), "linear"),
    _on("mean similarity", _prototypes("mean", sharpness=8), "linear"),
    _on("mean similarity, uniform scale", _prototypes("mean", "uniform", 8), "linear"),
    _on("mean close similarity", _prototypes("mean", sharpness=32), "gaussian"),
    # What is present in it.
    _on("least distance", _prototypes("min"), "linear"),
    _on("least distance", _prototypes("min"), "gaussian"),
    _on("top similarity", _prototypes("max", sharpness=8), "linear"),
    _on("top similarity", _prototypes("max", sharpness=8), "gaussian"),
    _on("distance from the centre", _norms, "gaussian", squash=True),
    # Each feature by itself.
    _on("feature maxima", _maxima, "gaussian", obstacle=_narrow),
    _on("feature ranges", _ranges, "linear", obstacle=_narrow),
    _on("feature ranges", _ranges, "sparse", _CLASSES, obstacle=_narrow),
    _on("feature ranges", _ranges, "gaussian", obstacle=_narrow),
    _on("feature ranges", _ranges, "laplacian", squash=True, obstacle=_narrow),
]
