"""C4.5: a `.names` file declares the classes and attributes of a `.data` file."""

import re

from bagwise.readers.formats.records import Attribute, Records
from bagwise.support.errors import BagwiseError

_CLASS = "(class)"
_COMMENT = re.compile(r"(?<!\\)\|.*")
_COMMA, _COLON = (re.compile(rf"(?<!\\){mark}") for mark in ",:")


def parse_c45(data: list[str], names: list[str]) -> Records:
    """The first attribute is the bag, and each row ends with its class."""
    # A list of values may go on in the next line.
    classes, *declarations = "\n".join(_entries(names)).replace(",\n", ",").split("\n")
    attributes, ignored = [], []
    for declaration in declarations:
        name, *kinds = _split(_COLON, declaration)
        if kinds:
            kind = kinds[0].lower()
            levels = _split(_COMMA, kinds[0]) if "," in kind else ()
            attributes.append(Attribute(name, levels, kind.startswith("continuous")))
            ignored += [name] if kind in ("ignore", "label") else []
    if not attributes:
        raise BagwiseError("its .names file declares no attributes.")
    # C5.0 lets the first entry name the attribute that holds the class.
    label = classes if any(attribute.name == classes for attribute in attributes) else _CLASS
    attributes += [Attribute(_CLASS)] if label == _CLASS else []
    rows = [_split(_COMMA, line) for line in _entries(data)]
    for number, row in enumerate(rows, 1):
        if len(row) != len(attributes):
            raise BagwiseError(
                f"row {number:,} has {len(row)} values, "
                f"but its .names file asks for {len(attributes)}."
            )
    return Records(attributes, rows, attributes[0].name, [label], ignored)


def _entries(lines: list[str]) -> list[str]:
    """The lines without their comments and closing full stops."""
    bare = (_COMMENT.sub("", line) if "|" in line else line for line in lines)
    return list(filter(None, (line.strip().removesuffix(".") for line in bare)))


def _split(separator: re.Pattern[str], text: str) -> list[str]:
    parts = list(map(str.strip, separator.split(text)))
    return [re.sub(r"\\(.)", r"\1", part) for part in parts] if "\\" in text else parts
