"""What AutoMIL tries. Each member covers a way in which instances can decide a bag's label."""

from typing import NamedTuple

from bagwise.features.bag_kernels import squashed
from bagwise.features.distances import Norms
from bagwise.features.embeddings import Embedding, statistics
from bagwise.features.kernels import median_gamma
from bagwise.features.maps import View
from bagwise.features.prototypes import plenty_of_prototypes, prototype_distances, prototype_kernel
from bagwise.features.scaling import AUTO_SCALES, fit_scaler
from bagwise.features.workspace import Workspace, shared
from bagwise.models.auto.members import Head
from bagwise.models.qpmil.estimator import QPMIL
from bagwise.models.superbags.svm import ALSVM, AWSVM, SuperbagSVM

_MAX_FEATURES, _MAX_VALUES = 2_500, 5_000_000  # for statistics of each feature in each bag


class Limited(NamedTuple):
    method: QPMIL | SuperbagSVM
    max_instances: int  # beyond this it would cost more than all the others together


def methods(workspace: Workspace) -> dict[str, Limited]:
    """The papers' methods, on the scaler and the prototypes that the embeddings use."""
    n_prototypes = plenty_of_prototypes(workspace)
    return {
        "QPMIL": Limited(QPMIL([1000, 10], n_prototypes, "robust", "soft", inner_folds=4), 100_000),
        "AWSVM": Limited(AWSVM(gamma="half median", inner_folds=4), 3_000),
        "ALSVM": Limited(ALSVM(gamma="half median", inner_folds=4), 1_500),
    }


@shared
def embeddings(workspace: Workspace) -> dict[tuple[str, Head], Embedding | str]:
    """By name and the model on top: a bag embedding, or the reason why it is left out."""
    bags, n_prototypes = workspace.bags, plenty_of_prototypes(workspace)
    robust, uniform = (prototype_distances(workspace, scale, n_prototypes) for scale in AUTO_SCALES)
    gamma = median_gamma(workspace, "robust")
    near, nearer = (prototype_kernel(workspace, robust, factor * gamma) for factor in (8, 32))
    near_uniform = prototype_kernel(workspace, uniform, 8 * median_gamma(workspace, "uniform"))
    by_prototype: list[tuple[str, View, list[Head]]] = [
        # What a bag is made of.
        ("mean distance", View(robust, "mean"), ["linear"]),
        ("mean distance, uniform scale", View(uniform, "mean"), ["linear"]),
        ("mean similarity", View(near, "mean"), ["linear"]),
        ("mean similarity, uniform scale", View(near_uniform, "mean"), ["linear"]),
        ("mean close similarity", View(nearer, "mean"), ["gaussian"]),
        # What is present in it.
        ("least distance", View(robust, "min"), ["linear", "gaussian"]),
        ("top similarity", View(near, "max"), ["linear", "gaussian"]),
    ]
    scaler = fit_scaler(workspace, "robust")
    unusual = statistics(Norms(fit_scaler(workspace, "uniform")), ["mean", "max", "std"])
    ranges = statistics(scaler, ["mean", "min", "max"])
    max_features = min(_MAX_FEATURES, _MAX_VALUES // len(bags))
    is_narrow = not bags.is_sparse and bags.n_features <= max_features
    views = [view for _, view, _ in by_prototype]
    workspace.pooled([*views, *unusual.views, *ranges.views * is_narrow])  # all in one pass

    found: dict[tuple[str, Head], Embedding | str] = {
        (name, head): Embedding((view,)) for name, view, heads in by_prototype for head in heads
    }
    found["distance from the centre", "gaussian"] = squashed(workspace, unusual)
    by_feature: dict[tuple[str, Head], Embedding] = {
        ("feature maxima", "gaussian"): statistics(scaler, ["max"]),
        ("feature ranges", "linear"): ranges,
        ("feature ranges", "sparse"): ranges,
        ("feature ranges", "gaussian"): ranges,
        ("feature ranges", "laplacian"): squashed(workspace, ranges) if is_narrow else ranges,
    }
    too_wide = f"needs at most {max_features:,} dense features"
    return found | {key: value if is_narrow else too_wide for key, value in by_feature.items()}
