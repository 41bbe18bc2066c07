"""Excel and OpenDocument sheets, read through the same rules as delimited text."""

import csv
import io
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from bagwise.readers.delimited import Table, read_delimited
from bagwise.readers.names import lookup
from bagwise.support.errors import BagwiseError, quoted

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")

_MAX_CELLS = 50_000_000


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
    return read_delimited(lambda: io.BytesIO(content), text_columns, delimiter=",")


def _written(cell: Any) -> Any:
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _choose_sheet(workbook: Any, sheet: str | None) -> Any:
    if sheet is not None:
        if (name := lookup(sheet, workbook.sheet_names)) is None:
            raise BagwiseError(
                f"it has no sheet {sheet!r}, only {quoted(workbook.sheet_names, 12)}."
            )
        return workbook.get_sheet_by_name(name)
    visible = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = [workbook.get_sheet_by_name(name) for name in visible]
    tables = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1]
    if not tables:
        raise BagwiseError("none of its sheets holds a table.")
    if len(tables) > 1:
        raise BagwiseError(
            f"it has the sheets {quoted(t.name for t in tables)}; pick one with --sheet."
        )
    return tables[0]


def _refuse_absurd_sheets(path: Path) -> None:
    """One stray cell in a far corner would make the parser allocate the whole rectangle."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if corner:
                width = sum((letter - 64) * 26**i for i, letter in enumerate(corner[1][::-1]))
                if width * int(corner[2]) > _MAX_CELLS:
                    raise BagwiseError(
                        f"a sheet reaches to cell {corner[1].decode()}{corner[2].decode()}, beyond "
                        f"the limit of {_MAX_CELLS:,} cells; save the table as CSV or Parquet."
                    )
