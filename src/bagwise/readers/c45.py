"""C4.5: a `.names` file declares the classes and attributes of a `.data` file."""

import re

from bagwise.readers.records import Attribute, Records
from bagwise.support.errors import BagwiseError

_CLASS = "(class)"


def parse_c45(data: str, names: str) -> Records:
    """The first attribute is the bag, and each row ends with its class."""
    attributes, ignored = [], []
    for line in _entries(names)[1:]:
        name, colon, kind = (part.strip() for part in line.partition(":"))
        if colon:
            attributes.append(Attribute(name, None, kind.lower().startswith("continuous")))
            ignored += [name] if kind.lower() in ("ignore", "label") and len(attributes) > 1 else []
    if not attributes:
        raise BagwiseError("its .names file declares no attributes.")
    attributes.append(Attribute(_CLASS, None, False))
    rows = [[cell.strip() for cell in line.split(",")] for line in _entries(data)]
    for number, row in enumerate(rows, 1):
        if len(row) != len(attributes):
            raise BagwiseError(
                f"row {number:,} has {len(row)} values, but its .names file asks for {len(attributes)}."
            )
    return Records(attributes, rows, attributes[0].name, [_CLASS], ignored)


def _entries(text: str) -> list[str]:
    """The lines without their comments and closing full stops."""
    lines = (re.sub(r"\|.*", "", line).strip().removesuffix(".") for line in text.splitlines())
    return [line for line in lines if line]
