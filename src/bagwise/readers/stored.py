"""A matrix in a binary file, which is open only while rows are read from it."""

import mmap
import threading
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from bagwise.bags.sources import Rows
from bagwise.readers.failures import reading
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError


def version_of(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def open_hdf5(path: Path) -> Any:
    import h5py

    return h5py.File(path, "r", locking=False)


@dataclass(frozen=True)
class StoredMatrix:
    """Stands for the matrix, and pickles as little more than its path."""

    path: Path
    version: tuple[int, int]
    key: str
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    offset: int = 0

    def __getitem__(self, rows: Rows) -> Array:
        with reading(self.path):
            if version_of(self.path) != self.version:
                raise BagwiseError("it has changed since it was opened.")
            return self._read(rows)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def _read(self, rows: Rows) -> Array:
        raise NotImplementedError

    def _gather(self, starts: Array, n_values: int) -> Array:
        """Rows made of the runs of `n_values` that begin at these bytes, one row of them each."""
        n_bytes = n_values * self.dtype.itemsize
        with self.path.open("rb") as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        runs = np.ndarray((len(content) - n_bytes + 1, n_bytes), np.uint8, content, strides=(1, 1))
        values = np.ascontiguousarray(runs[starts]).reshape(len(starts), -1).view(self.dtype)
        return values[:, : self.shape[1]]

    def _indices(self, rows: Rows) -> Array:
        return np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else rows


class RowMajor(StoredMatrix):
    """Plain bytes, row after row. Reading them takes no lock, unlike any call to HDF5."""

    def _read(self, rows: Rows) -> Array:
        width = self.shape[1]
        row_bytes = width * self.dtype.itemsize
        if not isinstance(rows, slice):
            return self._gather(self.offset + rows[:, None] * row_bytes, width)
        start, stop, _ = rows.indices(self.shape[0])
        offset = self.offset + start * row_bytes
        values = np.fromfile(self.path, self.dtype, (stop - start) * width, offset=offset)
        return values.reshape(stop - start, width)


class ColumnMajor(StoredMatrix):
    def _read(self, rows: Rows) -> Array:
        return np.array(np.memmap(self.path, self.dtype, "r", self.offset, self.shape, "F")[rows])


class Hdf5Chunks(StoredMatrix):
    """Plain bytes in tiles, as tools write them that append patches to a file."""

    @cached_property
    def _tiles(self) -> tuple[int, int, Array]:
        """A tile's height and width, and the byte at which each tile begins."""
        chunks: list[Any] = []
        with open_hdf5(self.path) as file:
            file[self.key].id.chunk_iter(chunks.append)
            tile = np.array(file[self.key].chunks)
        starts = np.full(-(-np.array(self.shape) // tile), -1)
        places = np.array([chunk.chunk_offset for chunk in chunks]) // tile
        starts[tuple(places.T)] = [chunk.byte_offset for chunk in chunks]
        if (starts < 0).any():
            raise BagwiseError("some of its rows were never written.")
        return int(tile[0]), int(tile[1]), starts

    def _read(self, rows: Rows) -> Array:
        height, width, starts = self._tiles
        tiles, within = np.divmod(self._indices(rows), height)
        return self._gather(starts[tiles] + (within * width * self.dtype.itemsize)[:, None], width)


class Hdf5Encoded(StoredMatrix):
    """Compressed or otherwise in a form that only HDF5 can read."""

    def _read(self, rows: Rows) -> Array:
        with open_hdf5(self.path) as file:
            return np.asarray(file[self.key][rows])


class Deflated(StoredMatrix):
    """A compressed array in an `.npz` file, which cannot be read in part."""

    @cached_property
    def _lock(self) -> threading.Lock:
        return threading.Lock()

    def _read(self, rows: Rows) -> Array:
        with self._lock:  # threads that want the same array wait for one copy of it
            return _inflate(self)[rows]


@lru_cache(maxsize=4)  # the chunks of a bag are asked for in turn
def _inflate(matrix: Deflated) -> Array:
    with np.load(matrix.path, allow_pickle=False) as archive:
        return np.asarray(archive[matrix.key])
