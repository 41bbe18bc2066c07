"""The MATLAB layouts of the field, told apart by their shapes and not by their variables' names."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io, sparse

from bagwise.bags import BagData, Bags
from bagwise.bags.data import Reading
from bagwise.readers.grouping import from_rows
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted

_MAX_VALUES_PER_BYTE = 10_000  # beyond what compression or sparsity can explain


def read_matlab(path: Path) -> BagData:
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if io.matlab.matfile_version(file)[0] == 2:
            raise BagwiseError("it is a MATLAB 7.3 file; save it again with save(..., '-v7').")
        variables = {
            k: v for k, v in io.loadmat(file, spmatrix=False).items() if not k.startswith("__")
        }
    for value in variables.values():
        if isinstance(value, io.matlab.MatlabOpaque):
            raise BagwiseError(
                "it holds a MATLAB class object, which only MATLAB can open; save its features, "
                "bag ids and labels as plain arrays."
            )
        if sparse.issparse(value):
            if max(value.shape) > _MAX_VALUES_PER_BYTE * path.stat().st_size:
                raise BagwiseError(f"it declares a matrix of shape {value.shape}.")
            value.check_format(full_check=True)
        elif {"data", "nlab", "ident"} <= set(value.dtype.names or ()):
            return _from_prtools(value[0, 0])
    cells = [name for name, value in variables.items() if _is_cell_of_bags(value)]
    if len(cells) > 1:
        raise BagwiseError(
            f"it holds several sets of bags, {quoted(cells)}; save each in a file of its own."
        )
    return _from_cells(variables.pop(cells[0]), variables) if cells else _from_matrix(variables)


def _is_numeric(value: Any) -> bool:
    return value.dtype.kind in "fiub" and value.ndim == 2


def _is_cell_of_bags(value: Any) -> bool:
    return (
        value.dtype == object
        and value.size > 0
        and _is_numeric(value.flat[0])
        and max(value.flat[0].shape) > 1
    )


def _dense(value: Any) -> Array:
    return np.asarray(value.toarray() if sparse.issparse(value) else value)


def _whole(values: Array) -> Array:
    return values if (values % 1).any() else values.astype(np.int64)


def _from_matrix(variables: dict[str, Any]) -> BagData:
    """One matrix of instances, with a vector of bag ids and one of labels (Andrews and others)."""
    numeric = {name: value for name, value in variables.items() if _is_numeric(value)}
    matrices = [value for value in numeric.values() if min(value.shape) > 1]
    vectors = {
        name: _whole(_dense(v).ravel())
        for name, v in numeric.items()
        if min(v.shape) == 1 < max(v.shape)
    }
    id_names = [
        n for n in vectors if "label" not in n.lower() and ("bag" in n.lower() or "id" in n.lower())
    ]
    if (
        len(matrices) != 1
        or len(id_names) != 1
        or len(vectors[id_names[0]]) not in matrices[0].shape
    ):
        raise BagwiseError(
            f"its variables {quoted(variables)} are neither a cell array of bags nor a matrix with a vector of bag ids."
        )
    ids, labels = vectors.pop(id_names[0]), _only_labels(vectors)
    rows = matrices[0] if matrices[0].shape[0] == len(ids) else matrices[0].T
    if sparse.issparse(rows):
        rows = rows.toarray() if 3 * rows.nnz > np.prod(rows.shape) else rows.tocsr()
    distinct, owners = np.unique(ids, return_inverse=True)
    if labels is not None and len(labels) != len(ids):
        if len(labels) != len(distinct):
            raise BagwiseError(f"it has {len(labels):,} labels for {len(distinct):,} bags.")
        labels = labels[owners]
    return from_rows(rows, ids, labels, "MATLAB")


def _only_labels(candidates: dict[str, Array]) -> Array | None:
    named = [
        name for name in candidates if any(word in name.lower() for word in ("label", "target"))
    ]
    if len(names := named or list(candidates)) > 1:
        raise BagwiseError(f"its labels could be any of the variables {quoted(names)}.")
    return candidates[names[0]] if names else None


def _from_cells(cells: Array, others: dict[str, Any]) -> BagData:
    """A cell a bag. Labels are in a second column of cells, or in a variable of their own."""
    has_own_labels = cells.ndim == 2 and min(cells.shape) > 1
    bags = [_dense(bag) for bag in (cells[:, 0] if has_own_labels else cells.ravel())]
    fitting = {n: _dense(v) for n, v in others.items() if _is_numeric(v) and len(bags) in v.shape}
    labels = (
        np.array([np.max(cell) for cell in cells[:, 1]])[:, None]
        if has_own_labels
        else _only_labels(fitting)
    )
    # Square bags could lie either way, so the whole file decides.
    if len({bag.shape[1] for bag in bags if bag.size}) > 1:
        bags = [bag.T for bag in bags]
    if len({bag.shape[1] for bag in bags if bag.size}) != 1:
        raise BagwiseError("its bags do not share a number of features.")
    sizes = [len(bag) if bag.size else 0 for bag in bags]
    rows, reading = np.concatenate([bag for bag in bags if bag.size]), Reading("MATLAB")
    y, label_names = None, None
    if labels is not None:
        y = _whole(labels if len(labels) == len(bags) else labels.T)
        y, label_names = (
            (y[:, 0], None) if y.shape[1] == 1 else (1 * (y > 0), _label_names(others, y.shape[1]))
        )
    if has_own_labels and np.isin(rows[:, -1], (-1, 0, 1)).all() and min(sizes) > 0:
        highest = np.maximum.reduceat(rows[:, -1], np.cumsum(sizes) - sizes)
        if np.array_equal(highest > 0, np.asarray(y) > 0):
            reading.ignored[str(rows.shape[1])] = "the label, repeated"
            rows = rows[:, :-1]
    return BagData(Bags(rows, sizes), y, label_names=label_names, reading=reading)


def _label_names(variables: dict[str, Any], n_labels: int) -> list[str]:
    for value in variables.values():
        if (
            value.dtype == object
            and value.size == n_labels
            and all(c.dtype.kind == "U" for c in value.flat)
        ):
            return ["".join(cell) for cell in value.flat]
    return [f"label{i + 1}" for i in range(n_labels)]


def _from_prtools(dataset: Any) -> BagData:
    """A data set of PRTools' MIL toolbox: `nlab` counts from 1 into `lablist`."""
    lists = dataset["lablist"]
    classes = (lists[0, 0] if lists.dtype == object else lists).ravel()
    ids = dataset["ident"][0, 0]["milbag"].ravel()
    classes, ids = (
        np.char.strip(v).astype(object) if v.dtype.kind == "U" else _whole(v)
        for v in (classes, ids)
    )
    labels = np.append(None, classes)[dataset["nlab"].ravel().astype(np.int64)]
    return from_rows(_dense(dataset["data"]), ids, labels, "PRTools")
