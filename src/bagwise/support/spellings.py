"""When texts that differ in letter case are one value, or name one column."""

import re
from collections.abc import Collection, Iterable

from bagwise.support.ids import composed

_SHORT_WORDS = {"no", "ok", "wt", "hi", "lo", "on", "up"}
_INITIALS = ({"m", "f"}, {"y", "n"}, {"t", "f"})
_LETTER = re.compile(r"[^\W\d_]")
_GENOTYPE = re.compile(r"(([a-z])\2+)+")


def spelling_keys(texts: Iterable[str]) -> list[str]:
    """Keys that are equal for plainly one value, such as `Tumour` and `TUMOUR`.

    In symbols the case has a meaning: `C` and `c` are two kinds of atom, `Aa` and `aa` two
    genotypes.
    """
    exact = [composed(text) for text in texts]
    folded = [text.casefold() for text in exact]
    are_initials = set(folded) in _INITIALS
    pairs = zip(exact, folded, strict=True)
    return [word if are_initials or _is_word(word) else text for text, word in pairs]


def _is_word(text: str) -> bool:
    letters = "".join(_LETTER.findall(text))
    return text in _SHORT_WORDS or (len(letters) > 2 and not _GENOTYPE.fullmatch(letters))


def lookup_all(wanted: Iterable[str], names: Collection[str]) -> list[str | None]:
    """The column of each name, in any letter case if there is no exact match."""
    exact, folded = set(names), {name.casefold(): name for name in reversed(list(names))}
    return [name if name in exact else folded.get(name.strip().casefold()) for name in wanted]


def lookup(wanted: str | None, names: Collection[str]) -> str | None:
    return None if wanted is None else lookup_all([wanted], names)[0]
