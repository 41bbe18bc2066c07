"""`read_bags`: choose the reader that a source needs, then settle its labels."""

import errno
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bagwise.bags import BagData
from bagwise.readers import bag_files, three_files
from bagwise.readers.arff import parse_arff
from bagwise.readers.c45 import parse_c45
from bagwise.readers.delimited import decode
from bagwise.readers.failures import reading
from bagwise.readers.folder import own_label_table, read_binary_bags, read_folder
from bagwise.readers.instance_table import read_instance_table
from bagwise.readers.labelling import join_labels, settle_labels
from bagwise.readers.mill import read_mill
from bagwise.readers.options import Options
from bagwise.readers.records import read_records
from bagwise.readers.screening import check_for_leaks
from bagwise.readers.tables import open_table, opener
from bagwise.support.errors import BagwiseError

Names = str | Sequence[str] | None


def read_bags(
    source: Any,
    *,
    bag: str | None = None,
    label: Names = None,
    group: str | None = None,
    labels: Any = None,
    sheet: str | None = None,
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
    labels : path or data frame
        A second table with the labels, joined on the bag id or on the group.
    sheet : str
        The sheet of a workbook.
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
        bag=bag, label=_listed(label), group=group, labels=labels, sheet=sheet,
        features=_listed(features), ignore=_listed(ignore), keep=_listed(keep),
        instance_label=instance_label, instance_id=instance_id, decimal=decimal, cutoff=cutoff,
    )  # fmt: skip
    if for_model is not None:
        options = _for_model(options, for_model)
    return read_with(source, options)


def read_with(source: Any, options: Options) -> BagData:
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if (
            path.is_dir()
            and not three_files.is_at(path)
            and options.wants_labels
            and options.labels is None
        ):
            options = replace(options, labels=own_label_table(path))
        data = _read_path(path, options)
    else:
        data = read_instance_table(open_table(source), options, "data frame")
    if not options.wants_labels:
        return replace(data, y=None, label_names=None)
    data = settle_labels(
        data if options.labels is None else join_labels(data, options), options.cutoff
    )
    if data.y is not None and "bag" in data.reading.columns:
        check_for_leaks(
            data, [*options.keep, *(name for name in options.features if "*" not in name)]
        )
    return data


def _listed(names: Names) -> list[str]:
    return (
        [names]
        if isinstance(names, str)
        else [str(name) for name in (() if names is None else names)]
    )


def _for_model(options: Options, model: Any) -> Options:
    first = model.steps[0][1] if hasattr(model, "steps") else model
    names = getattr(first, "feature_names_in_", None)
    return replace(
        options,
        wants_labels=False,
        model_features=None if names is None else list(names),
        model_width=getattr(first, "n_features_in_", None),
        model_categories=list(getattr(first, "categories_", ())),
        remembered=getattr(model, "columns_", {}),
    )


def _read_path(path: Path, options: Options) -> BagData:
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    folder = path.parent if path.name == three_files.NAMES[0] else path
    if three_files.is_at(folder):
        with reading(folder):
            return three_files.read_three_files(folder)
    if path.is_dir():
        return read_folder(path, options)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in bag_files.SUFFIXES:
        return read_binary_bags([path])
    if suffix in (".pt", ".pth", ".pkl", ".pickle", ".joblib"):
        raise BagwiseError(f"{path} is a pickle, which can run code; save it as .h5, .npy or .csv.")
    if suffix in (".arff", ".dat", ".data", ".names", ".mat"):
        with reading(path):
            if data := _read_field_format(path, suffix, options):
                return data
    return read_instance_table(
        open_table(path, options.sheet, options.named_columns), options, "table"
    )


def _read_field_format(path: Path, suffix: str, options: Options) -> BagData | None:
    if suffix == ".mat":
        from bagwise.readers.matlab import read_matlab

        return read_matlab(path)
    if suffix in (".data", ".names") and path.with_suffix(".names").exists():
        records = parse_c45(_text(path.with_suffix(".data")), _text(path.with_suffix(".names")))
        return read_records(records, options, "C4.5")
    text = _text(path)
    if suffix == ".arff" or "@attribute" in text[:100_000].lower():
        return read_records(
            parse_arff(text, path), options, "ARFF" if suffix == ".arff" else "KEEL"
        )
    return read_mill(text, options.model_width) if suffix == ".data" and not options.bag else None


def _text(path: Path) -> str:
    with opener(path)() as file:
        return str(decode(file.read()))
