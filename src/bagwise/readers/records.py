"""Rows of text under declared attributes, as ARFF, KEEL and C4.5 files have them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa

from bagwise.bags import BagData
from bagwise.readers.cells import to_numbers
from bagwise.readers.delimited import Table
from bagwise.readers.instance_table import read_instance_table
from bagwise.readers.options import Options
from bagwise.support.errors import BagwiseError


class Attribute(NamedTuple):
    name: str
    levels: list[str] | None  # of a nominal attribute
    numeric: bool


@dataclass(frozen=True)
class Records:
    attributes: list[Attribute]
    rows: list[list[str]]  # one an instance
    bag: str
    labels: list[str]
    ignored: Sequence[str] = ()


def read_records(records: Records, options: Options, file_format: str) -> BagData:
    """The format names the bag and label, unless the user does, and its numbers are all features."""
    if not records.rows:
        raise BagwiseError("it has no data rows.")
    bag = options.bag or records.bag
    labels = options.label or (records.labels if options.labels is None else ())
    columns, numeric = {}, []
    for attribute, cells in zip(records.attributes, zip(*records.rows, strict=True), strict=True):
        name = attribute.name
        while name in columns:  # the bag and its instances may each have an attribute of one name
            name += "'"
        columns[name] = pa.chunked_array([cells], pa.string())
        is_nominal_number = (
            attribute.levels
            and 1 < len(attribute.levels) < 10
            and all(map(str.isdecimal, attribute.levels))
        )
        if name not in (bag, *labels, *records.labels, *records.ignored, *options.named_columns):
            if attribute.numeric:
                columns[name] = to_numbers(columns[name], name, ".")
            if attribute.numeric or is_nominal_number:
                numeric.append(name)
    ignored = [
        *options.ignore,
        *records.ignored,
        *(name for name in records.labels if name not in labels),
    ]
    keep = [*options.keep, *([] if options.features else numeric)]
    settled = replace(options, bag=bag, label=labels, ignore=ignored, keep=keep, decimal=".")
    return read_instance_table(Table(pa.table(columns)), settled, file_format)
