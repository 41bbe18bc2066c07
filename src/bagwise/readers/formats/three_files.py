"""The three-file layout: `data.csv` with one feature a row, `bagids.csv` and `labels.csv`."""

from pathlib import Path

import numpy as np

from bagwise.readers.formats.source import Source, from_rows, whole_if_possible
from bagwise.readers.formats.text import read_lines
from bagwise.support.errors import BagwiseError

NAMES = ("data.csv", "bagids.csv", "labels.csv")


def folder_of(path: Path) -> Path | None:
    """The folder of the three files, if this is it or its `data.csv`. Labels may be absent."""
    folder = path.parent if path.name == NAMES[0] else path
    return folder if all((folder / name).is_file() for name in NAMES[:2]) else None


def read_three_files(folder: Path) -> Source:
    data_file, id_file, label_file = (folder / name for name in NAMES)
    if not (lines := read_lines(data_file)):
        raise BagwiseError("data.csv is empty.")
    rows = np.loadtxt(lines, delimiter="," if "," in lines[0] else None, ndmin=2, comments=None)
    ids, labels = np.array(_words(id_file)), None
    if label_file.is_file():
        labels = whole_if_possible(np.array(_words(label_file), float))
        if len(labels) != len(ids):
            raise BagwiseError(f"it has {len(ids):,} bag ids but {len(labels):,} labels.")
    if len(ids) not in rows.shape:
        raise BagwiseError(
            f"data.csv is {rows.shape[0]:,} by {rows.shape[1]:,}, "
            f"which does not fit {len(ids):,} bag ids."
        )
    rows = rows.T if rows.shape[1] == len(ids) else rows
    return from_rows(np.ascontiguousarray(rows), ids, labels, "three files")


def _words(path: Path) -> list[str]:
    return " ".join(read_lines(path)).replace(",", " ").split()
