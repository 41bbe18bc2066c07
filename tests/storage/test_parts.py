"""Parts are found by tag and key, whatever their classes and fields are called."""

from dataclasses import dataclass

import pytest

from bagwise.storage.tree import Decoder, Encoder, UnknownNameError, declared_parts
from bagwise.support.stored import BY_CLASS, BY_TAG, stored


@pytest.fixture
def node():
    """What an earlier version wrote, of a class that is gone."""
    tags, classes = dict(declared_parts()), dict(BY_CLASS)

    @stored("shape")
    @dataclass
    class Old:
        size: int

    node = Encoder().encode(Old(3))
    del BY_TAG["shape"]
    yield node
    for table, before in ((BY_TAG, tags), (BY_CLASS, classes)):
        table.clear()
        table.update(before)


def test_a_class_and_a_field_can_be_renamed_and_a_field_added(node):
    @stored("shape", width="size")
    @dataclass
    class New:
        width: int
        height: int = 1

    assert Decoder(None).decode(node) == New(3, 1)


def test_a_key_holds_for_subclasses(node):
    @stored("base", width="size")
    @dataclass
    class Base:
        width: int

    @stored("shape")
    class Square(Base):
        pass

    assert Decoder(None).decode(node) == Square(3)


def test_an_unknown_key_is_named(node):
    @stored("shape")
    @dataclass
    class Other:
        width: int = 0

    with pytest.raises(UnknownNameError, match="size"):
        Decoder(None).decode(node)


@pytest.mark.parametrize(
    ("declare", "message"),
    [(stored("linear"), "already belongs"), (stored("new", absent="key"), "has no fields")],
)
def test_a_faulty_declaration_is_refused(declare, message):
    with pytest.raises(TypeError, match=message):
        declare(dataclass(type("Shape", (), {})))
