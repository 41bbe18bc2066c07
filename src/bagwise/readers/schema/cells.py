"""What the cells of a table mean: numbers as people write them, categories, labels and ids."""

import re
from collections.abc import Collection, Mapping, Sequence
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
from bagwise.support.arrays import Array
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
_NO_ANSWER = (
    r"(?i:[\[(<]?(not[ _-]?(available|applicable|performed|evaluated|evaluable|reported|assessed"
    r"|done|known|tested|determined|specified|collected|recorded|measured|given|stated)|unknown|unk"
    r"|missing|pending|undetermined|indeterminate|unspecified|unavailable|untested|unlabell?ed"
    r"|no[ _]data|tbd|n\.?/?a\.?|n[./]d\.?|nan|null|discrepancy)[\])>]?"
    r"|'?(--+|[–—.]|\?+)|[\"〃]|ditto|#(n/a|value!|ref!|div/0!|num!|name\?|null!))"
)


class Blanks(NamedTuple):
    """The user's changes to the words that mean a missing value."""

    added: Collection[str] = ()
    restored: Collection[str] = ()

    @property
    def numbers(self) -> list[float]:
        """Those of the added words that are numbers, such as −999."""
        return [float(word) for word in self.added if re.fullmatch(NUMBER, word)]

    @property
    def of_features(self) -> "Blanks":
        """A code such as −1 for no label may be a real charge."""
        return self._replace(added=[word for word in self.added if not re.fullmatch(NUMBER, word)])

    def among(self, texts: Array, of_answers: bool = False, exact: bool = False) -> Array:
        """Which texts are blank. Answers have more such words, and `exact` levels none."""
        cells = pa.array(texts, pa.string())
        usual = pc.is_in(cells, pa.array([] if exact else MISSING, pa.string()))
        if of_answers and not exact:
            usual = pc.or_(usual, _matching(cells, _NO_ANSWER))
        added, restored = (
            pc.is_in(pc.utf8_lower(cells), pa.array([word.lower() for word in words], pa.string()))
            for words in self
        )
        return np.asarray(pc.and_not(pc.or_(usual, added), restored), bool)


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
            f"{written[row].as_py()[:40]!r}; correct that cell, or name its text with --missing."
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


def _merged(column: Coded, keys: Sequence[str | None]) -> Coded:
    """Make one value of the levels that share a key, spelled as it most often is."""
    counts = np.bincount(column.codes + 1, minlength=len(keys) + 1)[1:]
    spelling: dict[str | None, str | None] = {None: None}
    for position in np.argsort(-counts, kind="stable"):
        spelling.setdefault(keys[position], column.levels[position])
    return Coded.of(np.array([spelling[key] for key in keys], object)).take(column.codes)


def to_ids(column: Cells) -> Coded:
    """Ids as they are written: `007` and `7` differ, and `NA` is a name like any other."""
    codes, distinct = _encode(column)
    if not is_text(column):
        coded = Coded.of(distinct.to_numpy(zero_copy_only=False)).take(codes)
        return Coded(coded.codes, whole_if_possible(coded.levels))
    if not pc.any(pc.match_substring_regex(distinct, r"^$|^[ ']| $|[^ -~]")).as_py():
        return Coded(codes, distinct.to_numpy(zero_copy_only=False))  # nothing to clean
    texts = np.array([unescape(text.strip()) for text in distinct.to_pylist()], object)
    return _merged(Coded(codes, texts), [composed(text) or None for text in texts])


def to_categories(
    column: Cells, blanks: Blanks = _USUAL, exact: bool = False, of_answers: bool = False
) -> Coded:
    """Text. Levels that are `exact` were declared, so that each is a value of its own."""
    coded = to_ids(column if is_text(column) else pc.cast(column, pa.string()))
    coded = coded.without(blanks.among(coded.levels, of_answers, exact))
    n_folded = pc.count_distinct(pc.utf8_lower(pa.array(coded.levels, pa.string()))).as_py()
    is_plain = exact or n_folded == len(coded.levels)
    return coded if is_plain else _merged(coded, spelling_keys(coded.levels))


def to_answers(column: Cells, blanks: Blanks = _USUAL, exact: bool = False) -> Coded:
    """Numbers or categories, in which `Unknown` and the like are blank too."""
    if is_text(column):
        return to_categories(column, blanks, exact, of_answers=True)
    coded = to_ids(column)
    if coded.levels.dtype.kind not in "iuf":
        return coded
    return coded.without(np.isin(coded.levels, [np.inf, -np.inf, *blanks.numbers]))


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
