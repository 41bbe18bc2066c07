"""`read_bags`: choose the reader that a source needs, then settle its labels."""

import errno
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bagwise.bags import BagData
from bagwise.bags.sources import MatrixSource
from bagwise.readers import bag_files, folder, three_files
from bagwise.readers.arff import parse_arff
from bagwise.readers.c45 import parse_c45
from bagwise.readers.failures import reading
from bagwise.readers.instance_table import read_instance_table
from bagwise.readers.label_table import join_groups, join_labels
from bagwise.readers.labelling import settle_labels
from bagwise.readers.leaks import check_for_leaks
from bagwise.readers.mill import read_mill
from bagwise.readers.options import Options, Trained
from bagwise.readers.positions import feature_columns
from bagwise.readers.records import read_records
from bagwise.readers.tables import open_table
from bagwise.readers.text import read_lines, unpacked
from bagwise.readers.workbook import is_workbook
from bagwise.support.errors import BagwiseError

Names = str | Iterable[str] | None


def read_bags(
    source: Any,
    *,
    bag: str | None = None,
    label: Names = None,
    group: str | None = None,
    labels: Any = None,
    groups: Any = None,
    sheet: str | None = None,
    labels_sheet: str | None = None,
    features: Names = None,
    ignore: Names = None,
    keep: Names = None,
    instance_label: str | None = None,
    instance_id: str | None = None,
    decimal: str | None = None,
    cutoff: float | None = None,
    for_model: Any = None,
) -> BagData:
    """Read bags from a table, a folder with one file a bag, or one of the field's formats.

    Columns that are not named here are found where there is one sensible reading, and
    `BagData.describe` tells what was taken for what.

    Parameters
    ----------
    source : path, or a pandas or polars data frame
    bag, label, group : str
        The columns of bag ids, labels (a list for multi-label data) and groups.
    labels : path, data frame, series or dict
        A second table with the labels, joined on the bag id or on the group.
    groups : path, data frame, series or dict
        A table with each bag's group, for when `labels` has one row a group.
    sheet, labels_sheet : str
        The sheet of a workbook. `sheet` serves for `labels` if only that is a workbook.
    features, ignore, keep : lists of names or patterns such as ``"f*"``
        Use only these columns; leave these out; use these although they look like ids or leaks.
    instance_label, instance_id : str
        Columns that describe instances and are not features.
    decimal : "." or ","
    cutoff : float
        Label a bag 1 if its numeric label is at least this, and 0 otherwise.
    for_model : fitted model
        Read the bags for this model to score: with its features, and with or without labels.
    """
    if decimal not in (None, ".", ","):
        raise BagwiseError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
    options = Options(
        bag=_name(bag),
        label=_listed(label),
        group=_name(group),
        labels=labels,
        groups=groups,
        sheet=sheet,
        labels_sheet=labels_sheet or (None if is_workbook(source) else sheet),
        features=_listed(features),
        ignore=_listed(ignore),
        keep=_listed(keep),
        instance_label=_name(instance_label),
        instance_id=_name(instance_id),
        decimal=decimal,
        cutoff=cutoff,
        wants_labels=for_model is None,
        trained=Trained.of(for_model),
    )
    if not isinstance(source, str | os.PathLike):
        data = read_instance_table(open_table(source), options, "data frame")
        return _labelled(data, options)
    path = Path(source)
    if labels is None and path.is_dir() and not three_files.is_at(path):
        options = replace(options, labels=folder.own_label_table(path))
    data = _read_path(path, options)
    return _labelled(data if _has_columns(data) else _without_columns(data, options), options)


def _name(column: object) -> str | None:
    return None if column is None else str(column)


def _listed(names: Names) -> list[str]:
    if names is None:
        return []
    return [str(names)] if isinstance(names, str | int) else [str(name) for name in names]


def _read_path(path: Path, options: Options) -> BagData:
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    place = path.parent if path.name == three_files.NAMES[0] else path
    if three_files.is_at(place):
        with reading(place):
            return three_files.read_three_files(place)
    if path.is_dir():
        return folder.read_folder(path, options)
    if path.suffix.lower() in bag_files.SUFFIXES:
        return folder.read_binary_bags([path])
    suffix = unpacked(path).suffix.lower()
    if suffix in folder.PICKLES:
        raise BagwiseError(f"{path} is a pickle, which can run code; save it as .h5, .npy or .csv.")
    if suffix in (".arff", ".dat", ".data", ".names", ".mat"):
        with reading(path):
            if data := _read_field_format(path, suffix, options):
                return data
    table = open_table(path, options.sheet, options.text_columns)
    return read_instance_table(table, options, "table")


def _read_field_format(path: Path, suffix: str, options: Options) -> BagData | None:
    """None for a `.dat` or `.data` file that is a plain table."""
    if suffix == ".mat":
        from bagwise.readers.matlab import read_matlab

        return read_matlab(path)
    names = unpacked(path).with_suffix(".names")
    if suffix in (".data", ".names") and names.exists():
        rows = read_lines(path if suffix == ".data" else path.with_suffix(".data"))
        return read_records(parse_c45(rows, read_lines(names)), options, "C4.5")
    lines = read_lines(path)
    if suffix == ".arff" or any(line.lower().startswith("@attribute") for line in lines[:1000]):
        return read_records(
            parse_arff(lines, path), options, "KEEL" if suffix == ".dat" else "ARFF"
        )
    return (
        read_mill(lines, options.trained.width) if suffix == ".data" and not options.bag else None
    )


def _has_columns(data: BagData) -> bool:
    return "bag" in data.reading.columns


def _without_columns(data: BagData, options: Options) -> BagData:
    """Finish a source of bare matrices. An option that could have no effect on it is refused."""
    idle = ["features", "ignore", "instance_label", "instance_id"]
    if options.wants_labels and options.labels is None and options.groups is None:
        idle += ["bag", "label", "group"]
    if given := next((name for name in idle if getattr(options, name)), None):
        raise BagwiseError(
            f"--{given.replace('_', '-')} names a column, but this source "
            f"({data.reading.format}) has none; labels and groups can come from --labels."
        )
    if isinstance(source := data.bags.source, MatrixSource):
        values = source.matrix.data if source.is_sparse else source.matrix
        data.reading.n_missing_values = int(np.isnan(values).sum())
    return data


def _labelled(data: BagData, options: Options) -> BagData:
    if not options.wants_labels:
        return replace(data, y=None, instance_y=None, label_names=None)
    features = feature_columns(data) if _has_columns(data) else None
    if options.groups is not None:
        data = join_groups(data, options)
    if options.labels is not None:
        data = join_labels(data, options)
    data = settle_labels(data, options.cutoff)
    if data.y is not None and features is not None:
        check_for_leaks(data.bags, data.y, features, options.vouched_for(features))
    return data
