"""Excel sheets, read through the same rules as delimited text."""

import csv
import io
import re
import zipfile
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from bagwise.readers.formats.delimited import read_delimited
from bagwise.readers.formats.source import Table
from bagwise.support.errors import BagwiseError, quoted
from bagwise.support.spellings import lookup

_MAX_CELLS = 20_000_000
_MAX_BYTES = 2**31  # of the XML in a workbook
_FILLED_CELL = re.compile(rb""" r=["']([A-Za-z]+)(\d+)["'][^<>/]*>""")


def is_workbook(source: Any) -> bool:
    suffix = Path(source).suffix.lower() if isinstance(source, str | PathLike) else ""
    return suffix in (".xlsx", ".xlsm", ".xls")


def read_workbook(path: Path, sheet: str | None, text_columns: Sequence[str]) -> Table:
    _refuse_absurd_sheets(path)
    with CalamineWorkbook.from_path(path) as workbook:
        chosen = _choose_sheet(workbook, sheet)
        rows = chosen.to_python(skip_empty_area=False)
        for (top, left), (bottom, _) in chosen.merged_cell_ranges or ():
            for row in rows[top + 1 : bottom + 1]:  # a bag's id, written once beside all its rows
                row[left] = rows[top][left]
    text = io.StringIO()
    csv.writer(text).writerows([_written(cell) for cell in row] for row in rows)
    content = text.getvalue().encode()
    return read_delimited(lambda: pa.BufferReader(content), text_columns, delimiter=",")


def _written(cell: Any) -> Any:
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _choose_sheet(workbook: Any, sheet: str | None) -> Any:
    if sheet is not None:
        if (name := lookup(sheet, workbook.sheet_names)) is None:
            raise BagwiseError(
                f"it has no sheet {sheet!r}, only {quoted(workbook.sheet_names, 12)}."
            )
        return workbook.get_sheet_by_name(name, load_merged_cells=True)
    visible = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = [workbook.get_sheet_by_name(name, load_merged_cells=True) for name in visible]
    tables = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1]
    if not tables:
        raise BagwiseError("none of its sheets holds a table.")
    if len(tables) > 1:
        raise BagwiseError(
            f"it has the sheets {quoted(table.name for table in tables)}; pick one with --sheet "
            "(or --labels-sheet, if the instances are in a workbook too)."
        )
    return tables[0]


def _refuse_absurd_sheets(path: Path) -> None:
    """One stray cell in a far corner would make the parser allocate the whole rectangle."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > _MAX_BYTES:
            raise BagwiseError("it unpacks to more than 2 GB; save the table as CSV or Parquet.")
        for name in archive.namelist():
            if name.endswith(".xml"):
                _check_extent(archive.read(name))


def _check_extent(xml: bytes) -> None:
    """A sheet's declared dimension is no guide: it may be absent, or count cells without values."""
    columns, height = {b"A"}, 0
    for cell in _FILLED_CELL.finditer(xml):
        columns.add(cell[1])
        height = max(height, int(cell[2]))
    last = max((column.upper() for column in columns), key=lambda letters: (len(letters), letters))
    width = sum((letter - ord("A") + 1) * 26**i for i, letter in enumerate(last[::-1]))
    if width * height > _MAX_CELLS:
        raise BagwiseError(
            f"a sheet reaches to cell {last.decode()}{height}, beyond the limit of "
            f"{_MAX_CELLS:,} cells; save the table as CSV or Parquet."
        )
