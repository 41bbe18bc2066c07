"""What the cells of a table mean: numbers as people write them, categories, labels and ids."""

import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bagwise.readers.grouping import Coded, whole_if_possible
from bagwise.readers.matrix import Arena
from bagwise.support.errors import BagwiseError
from bagwise.support.spreadsheets import unescape

Column = Any  # a pyarrow array

MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "null", "NULL", "<null>", "?"]
NUMBER = r"[-+]?((\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?|(?i:inf|infinity))"
_SPACES = "'’ \xa0\u2009\u202f"  # between thousands
# Also what is meant as a number but needs a closer look: 1,5 and 1 234 and <0.1 and 12%.
NUMBER_LIKE = (
    rf"{NUMBER}|[(<>≤≥~$€£'’]? ?[-+−]?[$€£]?[.,]?\d[\d.,{_SPACES}]*([eE][-+]?\d+)?[%€$)-]?"
)

_HEAD = 2_000
_MAX_CLASSES = 20  # among more labels, nearly all numbers, a word is a slip
_EITHER = r"[-+−]?[1-9]\d{0,2}[.,]\d{3}"  # a thousand and more, or three decimals
_BOOLEAN = r"(?i:true|false)"
_DATE = r"(\d{4}[-./]\d\d?[-./]\d\d?|\d\d?[-./]\d\d?[-./]\d\d(\d\d)?)([ T]\d\d?:.*)?"


@dataclass(frozen=True)
class Table:
    cells: Any  # a pyarrow table
    has_header: bool = True  # without one, the columns are named "1", "2" and so on
    categorical: Sequence[str] = ()  # declared so by the source, even if they look like numbers
    unusable: Sequence[str] = ()  # left out for holding neither numbers nor text
    arena: Arena | None = None


def is_text(column: Column) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def _matching(column: Column, pattern: str) -> Column:
    return pc.match_substring_regex(column, f"^({pattern})$")


def without_blanks(column: Column) -> Column:
    trimmed = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.is_in(trimmed, pa.array(MISSING, trimmed.type)), None, trimmed)


def _mostly(column: Column, pattern: str) -> bool | None:
    """Whether most of the first filled cells match, or None if all cells are blank."""
    filled = without_blanks(column[:_HEAD]).drop_null()
    if len(filled) < min(_HEAD, len(column)) / 2:
        filled = without_blanks(column).drop_null()[:_HEAD]
    return pc.mean(_matching(filled, pattern)).as_py() > 0.5 if len(filled) else None


def holds_dates(column: Column) -> bool:
    return bool(_mostly(column, _DATE) if is_text(column) else pa.types.is_temporal(column.type))


def holds_numbers(column: Column) -> bool:
    """Whether the column is meant as numbers, though a few of its cells may not be."""
    if is_text(column) and _mostly(column, f"{NUMBER_LIKE}|{_BOOLEAN}") is False:
        return False
    return not holds_dates(column)


def has_fractions(column: Column) -> bool:
    cells = pc.cast(column[:_HEAD], pa.string())
    return holds_numbers(column) and bool(pc.any(_matching(cells, r".*[.,]0*[1-9].*")).as_py())


def decimal_mark(columns: Mapping[str, Column]) -> str:
    """The decimal mark that these numeric columns prove, asking the user if it could be either."""
    written = {name: column for name, column in columns.items() if is_text(column)}
    if not any(pc.any(pc.match_substring(column, ",")).as_py() for column in written.values()):
        return "."
    marks, doubt = set(), None
    for name, column in written.items():
        cells = pc.utf8_trim_whitespace(column)
        either = _matching(cells, _EITHER)
        plain = cells.filter(pc.invert(either))
        for mark, other in (".,", ",."):
            proof = rf"[^{mark}]*[{mark}]\d+([eE].*)?|.*\d[{other}]\d{{3}}[{other}]\d{{3}}"
            if mark not in marks and pc.any(_matching(plain, proof)).as_py():
                marks.add(mark)
        with_comma = cells.filter(pc.and_(either, pc.match_substring(cells, ",")))
        if doubt is None and len(with_comma):
            doubt = name, with_comma[0].as_py()
    if doubt and len(marks) != 1:
        raise BagwiseError(
            f"In column {doubt[0]!r}, the comma in {doubt[1]!r} could mark decimals or thousands; "
            "settle it with --decimal ',' or --decimal '.'."
        )
    return "," if marks == {","} else "."


