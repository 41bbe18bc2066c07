"""The MATLAB layouts of the field, told apart by their shapes and not by their variables' names."""

import math
import warnings
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import io, sparse

from bagwise.bags.schema import Role
from bagwise.bags.sources import float_dtype, stack
from bagwise.readers.formats.mat_structure import check_structure
from bagwise.readers.formats.source import Source, Table, from_rows, whole_if_possible
from bagwise.readers.names import unused_name
from bagwise.support.arrays import Array, Matrix
from bagwise.support.errors import BagwiseError, quoted

_MAX_LABEL_CELLS = 10**8
_MAX_LABELS = 10**4
_OTHER = "other variables"


def read_matlab(path: Path) -> Source:
    variables = _load(path)
    for value in variables.values():
        if {"data", "nlab", "ident"} <= set(value.dtype.names or ()):
            return _from_prtools(value[0, 0])
    cells = [name for name, value in variables.items() if _is_cell_of_bags(value)]
    if len(cells) > 1:
        raise BagwiseError(
            f"it holds several sets of bags, {quoted(cells)}; save each in a file of its own."
        )
    return _from_cells(variables.pop(cells[0]), variables) if cells else _from_matrix(variables)


def _load(path: Path) -> dict[str, Any]:
    content = path.read_bytes()
    version, _ = io.matlab.matfile_version(BytesIO(content))
    if version != 1:
        name = "7.3" if version == 2 else "4"
        raise BagwiseError(f"it is a MATLAB {name} file, if any; save it with save(..., '-v7').")
    check_structure(content)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        variables = io.loadmat(BytesIO(content), spmatrix=False)
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _is_numeric(value: Any) -> bool:
    return value.dtype.kind in "fiub" and value.ndim == 2


def _is_cell_of_bags(value: Any) -> bool:
    return (
        value.dtype == object
        and value.size > 0
        and _is_numeric(value.flat[0])
        and max(value.flat[0].shape) > 1
    )


def _matrix(value: Any) -> Matrix:
    """Dense, unless it is sparse in fact and not only in form."""
    if not sparse.issparse(value):
        return value
    value.check_format(full_check=True)
    if (np.diff(value.indptr) < 0).any():  # which that check skips if the last pointer is 0
        raise BagwiseError("one of its sparse matrices is damaged.")
    return value.toarray() if 3 * value.nnz > math.prod(value.shape) else value.tocsr()


def _codes(value: Any) -> Array:
    """Labels or ids. MATLAB stores them as floats or as the narrowest integers that fit."""
    value = _matrix(value)
    return whole_if_possible(
        np.asarray(value.toarray() if sparse.issparse(value) else value, float)
    )


def _words(value: Any) -> Array | None:
    """The texts in a vector of cells or in the rows of a character matrix, if it is either."""
    if value.dtype.kind == "U":
        return np.char.strip(value.ravel()).astype(object)
    is_vector = value.dtype == object and 0 < value.size == max(value.shape)
    if is_vector and all(cell.dtype.kind == "U" for cell in value.flat):
        return np.array(["".join(cell.flat) for cell in value.flat], object)
    return None


def _lists_of_words(variables: dict[str, Any]) -> dict[str, Array]:
    found = {name: _words(value) for name, value in variables.items()}
    return {name: words for name, words in found.items() if words is not None and len(words) > 1}


def _from_matrix(variables: dict[str, Any]) -> Source:
    """One matrix of instances, with a vector of bag ids and one of labels (Andrews and others)."""
    numeric = {name: value for name, value in variables.items() if _is_numeric(value)}
    matrices = [value for value in numeric.values() if min(value.shape) > 1]
    vectors = {n: _codes(v).ravel() for n, v in numeric.items() if min(v.shape) == 1 < max(v.shape)}
    vectors |= _lists_of_words(variables)
    id_names = [
        n for n in vectors if "label" not in n.lower() and ("bag" in n.lower() or "id" in n.lower())
    ]
    if (
        len(matrices) != 1
        or len(id_names) != 1
        or len(vectors[id_names[0]]) not in matrices[0].shape
    ):
        raise BagwiseError(
            f"its variables {quoted(variables)} are neither a cell array of bags "
            "nor a matrix with a vector of bag ids."
        )
    ids = vectors.pop(id_names[0])
    rows = _matrix(matrices[0] if matrices[0].shape[0] == len(ids) else matrices[0].T)
    distinct, owners = np.unique(ids, return_inverse=True)
    fitting = {
        name: vector
        for name, vector in vectors.items()
        if vector.dtype != object or len(vector) in (len(ids), len(distinct))
    }
    name = _only_labels(fitting)
    labels = None if name is None else vectors[name]
    if labels is not None and len(labels) != len(ids):
        if len(labels) != len(distinct):
            raise BagwiseError(f"it has {len(labels):,} labels for {len(distinct):,} bags.")
        labels = labels[owners]
    others = [
        n for n, v in variables.items() if v is not matrices[0] and n not in (name, *id_names)
    ]
    return replace(from_rows(rows, ids, labels, "MATLAB"), unused=dict.fromkeys(others, _OTHER))


