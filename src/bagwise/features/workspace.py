"""One training set, and the label-free work already done on it."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import numpy as np

from bagwise.bags import Bags
from bagwise.bags.sampling import fair_sample
from bagwise.features.maps import Pooled, PooledMap, RowMap, pool_maps
from bagwise.support.arrays import Array, Matrix

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_SAMPLE_ROWS = 30_000
_SAMPLE_VALUES = 2**24  # fewer rows where they are wide
_SAMPLE_MIN_ROWS = 2_000
_BLOCK_ROWS = 2_048


class Workspace:
    """Remembers work by its parameters, so that classes, candidates and members share it."""

    def __init__(self, bags: Bags, seed: int) -> None:
        self.bags = bags
        self.seed = seed
        self.results: dict[Hashable, Any] = {}
        self.row_results: dict[Hashable, Any] = {}  # with a row an instance, and so worth shedding
        self._mapped: dict[RowMap, Bags] = {}
        self._pooled: dict[PooledMap, Array] = {}
        self._samples: dict[RowMap | None, Matrix] = {}
        self._subsets: list[Workspace] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Some results refer to their workspace, so its memory would wait for the collector."""
        self.end_subsets()
        self.shed_rows()
        self.results.clear()
        self._pooled.clear()

    def end_subsets(self) -> None:
        while self._subsets:
            self._subsets.pop().__exit__()

    def shed_rows(self) -> None:
        """Free all that has a row an instance. It is computed again if it is asked for."""
        for held in (self.row_results, self._mapped, self._samples):
            held.clear()

    def shed_pooled(self, pooled_map: PooledMap) -> None:
        del self._pooled[pooled_map]

    def subset(self, chosen: Array) -> "Workspace":
        """One for some of the bags, which ends with this one."""
        self._subsets.append(Workspace(self.bags[chosen], self.seed))
        return self._subsets[-1]

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that no result depends on what ran before."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])

    def mapped(self, row_map: RowMap) -> Bags:
        """The bags through this map, kept in memory if the budget allows."""
        if row_map not in self._mapped:
            self._mapped[row_map] = (
                self.bags.with_rows(self.sample(row_map))
                if self.sample_is_everything
                else self.bags.map(row_map).cached()
            )
        return self._mapped[row_map]

    def pooled(self, pooled_maps: Iterable[PooledMap]) -> Pooled:
        """These pooled maps of the bags. Those not yet known share one pass."""
        pooled_maps, missing = list(pooled_maps), defaultdict[RowMap | None, list[PooledMap]](list)
        for pooled_map in pooled_maps:
            if pooled_map not in self._pooled:
                missing[self._last_link_in_memory(pooled_map.rows)].append(pooled_map)
        for link, own in missing.items():
            self._pooled |= pool_maps(self.mapped(link) if link else self.bags, own, link)
        return {pooled_map: self._pooled[pooled_map] for pooled_map in pooled_maps}

    def _last_link_in_memory(self, link: RowMap | None) -> RowMap | None:
        while link and not (link in self._samples and self.sample_is_everything):
            link = link.source
        return link

    def sample(self, row_map: RowMap | None = None) -> Matrix:
        """The rows at `sample_positions`, through this map."""
        if row_map not in self._samples:
            self._samples[row_map] = (
                row_map.apply(self.sample(row_map.source)) if row_map else self._read_sample()
            )
        return self._samples[row_map]

    def _read_sample(self) -> Matrix:
        """A whole matrix in memory is read without a copy."""
        bags = self.bags
        if self.sample_is_everything and getattr(bags.source, "is_matrix", False):
            return bags.read(slice(0, bags.n_instances))
        return bags.take(self.sample_positions)

    def thinned_sample(self, row_map: RowMap | None, n_rows: int) -> Matrix:
        """At most so many rows of `sample`. The others are mapped only if they are all there is."""
        step = 1 + len(self.sample_positions) // n_rows
        if row_map is None or row_map in self._samples or self.sample_is_everything:
            return self.sample(row_map)[::step]
        return row_map(self.sample()[::step].copy())

    def sample_blocks(self, row_map: RowMap) -> Iterable[Matrix]:
        """The rows of `sample` in order, a few at a time unless they are held already."""
        if row_map in self._samples:
            return [self._samples[row_map]]
        rows = self.sample(row_map.source)
        starts = range(0, rows.shape[0], _BLOCK_ROWS)
        return (row_map.apply(rows[start : start + _BLOCK_ROWS]) for start in starts)

    @property
    def sample_is_everything(self) -> bool:
        return len(self.sample_positions) == self.bags.n_instances

    @cached_property
    def sample_positions(self) -> Array:
        """The fair sample for prototypes and inner searches: all instances, if they are few."""
        bags = self.bags
        affordable = _SAMPLE_ROWS if bags.is_sparse else _SAMPLE_VALUES // bags.n_features
        n_rows = int(np.clip(affordable, _SAMPLE_MIN_ROWS, _SAMPLE_ROWS))
        if bags.n_instances <= n_rows:
            return np.arange(bags.n_instances)
        return fair_sample(bags, n_rows, self.rng("sample"))

    @cached_property
    def sample_bags(self) -> Array:
        """The bag that each row of the sample comes from."""
        return self.bags.bag_of(self.sample_positions)


def shared(
    function: Callable[Concatenate[Workspace, Parameters], Result],
) -> Callable[Concatenate[Workspace, Parameters], Result]:
    """Remember a function's result in the workspace that is its first argument."""

    @wraps(function)
    def remembering(
        workspace: Workspace, /, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> Result:
        key = (function, args, *kwargs.items())
        if key not in workspace.results:
            # Of two threads that get here, the first wins: maps are known by their identity.
            workspace.results.setdefault(key, function(workspace, *args, **kwargs))
        result: Result = workspace.results[key]
        return result

    return remembering