def to_numbers(column: Column, name: str, decimal: str) -> Column:
    """float64, or float32 as it was, with null for a blank."""
    if pa.types.is_temporal(column.type):
        column = pc.cast(column, pa.string())  # to be refused below
    if not is_text(column):
        narrow = column.type in (pa.float16(), pa.float32())
        wanted = pa.float32() if narrow else pa.float64()
        return column if column.type == wanted else pc.cast(column, wanted, safe=False)
    written = without_blanks(column)
    if decimal == ".":
        with suppress(pa.ArrowInvalid):
            return pc.cast(written, pa.float64())
    if _mostly(written, _BOOLEAN):
        valid, cells = _BOOLEAN, written
    else:
        valid, cells = NUMBER, _plainly_written(written, decimal)
    if (row := pc.index(_matching(cells, valid), False).as_py()) >= 0:
        raise BagwiseError(
            f"Column {name!r} holds numbers, but its data row {row + 1:,} has "
            f"{written[row].as_py()[:40]!r}; correct or empty that cell, or --ignore the column."
        )
    return pc.cast(pc.cast(cells, pa.bool_()) if valid == _BOOLEAN else cells, pa.float64())


def _plainly_written(cells: Column, decimal: str) -> Column:
    thousands = "." if decimal == "," else ","
    for separator in (f"[{thousands}]", f"[{_SPACES}]"):
        grouped = _matching(cells, rf"[-+−]?[1-9]\d{{0,2}}({separator}\d{{3}})+([{decimal}]\d*)?")
        cells = pc.if_else(grouped, pc.replace_substring_regex(cells, separator, ""), cells)
    cells = pc.replace_substring(cells, thousands, "?")  # one that is left makes the cell wrong
    return pc.replace_substring(pc.replace_substring(cells, decimal, "."), "−", "-")


def _encode(column: Column) -> tuple[Any, Column]:
    """Each cell's position among the distinct values, or −1, and those values."""
    encoded = pc.dictionary_encode(column).combine_chunks()
    return encoded.indices.fill_null(-1).to_numpy().astype(np.int64), encoded.dictionary


def composed(text: str) -> str:
    """macOS stores an accent as a character of its own, which looks the same."""
    return unicodedata.normalize("NFC", text)


def _merge_spellings(codes: Any, texts: list[str | None], fold_case: bool) -> Coded:
    """Make one value of the texts that mean the same, spelled as it most often is."""
    keys = [text and composed(text.casefold() if fold_case else text) for text in texts]
    spelling: dict[str | None, str | None] = {}
    for position in np.argsort(-np.bincount(codes + 1, minlength=len(texts) + 1)[1:], stable=True):
        spelling.setdefault(keys[position], texts[position])
    return Coded.of(np.array([spelling[key] for key in keys], object)).take(codes)


def to_ids(column: Column) -> Coded:
    """Ids as they are written: `007` and `7` differ, and `NA` is a name like any other."""
    codes, distinct = _encode(column)
    if not is_text(column):
        coded = Coded.of(distinct.to_numpy(zero_copy_only=False)).take(codes)
        return Coded(coded.codes, whole_if_possible(coded.levels))
    if not pc.any(pc.match_substring_regex(distinct, r"^$|^[ ']| $|[^ -~]")).as_py():
        return Coded(codes, distinct.to_numpy(zero_copy_only=False))  # nothing to clean
    texts = [unescape(text.strip()) or None for text in distinct.to_pylist()]
    return _merge_spellings(codes, texts, fold_case=False)


def to_categories(column: Column) -> Coded:
    """Text in which letter case makes no difference."""
    codes, distinct = _encode(column if is_text(column) else pc.cast(column, pa.string()))
    texts = [text and unescape(text) for text in without_blanks(distinct).to_pylist()]
    return _merge_spellings(codes, texts, fold_case=True)


def to_labels(column: Column, name: str, decimal: str | None = None) -> Coded:
    """Numbers if every cell is one, and otherwise categories."""
    if not is_text(column):
        return to_ids(column)
    categories = to_categories(column)
    distinct = pa.chunked_array([categories.levels], pa.string())
    numeric = pc.all(_matching(distinct, r"[-+−]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")).as_py()
    if not numeric and not (len(distinct) > _MAX_CLASSES and holds_numbers(distinct)):
        return categories
    decimal = decimal or decimal_mark({name: distinct})
    with suppress(BagwiseError):  # quick, but only the whole column tells a faulty cell's row
        return to_ids(to_numbers(distinct, name, decimal)).take(categories.codes)
    return to_ids(to_numbers(column, name, decimal))
