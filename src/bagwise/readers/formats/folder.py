"""A folder's files as one source: binary files with one bag each, or tables."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from bagwise.bags.schema import Role
from bagwise.bags.sources import PieceSource
from bagwise.readers.formats.bag_files import BagFile, open_bag_file
from bagwise.readers.formats.failures import EmptyTableError
from bagwise.readers.formats.layouts import Layout, stem
from bagwise.readers.formats.provenance import provenance
from bagwise.readers.formats.source import Source, Table, whole_if_possible
from bagwise.readers.formats.tables import open_table
from bagwise.readers.names import unused_name
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted
from bagwise.support.progress import track

_FORMAT = "one file a bag"
_MAX_AXES = 4


def read_folder(layout: Layout, text_columns: Sequence[str]) -> Source:
    read = _read_tables(layout, text_columns) if layout.holds_tables else _read_binary(layout)
    return replace(read, unused={**layout.unused, **read.unused})


def _places(paths: Sequence[Path]) -> dict[str, Array]:
    """Each file's id, and its subfolder if these differ. An id has the subfolder if it needs it."""
    top = os.path.commonpath([path.parent for path in paths])
    folders = [path.parent.relative_to(top).parts for path in paths]
    ids = [stem(path) for path in paths]
    if len(set(ids)) < len(ids):
        ids = ["/".join([*parts, name]) for parts, name in zip(folders, ids, strict=True)]
    if twice := [name for name, n in Counter(ids).items() if n > 1]:
        raise BagwiseError(
            f"{top or 'The folder'} has more than one file for the bags {quoted(twice)}; "
            "keep one kind of file in it."
        )
    columns: dict[str, Any] = {"file": ids}
    if any(folders):
        columns["folder"] = ["/".join(parts) or None for parts in folders]
    return {name: np.array(values, object) for name, values in columns.items()}


def _set_aside_empty(
    places: dict[str, Array], sizes: Iterable[int]
) -> tuple[Array, dict[str, Array], list[str]]:
    """Which files have instances, their places, and the ids of the others."""
    filled = np.array(list(sizes)) > 0
    if not filled.any():
        raise BagwiseError(f"The files {quoted(places['file'])} have no instances.")
    kept = {name: values[filled] for name, values in places.items()}
    return np.flatnonzero(filled), kept, places["file"][~filled].tolist()


def _read_binary(layout: Layout) -> Source:
    watched = track(layout.files, "Opening files", len(layout.files))
    files = [_open(path, layout) for path in watched]
    kept, columns, empty = _set_aside_empty(
        _places(layout.files), (file.features.shape[0] for file in files)
    )
    files, paths = [files[i] for i in kept], [layout.files[i] for i in kept]
    origins = [provenance(path, file.attributes) for path, file in zip(paths, files, strict=True)]
    _agreed(paths, [file.features.shape[1] for file in files], "{:,} features")
    encoder = _agreed(paths, [origin.encoder for origin in origins], "the encoder {!r}")

    sizes = np.array([file.features.shape[0] for file in files])
    extras = {}
    if (coords := _of_instances(files, "coords")) is not None:
        extras["coords"] = coords
        if any(origin.side for origin in origins):
            sides = np.array([origin.side for origin in origins], float)
            extras["patch_size"] = np.repeat(whole_if_possible(sides), sizes)
    roles: dict[str, Role] = {}
    if any("label" in file.companions for file in files):
        labels = [file.companions.get("label", np.array([np.nan])).item() for file in files]
        columns["label"], roles["label"] = np.array(labels), "label"
    instance_labels = _of_instances(files, "instance labels")
    if instance_labels is not None and (instance_labels == 0).any():  # beside 0, −1 is unknown
        instance_labels = np.where(instance_labels < 0, np.nan, instance_labels)
    return Source(
        _FORMAT,
        Table(pa.table({name: pa.array(v, from_pandas=True) for name, v in columns.items()})),
        roles,
        PieceSource([file.features for file in files]),
        sizes=sizes,
        extras=extras,
        instance_labels=None if instance_labels is None else instance_labels[:, 0],
        file="file",
        folder="folder" if "folder" in columns else None,
        empty=empty,
        unused={name: "other arrays in the files" for file in files for name in file.unused},
        encoder=encoder,
        patch_size=", ".join(sorted({o.patch_size for o in origins if o.patch_size})) or None,
    )


