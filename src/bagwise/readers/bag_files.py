"""One bag in a binary file, opened only while rows are read from it."""

import math
import zipfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import numpy as np

from bagwise.bags.sources import Rows
from bagwise.readers.failures import reading
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted

SUFFIXES = (".h5", ".hdf5", ".npy", ".npz")

_FEATURE_NAMES = ("features", "feats", "embeddings")
_MAX_BYTES = 2**36  # of one bag


@dataclass(frozen=True)
class BagFile:
    """Stands for the file's matrix, and pickles as little more than its path."""

    path: Path
    key: str
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    offset: int | None  # where the rows lie as plain bytes, which is quickest and needs no lock

    def __getitem__(self, rows: Rows) -> Array:
        with reading(self.path):
            if self.offset is not None:
                return self._read_plain(self.offset, rows)
            if self.path.suffix.lower() in (".npy", ".npz"):
                return _load_whole(self.path, self.key, self.path.stat().st_mtime_ns)[rows]
            with _hdf5(self.path) as file:
                return np.asarray(file[self.key][rows])

    def _read_plain(self, offset: int, rows: Rows) -> Array:
        if not isinstance(rows, slice):
            return np.asarray(np.memmap(self.path, self.dtype, "r", offset, self.shape)[rows])
        n_rows, width = rows.stop - rows.start, self.shape[1]
        offset += rows.start * width * self.dtype.itemsize
        return np.fromfile(self.path, self.dtype, n_rows * width, offset=offset).reshape(
            n_rows, width
        )


def _hdf5(path: Path) -> Any:
    import h5py

    return h5py.File(path, "r", locking=False)


@lru_cache(maxsize=4)  # a compressed array cannot be read in part, and its chunks come in turn
def _load_whole(path: Path, key: str, _version: int) -> Array:
    if not key:
        return np.asarray(np.load(path, allow_pickle=False))
    with np.load(path, allow_pickle=False) as archive:
        return np.asarray(archive[key])


def open_bag_file(path: Path) -> tuple[BagFile, Array | None]:
    """The file's features, still unread, and its `coords` if it has them."""
    with reading(path):
        describe = {".npy": _npy, ".npz": _npz}.get(path.suffix.lower(), _h5)
        piece, coords = describe(path.resolve())
        if coords is not None and (coords.ndim != 2 or len(coords) != piece.shape[0]):
            raise BagwiseError(
                f"it has {piece.shape[0]:,} instances but coords of shape {coords.shape}."
            )
        return piece, coords


def _checked(
    path: Path, key: str, shape: Any, dtype: np.dtype[Any], offset: int | None, n_stored: float
) -> BagFile:
    if len(shape) != 2 or dtype.kind not in "fiub":
        raise BagwiseError(f"it holds {dtype} of shape {shape}, not a 2-D matrix of numbers.")
    if math.prod(shape) * dtype.itemsize > min(n_stored, _MAX_BYTES):
        raise BagwiseError(f"it declares a matrix of shape {shape}, more than the file can hold.")
    return BagFile(path, key, shape, dtype, offset)


def _npy_header(file: IO[bytes]) -> Any:
    version = np.lib.format.read_magic(file)
    read = (
        np.lib.format.read_array_header_1_0
        if version == (1, 0)
        else np.lib.format.read_array_header_2_0
    )
    return read(file)


def _npy(path: Path) -> tuple[BagFile, None]:
    with path.open("rb") as file:
        shape, by_columns, dtype = _npy_header(file)
        offset = file.tell()
    return _checked(
        path, "", shape, dtype, None if by_columns else offset, path.stat().st_size - offset
    ), None


def _npz(path: Path) -> tuple[BagFile, Array | None]:
    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist()]
        key = _features_key(names)
        with archive.open(f"{key}.npy") as file:
            shape, _, dtype = _npy_header(file)
        piece = _checked(path, key, shape, dtype, None, archive.getinfo(f"{key}.npy").file_size)
    return piece, _load_whole.__wrapped__(path, "coords", 0) if "coords" in names else None


def _h5(path: Path) -> tuple[BagFile, Array | None]:
    with _hdf5(path) as file:
        key = _features_key(list(file))
        stored = file[key]
        # Deflate shrinks data at most a thousandfold.
        n_stored = stored.id.get_storage_size() * (1100 if stored.compression else 1)
        piece = _checked(path, key, stored.shape, stored.dtype, stored.id.get_offset(), n_stored)
        if "coords" in file and file["coords"].size > 4 * piece.shape[0]:
            raise BagwiseError(f"its coords have shape {file['coords'].shape}.")
        return piece, file["coords"][()] if "coords" in file else None


def _features_key(names: list[str]) -> str:
    candidates = [n for n in names if n in _FEATURE_NAMES] or [n for n in names if n != "coords"]
    if len(candidates) != 1:
        raise BagwiseError(f"it has no array named 'features', only {quoted(names)}.")
    return candidates[0]
