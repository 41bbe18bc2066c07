"""What the cells of a table mean: numbers as people write them, labels and ids."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bagwise.readers.grouping import Coded
from bagwise.support.errors import BagwiseError
from bagwise.support.spreadsheets import unescape

Column = Any  # a pyarrow array

MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "null", "NULL", "?"]
NUMBER = r"[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:inf|infinity))"
# Also what is meant as a number but needs a closer look: 1,5 and 1 234 and <0.1 and 12%.
NUMBER_LIKE = (
    rf"{NUMBER}|[(<>≤≥~$€£'’]? ?[-+−]?[$€£]?[.,]?\d[\d.,'’ \xa0  ]*([eE][-+]?\d+)?[%€$)-]?"
)

_HEAD = 2_000
_EITHER = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # a thousand and more, or three decimals
_SPACES_IN_NUMBERS = r"(\d)['’ \xa0  ](\d{3})"


def is_text(column: Column) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def _matching(column: Column, pattern: str) -> Column:
    return pc.match_substring_regex(column, f"^({pattern})$")


def _without_blanks(column: Column) -> Column:
    trimmed = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.is_in(trimmed, pa.array(MISSING, trimmed.type)), None, trimmed)


def holds_numbers(column: Column) -> bool:
    """Whether the column is meant as numbers, though a few of its cells may not be."""
    if not is_text(column):
        return not pa.types.is_temporal(column.type)
    share = pc.mean(_matching(_without_blanks(column).drop_null()[:_HEAD], NUMBER_LIKE)).as_py()
    return share is None or share > 0.5


def decimal_mark(columns: Mapping[str, Column]) -> str:
    """The decimal mark that these numeric columns prove, asking the user if it could be either."""
    marks, doubt = set(), None
    for name, column in columns.items():
        if not is_text(column):
            continue
        cells = pc.utf8_trim_whitespace(column)
        either = _matching(cells, _EITHER)
        plain = cells.filter(pc.invert(either))
        for mark, other in (".,", ",."):
            proof = rf"[^{mark}]*[{mark}]\d+([eE].*)?|.*\d[{other}]\d{{3}}[{other}]\d{{3}}"
            marks |= {mark} if pc.any(_matching(plain, proof)).as_py() else set()
        with_comma = cells.filter(pc.and_(either, pc.match_substring(cells, ",")))
        doubt = doubt or (len(with_comma) and (name, with_comma[0].as_py()))
    if doubt and not marks:
        raise BagwiseError(
            f"In column {doubt[0]!r}, the comma in {doubt[1]!r} could mark decimals or thousands; "
            "settle it with --decimal , or --decimal ."
        )
    return "," if marks == {","} else "."


def to_numbers(column: Column, name: str, decimal: str) -> Column:
    """float64, or float32 as it was, with null for a blank."""
    if not is_text(column):
        narrow = column.type in (pa.float16(), pa.float32())
        return pc.cast(column, pa.float32() if narrow else pa.float64(), safe=False)
    cells = written = _without_blanks(column)
    if decimal == "," or not pc.all(_matching(cells, NUMBER), min_count=0).as_py():
        thousands = "." if decimal == "," else ","
        grouped = _matching(cells, rf"[-+−]?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+([{decimal}]\d*)?")
        cells = pc.if_else(grouped, pc.replace_substring(cells, thousands, ""), cells)
        cells = pc.replace_substring(cells, thousands, "?")  # one that is left makes the cell wrong
        cells = pc.replace_substring(pc.replace_substring(cells, decimal, "."), "−", "-")
        for _ in range(2):  # matches overlap in 1 234 567
            cells = pc.replace_substring_regex(cells, _SPACES_IN_NUMBERS, r"\1\2")
        if (row := pc.index(_matching(cells, NUMBER), False).as_py()) >= 0:
            raise BagwiseError(
                f"Column {name!r} holds numbers, but its data row {row + 1:,} has "
                f"{written[row].as_py()!r}; correct or empty that cell, or --ignore the column."
            )
    return pc.cast(cells, pa.float64())


def _encode(column: Column) -> Coded:
    encoded = pc.dictionary_encode(column).combine_chunks()
    codes = encoded.indices.fill_null(-1).to_numpy().astype(np.int64)
    return Coded(codes, encoded.dictionary.to_numpy(zero_copy_only=False))


def _merged(column: Coded, levels: Any) -> Coded:
    """The column with each distinct value replaced, which may make some equal or blank."""
    merged = Coded.of(pd.Series(levels, dtype=None if len(levels) else object).to_numpy())
    return Coded(np.append(merged.codes, -1)[column.codes], merged.levels)


def _whole_if_possible(column: Coded) -> Coded:
    levels = column.levels
    whole = levels.dtype.kind == "f" and (np.abs(levels) < 2**53).all() and not (levels % 1).any()
    return Coded(column.codes, levels.astype(np.int64)) if whole else column


def to_ids(column: Column) -> Coded:
    """Ids as they are written: `007` and `7` differ, and `NA` is a name like any other."""
    coded = _encode(column)
    if not is_text(column):
        return _whole_if_possible(_merged(coded, coded.levels))
    return _merged(coded, [unescape(level.strip()) or None for level in coded.levels])


def to_categories(column: Column) -> Coded:
    """Text in which letter case makes no difference; each category keeps its commonest spelling."""
    coded = _encode(_without_blanks(column if is_text(column) else pc.cast(column, pa.string())))
    counts = Counter(dict(zip(coded.levels, np.bincount(coded.codes + 1)[1:], strict=True)))
    spelling = {level.casefold(): level for level, _ in reversed(counts.most_common())}
    return _merged(coded, [spelling[level.casefold()] for level in coded.levels])


def to_labels(column: Column, name: str, decimal: str | None = None) -> Coded:
    """Numbers if every cell is one, and otherwise categories."""
    if is_text(column):
        categories = to_categories(column)
        distinct = pa.array(categories.levels, pa.string())
        if not pc.all(_matching(distinct, r"[-+−]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")).as_py():
            return categories
        column = to_numbers(column, name, decimal or decimal_mark({name: distinct}))
    return to_ids(column)
