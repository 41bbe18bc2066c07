"""`Bags`: an index over a source of rows."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bagwise.bags.metadata import Metadata
from bagwise.bags.sources import MatrixSource, Rows, RowSource, as_slice, file_row_bytes, stack
from bagwise.bags.spreading import Pass, cluster_for
from bagwise.support import memory
from bagwise.support.arrays import Array, Matrix
from bagwise.support.errors import BagwiseError
from bagwise.support.progress import track
from bagwise.support.threads import thread_map

Result = TypeVar("Result")
_Place = tuple[slice, slice, Array]  # the fields of a `Chunk` after its rows

_CHUNK_BYTES = 2**22  # small enough to stay in cache between the steps of a pass
_CHUNK_MIN_ROWS = 256  # and tall enough for an efficient matrix product
_SPARSE_WIDTH = 128  # the values a sparse row is assumed to hold


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows. The first and last bag may go on in the neighbouring chunks."""

    rows: Matrix
    span: slice  # the rows' positions among all instances
    bags: slice  # the bags they belong to
    offsets: Array  # where each of those bags starts in `rows`, then the number of rows


def _of_chunk(function: Callable[[Chunk], Result], rows: Matrix, place: _Place) -> Result:
    return function(Chunk(rows, *place))


class Bags:
    """A sequence of bags, each a matrix with one instance a row.

    Parameters
    ----------
    rows : array, sparse matrix or row source
        All instances, bag after bag.
    sizes : array of int
        The number of instances in each bag.
    ids, groups : arrays, optional
        One value a bag. Bags of one group, such as a patient's slides, share their folds.
    sites : array, optional
        One value a bag: the hospital, laboratory or batch that it comes from.
    feature_names : sequence of str, optional
    covariates : data frame, optional
        One row a bag, with numbers, categories or gaps, such as a patient's age and stage.
    extras : mapping of arrays, optional
        Values that belong to instances without being features, such as ``coords``.
    categories : mapping of sequences, optional
        For each feature that holds category codes, by name, the categories they stand for.

    Indexing with an integer gives that bag's matrix; any other index gives a view. Only
    structure is checked here: estimators are what reject missing values and categories.
    """

    def __init__(
        self,
        rows: Matrix | RowSource,
        sizes: ArrayLike,
        *,
        ids: ArrayLike | None = None,
        feature_names: Sequence[str] | None = None,
        groups: ArrayLike | None = None,
        sites: ArrayLike | None = None,
        covariates: Any = None,
        extras: Mapping[str, ArrayLike] | None = None,
        categories: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.source: RowSource = rows if hasattr(rows, "read") else MatrixSource(rows)
        self.sizes = np.asarray(sizes, np.int64)
        self.offsets = np.concatenate([[0], np.cumsum(self.sizes)])
        self.metadata = Metadata(np.arange(len(self.sizes)) if ids is None else np.asarray(ids))
        self.feature_names = None if feature_names is None else [str(n) for n in feature_names]
        self.extras = {name: np.asarray(values) for name, values in (extras or {}).items()}
        self.categories = {name: list(levels) for name, levels in (categories or {}).items()}
        self.origin: str | None = None  # the encoder or matrix that a reader found
        self._source_starts: Array | None = None  # set in views, whose bags lie anywhere
        self._check_structure()
        if groups is not None:
            self.metadata = self.metadata.with_groups(groups)
        self.metadata = self.metadata.with_sites(sites).with_covariates(covariates)

    def _check_structure(self) -> None:
        if len(self.source.shape) != 2 or self.n_features == 0:
            raise BagwiseError(
                f"The instances must be rows of at least one feature, not {self.source.shape}."
            )
        expected = {
            "rows": (self.source.shape[0], self.n_instances),
            "ids": (len(self.ids), len(self)),
            "feature names": (len(self.feature_names or range(self.n_features)), self.n_features),
        } | {name: (len(values), self.n_instances) for name, values in self.extras.items()}
        for name, (given, needed) in expected.items():
            if given != needed:
                raise BagwiseError(f"These bags need {needed:,} {name}, but {given:,} were given.")
        if (self.sizes < 1).any():
            raise BagwiseError(f"Bag {self.name(int(self.sizes.argmin()))} is empty.")

    @property
    def ids(self) -> Array:
        return self.metadata.ids

    @property
    def groups(self) -> Array | None:
        return self.metadata.groups

    @property
    def sites(self) -> Array | None:
        return self.metadata.sites

    @property
    def covariates(self) -> pd.DataFrame | None:
        return self.metadata.covariates

    @property
    def contents(self) -> Array | None:
        """Once copies have been looked for, a number that is equal in bags of the same rows."""
        return self.metadata.contents

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    @property
    def n_instances(self) -> int:
        return int(self.offsets[-1])

    @property
    def n_features(self) -> int:
        return self.source.shape[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.source.dtype

    @property
    def is_sparse(self) -> bool:
        return self.source.is_sparse

    @property
    def file_row_bytes(self) -> int:
        """The size of an instance in the files that it comes from, or zero if it is in memory."""
        return file_row_bytes(self.source)

    @property
    def is_spread(self) -> bool:
        """Whether a cluster is active, and passes over these bags go to it."""
        return cluster_for(self, len(self._spans(self.n_instances))) is not None

    @property
    def instances(self) -> Matrix:
        """All instances as one matrix, loaded on request."""
        if isinstance(self.source, MatrixSource):
            return self.read(slice(0, self.n_instances))
        if self.is_sparse:
            return stack(list(self.scan(lambda chunk: chunk.rows)), self.dtype, True)
        return self._copy_into(np.empty((self.n_instances, self.n_features), self.dtype))

    def name(self, bag: int) -> str:
        """A bag's id as a message would quote it."""
        return self.metadata.name(bag)

    def __len__(self) -> int:
        return len(self.sizes)

    def __iter__(self) -> Iterator[Matrix]:
        return (self[bag] for bag in range(len(self)))

    def __repr__(self) -> str:
        return (
            f"Bags({len(self):,} bags, {self.n_instances:,} instances, "
            f"{self.n_features:,} features)"
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.fromiter(self, object, len(self))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple) and index[1:] == (...,):  # as scikit-learn indexes
            index = index[0]
        if isinstance(index, int | np.integer):
            bag = range(len(self))[index]
            return self.read(slice(int(self.offsets[bag]), int(self.offsets[bag + 1])))
        chosen = np.arange(len(self))[index]
        view = copy.copy(self)
        view.sizes, view.metadata = self.sizes[chosen], self.metadata[chosen]
        view.offsets = np.concatenate([[0], np.cumsum(view.sizes)])
        starts = self.offsets if self._source_starts is None else self._source_starts
        view._source_starts = starts[chosen]
        if self.extras:
            rows = self.rows_of(chosen)
            view.extras = {name: values[rows] for name, values in self.extras.items()}
        return view

    def rows_of(self, bags: Array) -> Array:
        """The positions of these bags' instances, bag after bag."""
        sizes = self.sizes[bags]
        shifts = self.offsets[bags] - (np.cumsum(sizes) - sizes)
        return np.asarray(np.repeat(shifts, sizes) + np.arange(sizes.sum()))

    def bag_of(self, rows: ArrayLike) -> Array:
        """The bag that holds each of these instances."""
        return self.offsets.searchsorted(np.asarray(rows), side="right") - 1

    def split(self, values: Array) -> list[Array]:
        """One array a bag, from one value an instance."""
        return [values[start : start + n] for start, n in zip(self.offsets, self.sizes.tolist())]  # noqa: B905

    def read(self, rows: Rows) -> Matrix:
        """These instances, in one request to the source."""
        return self.source.read(self._in_source(rows))

    def excerpt(self, rows: Rows) -> "Bags":
        """Of bags in files: these instances as one bag, unread, and small enough to send."""
        source: Any = self.source
        part = source.excerpt(self._in_source(rows))
        return Bags(part, [part.shape[0]])

    def _in_source(self, rows: Rows) -> Rows:
        if self._source_starts is None:
            return rows
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(self.n_instances)
            first, last = self.bag_of([start, stop - 1])
            if first == last:
                shift = int(self._source_starts[first] - self.offsets[first])
                return slice(start + shift, stop + shift)
            rows = np.arange(start, stop)
        bags = self.bag_of(rows)
        return as_slice(rows - self.offsets[bags] + self._source_starts[bags])

    def take(self, rows: Array) -> Matrix:
        """These instances, read a chunk at a time."""
        if not len(rows):
            return stack([np.empty((0, self.n_features))], self.dtype, self.is_sparse)
        spans = self._spans(len(rows))
        if self.is_sparse or len(spans) == 1 or cluster_for(self, len(spans)):
            parts = Pass(self, spans, lambda part, _: part, lambda _: None, rows).results()
            return stack(list(parts), self.dtype, self.is_sparse)
        store = np.empty((len(rows), self.n_features), self.dtype)
        list(thread_map(lambda span: np.copyto(store[span], self.read(rows[span])), spans))
        return store

    def scan(self, function: Callable[[Chunk], Result], width: int = 0) -> Iterator[Result]:
        """Apply `function` to every chunk in parallel, yielding its results in order.

        It may run on a cluster, and more than once. So it must return all that it finds, and
        should refer to no more than it needs, which is sent along.

        `width` is the most columns that the function works with, and keeps chunks small enough.
        """
        spans = self._spans(self.n_instances, width)
        results = Pass(self, spans, partial(_of_chunk, function), self._place).results()
        return track(results, "Passing over instances", len(spans))

    def _place(self, span: slice) -> _Place:
        first, last = self.bag_of([span.start, span.stop - 1])
        offsets = self.offsets[first : last + 2] - span.start
        offsets[0], offsets[-1] = 0, span.stop - span.start
        return span, slice(first, last + 1), offsets

    def _spans(self, n_rows: int, width: int = 0) -> list[slice]:
        own_width = min(self.n_features, _SPARSE_WIDTH) if self.is_sparse else self.n_features
        row_bytes = self.dtype.itemsize * max(width, own_width, getattr(self.source, "width", 0))
        step = max(min(_CHUNK_BYTES, memory.budget() // 16) // row_bytes, _CHUNK_MIN_ROWS)
        return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]

    def with_rows(self, rows: Matrix | RowSource, names: Sequence[str] | None = None) -> "Bags":
        """The same bags, metadata and extras over other rows."""
        bags = Bags(
            rows,
            self.sizes,
            feature_names=names,
            extras=self.extras,
            categories={
                name: levels
                for name, levels in self.categories.items()
                if names is not None and name in list(names)
            },
        )
        bags.metadata, bags.origin = self.metadata, self.origin
        return bags

    def with_metadata(self, metadata: Metadata) -> "Bags":
        """The same rows, with other ids, groups, sites and covariates."""
        bags = copy.copy(self)
        bags.metadata = metadata
        return bags

    def with_groups(self, groups: ArrayLike) -> "Bags":
        """The same bags in other groups."""
        return self.with_metadata(self.metadata.with_groups(groups))

    def with_sites(self, sites: ArrayLike | None) -> "Bags":
        """The same bags from other sites."""
        return self.with_metadata(self.metadata.with_sites(sites))

    def with_covariates(self, covariates: Any) -> "Bags":
        """The same bags with a data frame, or a dict of columns, that has one row a bag."""
        return self.with_metadata(self.metadata.with_covariates(covariates))

    def map(
        self, function: Callable[[Matrix], Matrix], names: Sequence[str] | None = None
    ) -> "Bags":
        """Lazy bags whose rows are `function` of these rows. It must treat each row alone."""
        return self.with_rows(_MappedSource(self, function), names)

    def cached(self) -> "Bags":
        """These bags held in memory if the budget has room, and unchanged if it has not."""
        if isinstance(self.source, MatrixSource) or self.is_sparse:
            return self
        store = memory.allocate((self.n_instances, self.n_features), self.dtype)
        return self if store is None else self.with_rows(self._copy_into(store), self.feature_names)

    def compact(self) -> "Bags":
        """These bags without the other rows of a matrix in memory, which would pickle with them."""
        if not isinstance(self.source, MatrixSource):
            return self
        return self.with_rows(self.instances, self.feature_names)

    def _copy_into(self, store: Array) -> Array:
        if self.is_spread:  # a worker would fill its own copy of the store
            for span, rows in self.scan(lambda chunk: (chunk.span, chunk.rows)):
                store[span] = rows
        else:
            list(self.scan(lambda chunk: np.copyto(store[chunk.span], chunk.rows)))
        return store


class _MappedSource:
    def __init__(self, bags: Bags, function: Callable[[Matrix], Matrix]) -> None:
        self._bags, self._function = bags, function
        probe = MatrixSource(function(bags.read(slice(0, 1))))
        self.shape = (bags.n_instances, probe.shape[1])
        self.dtype, self.is_sparse = probe.dtype, probe.is_sparse
        # Chunks must suit the widest rows on the way, not only the last.
        inner_width = 0 if bags.is_sparse else bags.n_features
        self.width = max(
            inner_width, getattr(bags.source, "width", 0), getattr(function, "width", 0)
        )

    @property
    def file_row_bytes(self) -> int:
        return self._bags.file_row_bytes

    def read(self, rows: Rows) -> Matrix:
        return stack([self._function(self._bags.read(rows))], self.dtype, self.is_sparse)

    def excerpt(self, rows: Rows) -> RowSource:
        part = copy.copy(self)  # a new one would read a row
        part._bags = self._bags.excerpt(rows)
        part.shape = (part._bags.n_instances, self.shape[1])
        return part
