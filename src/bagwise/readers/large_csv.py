"""A quicker way through a large, regular CSV file of numbers.

Arrow's reader first splits a block into cells and then converts them. Doing both in one pass
is quicker. Whatever is not a plain number is still left to Arrow: the cell if it is text,
and the whole file if its rows are irregular.
"""

import codecs
import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from bagwise.readers.cells import Table, without_blanks
from bagwise.readers.matrix import Arena
from bagwise.support.arrays import Array
from bagwise.support.compiled import compiled_leaf
from bagwise.support.threads import thread_map

_BLOCK_BYTES, _PROBE_BYTES = 2**24, 2**16
_LF, _CR, _QUOTE, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _E, _CAPITAL_E = b'\n\r"+-.09eE'
_SPARE_COLUMNS = 2  # of the arena: the first two are read as text, but may be features
_MAX_DIGITS, _MAX_EXPONENT = 19, 99
_EXACT_TENS = np.array([float(10**k) for k in range(23)])


def _split_power_of_ten(exponent: int) -> tuple[int, float]:
    """Its leading 64 bits, and the power of two that makes up the rest."""
    shift = math.floor(exponent * math.log2(10)) - 63
    return math.floor(Fraction(10) ** exponent / Fraction(2) ** shift), 2.0**shift


_POWERS = [_split_power_of_ten(k) for k in range(-_MAX_EXPONENT, _MAX_EXPONENT + 1)]
_LEADING_BITS = np.array([bits for bits, _ in _POWERS], np.uint64)
_SCALES = np.array([scale for _, scale in _POWERS])


