"""The three-file layout: `data.csv` with one feature a row, `bagids.csv` and `labels.csv`."""

from pathlib import Path

import numpy as np

from bagwise.bags import BagData
from bagwise.readers.grouping import from_rows
from bagwise.support.errors import BagwiseError

NAMES = ("data.csv", "bagids.csv", "labels.csv")


def is_at(folder: Path) -> bool:
    return all((folder / name).is_file() for name in NAMES)


def read_three_files(folder: Path) -> BagData:
    text, ids, labels = ((folder / name).read_text("utf-8-sig").replace(",", " ") for name in NAMES)
    rows = np.array([line.split() for line in text.splitlines() if line.strip()], float, ndmin=2)
    bag_ids, bag_labels = np.array(ids.split()), np.array(labels.split(), float).astype(np.int64)
    if len(bag_ids) != len(bag_labels) or len(bag_ids) not in rows.shape:
        raise BagwiseError(
            f"data.csv is {rows.shape[0]:,} by {rows.shape[1]:,}, which does not fit "
            f"{len(bag_ids):,} bag ids and {len(bag_labels):,} labels."
        )
    rows = rows.T if rows.shape[1] == len(bag_ids) else rows
    return from_rows(np.ascontiguousarray(rows), bag_ids, bag_labels, "three files")
