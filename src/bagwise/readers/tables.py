"""Open anything that is a table: a file of delimited text, a workbook, Parquet or a data frame."""

import bz2
import gzip
import lzma
import zipfile
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial, reduce
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bagwise.readers import workbook
from bagwise.readers.cells import is_text
from bagwise.readers.delimited import Table, read_delimited
from bagwise.readers.failures import reading
from bagwise.support.errors import BagwiseError, quoted


def _open_zipped(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1:
            raise BagwiseError(f"it holds {len(names)} files, not one table; unpack it first.")
        return archive.open(names[0])


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zipped,
}


def opener(path: Path) -> Callable[[], Any]:
    """Opens the file's bytes, decompressed as its name says."""
    return partial(_OPENERS.get(path.suffix.lower(), pa.input_stream), path)


def open_table(source: Any, sheet: str | None = None, text_columns: Sequence[str] = ()) -> Table:
    """The table with distinct column names, plain column types, and no blank rows or columns."""
    if not isinstance(source, str | PathLike):
        return _tidy(_from_frame(source))
    path = Path(source)
    with reading(path):
        if path.suffix.lower() in workbook.SUFFIXES:
            return _tidy(workbook.read_workbook(path, sheet, text_columns))
        if path.suffix.lower() in (".parquet", ".pq"):
            from pyarrow import parquet

            return _tidy(Table(parquet.read_table(path)))
        return _tidy(read_delimited(opener(path), text_columns))


def _from_frame(frame: Any) -> Table:
    if isinstance(frame, pd.Series):
        frame = frame.rename_axis(frame.index.name or "bag").to_frame(frame.name or "label")
    if isinstance(frame, pd.DataFrame):
        named_levels = [
            name for name in frame.index.names if name is not None and name not in frame
        ]
        frame = frame.reset_index(named_levels) if named_levels else frame
        has_header = list(frame.columns) != list(range(frame.shape[1]))
        names = [str(name if has_header else name + 1) for name in frame.columns]
        return Table(
            pa.table([_from_series(column) for _, column in frame.items()], names), has_header
        )
    if hasattr(frame, "__arrow_c_stream__"):  # polars, pyarrow and others
        return Table(pa.table(frame))
    raise BagwiseError(f"Bags are read from a path or a data frame, not a {type(frame).__name__}.")


def _from_series(column: pd.Series) -> Any:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):  # a mix of numbers and text
        return pa.array(column.astype("string"))


def _tidy(table: Table) -> Table:
    columns = []
    for position, (name, column) in enumerate(
        zip(table.cells.column_names, table.cells.columns, strict=True)
    ):
        if pa.types.is_dictionary(column.type):
            column = pc.cast(column, column.type.value_type)
        if pa.types.is_string_view(column.type) or pa.types.is_null(column.type):
            column = pc.cast(column, pa.large_string())
        if pa.types.is_nested(column.type):
            columns += _spread(name, column)
        elif name.strip() or not pc.all(_is_blank(column)).as_py():
            columns.append((name.strip() or f"unnamed {position + 1}", column))
    if repeated := [name for name, n in Counter(name for name, _ in columns).items() if n > 1]:
        raise BagwiseError(f"More than one column is named {quoted(repeated)}.")
    cells = pa.table(dict(columns))
    if not cells.num_rows:
        raise BagwiseError("The table has no rows.")
    if pc.any(_is_blank(cells.column(0))).as_py():
        cells = cells.filter(pc.invert(reduce(pc.and_, map(_is_blank, cells.columns))))
    return Table(cells, table.has_header)


def _is_blank(column: Any) -> Any:
    if is_text(column):
        return pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True)
    return pc.is_null(column, nan_is_null=True)


def _spread(name: str, column: Any) -> list[tuple[str, Any]]:
    """A column of embeddings, one list a row, as one column a dimension."""
    lengths = None if pa.types.is_struct(column.type) else pc.unique(pc.list_value_length(column))
    if lengths is None or len(lengths) != 1 or lengths.null_count:
        raise BagwiseError(f"Column {name!r} must hold single values, or lists of one length.")
    return [(f"{name}_{i}", pc.list_element(column, i)) for i in range(lengths[0].as_py())]
