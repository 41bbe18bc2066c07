"""Features that users bring: a table or an array, with one row an image."""

from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bagwise.readers.formats.failures import reading
from bagwise.readers.formats.tables import open_table
from bagwise.readers.names import says
from bagwise.readers.schema.cells import decimal_mark, holds_numbers, to_ids, to_numbers
from bagwise.reranking.pool import Pool, as_negatives, as_results, fingerprint
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted
from bagwise.support.spellings import lookup

_NAME_ROLES = ("text", "likely bag", "id")  # file or path, image or sample, and id or index
_ABOUT_THE_SEARCH = ("category", "rank", "position", "relevant")


class _Side(NamedTuple):
    names: list[str]
    categories: list[str] | None
    features: pd.DataFrame
    ignored_columns: list[str]


def read_tables(results: Any, negatives: Any) -> Pool:
    """Without negatives, the results' column `category` divides them."""
    ours = _read_side(results, "results")
    if negatives is None:
        if ours.categories is None:
            raise BagwiseError(
                "The results have no column 'category', so name a table of unrelated images' "
                "features with --negatives."
            )
        images, features = as_results(ours.names, ours.categories), ours.features.to_numpy()
    else:
        theirs = _read_side(negatives, "negatives")
        images = pd.concat([as_results(ours.names), as_negatives(theirs.names)], ignore_index=True)
        features = np.vstack([ours.features, _aligned(theirs.features, ours.features.columns)])
    images["fingerprint"] = [fingerprint(row) for row in features]
    return Pool(images, _narrowed(features), ignored_columns=ours.ignored_columns)


def open_named_table(source: Any) -> Any:
    """The table's cells. A data frame's index counts as a column, unless it numbers the rows."""
    if isinstance(source, pd.DataFrame | pd.Series) and source.index.inferred_type == "string":
        source = source.rename_axis(source.index.name or "name")
    return open_table(source).cells


def find_name_column(cells: Any) -> str | None:
    """The column that its heading marks as the images' names, or else the first one of text."""
    columns = [name for name in cells.column_names if name.casefold() not in _ABOUT_THE_SEARCH]
    worded = [name for name in columns if not holds_numbers(cells[name])]
    marked = [name for role in _NAME_ROLES for name in columns if says(name, role)]
    ranked = [name for name in marked if name in worded] + marked + worded
    return next((name for name in ranked if not says(name, "label")), None)


def texts_of(cells: Any, column: str) -> list[str]:
    coded = to_ids(cells[column])
    if (coded.codes < 0).any():
        raise BagwiseError(f"Column {column!r} is blank in data row {coded.codes.argmin() + 1:,}.")
    return [str(value) for value in coded.values()]


def _read_side(source: Any, side: str) -> _Side:
    if isinstance(source, str | PathLike) and Path(source).suffix.lower() == ".npy":
        with reading(Path(source)):
            source = np.load(source, allow_pickle=False)
    read = _from_array(source, side) if isinstance(source, np.ndarray) else _from_table(source)
    if read.features.empty:
        raise BagwiseError(f"The {side} hold no numeric features.")
    unusable = ~np.isfinite(read.features.to_numpy())
    if unusable.any():
        row, column = np.unravel_index(unusable.argmax(), unusable.shape)
        raise BagwiseError(
            f"In the {side}, feature {read.features.columns[column]!r} of "
            f"{read.names[row]!r} is blank or infinite."
        )
    return read


def _from_array(array: Array, side: str) -> _Side:
    if array.ndim != 2 or array.dtype.kind not in "fiub":
        raise BagwiseError(
            f"The {side} must be a 2-D array of numbers with one row an image, "
            f"not {array.dtype} of shape {array.shape}."
        )
    columns = [str(i + 1) for i in range(array.shape[1])]
    return _Side(_row_numbers(len(array)), None, pd.DataFrame(array, columns=columns), [])


def _from_table(source: Any) -> _Side:
    cells = open_named_table(source)
    name_column, category_column = find_name_column(cells), lookup("category", cells.column_names)
    others = [name for name in cells.column_names if name not in (name_column, category_column)]
    numeric = {name: cells[name] for name in others if _is_feature(name, cells[name])}
    decimal = decimal_mark(numeric)
    numbers = {name: to_numbers(cell, name, decimal).to_numpy() for name, cell in numeric.items()}
    return _Side(
        texts_of(cells, name_column) if name_column else _row_numbers(cells.num_rows),
        texts_of(cells, category_column) if category_column else None,
        pd.DataFrame(numbers),
        [name for name in others if name not in numeric],
    )


def _is_feature(name: str, column: Any) -> bool:
    has_role = name.casefold() in _ABOUT_THE_SEARCH or says(name, "label", *_NAME_ROLES)
    return not has_role and holds_numbers(column)


def _row_numbers(n_rows: int) -> list[str]:
    return [str(row) for row in range(n_rows)]


def _aligned(negatives: pd.DataFrame, columns: pd.Index) -> pd.DataFrame:
    if len(negatives.columns) != len(columns):
        raise BagwiseError(
            f"The results have {len(columns):,} features, "
            f"but the negatives have {len(negatives.columns):,}."
        )
    if len(missing := columns.difference(negatives.columns, sort=False)):
        raise BagwiseError(f"The negatives lack the results' features {quoted(missing)}.")
    return negatives[columns]


def _narrowed(features: Array) -> Array:
    """Centred and in one common unit, which changes no ranking and makes float32 safe."""
    scaled = features / (max(float(features.max()), -float(features.min())) or 1.0)
    scaled -= scaled.mean(axis=0)
    return np.ascontiguousarray(scaled, np.float32)
