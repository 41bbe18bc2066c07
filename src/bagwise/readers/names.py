"""What a column's name says about its role."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from bagwise.support.errors import BagwiseError, quoted

_ID = r"(_?(id|name|no|number|idx|index))?"
_INSTANCE = r"(instance|inst|patch|tile|conformer|conformation|conf|segment|row|cell|frame)"
_PATTERNS = {
    "bag": rf"bag{_ID}",
    "likely bag": rf"(slide|wsi|molecule|mol|compound|recording|image|document|doc|sample){_ID}",
    "group": rf"(group|patient|case|subject|donor|participant){_ID}",
    "label": r"(bag_?|slide_?)?(label|class|target)",
    "likely label": r"labels|y|outcome|response|diagnosis|status|activity|active|is_.+|.+_(label|class)",
    "instance label": rf"{_INSTANCE}_?(label|class|y|target)",
    "instance id": rf"{_INSTANCE}_?(id|name|no|number|idx|index)|instance|conformer",
    "id": r"(.+_)?(id|idx|uid|uuid)|index|row|level_0|unnamed.*|index_level_\d+|",
    "text": r"(.+_)?(name|smiles|inchi|inchi_?key|file|filename|path|url|comments?|notes?)",
    "split": r"fold|split|cv_?fold",
    "coordinate": rf"(coords?|{_INSTANCE})_?[xy]|[xy]_?coord",
}


def says(name: str, *roles: str) -> bool:
    """Whether a name suggests one of these roles, however it is spaced or capitalised."""
    words = re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).strip("_").lower()
    return any(re.fullmatch(_PATTERNS[role], words) for role in roles)


def suggests_a_role(name: str) -> bool:
    return says(name, *_PATTERNS)


def lookup(wanted: str, names: Sequence[str]) -> str | None:
    """The column of this name, in any letter case if there is no exact match."""
    if wanted in names:
        return wanted
    return next((name for name in names if name.casefold() == wanted.strip().casefold()), None)


def find(wanted: str, names: Sequence[str]) -> str:
    if (found := lookup(wanted, names)) is None:
        raise BagwiseError(f"There is no column {wanted!r}; the columns are {quoted(names, 12)}.")
    return found


def expand(patterns: Sequence[str], names: Sequence[str]) -> list[str]:
    """The columns that these names, or patterns such as `feature_*` and `a,b`, stand for."""
    chosen: list[str] = []
    for pattern in patterns:
        if "," in pattern and lookup(pattern, names) is None:
            chosen += expand(pattern.split(","), names)
            continue
        matches = [] if pattern in names else [name for name in names if fnmatchcase(name, pattern)]
        chosen += matches or [find(pattern, names)]
    return list(dict.fromkeys(chosen))
