"""What labels tell by themselves: whether they are classes, and which is the positive one."""

import re
from typing import Any

import numpy as np

from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted
from bagwise.support.spellings import spelling_keys

# Codes that mean absence only beside their partner: the negative one, then the positive one.
_CODES = [("0", "1"), ("-1", "1"), ("n", "y"), ("f", "t"), ("nr", "r")]
_ABSENCE = (
    "absent|absence|asymptomatic|background|benign|control|ctrl|decoy|false|hc|healthy|inactive|"
    "mock|mss|microsatellite stable|neg|negative|nil|none|normal|placebo|p ?mmr|safe|sham|"
    "unaffected|uninfected|unremarkable|untreated|vehicle|wild|wild ?type|wt"
)
_NEGATING_PREFIXES = ("not", "no", "un", "in", "im", "ir")

_FEW_CLASSES, _MANY_CLASSES = 10, 20
_WELL_FILLED = 5  # bags in a class


def are_continuous(labels: Array) -> bool:
    """Whether labels can only be measurements, as whole numbers such as ages need not be."""
    return are_measurements(labels) and bool((labels[np.isfinite(labels)] % 1).any())


def are_measurements(labels: Array) -> bool:
    """Whether labels are potencies, ages or the like, and not the numbers of classes."""
    if labels.dtype.kind not in "iuf":
        return False
    classes, counts = np.unique(labels, return_counts=True)
    if len(classes) <= 2:
        return False
    fractional = not np.isfinite(classes).all() or (classes % 1).any()
    if fractional or len(classes) > max(_MANY_CLASSES, len(labels) / 2):
        return True
    if len(classes) <= _FEW_CLASSES:
        return False
    numbered = classes[0] >= -1 and len(classes) >= 0.9 * classes[-1]  # a fold may lack a few
    filled = counts.min() >= _WELL_FILLED  # a measurement thins out towards its extremes
    if len(classes) <= _MANY_CLASSES:
        return not (numbered or filled)
    even = counts.var() <= 2 * counts.mean()  # twice the variance of equally likely classes
    return not (numbered and (even or filled))


def evident_positive(classes: Array) -> int | None:
    """Which of two classes is plainly the positive one, because only the other means absence."""
    if len(classes) != 2:
        return None
    codes = tuple(re.sub(r"^\+|\.0$", "", str(label).strip().casefold()) for label in classes)
    if codes in _CODES or codes[::-1] in _CODES:
        return int(codes in _CODES)
    stems = {re.sub(r"[\d+]+$", "", code) for code in codes}
    at_zero = [bool(re.search(r"[^\W\d]0$", code)) for code in codes]
    if len(stems) == 1 and sum(at_zero) == 1:  # N0 beside N1
        return at_zero.index(False)
    first, second = map(_words, classes)
    absent = _means_absence(first, second), _means_absence(second, first)
    return absent.index(False) if sum(absent) == 1 else None


def _words(label: Any) -> str:
    """A label's words in lower case, one space apart. A minus at its end is a word too."""
    joins = r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2}|neg|wt)"  # NoTumor, HPVNegative, IDHwt
    text = re.sub(joins, " ", str(label).strip()).casefold()
    text = re.sub(r"(?<!/)[-−–](ve)?\)?$", " negative", text)  # but "-/-" is a knockout
    return " ".join(re.findall(r"[^\W\d_]+", text))


def _means_absence(label: str, other: str) -> bool:
    if _negates(label, other):
        return not _names_absence(other)  # "inactive" does, but not "unhealthy"
    if _names_absence(label) and not _names_absence(other):
        return True
    # Shared words tell nothing, as in "negative control" beside "positive control".
    return _names_absence(" ".join(word for word in label.split() if word not in other.split()))


def _names_absence(words: str) -> bool:
    words = re.sub(rf"\b(non|not|un|ab) ?({_ABSENCE})\b", "", words)
    return bool(re.search(rf"\b({_ABSENCE})s?\b|^(never|no|not|without)\b|\bfree$", words))


def _negates(label: str, other: str) -> bool:
    # After "non" a stem is enough, as in "non-response" beside "responder".
    stems = re.findall(r"\bnon ?(\w{1,5})", label)
    if any(re.search(rf"\b{' ?'.join(stem)}", other) for stem in stems):
        return not re.search(r"\bnon", other)
    rests = (re.sub(rf"\b{prefix}", "", label, count=1) for prefix in _NEGATING_PREFIXES)
    return any(rest != label and rest.split() == other.split() for rest in rests)


def positions_in(classes: Array, labels: Array) -> Array:
    """Each label's position among the classes, or −1, however it is typed or spelled."""
    values = labels.reshape(-1, 1)
    # A column of one file can be read as numbers and the same column of another as text.
    same = (values.astype(object) == classes) | (values.astype(str) == classes.astype(str))
    keys = np.array(spelling_keys(map(str, [*classes, *labels.ravel()])))
    respelled = keys[len(classes) :, None] == keys[: len(classes)]
    same = np.where(same.any(axis=1, keepdims=True), same, respelled)
    return np.where(same.any(axis=1), same.argmax(axis=1), -1)


def find_class(classes: Array, label: Any) -> int:
    """The position of a class that the user named, perhaps as text on a command line."""
    text = str(label).casefold()
    for same in (lambda c: c == label, lambda c: str(c).casefold() in (text, f"{text}.0")):
        if found := [i for i, candidate in enumerate(classes.tolist()) if same(candidate)]:
            return found[0]
    raise BagwiseError(
        f"The positive class {label!r} is not among the labels: {quoted(classes, 20)}."
    )
