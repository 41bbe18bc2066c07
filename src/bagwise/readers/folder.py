"""A folder with one file a bag, named after the bag.

slides/
  slide_1.h5     "features", and perhaps "coords"; or .npy, .npz, .csv
  slide_2.h5
  labels.csv     used if no other label table is given
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa

from bagwise.bags import BagData, Bags
from bagwise.bags.data import Reading
from bagwise.bags.sources import PieceSource
from bagwise.readers import bag_files
from bagwise.readers.instance_table import read_instance_table
from bagwise.readers.options import Options
from bagwise.readers.tables import open_table
from bagwise.readers.text import unpacked
from bagwise.readers.workbook import is_workbook
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted
from bagwise.support.progress import track

PICKLES = (".pt", ".pth", ".pkl", ".pickle", ".joblib")

_FORMAT = "one file a bag"
_FILE_COLUMN = "(file name)"


def _is_table(path: Path) -> bool:
    return unpacked(path).suffix.lower() in (".csv", ".tsv", ".parquet")


def _bag_name(path: Path) -> str:
    return unpacked(path).stem


def own_label_table(folder: Path) -> Path | None:
    named = [path for path in sorted(folder.iterdir()) if _bag_name(path).lower() == "labels"]
    return next((path for path in named if _is_table(path) or is_workbook(path)), None)


def read_folder(folder: Path, options: Options) -> BagData:
    tables = (own_label_table(folder), options.labels, options.groups)
    skipped = {Path(table).resolve() for table in tables if isinstance(table, str | PathLike)}
    files = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
    binary = [path for path in files if path.suffix.lower() in bag_files.SUFFIXES]
    paths = binary or [path for path in files if _is_table(path) and path.resolve() not in skipped]
    if not paths:
        raise BagwiseError(f"{folder} holds no .h5, .npy, .npz or .csv files{_hint(files)}.")
    if twice := [name for name, n in Counter(map(_bag_name, paths)).items() if n > 1]:
        raise BagwiseError(f"{folder} has more than one file for the bags {quoted(twice)}.")
    return read_binary_bags(paths) if binary else _read_text_bags(paths, options)


def _hint(files: list[Path]) -> str:
    if any(path.suffix.lower() in PICKLES for path in files):
        return "; .pt and .pkl files are pickles, which can run code, so save them as .h5 or .npy"
    inner = [path.name for path in files if path.is_dir()]
    return f"; name one of its folders, {quoted(inner)}" if inner else ""


def read_binary_bags(paths: list[Path]) -> BagData:
    opened = [bag_files.open_bag_file(path) for path in track(paths, "Opening files", len(paths))]
    pieces, coords = zip(*opened, strict=True)
    width = Counter(piece.shape[1] for piece in pieces).most_common(1)[0][0]
    for path, piece in zip(paths, pieces, strict=True):
        if piece.shape[1] != width:
            raise BagwiseError(
                f"{path} has {piece.shape[1]:,} features, but the other files have {width:,}."
            )
    sizes, ids = [piece.shape[0] for piece in pieces], np.array([p.stem for p in paths], object)
    bags = Bags(PieceSource(pieces), sizes, ids=ids, extras=_joined_coords(coords, sizes))
    return BagData(bags, reading=Reading(_FORMAT))


def _joined_coords(coords: Sequence[Array | None], sizes: list[int]) -> dict[str, Array]:
    """NaN stands in for the coordinates of a file that has none."""
    if not (width := min((part.shape[1] for part in coords if part is not None), default=0)):
        return {}
    parts = [
        np.full((size, width), np.nan) if part is None else part[:, :width]
        for part, size in zip(coords, sizes, strict=True)
    ]
    return {"coords": np.concatenate(parts)}


def _read_text_bags(paths: list[Path], options: Options) -> BagData:
    watched = track(paths, "Reading files", len(paths))
    tables = [open_table(path, None, options.text_columns) for path in watched]
    names = tables[0].cells.column_names
    for path, table in zip(paths, tables, strict=True):
        if differing := set(names) ^ set(table.cells.column_names):
            raise BagwiseError(
                f"{path} and {paths[0]} differ in the columns {quoted(sorted(differing))}."
            )
    columns = {}
    for name in names:
        parts = [chunk for table in tables for chunk in table.cells[name].chunks]
        if len({part.type for part in parts}) > 1:
            parts = [part.cast(pa.string()) for part in parts]
        columns[name] = pa.chunked_array(parts)
    sizes = [table.cells.num_rows for table in tables]
    columns[_FILE_COLUMN] = pa.array(map(_bag_name, paths)).take(
        np.repeat(range(len(paths)), sizes)
    )
    joined = replace(tables[0], cells=pa.table(columns), arena=None)
    return read_instance_table(joined, replace(options, bag=_FILE_COLUMN), _FORMAT)
