"""The one rule by which an id in one place is found in another."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from bagwise.support.arrays import Array

_FILE_SUFFIXES = re.compile(
    r"(\.(svs|ndpi|ome|tiff?|qptiff|btf|mrxs|scn|czi|vms|vmu|bif|isyntax|dcm|kfb|sdpc|png|jpe?g"
    r"|h5|hdf5|npy|npz|pth?|csv|tsv|parquet|gz|tfrecords?|fcs|sdf|mol2?|wav))+$",
    re.IGNORECASE,
)
_PART = re.compile(r"\d+|[^\W\d_]+")
_SEPARATOR = re.compile(r"(?<=[^\W_])[-_. ](?=[^\W_])")
_BREAK = re.compile(r"(?<=[^\W\d_])-(?=\d)|(?<=\d)-(?=[^\W\d_])")
_PADDING = re.compile(r"(?<!\d)0+(?=\d)")
_WHOLE = re.compile(r"^(\d+)\.0$")


def composed(text: str) -> str:
    """macOS stores an accent as a character of its own, which looks the same."""
    return unicodedata.normalize("NFC", text)


def _as_text(ids: Iterable[Any]) -> list[str]:
    return [composed(str(name)) for name in ids]


def _without_suffix(name: str) -> str:
    return _FILE_SUFFIXES.sub("", name.replace("\\", "/"))


def loosely(name: str) -> str:
    """What survives Excel, which drops leading zeros, and R, which turns hyphens into points."""
    plain = _SEPARATOR.sub("-", _WHOLE.sub(r"\1", _without_suffix(name)))
    return _PADDING.sub("", _BREAK.sub("", plain)).casefold()


def _ending(n_parts: int) -> Callable[[str], str]:
    return lambda name: "/".join(loosely(name).split("/")[-n_parts:])


_SPELLINGS = (str, _without_suffix, loosely, _ending(2), _ending(1))


def match_ids(wanted: Iterable[Any], listed: Iterable[Any]) -> Array:
    """Where each wanted id is listed; −1 if it is not, or if it could be either of two.

    An id that is not listed as it is written is looked for without a file's suffix; then in any
    letter case, separators and leading zeros; and then as the end of a path. Each looser spelling
    pairs only ids that are still alone, so `007` and `7` stay apart wherever both occur.
    """
    names, entries = _as_text(wanted), _as_text(listed)
    found: dict[str, int] = {}
    for spell in _SPELLINGS:
        left = [name for name in dict.fromkeys(names) if name not in found]
        taken = set(found.values())
        if not left or len(taken) == len(entries):
            break
        free = _sole((spell(entry), i) for i, entry in enumerate(entries) if i not in taken)
        sought = _sole((spell(name), name) for name in left)
        pairs = {name: free[key] for key, name in sought.items() if key in free}
        found |= {n: i for n, i in pairs.items() if n == entries[i] or _one_ends(n, entries[i])}
    return np.array([found.get(name, -1) for name in names], np.int64)


def _one_ends(first: str, second: str) -> bool:
    """`slides/a` may be `a`, but `12/2019` is not `13/2019`."""
    shorter, longer = sorted((f"/{loosely(first)}", f"/{loosely(second)}"), key=len)
    return longer.endswith(shorter)


def _sole(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """The pairs whose key no other has."""
    pairs = list(pairs)
    counts = Counter(key for key, _ in pairs)
    return {key: value for key, value in pairs if counts[key] == 1}


def beginnings(name: str) -> list[str]:
    """The name up to the end of each run of letters or digits: `P1` begins `P1_a`, not `P10`."""
    return [name[: part.end()] for part in _PART.finditer(name)]


def match_beginnings(wanted: Iterable[Any], listed: Iterable[Any]) -> Array:
    """Where the longest listed id that begins each wanted one is; −1 if none does."""
    places = _sole((loosely(entry), i) for i, entry in enumerate(_as_text(listed)))

    def longest(name: str) -> int:
        starts = reversed(beginnings(loosely(name)))
        return int(next((places[start] for start in starts if start in places), -1))

    return np.array([longest(name) for name in _as_text(wanted)], np.int64)
