"""Find, in the first rows of a table, where it starts and whether it has a header."""

import re
from collections.abc import Sequence
from statistics import multimode

from bagwise.readers.formats.source import MISSING, NUMBER_LIKE
from bagwise.readers.names import expand, suggests_a_role

Row = list[str]

is_number_like = re.compile(NUMBER_LIKE).fullmatch


def _mostly_numbers(cells: Sequence[str]) -> bool:
    return 2 * sum(map(bool, map(is_number_like, cells))) > len(cells)


def first_full_row(rows: list[Row]) -> int:
    """Titles and notes above a table do not reach as far to the right as its rows."""
    extents = [next(i for i in range(len(row), 0, -1) if row[i - 1]) for row in rows]
    usual = max(multimode(extents))
    for position, (row, extent) in enumerate(zip(rows, extents, strict=True)):
        lacks_row_names = extent == len(row) == usual - 1 > 2  # as R writes its header
        if extent >= usual or lacks_row_names or _mostly_numbers(row[:extent]):
            return position
    return 0


def is_header(first: Row, body: list[Row], known_names: Sequence[str]) -> bool:
    """Whether the first row differs in kind from the rest, or names a column that we look for."""
    counted = first[1:] if first[0] == "" else first
    if len(counted) > 3 and counted == [str(i) for i in range(len(counted))]:
        return True  # pandas' default names
    words = [i for i, cell in enumerate(first) if cell not in MISSING and not is_number_like(cell)]
    if expand(known_names, [first[i] for i in words], wildcards=False):
        return True

    def below(i: int) -> list[str]:
        return [row[i] for row in body if i < len(row) and row[i] not in MISSING]

    if any(suggests_a_role(first[i]) and first[i] not in below(i) for i in words):
        return True
    # Among numbers, such as wavelengths, only the label's and the bag's places can tell.
    telling = words if 2 * len(words) > len(first) else [0, 1]
    if any(_mostly_numbers(below(i)) for i in telling if i in words):
        return True
    return all(i in words and first[i] not in below(i) for i in telling)
