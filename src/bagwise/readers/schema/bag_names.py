"""What the bags' own names tell: the patient in a barcode, or in a part of a file's name."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from bagwise.readers.formats.source import Table
from bagwise.readers.schema.fields import Link
from bagwise.readers.schema.grouping import Grouping
from bagwise.support.arrays import Array
from bagwise.support.ids import beginnings

_BARCODE = re.compile(r"(?i)TCGA[-_.]\w\w[-_.]\w{4}|C3[LN][-_.]\d{5}|GTEX[-_.][A-Z\d]{4,5}")
_SEPARATORS = re.compile(r"[\W_]+")
_MAX_PARTS = 6


def link_names(ids: Array) -> Link:
    """A table with the patient, where names are barcodes, and else with their parts."""
    names = [] if ids.dtype.kind in "iuf" else list(map(str, ids))
    barcodes = list(map(_BARCODE.search, names))
    columns = {} if all(barcodes) else dict(_parts(names))
    if any(barcodes):
        columns["patient"] = [code and re.sub("[_.]", "-", code[0].upper()) for code in barcodes]
    table = Table(pa.table({name: pa.array(cells, pa.string()) for name, cells in columns.items()}))
    everyone = np.arange(len(ids))
    return Link("names", table, "", Grouping(everyone, ids), everyone)


def _parts(names: list[str]) -> Iterator[tuple[str, list[str | None]]]:
    starts = [beginnings(name) or [name] for name in names]
    for n_parts in range(min(max(map(len, starts)) - 1, _MAX_PARTS), 0, -1):
        yield f"name to part {n_parts}", [own[:n_parts][-1] for own in starts]
    words = list(map(_SEPARATORS.split, names))
    for place in range(1, min(max(map(len, words)), _MAX_PARTS)):
        yield (
            f"word of name {place + 1}",
            [own[place] if place < len(own) else None for own in words],
        )
