"""The order of classes such as grades, from the user or from their own words."""

import re
from collections.abc import Sequence
from typing import Any

from bagwise.support.errors import BagwiseError, quoted

# Each scale's steps, lowest first. A step may have several spellings.
_SCALES = (
    "none|no|negative|absent|normal,very low,low,intermediate|medium|mid|moderate,high,very high",
    "none|no|absent|normal|healthy|control,minimal,mild,moderate,severe|marked,critical",
    "none|negative|absent|inactive,weak,moderate|intermediate,strong",
    "well,moderate|moderately,poor|poorly,undifferentiated",
    "small,medium,large",
    r"-|0,\+,\+\+,\+\+\+",
)
_FILLERS = re.compile(r"\b(grade|stage|risk|differentiated)\b|_|(?<=\w)-")
_ROMAN = ("0", "i", "ii", "iii", "iv", "v", "vi")
_NUMBERED = re.compile(r"(\D*?)(-?\d+(?:\.\d+)?)([a-d]?)\+?")


def in_order(classes: Sequence[Any], order: Sequence[Any] | None = None) -> list[Any]:
    """These classes, lowest first. `order` may spell them as text, and may list others too."""
    if order is None:
        places = _evident_places(classes)
        if places is None or len(set(places)) < len(classes):
            raise BagwiseError(f"Give the order of the classes {quoted(classes)} with --order.")
    else:
        given, spelled = list(order), [_plainly(label) for label in order]
        if absent := [label for label in classes if _plainly(label) not in spelled]:
            raise BagwiseError(f"The order of the classes lacks {quoted(absent)}; see --order.")
        places = [given.index(c) if c in given else spelled.index(_plainly(c)) for c in classes]
    return [classes[i] for i in sorted(range(len(classes)), key=places.__getitem__)]


def _plainly(label: Any) -> str:
    return str(label).strip().casefold().removesuffix(".0")


def _evident_places(classes: Sequence[Any]) -> list[Any] | None:
    if not any(isinstance(label, str) for label in classes):
        return list(classes)
    words = [
        " ".join(_FILLERS.sub(" ", _plainly(label).replace("_", " ")).split()) for label in classes
    ]
    for scale in _SCALES:
        steps = list(enumerate(scale.split(",")))
        places = [place for word in words for place, step in steps if re.fullmatch(step, word)]
        if len(places) == len(words):
            return places
    numbered = list(filter(None, (_NUMBERED.fullmatch(_in_digits(word)) for word in words)))
    if len(numbered) == len(words) and len({match[1] for match in numbered}) == 1:
        return [(float(match[2]), match[3]) for match in numbered]
    return None


def _in_digits(word: str) -> str:
    """`who iiib` as `who 3b`."""
    return re.sub(r"\b(i{1,3}|iv|vi?)(?=[a-d]?$)", lambda m: str(_ROMAN.index(m[0])), word)