def _open(path: Path, layout: Layout) -> BagFile:
    """With its companions from other files, and each companion with one row an instance."""
    file = open_bag_file(path)
    if not (n_rows := file.features.shape[0]):
        return file
    beside = {kind: open_bag_file(own).features[:] for kind, own in layout.companions[path].items()}
    companions, unused = {}, list(file.unused)
    for kind, values in {**beside, **file.companions}.items():
        kind = "instance labels" if kind == "label" and 1 < values.size == n_rows else kind
        values = values if kind == "coords" else values.reshape(-1, 1)
        if len(values) == (1 if kind == "label" else n_rows) and values.shape[1] <= _MAX_AXES:
            companions[kind] = values
        elif kind != "coords" or n_rows == 1:  # a slide's one vector keeps its patches' coords
            unused.append(kind)
        else:
            raise BagwiseError(
                f"{path} has {n_rows:,} instances but coords of shape {values.shape}."
            )
    return replace(file, companions=companions, unused=unused)


def _agreed(paths: Sequence[Path], values: Sequence[Any], wording: str) -> Any:
    """The one value of all the files that have one."""
    counts = Counter(value for value in values if value is not None)
    usual = max(counts, key=counts.__getitem__, default=None)
    for path, value in zip(paths, values, strict=True):
        if value not in (usual, None):
            raise BagwiseError(
                f"{path} has {wording.format(value)}, but {paths[values.index(usual)]} has "
                f"{wording.format(usual)}; name a folder with one kind of features."
            )
    return usual


def _of_instances(files: Sequence[BagFile], kind: str) -> Array | None:
    """NaN stands in for the values of a file that has none."""
    widths = [file.companions[kind].shape[1] for file in files if kind in file.companions]
    if not widths:
        return None
    parts = [
        file.companions[kind][:, : min(widths)]
        if kind in file.companions
        else np.full((file.features.shape[0], min(widths)), np.nan)
        for file in files
    ]
    return np.concatenate(parts)


def _read_tables(layout: Layout, text_columns: Sequence[str]) -> Source:
    watched = track(layout.files, "Reading files", len(layout.files))
    opened = [_table_or_none(path, text_columns) for path in watched]
    kept, places, empty = _set_aside_empty(_places(layout.files), (1 * bool(t) for t in opened))
    tables, paths = list(filter(None, opened)), [layout.files[i] for i in kept]
    names = tables[0].names
    for path, table in zip(paths, tables, strict=True):
        if differing := set(names) ^ set(table.names):
            raise BagwiseError(
                f"{path} and {paths[0]} differ in the columns {quoted(sorted(differing))}; "
                "if one of them holds the labels, name it with --labels."
            )
    columns = {}
    for name in names:
        parts = [chunk for table in tables for chunk in table.cells[name].chunks]
        if len({part.type for part in parts}) > 1:
            parts = [part.cast(pa.string()) for part in parts]
        columns[name] = pa.chunked_array(parts)
    added = _partitions(paths) if layout.is_one_table else places
    own = {name: unused_name(name, names) for name in added}
    owners = np.repeat(np.arange(len(tables)), [table.cells.num_rows for table in tables])
    columns |= {own[name]: pa.array(values).take(owners) for name, values in added.items()}
    table = replace(tables[0], cells=pa.table(columns))
    if layout.is_one_table:
        return Source("table in parts", table)
    return Source(_FORMAT, table, file=own["file"], folder=own.get("folder"), empty=empty)


def _table_or_none(path: Path, text_columns: Sequence[str]) -> Table | None:
    try:
        return open_table(path, None, text_columns)
    except BagwiseError as error:
        if not isinstance(error.__cause__, EmptyTableError):
            raise
    return None


def _partitions(paths: Sequence[Path]) -> dict[str, Any]:
    """The columns that Spark and Arrow move into folder names, as in `slide=a/part-0.parquet`."""
    pairs = [[part.split("=", 1) for part in path.parent.parts if "=" in part] for path in paths]
    values = [{name: unquote(value) for name, value in own} for own in pairs]
    return {name: [own.get(name) for own in values] for name in values[0]}
