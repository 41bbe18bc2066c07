"""Find the features, and what describes them, in one bag's `.h5`, `.npy`, `.npz` or `.pt` file."""

import math
import struct
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format

from bagwise.readers.formats import stored
from bagwise.readers.formats.failures import reading
from bagwise.readers.formats.stored import StoredMatrix
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted

SUFFIXES = (".h5", ".hdf5", ".npy", ".npz", ".pt", ".pth")

_FEATURES = ("features", "feats", "embeddings")
_COMPANIONS = {
    "coords": "coords",
    "label": "label",
    "labels": "label",
    "inst_labels": "instance labels",
    "patch_labels": "instance labels",
}
_MAX_RATIO = 1100  # deflate shrinks data at most about a thousandfold
_ZIP_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the two fields that follow it

_Fields = tuple[Path, tuple[int, int], str, Any, np.dtype[Any]]  # of a `StoredMatrix`


class _NoMatrixError(BagwiseError):
    """An array of another kind or shape."""


@dataclass(frozen=True)
class BagFile:
    features: StoredMatrix  # still unread
    companions: Mapping[str, Array] = field(default_factory=dict)  # coords and labels, as matrices
    attributes: Mapping[str, Any] = field(default_factory=dict)
    unused: list[str] = field(default_factory=list)  # the names of its other arrays


def open_bag_file(path: Path, wanted: Sequence[str] = _FEATURES) -> BagFile:
    """`wanted` are the names that its main array may have."""
    with reading(path):
        path, suffix = path.resolve(), path.suffix.lower()
        if suffix == ".npy":
            with path.open("rb") as file:
                return BagFile(_npy(path, "", file))
        if suffix == ".npz":
            with zipfile.ZipFile(path) as archive:
                names = [name.removesuffix(".npy") for name in archive.namelist()]
                return _sorted_out(names, wanted, partial(_zipped, path, archive))
        if suffix in (".pt", ".pth"):
            tensors, others = stored.load_tensors(path)
            found = _sorted_out(list(tensors), wanted, partial(_tensor, path, tensors))
            return replace(found, unused=[*found.unused, *others])
        with stored.open_hdf5(path) as file:
            found = _sorted_out(list(file), wanted, partial(_hdf5, path, file))
            holders = [found.features.key, "coords", "coords_patching"]
            attributes = [file.attrs, *(file[name].attrs for name in holders if name in file)]
            return replace(found, attributes={k: own[k] for own in attributes for k in own})


def _sorted_out(
    names: list[str], wanted: Sequence[str], describe: Callable[[str], StoredMatrix]
) -> BagFile:
    keys = [name for name in wanted if name in names]
    if len(keys := keys or [name for name in names if name not in _COMPANIONS]) != 1:
        advice = "name the folder of extracted features" if names == ["coords"] else "save it so"
        raise BagwiseError(
            f"it needs one array named {wanted[0]!r}, but has {quoted(names) or 'none'}; "
            f"{advice}, or move this file away."
        )
    features = describe(keys[0])
    if not features.shape[0]:
        return BagFile(features)
    others, found = [name for name in names if name not in keys], {}
    for name in filter(_COMPANIONS.__contains__, others):
        try:
            found[name] = describe(name)[:]
        except _NoMatrixError:
            if name == "coords":  # a label may be in words, and is then only passed over
                raise
    companions = {_COMPANIONS[name]: values for name, values in found.items()}
    return BagFile(features, companions, {}, [name for name in others if name not in found])


def _checked(path: Path, key: str, shape: Any, dtype: Any, room: float) -> _Fields:
    """`room` is the most bytes that the file can hold for it."""
    if shape is None or dtype.kind not in "fiub" or (as_matrix := _as_matrix(shape)) is None:
        raise _NoMatrixError(f"it holds {dtype} of shape {shape}, not a 2-D matrix of numbers.")
    if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize > room:
        raise BagwiseError(f"it declares a matrix of shape {shape}, more than the file holds.")
    return path, stored.version_of(path), key, as_matrix, np.dtype(dtype.str)


def _as_matrix(shape: tuple[int, ...]) -> tuple[int, int] | None:
    """Less the axes of one that batches and pooling leave: (1, N, D), (N, 1, D), (N, D, 1, 1)."""
    if 0 in shape:
        return 0, 0
    *rows, width = shape[:2] if shape[2:] == (1, 1) else shape or (1,)
    return (math.prod(rows), width) if len(rows) < 2 or (len(rows) == 2 and 1 in rows) else None


def _npy_header(file: IO[bytes]) -> Any:
    if npy_format.read_magic(file) == (1, 0):
        return npy_format.read_array_header_1_0(file)
    return npy_format.read_array_header_2_0(file)


def _npy(path: Path, key: str, file: IO[bytes]) -> StoredMatrix:
    shape, by_columns, dtype = _npy_header(file)
    fields = _checked(path, key, shape, dtype, path.stat().st_size - file.tell())
    return stored.Mapped(*fields, file.tell(), "F" if by_columns else "C")


def _zipped(path: Path, archive: zipfile.ZipFile, key: str) -> StoredMatrix:
    member = archive.getinfo(f"{key}.npy")
    with archive.open(member) as file:
        shape, _, dtype = _npy_header(file)
        room = min(member.file_size - file.tell(), _MAX_RATIO * path.stat().st_size)
    deflated = stored.Deflated(*_checked(path, key, shape, dtype, room))
    if member.compress_type != zipfile.ZIP_STORED:
        return deflated
    with path.open("rb") as file:  # np.savez leaves a whole .npy file inside the archive
        file.seek(member.header_offset)
        file.seek(sum(_ZIP_HEADER.unpack(file.read(_ZIP_HEADER.size))), 1)
        return _npy(path, key, file)


def _tensor(path: Path, tensors: Mapping[str, Any], key: str) -> StoredMatrix:
    tensor = tensors[key]
    is_narrow = tensor.is_floating_point() and tensor.element_size() <= 4
    dtype = np.dtype(np.float32) if is_narrow else tensor.new_empty(0).numpy().dtype
    room = path.stat().st_size * dtype.itemsize / tensor.element_size()
    return stored.Tensor(*_checked(path, key, tuple(tensor.shape), dtype, room))


def _hdf5(path: Path, file: Any, key: str) -> StoredMatrix:
    import h5py

    if isinstance(file.get(key, getlink=True), h5py.ExternalLink):
        raise BagwiseError(f"its {key!r} is a link to another file.")
    if not isinstance(array := file[key], h5py.Dataset):
        raise BagwiseError(f"its {key!r} is a group, not an array.")
    if array.file != file or array.external or array.is_virtual:
        raise BagwiseError(f"its {key!r} is stored in other files.")
    file.flush()  # what a notebook in this process has written, but HDF5 still holds
    is_filtered = array.id.get_create_plist().get_nfilters() > 0
    is_plain = not is_filtered and array.id.get_type() == h5py.h5t.py_create(array.dtype)
    room = min(array.id.get_storage_size(), path.stat().st_size) * (1 if is_plain else _MAX_RATIO)
    fields = _checked(path, key, array.shape, array.dtype, room)
    if is_plain and (offset := array.id.get_offset()) is not None:
        return stored.Mapped(*fields, offset)
    # Where the width may grow, HDF5 misreports the chunks' places.
    has_whole_rows = array.ndim == 2 and array.chunks and array.chunks[1] == array.maxshape[1]
    is_mappable = is_plain and has_whole_rows and array.chunks[1] == array.shape[1]
    return (stored.RowChunks if is_mappable and not file.userblock_size else stored.Hdf5)(*fields)
