"""Find the features and coordinates in one bag's `.h5`, `.npy` or `.npz` file."""

import math
import struct
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format

from bagwise.readers import stored
from bagwise.readers.failures import reading
from bagwise.readers.stored import StoredMatrix
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted

SUFFIXES = (".h5", ".hdf5", ".npy", ".npz")

_FEATURE_NAMES = ("features", "feats", "embeddings")
_MAX_RATIO = 1100  # deflate shrinks data at most about a thousandfold
_ZIP_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the two fields that follow it


def open_bag_file(path: Path) -> tuple[StoredMatrix, Array | None]:
    """The file's features, still unread, and its `coords` if it has them."""
    with reading(path):
        path, suffix = path.resolve(), path.suffix.lower()
        if suffix == ".npy":
            with path.open("rb") as file:
                return _npy(path, "", file), None
        if suffix == ".npz":
            with zipfile.ZipFile(path) as archive:
                names = [name.removesuffix(".npy") for name in archive.namelist()]
                return _features_and_coords(names, partial(_zipped, path, archive))
        with stored.open_hdf5(path) as file:
            return _features_and_coords(list(file), partial(_hdf5, path, file))


def _features_and_coords(
    names: list[str], describe: Callable[[str], StoredMatrix]
) -> tuple[StoredMatrix, Array | None]:
    keys = [name for name in _FEATURE_NAMES if name in names][:1]
    if len(keys := keys or [name for name in names if name != "coords"]) != 1:
        raise BagwiseError(f"it has no array named 'features', only {quoted(names)}.")
    features = describe(keys[0])
    if "coords" not in names:
        return features, None
    coords = describe("coords")
    if coords.shape[0] != features.shape[0] or coords.shape[1] > 4:
        raise BagwiseError(
            f"it has {features.shape[0]:,} instances but coords of shape {coords.shape}."
        )
    return features, coords[:]


def _checked(
    kind: type[StoredMatrix], path: Path, key: str, shape: Any, dtype: Any, room: int, offset: int
) -> StoredMatrix:
    """`room` is the most bytes that the file can hold for this matrix."""
    if shape and shape[0] == 0:
        raise BagwiseError("it has no instances, and a bag cannot be empty.")
    if len(shape or ()) != 2 or min(shape) < 1 or dtype.kind not in "fiub":
        raise BagwiseError(f"it holds {dtype} of shape {shape}, not a 2-D matrix of numbers.")
    if math.prod(shape) * dtype.itemsize > room:
        raise BagwiseError(f"it declares a matrix of shape {shape}, more than the file holds.")
    return kind(path, stored.version_of(path), key, shape, np.dtype(dtype.str), offset)


def _npy_header(file: IO[bytes]) -> Any:
    if npy_format.read_magic(file) == (1, 0):
        return npy_format.read_array_header_1_0(file)
    return npy_format.read_array_header_2_0(file)


def _npy(path: Path, key: str, file: IO[bytes]) -> StoredMatrix:
    shape, by_columns, dtype = _npy_header(file)
    kind, offset = stored.ColumnMajor if by_columns else stored.RowMajor, file.tell()
    return _checked(kind, path, key, shape, dtype, path.stat().st_size - offset, offset)


def _zipped(path: Path, archive: zipfile.ZipFile, key: str) -> StoredMatrix:
    member = archive.getinfo(f"{key}.npy")
    with archive.open(member) as file:
        shape, _, dtype = _npy_header(file)
        room = min(member.file_size - file.tell(), _MAX_RATIO * path.stat().st_size)
    deflated = _checked(stored.Deflated, path, key, shape, dtype, room, 0)
    if member.compress_type != zipfile.ZIP_STORED:
        return deflated
    with path.open("rb") as file:  # np.savez leaves a whole .npy file inside the archive
        file.seek(member.header_offset)
        file.seek(sum(_ZIP_HEADER.unpack(file.read(_ZIP_HEADER.size))), 1)
        return _npy(path, key, file)


def _hdf5(path: Path, file: Any, key: str) -> StoredMatrix:
    import h5py

    if isinstance(file.get(key, getlink=True), h5py.ExternalLink):
        raise BagwiseError(f"its {key!r} is a link to another file.")
    if not isinstance(array := file[key], h5py.Dataset):
        raise BagwiseError(f"its {key!r} is a group, not an array.")
    if array.file != file or array.external or array.is_virtual:
        raise BagwiseError(f"its {key!r} is stored in other files.")
    is_filtered = array.id.get_create_plist().get_nfilters() > 0
    is_plain = not is_filtered and array.id.get_type() == h5py.h5t.py_create(array.dtype)
    offset = array.id.get_offset()
    kind: type[StoredMatrix] = stored.Hdf5Encoded
    if is_plain and offset is not None:
        kind = stored.RowMajor
    elif is_plain and array.chunks and not file.userblock_size:
        kind = stored.Hdf5Chunks
    n_stored = min(array.id.get_storage_size(), path.stat().st_size)
    room = n_stored * (1 if is_plain else _MAX_RATIO)
    return _checked(kind, path, key, array.shape, array.dtype, room, offset or 0)
