"""The rows that a model of instances trains on, where all are too many to hold.

A working set has each bag's highest-scoring rows, which are the ones that decide its score, and a
random few that stand for the rest. A pass over all rows renews it, for many models at once.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from bagwise.bags import Bags
from bagwise.bags.pooling import Highest, Pooling, pool_many
from bagwise.bags.sampling import RowsAt, fair_quotas, sample_rows
from bagwise.features.maps import RowMap
from bagwise.features.workspace import Workspace, shared
from bagwise.support import memory
from bagwise.support.arrays import Array, Matrix

MOST_ROWS = 200_000

_LEAST_ROWS, _ROWS_A_BAG = 10_000, 200
_QUICK_VALUES = 2**24  # a solve on so many takes about a second
_COPIES = 3  # sets that are alive at a time
_LEAST_WIDTH = 256  # about that of a kernel's features
_LARGE_BAG = 256  # instances
_SOME_ROWS = 5_000
_HIGHEST = 48  # rows that a pass takes from a bag for each model


def working_size(bags: Bags, max_instances: int | str) -> int:
    """How many rows to hold: at most as given, or for "auto" as the bags and the memory suggest."""
    if not isinstance(max_instances, str):
        return max_instances
    width = _LEAST_WIDTH if bags.is_sparse else max(bags.n_features, _LEAST_WIDTH)
    most = int(np.clip(memory.budget() // (_COPIES * 4 * width), _LEAST_ROWS, MOST_ROWS))
    enough = max(_ROWS_A_BAG * len(bags), _QUICK_VALUES // width)
    # Passes cost more than holding twice as many rows would.
    return most if bags.n_instances <= 2 * enough else min(enough, most)


@dataclass(frozen=True, eq=False)
class WorkingSet:
    workspace: Workspace
    quotas: Array  # the most rows that it holds of each bag
    ranked: Array  # the positions of the rows that have scored highest, the most wanted first
    n_passes: int = 0
    _results: dict[Hashable, Matrix] = field(default_factory=dict)

    @property
    def is_everything(self) -> bool:
        return bool(self.quotas.sum() == self.workspace.bags.n_instances)

    @property
    def hides_witnesses(self) -> bool:
        """Whether witnesses can be so rare that a random sample of rows holds few of them."""
        return not self.is_everything or bool(self.quotas.mean() > _LARGE_BAG)

    def highest(self, counts: Array | int) -> Array:
        """The first so many of `ranked` in each bag, in their order there."""
        owners = self.workspace.bags.bag_of(self.ranked)
        order = np.argsort(owners, kind="stable")
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order)) - np.searchsorted(owners[order], owners[order])
        return np.asarray(self.ranked[ranks < np.broadcast_to(counts, self.quotas.shape)[owners]])

    @cached_property
    def _exact(self) -> Array:
        """The rows that stand for themselves alone: up to half of each bag's."""
        return self.highest(np.where(self.quotas < self.workspace.bags.sizes, self.quotas // 2, 0))

    def _count_by_bag(self, positions: Array) -> Array:
        return np.bincount(self.workspace.bags.bag_of(positions), minlength=len(self.quotas))

    @cached_property
    def positions(self) -> Array:
        """Of its rows among all instances, sorted."""
        bags, rng = self.workspace.bags, self.workspace.rng(f"working set {self.n_passes}")
        drawn = sample_rows(bags, self.quotas - self._count_by_bag(self._exact), rng)
        return np.sort(pd.unique(np.append(self._exact, drawn))) if len(self._exact) else drawn

    @cached_property
    def bags(self) -> Bags:
        if self.is_everything:
            return self.workspace.bags
        return Bags(RowsAt(self.workspace.bags, self.positions), self._count_by_bag(self.positions))

    @cached_property
    def shares(self) -> Array:
        """How much of its bag each row stands for."""
        sizes, n_exact = self.workspace.bags.sizes, self._count_by_bag(self._exact)
        of_drawn = (sizes - n_exact) / np.maximum(self.bags.sizes - n_exact, 1)
        counts = np.repeat(of_drawn, self.bags.sizes)
        counts[np.searchsorted(self.positions, self._exact)] = 1
        return np.asarray(counts / np.repeat(sizes, self.bags.sizes))

    def rows(self, row_map: RowMap) -> Matrix:
        """Its rows through a map, as one matrix."""
        if self.is_everything and self.workspace.sample_is_everything:
            return self.workspace.sample(row_map)
        return self.remembered(row_map, lambda: self.bags.map(row_map).instances)

    def remembered(self, key: Hashable, compute: Callable[[], Matrix]) -> Matrix:
        """Work on its rows. That on all rows stays in the workspace, for other classes to share."""
        results = self.workspace.row_results if self.is_everything else self._results
        if key not in results:
            results[key] = compute()
        return results[key]

    def some_rows(self, row_map: RowMap | None) -> Matrix:
        """A few thousand of them, spread over the bags."""
        rows = self.workspace.bags.take(self.positions[:: 1 + len(self.positions) // _SOME_ROWS])
        return row_map(rows) if row_map else rows

    def survey(self, score: Callable[[Matrix], Array], pooling: Pooling) -> tuple[Array, Array]:
        """One pass, with a column of scores a model: where its highest are, and it pooled."""
        highest = Highest(int(np.clip(self.quotas.max() // 2, 1, _HIGHEST)))
        width = getattr(score, "width", 0)
        places, pooled = pool_many(
            self.workspace.bags, lambda rows: 2 * [score(rows)], [highest, pooling], width
        )
        return places, pooled

    def renewed(self, places: Array) -> "WorkingSet":
        """With these rows first. `places` is from `survey`, for all its models or for some."""
        by_rank = (places + self.workspace.bags.offsets[:-1, None, None]).T[places.T >= 0]
        wanted = np.append(by_rank, self._exact)
        return WorkingSet(self.workspace, self.quotas, pd.unique(wanted), self.n_passes + 1)


@shared
def fair_set(workspace: Workspace, n_rows: int) -> WorkingSet:
    """All rows if they are no more than this, or else a fair sample of each bag's."""
    bags = workspace.bags
    quotas = fair_quotas(bags.sizes, max(n_rows, len(bags)), workspace.rng("thinning"))
    return WorkingSet(workspace, quotas, np.empty(0, np.int64))