def read_large_csv(file: Any, n_skipped: int, delimiter: str, is_numeric: Sequence[bool]) -> Table:
    """A table of float64 and text columns from a UTF-8 file. Raises `ArrowInvalid` if irregular."""
    start = len(codecs.BOM_UTF8) if file.read_at(3, 0) == codecs.BOM_UTF8 else 0
    for _ in range(n_skipped):
        start = _next_line(file, start)
    if b"\r" in file.read_at(min(start, _BLOCK_BYTES), 0).replace(b"\r\n", b""):
        raise pa.ArrowInvalid("Lines end in a bare carriage return.")
    inner = (_next_line(file, at) for at in range(start + _BLOCK_BYTES, file.size(), _BLOCK_BYTES))
    if not (spans := list(pairwise(sorted({start, *inner, file.size()})))):
        raise pa.ArrowInvalid("There are no rows.")

    def content_of(span: tuple[int, int]) -> Array:
        content = file.read_at(span[1] - span[0], span[0])
        return np.frombuffer(content if content.endswith(b"\n") else content + b"\n", np.uint8)

    def most_rows(span: tuple[int, int]) -> int:
        # A row takes a byte a cell, which bounds the room that blank or short lines can claim.
        content = content_of(span)
        return min(_count_lines(content), len(content) // len(is_numeric) + 1)

    heights = list(thread_map(most_rows, spans))
    memory = np.empty((sum(heights), sum(is_numeric) + _SPARE_COLUMNS))
    rooms = np.split(memory, np.cumsum(heights)[:-1])

    def parse(block: int) -> Any:
        numbers = rooms[block].reshape(memory.shape[1], heights[block])[_SPARE_COLUMNS:]
        return _parse_block(content_of(spans[block]), ord(delimiter), np.array(is_numeric), numbers)

    batches = list(thread_map(parse, range(len(spans))))
    bounds = np.cumsum([0, *map(len, batches)]).tolist()
    return Table(pa.Table.from_batches(batches), arena=Arena(memory, bounds))


def _next_line(file: Any, at: int) -> int:
    while part := file.read_at(_PROBE_BYTES, at):
        if (found := part.find(b"\n")) >= 0:
            return int(at + found + 1)
        at += len(part)
    return at


def _parse_block(content: Array, delimiter: int, is_numeric: Array, numbers: Array) -> Any:
    """`numbers` is room for the numeric columns, one a row."""
    width, most_rows = len(is_numeric), numbers.shape[1]
    slots = np.where(is_numeric, np.cumsum(is_numeric) - 1, -1)
    text = np.empty_like(content)
    places, ends = np.empty((2, most_rows * width + 1), np.int64)
    n_rows, n_texts = _scan(content, delimiter, slots, numbers, text, places, ends)
    if n_rows < 0:
        raise pa.ArrowInvalid("The rows are irregular.")

    buffers = [None, pa.py_buffer(ends), pa.py_buffer(text)]
    texts = pa.Array.from_buffers(pa.large_binary(), n_texts, buffers).cast(pa.string())
    rows, columns = np.divmod(places[:n_texts], width)
    odd = is_numeric[columns]
    converted = without_blanks(texts.filter(odd)).cast(pa.float64())
    numbers[slots[columns[odd]], rows[odd]] = converted.to_numpy(zero_copy_only=False)
    by_column = iter(np.flatnonzero(~odd).reshape(n_rows, width - len(numbers)).T)
    arrays = [
        texts.take(next(by_column)) if slot < 0 else pa.array(numbers[slot, :n_rows])
        for slot in slots.tolist()
    ]
    return pa.record_batch(arrays, [str(i) for i in range(width)])


@compiled_leaf
def _count_lines(content: Array) -> int:
    count = 0
    for at in range(len(content)):
        count += content[at] == _LF
    return count


@compiled_leaf
def _scan(
    content: Array,
    delimiter: int,
    slots: Array,
    numbers: Array,
    text: Array,
    places: Array,
    ends: Array,
) -> tuple[int, int]:
    """Store plain numbers at once, and gather the other cells in `text` with their places.

    Returns how many rows and such cells there are, or −1 rows if a row is irregular. No loop can
    run past the line feed with which `content` ends.
    """
    at = row = n_texts = ends[0] = 0
    while at < len(content):
        if content[at] == _LF or (content[at] == _CR and content[at + 1] == _LF):
            at += 1
            continue
        if row == numbers.shape[1]:  # the file has changed since its lines were counted
            return -1, 0
        for column in range(len(slots)):
            value, end = _number(content, at) if slots[column] >= 0 else (np.nan, at)
            if not math.isnan(value) and _ends_cell(content[end], delimiter):
                numbers[slots[column], row] = value
            else:
                end, ends[n_texts + 1] = _copy_cell(content, at, delimiter, text, ends[n_texts])
                places[n_texts] = row * len(slots) + column
                n_texts += 1
            is_last = column == len(slots) - 1
            end += is_last and content[end] == _CR
            if content[end] != (_LF if is_last else delimiter):
                return -1, 0
            at = end + 1
        row += 1
    return row, n_texts


@compiled_leaf
def _ends_cell(byte: int, delimiter: int) -> bool:
    return byte in (delimiter, _LF, _CR)


@compiled_leaf
def _copy_cell(content: Array, at: int, delimiter: int, text: Array, size: int) -> tuple[int, int]:
    """Returns where the cell ends and the new size of `text`; or, if a quote is open, its start."""
    start, is_quoted = at, content[at] == _QUOTE
    at += is_quoted
    while not _ends_cell(content[at], _QUOTE if is_quoted else delimiter):
        text[size] = content[at]
        at, size = at + 1, size + 1
    if is_quoted:
        return (at + 1 if content[at] == _QUOTE else start), size
    return at, size


@compiled_leaf
def _digits(content: Array, start: int, value: Any) -> tuple[Any, int]:
    at = np.uint64(start)  # an unsigned index needs no check for wrapping around
    while _ZERO <= content[at] <= _NINE:
        value = value * np.uint64(10) + np.uint64(content[at] - _ZERO)
        at += np.uint64(1)
    return value, int(np.int64(at))


@compiled_leaf
def _number(content: Array, at: int) -> tuple[float, int]:
    """The number that begins here, or NaN if it is not plain, and where it ends."""
    is_negative = content[at] == _MINUS
    start = at + is_negative
    mantissa, at = _digits(content, start, np.uint64(0))
    n_whole, n_decimals = at - start, 0
    if content[at] == _POINT:
        mantissa, end = _digits(content, at + 1, mantissa)
        n_decimals, at = end - at - 1, end
    n_digits, exponent = n_whole + n_decimals, -n_decimals
    while n_digits > _MAX_DIGITS and content[start] in (_ZERO, _POINT):
        n_digits, start = n_digits - (content[start] == _ZERO), start + 1
    if content[at] in (_E, _CAPITAL_E):
        start = at + 1 + (content[at + 1] in (_PLUS, _MINUS))
        power, end = _digits(content, start, np.uint64(0))
        if not 0 < end - start < 4:
            return np.nan, at
        exponent += int(np.int64(power)) * (-1 if content[at + 1] == _MINUS else 1)
        at = end
    if not 0 < n_digits <= _MAX_DIGITS or abs(exponent) > _MAX_EXPONENT:
        return np.nan, at
    return _nearest_float(mantissa, exponent) * (1 - 2 * is_negative), at


@compiled_leaf
def _nearest_float(mantissa: Any, exponent: int) -> float:
    """mantissa × 10^exponent, correctly rounded; NaN in the rare case that is too close to call."""
    if mantissa < np.uint64(2**53) and -len(_EXACT_TENS) < exponent <= 0:
        return float(np.int64(mantissa) / _EXACT_TENS[-exponent])  # both exact, so one rounding
    if not mantissa:
        return 0.0
    scale = _SCALES[exponent + _MAX_EXPONENT] * 2.0**64
    while mantissa < np.uint64(2**63):
        mantissa, scale = mantissa << np.uint64(1), scale / 2
    # The true product lies within two units above the upper 64 bits of this one.
    upper = _upper_product(mantissa, _LEADING_BITS[exponent + _MAX_EXPONENT])
    return float(upper) * scale if float(upper) == float(upper + np.uint64(2)) else np.nan


@compiled_leaf
def _upper_product(a: Any, b: Any) -> Any:
    half, mask = np.uint64(32), np.uint64(2**32 - 1)
    first = (a >> half) * (b & mask) + (((a & mask) * (b & mask)) >> half)
    second = (a & mask) * (b >> half) + (first & mask)
    return (a >> half) * (b >> half) + (first >> half) + (second >> half)
