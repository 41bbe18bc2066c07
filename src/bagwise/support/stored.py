"""Declare a dataclass as a part that a model file can hold."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

Class = TypeVar("Class", bound=type)


class Part(NamedTuple):
    tag: str
    cls: type[Any]
    keys: dict[str, str]  # from each field's name to its key in the file


BY_TAG: dict[str, Part] = {}
BY_CLASS: dict[type, Part] = {}


def stored(tag: str, /, **keys: str) -> Callable[[Class], Class]:
    """Let a model file hold this dataclass, under a tag that never changes.

    Each field is stored under its own name, unless `keys` or a stored base class gives another.
    So a class can be renamed or moved freely, and a renamed field keeps its key by
    ``@stored("tag", new_name="old_name")``. A field that is added later needs a default.
    """

    def declare(cls: Class) -> Class:
        if tag in BY_TAG and repr(BY_TAG[tag].cls) != repr(cls):  # a module may be reloaded
            raise TypeError(f"The tag {tag!r} already belongs to {BY_TAG[tag].cls}.")
        own = {field.name: field.name for field in dataclasses.fields(cls) if field.init}
        if unknown := keys.keys() - own.keys():
            raise TypeError(f"{cls} has no fields {sorted(unknown)}.")
        for base in reversed(cls.__mro__):
            own |= BY_CLASS[base].keys if base in BY_CLASS else {}
        BY_TAG[tag] = BY_CLASS[cls] = Part(tag, cls, own | keys)
        return cls

    return declare
