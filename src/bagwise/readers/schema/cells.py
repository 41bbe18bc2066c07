"""What the cells of a table mean: numbers as people write them, categories, labels and ids."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bagwise.readers.formats.source import (
    MISSING,
    NUMBER,
    NUMBER_LIKE,
    SPACES,
    Cells,
    is_text,
    whole_if_possible,
)
from bagwise.readers.schema.grouping import Coded
from bagwise.support.errors import BagwiseError
from bagwise.support.ids import composed
from bagwise.support.spellings import spelling_keys
from bagwise.support.spreadsheets import unescape

_HEAD = 2_000
_MAX_CLASSES = 20  # among more labels, nearly all numbers, a word is a slip
_EITHER = r"[-+−]?[1-9]\d{0,2}[.,]\d{3}"  # a thousand and more, or three decimals
_BOOLEAN = r"(?i:true|false)"
_DATE = r"(\d{4}[-./]\d\d?[-./]\d\d?|\d\d?[-./]\d\d?[-./]\d\d(\d\d)?)([ T]\d\d?:.*)?"
# What clinical sheets write where there is no answer.
_NO_ANSWER = re.compile(
    r"[\[(<]?(not[ _-]?(available|applicable|performed|evaluated|evaluable|reported|assessed|done"
    r"|known|tested|determined|specified|collected|recorded|measured|given|stated)|unknown|unk"
    r"|missing|pending|undetermined|indeterminate|unspecified|unavailable|untested|unlabell?ed"
    r"|no[ _]data|tbd|n\.?/?a\.?|n[./]d\.?|nan|null|discrepancy)[])>]?"
    r"|'?(--+|[–—.]|\?+)|#(n/a|value!|ref!|div/0!|num!|name\?|null!)",
    re.IGNORECASE,
)


class Blanks(NamedTuple):
    """The user's changes to the words that mean a missing value."""

    added: Collection[str] = ()
    restored: Collection[str] = ()

    @property
    def numbers(self) -> list[float]:
        """Those of the added words that are numbers, such as −999."""
        return [float(word) for word in self.added if re.fullmatch(NUMBER, word)]

    def _listed(self, text: str) -> bool | None:
        for words, verdict in ((self.restored, False), (self.added, True)):
            if text.casefold() in (word.casefold() for word in words):
                return verdict
        return None

    def is_blank(self, text: str) -> bool:
        return text in MISSING if (listed := self._listed(text)) is None else listed

    def is_no_label(self, text: str) -> bool:
        listed = self._listed(text)
        return text in MISSING or bool(_NO_ANSWER.fullmatch(text)) if listed is None else listed


_USUAL = Blanks()


def _matching(column: Cells, pattern: str) -> Cells:
    return pc.match_substring_regex(column, f"^({pattern})$")


def _without_blanks(column: Cells, added: Collection[str] = ()) -> Cells:
    trimmed = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.is_in(trimmed, pa.array([*MISSING, *added], trimmed.type)), None, trimmed)


def _mostly(column: Cells, pattern: str, blanks: Blanks = _USUAL) -> bool | None:
    """Whether most of the first filled cells match, or None if all cells are blank."""
    filled = _without_blanks(column[:_HEAD], blanks.added).drop_null()
    if len(filled) < min(_HEAD, len(column)) / 2:
        filled = _without_blanks(column, blanks.added).drop_null()[:_HEAD]
    return pc.mean(_matching(filled, pattern)).as_py() > 0.5 if len(filled) else None


def holds_dates(column: Cells) -> bool:
    return bool(_mostly(column, _DATE) if is_text(column) else pa.types.is_temporal(column.type))


def holds_numbers(column: Cells, blanks: Blanks = _USUAL) -> bool:
    """Whether the column is meant as numbers, though a few of its cells may not be."""
    if is_text(column) and _mostly(column, f"{NUMBER_LIKE}|{_BOOLEAN}", blanks) is False:
        return False
    return not holds_dates(column)


def has_fractions(column: Cells) -> bool:
    if pa.types.is_floating(column.type):
        head = column[:_HEAD].to_numpy()
        return bool((head[np.isfinite(head)] % 1).any())
    cells = pc.cast(column[:_HEAD], pa.string())
    return holds_numbers(column) and bool(pc.any(_matching(cells, r".*[.,]0*[1-9].*")).as_py())


def decimal_mark(columns: Mapping[str, Cells]) -> str:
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


