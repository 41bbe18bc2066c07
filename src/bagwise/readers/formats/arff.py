"""Weka's ARFF, relational or flat, with MULAN's XML of labels; and its dialect KEEL."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from bagwise.readers.formats.records import Attribute, Records
from bagwise.support.errors import BagwiseError

# The closing mark is optional, so that a line of open ones is not scanned again from each.
_QUOTED = "|".join(rf"{mark}[^{mark}\\]*+(?:\\.[^{mark}\\]*+)*+{mark}?" for mark in "'\"")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*+")
_DECLARATION = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_FIELD = re.compile(rf"{_QUOTED}|[^,\s]+")
_WEIGHT = re.compile(r",\s*\{[^{}]{1,40}\}\Z")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_SPARSE_ENTRY = re.compile(rf"[{{,]\s*+(\d+)\s+({_QUOTED}|[^,}}]*)")
_MAX_SPARSE_CELLS = 50_000_000


@dataclass
class _Header:
    outer: list[Attribute] = field(default_factory=list)
    inner: list[Attribute] = field(default_factory=list)  # of the relational attribute
    relational: int | None = None  # its position among the outer ones
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)


def parse_arff(lines: list[str], path: Path) -> Records:
    lines = list(filter(None, map(_without_comment, lines)))
    start = next((i for i, line in enumerate(lines) if line.lower().startswith("@data")), None)
    if start is None:
        raise BagwiseError("it has no @data line.")
    header, lines = _parse_header(lines[:start]), lines[start + 1 :]
    n_cells = sum(line.count("{") for line in lines) * max(len(header.outer), len(header.inner))
    if n_cells > max(_MAX_SPARSE_CELLS, sum(map(len, lines))):
        raise BagwiseError(f"its sparse rows stand for more than {_MAX_SPARSE_CELLS:,} values.")
    rows = [_parse_row(line, header.outer) for line in lines]
    names = [attribute.name for attribute in header.outer]
    labels = header.outputs or _xml_labels(path, names)
    if header.relational is not None:
        return _flattened(header, header.relational, rows, labels)
    unused = set(names[1:]) - {*header.inputs} if header.inputs else set()
    return Records(header.outer, rows, names[0], labels or names[-1:], sorted(unused))


def _flattened(header: _Header, at: int, rows: list[list[str]], labels: list[str]) -> Records:
    """Each row is a bag, whose other attributes are repeated for all its instances."""
    before, after = header.outer[:at], header.outer[at + 1 :]
    instances, seen = [], Counter[str]()
    for number, row in enumerate(rows, 1):
        name = row[0] if before else str(number)
        lines = [line for line in map(str.strip, row[at].split("\n")) if line not in ("", "?")]
        if not lines:
            raise BagwiseError(f"bag {name!r} is empty.")
        seen[name] += 1  # Weka lets two bags have one id
        shared = [name if seen[name] == 1 else f"{name} ({seen[name]})", *row[1:at], *row[at + 1 :]]
        instances += [shared + _parse_row(line, header.inner) for line in lines]
    if not labels:
        several = all(attribute.is_flag for attribute in after)
        labels = [attribute.name for attribute in (after if several else after[-1:])]
    before = before or [Attribute("(bag)")]
    return Records(before + after + header.inner, instances, before[0].name, labels)


def _without_comment(line: str) -> str:
    found = _BEFORE_COMMENT.match(line) if "%" in line else None
    return line if found is None else found[0].rstrip()


def _parse_header(lines: list[str]) -> _Header:
    header = _Header()
    target = header.outer
    for line in lines:
        keyword, _, rest = line.replace("\t", " ").partition(" ")
        if declaration := _DECLARATION.fullmatch(line):
            name, kind = _unquote(declaration[1]), declaration[2]
            levels = _fields(kind[1 : kind.rfind("}")]) if kind.startswith("{") else ()
            numeric = kind.lower().startswith(("numeric", "real", "integer"))
            target.append(Attribute(name, levels, numeric))
            if kind.lower().startswith("relational"):
                if header.relational is not None:
                    raise BagwiseError("it has more than one relational attribute.")
                header.relational, target = len(header.outer) - 1, header.inner
        elif keyword.lower() == "@end":
            target = header.outer
        elif keyword.lower() in ("@inputs", "@input"):
            header.inputs = _fields(rest) + rest.replace(",", " ").split()  # some repeat the type
        elif keyword.lower() in ("@outputs", "@output"):
            header.outputs = _fields(rest)
    if len(header.outer) < 2:
        raise BagwiseError("it declares fewer than two attributes.")
    return header


def _parse_row(line: str, attributes: list[Attribute]) -> list[str]:
    line = _WEIGHT.sub("", line) if line.endswith("}") else line
    if line.startswith("{"):
        row = [attribute.levels[0] if attribute.levels else "0" for attribute in attributes]
        for index, value in _SPARSE_ENTRY.findall(line):
            if int(index) >= len(row):
                raise BagwiseError(f"a row has a value at {index}, beyond its last attribute.")
            row[int(index)] = _unquote(value.strip())
        return row
    row = _fields(line)
    if len(row) == len(attributes) + 1 and not row[-1]:  # a stray comma at the end
        row.pop()
    if len(row) != len(attributes):
        raise BagwiseError(
            f"a row has {len(row)} values for {len(attributes)} attributes: {line[:40]!r}."
        )
    return row


def _fields(line: str) -> list[str]:
    if "'" in line or '"' in line:
        return list(map(_unquote, _FIELD.findall(line)))
    return list(map(str.strip, line.split("," if "," in line else None)))


def _unquote(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _xml_labels(path: Path, names: list[str]) -> list[str]:
    """Training and test files share the XML file whose name begins theirs."""
    files = [xml for xml in path.parent.glob("*.xml") if path.stem.startswith(xml.stem)]
    if not files:
        return []
    file = max(files, key=lambda xml: len(xml.stem))
    try:
        listed = {element.get("name") for element in ElementTree.parse(file).iter()}
    except ElementTree.ParseError as error:
        raise BagwiseError(f"its list of labels, {file.name}, is not XML ({error}).") from error
    return [name for name in names if name in listed]
