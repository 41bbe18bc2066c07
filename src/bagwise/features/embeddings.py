"""One vector a bag, from pooled views of its instances."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from bagwise.bags import Bags
from bagwise.features.maps import Pooled, RowMap, Squares, View, pool_views
from bagwise.features.workspace import Workspace
from bagwise.support import memory
from bagwise.support.arrays import Array
from bagwise.support.stored import stored

Statistic: TypeAlias = Literal["mean", "std", "min", "max"]

_BATCH_VALUES = 2**24
_FEW = 128  # bags that make one batch, however wide their views


@stored("embedding", views="pooled_maps")
@dataclass(frozen=True, eq=False)
class Embedding:
    """The views side by side."""

    views: tuple[View, ...]

    def vectors(self, pooled: Pooled) -> Array:
        return np.hstack([pooled[view] for view in self.views])

    def of_training_bags(self, workspace: Workspace) -> Array:
        self._check_size(workspace.bags)
        return self.vectors(workspace.pooled(self.views))

    def of(self, bags: Bags) -> Array:
        self._check_size(bags)
        return np.vstack([self.vectors(pooled) for pooled in pooled_batches(bags, self.views)])

    def _check_size(self, bags: Bags) -> None:
        width = _width(bags, self.views)
        memory.require(
            3 * 8 * len(bags) * width,  # pooled, embedded, and standardised by the classifier
            f"Describing {len(bags):,} bags by {width:,} numbers each",
            "use AutoMIL, QPMIL or PooledLogistic",
        )


@stored("roots")
@dataclass(frozen=True, eq=False)
class Roots(Embedding):
    """Square roots of sums, which even out the noise of small and large counts."""

    def vectors(self, pooled: Pooled) -> Array:
        return np.asarray(np.sqrt(super().vectors(pooled)))


@stored("statistics")
@dataclass(frozen=True, eq=False)
class Statistics(Embedding):
    """Statistics of each feature within a bag. The view of "std" holds the mean square."""

    names: tuple[Statistic, ...]

    def vectors(self, pooled: Pooled) -> Array:
        def column(view: View, name: Statistic) -> Array:
            if name != "std":
                return pooled[view]
            variances = pooled[view] - pooled[self.views[-1]] ** 2
            # A root would magnify the rounding error that stands in for a variance of zero.
            return np.sqrt(np.where(variances > 1e-12 * pooled[view], variances, 0))

        return np.hstack([column(*pair) for pair in zip(self.views, self.names, strict=False)])


def statistics(features: RowMap, names: Sequence[Statistic]) -> Statistics:
    views = [
        View(Squares(features), "mean") if name == "std" else View(features, name) for name in names
    ]
    return Statistics((*views, *[View(features, "mean")] * ("std" in names)), tuple(names))


def pooled_batches(bags: Bags, views: Sequence[View]) -> Iterator[Pooled]:
    """The views of a few bags after another, so that memory does not grow with their number."""
    step = max(_BATCH_VALUES // _width(bags, views), _FEW) if len(bags) > _FEW else _FEW
    if step >= len(bags):
        yield pool_views(bags, views)
    else:
        for start in range(0, len(bags), step):
            yield pool_views(bags[start : start + step], views)


def _width(bags: Bags, views: Sequence[View]) -> int:
    first, known = bags.read(slice(0, 1)), dict[RowMap, Array]()
    return sum(view.rows(first, known).shape[1] for view in set(views))
