"""Check the element tree of a MAT-file (level 5) before SciPy reads it.

SciPy trusts the file: it allocates whatever a cell array declares, and an element of an unknown
type, or one that is missing, crashes the interpreter.
"""

import math
import struct
import zlib
from collections.abc import Iterator

from bagwise.support.errors import BagwiseError

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_PLAIN_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CELL, _STRUCT, _OBJECT, _CHAR, _SPARSE, _FUNCTION, _OPAQUE = 1, 2, 3, 4, 5, 16, 17
_COMPLEX = 0x800
_MAX_SPARSE_SIDE = 2**24

Element = tuple[int, memoryview]


def check_structure(content: bytes) -> None:
    order = "<" if content[126:128] == b"IM" else ">"
    for kind, data in _elements(memoryview(content)[_HEADER_BYTES:], order):
        if kind == _COMPRESSED:
            inflated = memoryview(zlib.decompressobj().decompress(data))
            kind, data = next(_elements(inflated, order), (0, data))
        _require(kind == _MATRIX)
        _check_matrix(data, order)


def _require(condition: bool) -> None:
    if not condition:
        raise BagwiseError("it is damaged: its parts do not have the sizes that it declares.")


def _elements(content: memoryview, order: str) -> Iterator[Element]:
    at = 0
    while at + 8 <= len(content):
        kind, size = struct.unpack_from(f"{order}II", content, at)
        if small_size := kind >> 16:  # up to four bytes lie within the tag
            _require(small_size <= 4 and kind & 0xFFFF in _PLAIN_TYPES)
            yield kind & 0xFFFF, content[at + 4 : at + 4 + small_size]
            at += 8
        else:
            _require(at + 8 + size <= len(content))
            yield kind, content[at + 8 : at + 8 + size]
            at += 8 + size + (0 if kind == _COMPRESSED else -size % 8)


def _integers(data: memoryview, order: str) -> tuple[int, ...]:
    return struct.unpack_from(f"{order}{len(data) // 4}i", data)


def _check_matrix(content: memoryview, order: str) -> None:
    if not content:
        return
    elements = list(_elements(content, order))
    _require(len(elements) >= 3 and len(elements[0][1]) == 8 and len(content) % 8 == 0)
    flags = _integers(elements[0][1], order)[0]
    array_class, n_imaginary = flags & 0xFF, int(bool(flags & _COMPLEX))
    if array_class in (_FUNCTION, _OPAQUE):
        raise BagwiseError(
            "it holds a MATLAB class object or function, which only MATLAB can open; save its "
            "features, bag ids and labels as plain arrays."
        )
    shape = _integers(elements[1][1], order)
    _require(len(shape) >= 2 and min(shape) >= 0)
    n_values = math.prod(shape)

    # After the flags, shape and name come plain elements, and then matrices.
    n_plain, n_matrices = 1 + n_imaginary, 0
    if array_class == _CELL:
        n_plain, n_matrices = 0, n_values
    elif array_class in (_STRUCT, _OBJECT):
        n_plain = 2 + (array_class == _OBJECT)
        _require(len(elements) >= 3 + n_plain)
        (_, name_length), (_, names) = elements[1 + n_plain : 3 + n_plain]
        n_matrices = n_values * (len(names) // max([1, *_integers(name_length, order)]))
    elif array_class == _SPARSE:
        n_plain += 2
    elif array_class == _CHAR:
        n_plain = 1
    _require(max(shape) <= _MAX_SPARSE_SIDE if array_class == _SPARSE else n_values <= len(content))
    _require(len(elements) == 3 + n_plain + n_matrices)
    _require(all(kind in _PLAIN_TYPES for kind, _ in elements[: 3 + n_plain]))
    for kind, data in elements[3 + n_plain :]:
        _require(kind == _MATRIX)
        _check_matrix(data, order)