def to_numbers(column: Cells, name: str, decimal: str, blanks: Blanks = _USUAL) -> Cells:
    """float64, or float32 as it was, with null for a blank."""
    if pa.types.is_temporal(column.type):
        column = pc.cast(column, pa.string())  # to be refused below
    if not is_text(column):
        narrow = column.type in (pa.float16(), pa.float32())
        wanted = pa.float32() if narrow else pa.float64()
        return column if column.type == wanted else pc.cast(column, wanted, safe=False)
    written = _without_blanks(column, blanks.added)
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
            f"{written[row].as_py()[:40]!r}; correct that cell, name its text with --missing, "
            "or --ignore the column."
        )
    return pc.cast(pc.cast(cells, pa.bool_()) if valid == _BOOLEAN else cells, pa.float64())


def _plainly_written(cells: Cells, decimal: str) -> Cells:
    thousands = "." if decimal == "," else ","
    for separator in (f"[{thousands}]", f"[{SPACES}]"):
        grouped = _matching(cells, rf"[-+−]?[1-9]\d{{0,2}}({separator}\d{{3}})+([{decimal}]\d*)?")
        cells = pc.if_else(grouped, pc.replace_substring_regex(cells, separator, ""), cells)
    cells = pc.replace_substring(cells, thousands, "?")  # one that is left makes the cell wrong
    return pc.replace_substring(pc.replace_substring(cells, decimal, "."), "−", "-")


def _encode(column: Cells) -> tuple[Any, Cells]:
    """Each cell's position among the distinct values, or −1, and those values."""
    encoded = pc.dictionary_encode(column).combine_chunks()
    return encoded.indices.fill_null(-1).to_numpy().astype(np.int64), encoded.dictionary


def _merged(codes: Any, texts: list[str | None], exact: bool) -> Coded:
    """Make one value of the texts that mean the same, spelled as it most often is."""
    filled = [text for text in texts if text]
    keys = dict(zip(filled, map(composed, filled) if exact else spelling_keys(filled), strict=True))
    spelling: dict[str, str] = {}
    counts = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
    for text in filter(None, (texts[i] for i in np.argsort(-counts, kind="stable"))):
        spelling.setdefault(keys[text], text)
    merged = [spelling[keys[text]] if text else None for text in texts]
    return Coded.of(np.array(merged, object)).take(codes)


def _trimmed(distinct: Cells) -> list[str]:
    return [unescape(text.strip()) for text in pc.cast(distinct, pa.string()).to_pylist()]


def to_ids(column: Cells) -> Coded:
    """Ids as they are written: `007` and `7` differ, and `NA` is a name like any other."""
    codes, distinct = _encode(column)
    if not is_text(column):
        coded = Coded.of(distinct.to_numpy(zero_copy_only=False)).take(codes)
        return Coded(coded.codes, whole_if_possible(coded.levels))
    if not pc.any(pc.match_substring_regex(distinct, r"^$|^[ ']| $|[^ -~]")).as_py():
        return Coded(codes, distinct.to_numpy(zero_copy_only=False))  # nothing to clean
    return _merged(codes, [*_trimmed(distinct)], exact=True)


def to_categories(column: Cells, blanks: Blanks = _USUAL, exact: bool = False) -> Coded:
    """Text. Levels that are `exact` were declared, so that each is a value of its own."""
    codes, distinct = _encode(column)
    is_blank = (lambda text: text in blanks.added) if exact else blanks.is_blank
    return _merged(codes, [None if is_blank(text) else text for text in _trimmed(distinct)], exact)


def to_answers(column: Cells, blanks: Blanks = _USUAL, exact: bool = False) -> Coded:
    """Numbers or categories, in which `Unknown` and the like are blank too."""
    if not is_text(column):
        coded = to_ids(column)
        if coded.levels.dtype.kind not in "iuf":
            return coded
        is_blank = np.isin(coded.levels, [np.inf, -np.inf, *blanks.numbers]).tolist()
    else:
        coded = to_categories(column, blanks, exact)
        is_blank = [not exact and blanks.is_no_label(level) for level in coded.levels]
    return coded.without(np.array(is_blank, bool))


def to_labels(
    column: Cells, name: str, decimal: str | None, blanks: Blanks, exact: bool = False
) -> Coded:
    """Numbers if every answer is one, and otherwise categories."""
    answers = to_answers(column, blanks, exact)
    if not is_text(column) or not len(answers.levels):
        return answers
    distinct = pa.chunked_array([answers.levels], pa.string())
    numeric = pc.all(_matching(distinct, r"[-+−]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")).as_py()
    if not numeric and not (len(distinct) > _MAX_CLASSES and holds_numbers(distinct)):
        return answers
    decimal = decimal or decimal_mark({name: distinct})
    with suppress(BagwiseError):  # quick, but only the whole column tells a faulty cell's row
        return to_ids(to_numbers(distinct, name, decimal)).take(answers.codes)
    return to_ids(to_numbers(pc.if_else(answers.codes >= 0, column, None), name, decimal))
