"""Weka's ARFF, relational or flat, with MULAN's XML of labels; and KEEL, which is a dialect of it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from bagwise.readers.records import Attribute, Records
from bagwise.support.errors import BagwiseError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_DECLARATION = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.I | re.S)
_FIELD = re.compile(rf"\s*({_QUOTED}|[^,]*)\s*(?:,|\Z)", re.S)
_WEIGHT = re.compile(r",\s*\{[^{}]{1,40}\}\s*\Z")
_SPARSE_ENTRY = re.compile(rf"(\d+)\s+({_QUOTED}|[^,}}]*)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_MAX_SPARSE_CELLS = 50_000_000


@dataclass
class _Header:
    outer: list[Attribute] = field(default_factory=list)
    inner: list[Attribute] = field(default_factory=list)  # of the relational attribute
    relational: int | None = None  # its position among the outer ones
    outputs: list[str] = field(default_factory=list)


def parse_arff(text: str, path: Path) -> Records:
    lines = [line for line in map(str.strip, text.split("\n")) if line and not line.startswith("%")]
    start = next((i for i, line in enumerate(lines) if line.lower().startswith("@data")), None)
    if start is None:
        raise BagwiseError("it has no @data line.")
    header = _parse_header(lines[:start])
    rows = _parse_rows(lines[start + 1 :], header.outer)
    labels = header.outputs or _xml_labels(path, [a.name for a in header.outer])
    if header.relational is None:
        return Records(header.outer, rows, header.outer[0].name, labels or [header.outer[-1].name])

    at = header.relational
    outer = header.outer[:at] + header.outer[at + 1 :]
    ids = outer[0].name if at else "(bag)"
    instances = []
    for number, row in enumerate(rows, 1):
        inner_lines = [
            line for line in map(str.strip, row[at].split("\n")) if line not in ("", "?")
        ]
        if not inner_lines:
            raise BagwiseError(f"bag {row[0] if at else number!r} is empty.")
        shared = ([] if at else [str(number)]) + row[:at] + row[at + 1 :]
        instances += [shared + values for values in _parse_rows(inner_lines, header.inner)]
    labels = labels or [attribute.name for attribute in header.outer[at + 1 :] if attribute.levels]
    attributes = ([] if at else [Attribute(ids, None, False)]) + outer + header.inner
    return Records(
        attributes, instances, ids, labels or [a.name for a in header.outer[at + 1 :][-1:]]
    )


def _parse_header(lines: list[str]) -> _Header:
    header = _Header()
    target = header.outer
    for line in lines:
        keyword, _, rest = line.replace("\t", " ").partition(" ")
        if declaration := _DECLARATION.fullmatch(line):
            name, kind = _unquote(declaration[1]), declaration[2].strip()
            levels = _fields(kind[1 : kind.rfind("}")]) if kind.startswith("{") else None
            numeric = kind.lower().startswith(("numeric", "real", "integer"))
            target.append(Attribute(name, levels, numeric))
            if kind.lower().startswith("relational"):
                if header.relational is not None:
                    raise BagwiseError("it has more than one relational attribute.")
                header.relational, target = len(header.outer) - 1, header.inner
        elif keyword.lower() == "@end":
            target = header.outer
        elif keyword.lower() in ("@outputs", "@output"):
            header.outputs = _fields(rest)
    if len(header.outer) < 2:
        raise BagwiseError("it declares fewer than two attributes.")
    return header


def _parse_rows(lines: list[str], attributes: list[Attribute]) -> list[list[str]]:
    if sum(line.startswith("{") for line in lines) * len(attributes) > _MAX_SPARSE_CELLS:
        raise BagwiseError(f"its sparse rows stand for more than {_MAX_SPARSE_CELLS:,} values.")
    rows = []
    for line in lines:
        line = _WEIGHT.sub("", line) if line.endswith("}") else line
        if line.startswith("{"):
            row = [attribute.levels[0] if attribute.levels else "0" for attribute in attributes]
            for index, value in _SPARSE_ENTRY.findall(line):
                row[int(index)] = _unquote(value.strip())
        else:
            row = _fields(line.removesuffix(","))
        if len(row) != len(attributes):
            raise BagwiseError(
                f"a row has {len(row)} values for {len(attributes)} attributes: {line[:40]!r}."
            )
        rows.append(row)
    return rows


def _fields(line: str) -> list[str]:
    if "'" not in line and '"' not in line:
        return [cell.strip() for cell in line.split("," if "," in line else None)]
    return [_unquote(match[1].strip()) for match in _FIELD.finditer(line) if match[0]]


def _unquote(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _xml_labels(path: Path, names: list[str]) -> list[str]:
    """Training and test files share the XML file whose name begins theirs."""
    files = [xml for xml in path.parent.glob("*.xml") if path.stem.startswith(xml.stem)]
    if not files:
        return []
    root = ElementTree.parse(max(files, key=lambda xml: len(xml.stem))).getroot()
    listed = {element.get("name") for element in root.iter()}
    return [name for name in names if name in listed]
