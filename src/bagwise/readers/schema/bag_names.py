"""What the bags' own names tell: the patient in a barcode, or in the start of a file's name."""

import re

import numpy as np
import pyarrow as pa

from bagwise.readers.formats.source import Table
from bagwise.readers.schema.fields import Link
from bagwise.readers.schema.grouping import Grouping
from bagwise.support.arrays import Array
from bagwise.support.ids import beginnings

PATIENT = "patient"

_BARCODE = re.compile(
    r"TCGA[-_.]\w\w[-_.]\w{4}|C3[LN][-_.]\d{5}|GTEX[-_.][A-Z\d]{4,5}", re.IGNORECASE
)
_MAX_PARTS = 6


def link_names(ids: Array) -> Link:
    """A table with the patient, if names are barcodes, and else with their first few parts."""
    names = [] if ids.dtype.kind in "iuf" else list(map(str, ids))
    barcodes = list(map(_BARCODE.search, names))
    columns: dict[str, list[str | None]] = {}
    if any(barcodes):
        columns[PATIENT] = [code and re.sub("[_.]", "-", code[0].upper()) for code in barcodes]
    else:
        starts = [beginnings(name) or [name] for name in names]
        for n_parts in range(min(max(map(len, starts), default=1) - 1, _MAX_PARTS), 0, -1):
            columns[f"name to part {n_parts}"] = [own[:n_parts][-1] for own in starts]
    table = Table(pa.table({name: pa.array(cells, pa.string()) for name, cells in columns.items()}))
    everyone = np.arange(len(ids))
    return Link("names", table, "", Grouping(everyone, ids), everyone)
