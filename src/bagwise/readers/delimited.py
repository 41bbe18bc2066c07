"""CSV and TSV files as people save them, compressed or not."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import multimode
from typing import Any, BinaryIO

import charset_normalizer
import clevercsv
import pyarrow as pa
from pyarrow import csv as arrow_csv

from bagwise.readers.cells import MISSING, NUMBER, NUMBER_LIKE
from bagwise.readers.names import lookup, suggests_a_role
from bagwise.support.errors import BagwiseError

_HEAD_BYTES, _HEAD_ROWS = 2**21, 60
_SNIFFED_ROWS, _SNIFFED_CHARACTERS = 30, 20_000
_BLOCK_BYTES = 2**22
_is_number, _is_number_like = re.compile(NUMBER).fullmatch, re.compile(NUMBER_LIKE).fullmatch


@dataclass(frozen=True)
class Table:
    cells: Any  # a pyarrow table
    has_header: bool = True  # without one, the columns are named "1", "2" and so on


def decode(content: bytes) -> Any:
    """The text in these bytes as `str(result)`, with its `encoding`."""
    found = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=0.9
    ).best()
    if found is None:
        raise BagwiseError("it is not text in UTF-8, UTF-16 or Windows-1252.")
    return found


def read_delimited(
    open_file: Callable[[], BinaryIO],
    text_columns: Sequence[str] = (),
    delimiter: str | None = None,
) -> Table:
    """Columns of plain numbers are parsed at once. Those that may be ids, or need care, stay text."""
    with open_file() as file:
        head = file.read(_HEAD_BYTES)
    is_whole = len(head) < _HEAD_BYTES
    decoded = decode(
        head if is_whole else head[: head.rfind(b"\n") + 1 + head.startswith(b"\xff\xfe")] or head
    )
    lines = io.StringIO(str(decoded), newline="").readlines()[: 5 * _HEAD_ROWS]
    delimiter = delimiter or _sniff(lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = [([cell.strip() for cell in row], reader.line_num) for row in reader]
    rows = [(cells, end) for cells, end in rows if any(cells)][:_HEAD_ROWS]
    if not rows:
        raise BagwiseError("it is empty.")

    start = _first_full_row([cells for cells, _ in rows])
    first, body = rows[start][0], [cells for cells, _ in rows[start + 1 :]]
    has_header = _is_header(first, body, text_columns)
    names = first if has_header else [str(i + 1) for i in range(len(first))]
    body = body if has_header else [first, *body]
    n_skipped = rows[start][1] if has_header else rows[start - 1][1] if start else 0
    # Some programs end every data row, but not the header, with a delimiter.
    names = names + [""] * (min(map(len, body), default=0) - len(names))
    if has_header and any(cells[len(first) :] and cells[-1] for cells in body[:1]):
        names = names[len(first) :] + first  # as R writes it: no heading above the row names
    numeric = _plain_number_columns(names, body, text_columns, has_header)

    def parse(numeric: set[int]) -> Any:
        keys = [str(i) for i in range(len(names))]
        types = {key: pa.float64() if int(key) in numeric else pa.string() for key in keys}
        with open_file() as file:
            return arrow_csv.read_csv(
                file,
                arrow_csv.ReadOptions(
                    skip_rows=n_skipped,
                    column_names=keys,
                    encoding=decoded.encoding,
                    block_size=_BLOCK_BYTES,
                ),
                arrow_csv.ParseOptions(
                    delimiter=delimiter,
                    newlines_in_values=b'"' in head,
                    invalid_row_handler=_skip_if_blank,
                ),
                arrow_csv.ConvertOptions(column_types=types, null_values=MISSING),
            )

    if not body:
        raise BagwiseError("it has a header but no rows.")
    try:
        cells = parse(numeric)
    except pa.ArrowInvalid:  # perhaps an odd cell further down, which as text can be named or read
        cells = parse(set())
    return Table(cells.rename_columns(names), has_header)


def _sniff(lines: list[str]) -> str:
    lines = [line for line in lines if line.strip()][:_SNIFFED_ROWS]
    n_lines = max(2, _SNIFFED_CHARACTERS // max(map(len, lines), default=1))
    sample = "".join(lines[-n_lines:])
    dialect = clevercsv.Detector().detect(sample, delimiters=list(",;\t|"))
    found = dialect.delimiter if dialect else ""
    return found or ("," if "," in sample or " " not in sample else " ")


def _skip_if_blank(row: Any) -> str:
    return "error" if row.text.strip(' \t,;|"\x1a') else "skip"


def _first_full_row(rows: list[list[str]]) -> int:
    """Titles and notes above a table do not reach as far to the right as its rows."""
    extents = [max(i for i, cell in enumerate(row) if cell) + 1 for row in rows]
    usual = max(multimode(extents))
    for position, (row, extent) in enumerate(zip(rows, extents, strict=True)):
        n_numbers = sum(map(bool, map(_is_number_like, row)))
        if extent >= usual or (extent == len(row) == usual - 1 > 2) or 2 * n_numbers > extent:
            return position
    return 0


def _is_header(first: list[str], body: list[list[str]], text_columns: Sequence[str]) -> bool:
    """Whether the first row differs in kind from the rest, or names a column that we look for."""
    words = [i for i, cell in enumerate(first) if cell not in MISSING and not _is_number_like(cell)]
    if first == [str(i) for i in range(len(first))] and len(first) > 3:  # pandas' default names
        return True
    if 2 * len(words) > len(first):
        return True
    for i in words:
        below = [row[i] for row in body if i < len(row) and row[i] not in MISSING]
        numeric_below = 2 * sum(map(bool, map(_is_number_like, below))) > len(below)
        is_role = suggests_a_role(first[i]) or lookup(first[i], text_columns) is not None
        if numeric_below or (is_role and first[i] not in below):
            return True
    return False


def _plain_number_columns(
    names: list[str], body: list[list[str]], text_columns: Sequence[str], has_header: bool
) -> set[int]:
    numeric = set()
    for i, cells in enumerate(zip(*(row for row in body if len(row) == len(names)), strict=True)):
        written = {cell for cell in cells if cell not in MISSING}
        if any("," in cell and _is_number_like(cell) for cell in written):
            return set()  # with commas in numbers, a point may not be what it seems
        may_be_ids = (
            i < 2 or lookup(names[i], text_columns) or (has_header and suggests_a_role(names[i]))
        )
        if written and not may_be_ids and all(map(_is_number, written)):
            numeric.add(i)
    return numeric
