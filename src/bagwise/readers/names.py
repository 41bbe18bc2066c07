"""What a column's name says about its role, and which columns a user's words stand for."""

import re
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from bagwise.support.errors import BagwiseError, quoted

_ID = r"(_?(id|name|no|number|idx|index))?"
_INSTANCE = r"(instance|inst|patch|tile|conformer|conformation|conf|segment|row|cell|frame)"
_PATTERNS = {
    "bag": rf"bag{_ID}",
    "likely bag": rf"(slide|wsi|molecule|mol|compound|recording|image|document|doc|sample){_ID}",
    "group": rf"(group|patient|case|subject|donor|participant){_ID}",
    "label": r"(bag_?|slide_?)?(label|class|target)",
    "likely label": r"labels|y|outcome|response|diagnosis|status|activ(e|ity)|is_.+"
    r"|.+_(label|class)",
    "covariate": r"sex|gender|age|site|cent(er|re)|hospital|batch|scanner|cohort",
    "instance label": rf"{_INSTANCE}_?(label|class|target)|inst(ance)?_?y",
    "instance id": rf"{_INSTANCE}_?(id|name|no|number|idx|index)|instance|conformer",
    "id": r"(.+_)?(id|idx|uid|uuid|barcode|accession)|[cp]id|mrn",
    "counter": r"index|row|level_0|unnamed.*|index_level_\d+|",
    "text": r"(.+_)?(name|smiles|inchi|inchi_?key|file|filename|path|url|(comment|note|remark)s?)",
    "split": r"fold|split|cv_?fold",
    "coordinate": rf"(coords?|{_INSTANCE})_?[xy]|[xy]_?coord",
}
_ANY_ROLE = re.compile("|".join(_PATTERNS.values()))


@lru_cache(maxsize=2**16)
def _roles(name: str) -> frozenset[str]:
    words = re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).strip("_").lower()
    if not _ANY_ROLE.fullmatch(words):
        return frozenset()
    return frozenset(role for role, pattern in _PATTERNS.items() if re.fullmatch(pattern, words))


def says(name: str, *roles: str) -> bool:
    """Whether a name suggests one of these roles, however it is spaced or capitalised."""
    return not _roles(name).isdisjoint(roles)


def suggests_a_role(name: str) -> bool:
    return bool(_roles(name))


def lookup_all(wanted: Iterable[str], names: Collection[str]) -> list[str | None]:
    """The column of each name, in any letter case if there is no exact match."""
    exact, folded = set(names), {name.casefold(): name for name in reversed(list(names))}
    return [name if name in exact else folded.get(name.strip().casefold()) for name in wanted]


def lookup(wanted: str | None, names: Collection[str]) -> str | None:
    return None if wanted is None else lookup_all([wanted], names)[0]


def find(wanted: str, names: Collection[str]) -> str:
    if (found := lookup(wanted, names)) is None:
        raise BagwiseError(f"There is no column {wanted!r}; the columns are {quoted(names, 12)}.")
    return found


def expand(
    patterns: Sequence[str], names: Collection[str], required: bool = True, wildcards: bool = True
) -> list[str]:
    """The columns that these names, or patterns such as `feature_*` and `a,b`, stand for."""
    chosen: list[str] = []
    for pattern, exact in zip(patterns, lookup_all(patterns, names), strict=True):
        if exact is not None:
            chosen.append(exact)
        elif "," in pattern:
            chosen += expand(pattern.split(","), names, required, wildcards)
        elif wildcards:
            matches = [n for n in names if fnmatchcase(n.casefold(), pattern.casefold())]
            chosen += matches or ([find(pattern, names)] if required else [])
    return list(dict.fromkeys(chosen))
