"""What AutoMIL tries. Each member covers a way in which instances can decide a bag's label."""

from typing import NamedTuple

from bagwise.features.bag_kernels import Kernel, squashed
from bagwise.features.distances import Norms
from bagwise.features.embeddings import Embedding, statistics
from bagwise.features.kernels import median_gamma
from bagwise.features.maps import View
from bagwise.features.prototypes import plenty_of_prototypes, prototype_distances, prototype_kernel
from bagwise.features.scaling import AUTO_SCALES, fit_scaler
from bagwise.features.workspace import Workspace, shared
from bagwise.models.qpmil import QPMIL
from bagwise.models.superbags.svm import ALSVM, AWSVM, SuperbagSVM

_MAX_STATISTICS_FEATURES = 2_500


class Head(NamedTuple):
    embedding: Embedding
    kernel: Kernel | None  # None for a linear model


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
def heads(workspace: Workspace) -> dict[str, Head | str]:
    """Bag embeddings for ridge regression by name, or the reason why one is left out."""
    bags, found = workspace.bags, dict[str, Head | str]()
    robust, uniform = (
        prototype_distances(workspace, scale, plenty_of_prototypes(workspace))
        for scale in AUTO_SCALES
    )
    gamma = median_gamma(workspace, "robust")
    near, nearer = (prototype_kernel(workspace, robust, factor * gamma) for factor in (8, 32))
    near_uniform = prototype_kernel(workspace, uniform, 8 * median_gamma(workspace, "uniform"))

    def add(name: str, embedding: Embedding | str, *kernels: Kernel | None) -> None:
        for kernel in kernels:
            head = embedding if isinstance(embedding, str) else Head(embedding, kernel)
            found[f"{name}, {kernel or 'linear'}"] = head

    def pooled(*views: View) -> Embedding:
        return Embedding(views)

    # What a bag is made of.
    add("mean distance (robust)", pooled(View(robust, "mean")), None)
    add("mean distance (uniform)", pooled(View(uniform, "mean")), None)
    add("mean similarity (robust)", pooled(View(near, "mean")), None)
    add("mean similarity (uniform)", pooled(View(near_uniform, "mean")), None)
    add("mean close similarity (robust)", pooled(View(nearer, "mean")), "gaussian")
    # What is present in it.
    add("least distance (robust)", pooled(View(robust, "min")), None, "gaussian")
    add("top similarity (robust)", pooled(View(near, "max")), None, "gaussian")
    # How unusual its instances are.
    unusual = statistics(Norms(fit_scaler(workspace, "uniform")), ["mean", "max", "std"])
    # The range of each feature.
    ranges = statistics(fit_scaler(workspace, "robust"), ["mean", "min", "max"])
    is_narrow = not bags.is_sparse and bags.n_features <= _MAX_STATISTICS_FEATURES

    embeddings = [head.embedding for head in found.values() if isinstance(head, Head)]
    embeddings += [unusual, *[ranges] * is_narrow]
    workspace.pooled(view for embedding in embeddings for view in embedding.views)  # in one pass

    add("distance from the centre", squashed(workspace, unusual), "gaussian")
    too_wide = f"needs at most {_MAX_STATISTICS_FEATURES:,} dense features"
    add("feature ranges", ranges if is_narrow else too_wide, None, "gaussian")
    add("feature ranges", squashed(workspace, ranges) if is_narrow else too_wide, "laplacian")
    return found
