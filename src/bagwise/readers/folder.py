"""A folder with one file a bag, named after the bag.

slides/
  slide_1.h5     "features", and perhaps "coords"; or .npy, .npz, .csv
  slide_2.h5
  labels.csv     used if no other label table is given
"""

from collections import Counter
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa

from bagwise.bags import BagData, Bags
from bagwise.bags.data import Reading
from bagwise.bags.sources import PieceSource
from bagwise.readers import bag_files
from bagwise.readers.delimited import Table
from bagwise.readers.instance_table import read_instance_table
from bagwise.readers.options import Options
from bagwise.readers.tables import open_table
from bagwise.support.errors import BagwiseError, quoted
from bagwise.support.progress import track

_FILE_COLUMN = "(file name)"


def own_label_table(folder: Path) -> Path | None:
    return next(
        (
            path
            for path in sorted(folder.iterdir())
            if path.stem.lower() == "labels" and path.is_file()
        ),
        None,
    )


def read_folder(folder: Path, options: Options) -> BagData:
    tables = {
        own_label_table(folder),
        options.labels if isinstance(options.labels, str | PathLike) else None,
    }
    skipped = {Path(path).resolve() for path in tables if path}
    files = [
        p
        for p in sorted(folder.iterdir())
        if not p.name.startswith(".") and p.resolve() not in skipped
    ]
    binary = [path for path in files if path.suffix.lower() in bag_files.SUFFIXES]
    paths = binary or [path for path in files if path.suffix.lower() in (".csv", ".tsv")]
    if not paths:
        pickles = any(path.suffix in (".pt", ".pth", ".pkl") for path in files)
        hint = (
            "; .pt and .pkl files are pickles, which can run code, so save them as .h5 or .npy"
            if pickles
            else ""
        )
        raise BagwiseError(f"{folder} holds no .h5, .npy, .npz or .csv files{hint}.")
    if twice := [stem for stem, n in Counter(path.stem for path in paths).items() if n > 1]:
        raise BagwiseError(f"{folder} has more than one file for the bags {quoted(twice)}.")
    return read_binary_bags(paths) if binary else _read_text_bags(paths, options)


def read_binary_bags(paths: list[Path]) -> BagData:
    pieces, coords = zip(
        *map(bag_files.open_bag_file, track(paths, "Opening files", len(paths))), strict=True
    )
    for path, piece in zip(paths, pieces, strict=True):
        if piece.shape[1] != pieces[0].shape[1] and piece.shape[0]:
            raise BagwiseError(
                f"{path} has {piece.shape[1]:,} features, but {paths[0]} has {pieces[0].shape[1]:,}."
            )
    extras = {}
    if widths := [part.shape[1] for part in coords if part is not None]:
        parts = [
            np.full((p.shape[0], widths[0]), np.nan) if c is None else c
            for p, c in zip(pieces, coords, strict=True)
        ]
        extras["coords"] = np.concatenate([part[:, : min(widths)] for part in parts])
    ids = np.array([path.stem for path in paths], dtype=object)
    bags = Bags(PieceSource(pieces), [piece.shape[0] for piece in pieces], ids=ids, extras=extras)
    return BagData(bags, reading=Reading("one file a bag"))


def _read_text_bags(paths: list[Path], options: Options) -> BagData:
    tables = [
        open_table(path, None, options.named_columns)
        for path in track(paths, "Reading files", len(paths))
    ]
    names = tables[0].cells.column_names
    for path, table in zip(paths, tables, strict=True):
        if differing := set(names) ^ set(table.cells.column_names):
            raise BagwiseError(
                f"{path} and {paths[0]} differ in the columns {quoted(sorted(differing))}."
            )
    columns = {
        _FILE_COLUMN: np.repeat([path.stem for path in paths], [t.cells.num_rows for t in tables])
    }
    for name in names:
        parts = [chunk for table in tables for chunk in table.cells[name].chunks]
        mixed = len({part.type for part in parts}) > 1
        columns[name] = pa.chunked_array(
            [part.cast(pa.string()) if mixed else part for part in parts]
        )
    joined = Table(pa.table(columns), tables[0].has_header)
    return read_instance_table(joined, replace(options, bag=_FILE_COLUMN), "one file a bag")
