"""Rows of text under declared attributes, as ARFF, KEEL and C4.5 files have them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from bagwise.bags.schema import Role
from bagwise.readers.formats.source import MISSING, NUMBER, Cells, Source, Table
from bagwise.readers.names import suggests_a_role, unused_name
from bagwise.support.errors import BagwiseError

_UNKNOWN = pa.array(["", "?", "<null>"])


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


def from_records(records: Records, file_format: str) -> Source:
    """The format names the bag and the labels, and declares numbers and categories."""
    if not records.rows:
        raise BagwiseError("it has no data rows.")
    roles: dict[str, Role] = dict.fromkeys(records.ignored, "unused")
    roles |= dict.fromkeys(records.labels, "label")
    roles[records.bag] = "bag"
    columns: dict[str, Cells] = {}
    nominal = []
    for attribute, values in zip(records.attributes, zip(*records.rows, strict=True), strict=True):
        # A bag and its instances may each have an attribute of one name.
        name = unused_name(attribute.name, columns)
        cells = pa.chunked_array([values], pa.string())
        if name != records.bag:
            cells = pc.if_else(pc.is_in(cells, _UNKNOWN), None, cells)
        if name not in roles and (attribute.numeric or attribute.is_flag):
            cells = _numbers(cells, name)
            roles |= {} if suggests_a_role(name) else {name: "feature"}
        elif attribute.levels:
            nominal.append(name)
        columns[name] = cells
    table = Table(pa.table(columns), categorical=nominal, declares_levels=True)
    return Source(file_format, table, roles)


def _numbers(cells: Cells, name: str) -> Cells:
    cells = pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells)
    with suppress(pa.ArrowInvalid):
        return pc.cast(cells, pa.float64())
    odd = cells.filter(pc.invert(pc.match_substring_regex(cells, f"^({NUMBER})$")))
    raise BagwiseError(f"attribute {name!r} holds numbers, but also {odd[0].as_py()[:40]!r}.")
