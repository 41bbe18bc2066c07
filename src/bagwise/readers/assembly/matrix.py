"""The features as one matrix, bag after bag."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from bagwise.bags.schema import FEATURE_ROLES, Schema
from bagwise.bags.sources import PieceSource, RowSource
from bagwise.readers.formats.source import Cells
from bagwise.readers.names import expand
from bagwise.readers.options import Options, Trained
from bagwise.readers.schema.cells import decimal_mark, to_categories, to_numbers
from bagwise.readers.schema.fields import Tables
from bagwise.support.arrays import Array, Matrix
from bagwise.support.threads import thread_map

_TILE_VALUES = 2**20  # turning columns into rows is quick only within the cache


@dataclass(frozen=True)
class Features:
    rows: Matrix | RowSource
    names: list[str] | None
    categories: dict[str, list[str]]
    n_missing: int


def from_columns(
    tables: Tables, schema: Schema, trained: Trained, order: Array | slice
) -> Features:
    """`order` puts the table's rows bag after bag."""
    columns = schema.having(*FEATURE_ROLES)
    names = [column.name for column in columns]
    is_known = trained.features is not None and len(trained.features) == len(names)
    names = list(trained.features or ()) if is_known else names
    numeric = {c.name: tables.field(c).cells for c in columns if c.role == "feature"}
    decimal = tables.decimal or decimal_mark(numeric)
    cells, categories, blanks = {}, {}, tables.blanks.of_features
    for name, column in zip(names, columns, strict=True):
        field = tables.field(column)
        if column.role == "feature":
            cells[name] = to_numbers(field.cells, field.name, decimal, blanks)
        else:
            exact = field.name in field.link.table.categorical
            coded = to_categories(field.cells, blanks, exact)
            categories[name] = coded.levels.tolist()
            cells[name] = pa.array(coded.codes.astype(np.float32), mask=coded.codes < 0)
    matrix, n_missing = _to_matrix(cells, order)
    # Without names, a model takes the features of any later table by their positions.
    is_named = schema.has_header or is_known or categories
    return Features(matrix, names if is_named else None, categories, n_missing)


def _to_matrix(columns: Mapping[str, Cells], order: Array | slice) -> tuple[Array, int]:
    table = pa.table(dict(columns))
    narrow = all(kind == pa.float32() for kind in table.schema.types)
    matrix = np.empty(table.shape, np.float32 if narrow else np.float64)
    places = None if isinstance(order, slice) else np.argsort(order)

    def copy(tile: tuple[int, Any]) -> int:
        start, batch = tile
        values = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
        missing = ~np.isfinite(values)
        n_missing = np.count_nonzero(missing)
        rows = slice(start, start + len(batch))
        filled = np.where(missing, np.nan, values) if n_missing else values
        matrix[rows if places is None else places[rows]] = filled
        return int(n_missing)

    batches = [b for b in table.to_batches(max(64, _TILE_VALUES // table.num_columns)) if len(b)]
    starts = np.cumsum([0, *map(len, batches)]).tolist()
    return matrix, sum(thread_map(copy, list(zip(starts, batches, strict=False))))


def from_matrix(
    tables: Tables, options: Options, runs: Array | slice, order: Array | slice
) -> Features:
    """`runs` puts the files bag after bag, and `order` the instances."""
    source = tables.source
    if isinstance(source.matrix, PieceSource):
        pieces = source.matrix.pieces
        return Features(PieceSource([pieces[i] for i in np.arange(len(pieces))[runs]]), None, {}, 0)
    matrix: Matrix = source.matrix
    names = None if source.feature_names is None else list(source.feature_names)
    if names is not None and (options.features or options.ignore):
        ignored = set(expand(options.ignore, names, required=False))
        positions = {name: position for position, name in enumerate(names)}
        names = [name for name in expand(options.features, names) or names if name not in ignored]
        matrix = matrix[:, [positions[name] for name in names]] if names != [*positions] else matrix
    matrix = matrix if isinstance(order, slice) else matrix[order]
    values = matrix.data if sparse.issparse(matrix) else matrix
    if not (n_missing := values.size - int(np.count_nonzero(np.isfinite(values)))):
        return Features(matrix, names, {}, 0)
    matrix = matrix.copy()  # it may be the user's own
    values = matrix.data if sparse.issparse(matrix) else matrix
    values[np.isinf(values)] = np.nan
    return Features(matrix, names, {}, n_missing)
