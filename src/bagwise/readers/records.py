"""Rows of text under declared attributes, as ARFF, KEEL and C4.5 files have them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa

from bagwise.bags import BagData
from bagwise.readers.cells import Table, to_numbers
from bagwise.readers.instance_table import read_instance_table
from bagwise.readers.names import expand, suggests_a_role
from bagwise.readers.options import Options
from bagwise.support.errors import BagwiseError


class Attribute(NamedTuple):
    name: str
    levels: Sequence[str] = ()  # of a nominal attribute
    numeric: bool = False

    @property
    def is_flag(self) -> bool:
        return set(self.levels) == {"0", "1"}


@dataclass(frozen=True)
class Records:
    attributes: list[Attribute]
    rows: list[list[str]]  # one an instance
    bag: str
    labels: list[str]
    ignored: Sequence[str] = ()


def read_records(records: Records, options: Options, file_format: str) -> BagData:
    """The format names the bag and label, unless the user does, and declares the features."""
    if not records.rows:
        raise BagwiseError("it has no data rows.")
    attributes: dict[str, Attribute] = {}
    for attribute in records.attributes:
        name = attribute.name
        while name in attributes:  # a bag and its instances may each have an attribute of one name
            name += "'"
        attributes[name] = attribute
    bag = options.bag or records.bag
    labels = options.label or (records.labels if options.labels is None else ())
    settled = replace(options, bag=bag, label=labels, decimal=".")
    with_roles = set(expand(settled.role_columns, attributes, required=False))
    ignored = [name for name in [*records.ignored, *records.labels] if name not in with_roles]
    ignored = [*options.ignore, *ignored]
    left_out = with_roles | set(expand(ignored, attributes, required=False))

    columns, numeric, nominal = {}, [], []
    by_column = zip(*records.rows, strict=True)
    for (name, attribute), cells in zip(attributes.items(), by_column, strict=True):
        columns[name] = pa.chunked_array([cells], pa.string())
        if name not in left_out and (attribute.numeric or attribute.is_flag):
            columns[name] = to_numbers(columns[name], name, ".")
            numeric += [] if suggests_a_role(name) or options.features else [name]
        elif attribute.levels:
            nominal.append(name)
    settled = replace(settled, ignore=ignored, keep=[*options.keep, *numeric])
    return read_instance_table(Table(pa.table(columns), categorical=nominal), settled, file_format)