def _only_labels(candidates: dict[str, Any]) -> str | None:
    named = [
        name for name in candidates if any(word in name.lower() for word in ("label", "target"))
    ]
    if len(names := named or list(candidates)) > 1:
        raise BagwiseError(
            f"its labels could be any of the variables {quoted(names)}; name one 'labels'."
        )
    return names[0] if names else None


def _from_cells(cells: Array, others: dict[str, Any]) -> Source:
    """A cell a bag. Labels are in a second column of cells, or in a variable of their own."""
    has_own_labels = cells.ndim == 2 and min(cells.shape) > 1
    rows, sizes = _stacked(list(cells[:, 0] if has_own_labels else cells.ravel()))
    words = _lists_of_words(others)
    if has_own_labels:
        name, labels = None, _words(cells[:, 1])
        if labels is None:
            labels = np.array([[_codes(cell).max()] for cell in cells[:, 1]])
    else:
        numeric = {n: v for n, v in others.items() if _is_numeric(v) and len(sizes) in v.shape}
        worded = {n: v for n, v in words.items() if len(v) == len(sizes) > len(set(v))}
        worded |= {n: v for n, v in words.items() if len(v) == len(sizes) and "label" in n.lower()}
        name = _only_labels(numeric or worded)
        labels = None if name is None else (numeric or worded)[name]
    unused = {other: _OTHER for other in others if other != name}
    columns = {} if labels is None else _label_columns(labels, len(sizes), words)
    y = columns.get("label")
    if y is not None and y.dtype != object and _ends_with_label(rows, sizes, y):
        unused[f"column {rows.shape[1]}"] = "the label, repeated"
        rows = rows[:, :-1]
    roles: dict[str, Role] = dict.fromkeys(columns, "label")
    bag = unused_name("bag", columns)
    table = Table(pa.table({bag: np.arange(len(sizes))} | columns))
    return Source("MATLAB", table, roles | {bag: "bag"}, rows, sizes=sizes, unused=unused)


def _label_columns(labels: Any, n_bags: int, words: dict[str, Array]) -> dict[str, Array]:
    if labels.dtype == object:
        return {"label": labels}
    if math.prod(labels.shape) > min(_MAX_LABEL_CELLS, _MAX_LABELS * n_bags):
        raise BagwiseError(f"it declares labels of shape {labels.shape}.")
    y = _codes(labels if labels.shape[0] == n_bags else labels.T)
    if y.shape[1] == 1:
        return {"label": y[:, 0]}
    numbered = [f"label{i + 1}" for i in range(y.shape[1])]
    names = next((v for v in words.values() if len(v) == len(set(v)) == y.shape[1]), numbered)
    return dict(zip(names, np.ascontiguousarray(y.T), strict=True))


def _stacked(cells: list[Any]) -> tuple[Matrix, Array]:
    for number, cell in enumerate(cells, 1):
        if not _is_numeric(cell) or 0 in cell.shape:
            raise BagwiseError(f"bag {number:,} is empty, or not a matrix of numbers.")
    if (
        len({cell.shape[1] for cell in cells}) > 1
    ):  # square bags could lie either way, so all decide
        cells = [cell.T for cell in cells]
    if len({cell.shape[1] for cell in cells}) > 1:
        raise BagwiseError("its bags do not share a number of features.")
    bags = list(map(_matrix, cells))
    dtype = float_dtype(*{bag.dtype for bag in bags})
    rows = stack(bags, dtype, any(map(sparse.issparse, bags)))
    return rows, np.array([bag.shape[0] for bag in bags])


def _ends_with_label(rows: Matrix, sizes: Array, y: Array) -> bool:
    """Whether the last column holds the bag's label, or instance labels that add up to it."""
    last, starts = _codes(rows[:, -1:]).ravel(), np.cumsum(sizes) - sizes
    if np.array_equal(last, np.repeat(y, sizes)):
        return True
    if not np.isin(np.append(last, y), (-1, 0, 1)).all() or not last.any():
        return False
    return np.array_equal(np.maximum.reduceat(last, starts) > 0, y > 0)


def _from_prtools(dataset: Any) -> Source:
    """A data set of PRTools' MIL toolbox: `nlab` counts from 1 into `lablist`."""
    lists = dataset["lablist"]
    classes = (lists[0, 0] if lists.dtype == object else lists).ravel()
    ids = dataset["ident"][0, 0]["milbag"].ravel()
    classes, ids = (
        np.char.strip(v).astype(object) if v.dtype.kind == "U" else _codes(v)
        for v in (classes, ids)
    )
    labels = np.array([None, *classes])[dataset["nlab"].ravel().astype(np.int64)]  # 0 is none
    return from_rows(_matrix(dataset["data"]), ids, labels, "PRTools")
