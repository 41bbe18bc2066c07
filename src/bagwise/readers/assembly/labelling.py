"""Turn the label columns into `y`, and stop where their words could mean two things."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bagwise.bags.labels import are_continuous, are_measurements
from bagwise.bags.ordering import in_order
from bagwise.bags.schema import Schema
from bagwise.readers.formats.source import whole_if_possible
from bagwise.readers.schema.cells import to_ids
from bagwise.readers.schema.fields import Field
from bagwise.readers.schema.grouping import Coded
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted

_FLAGS = {"1": 1, "true": 1, "yes": 1, "0": 0, "-1": 0, "false": 0, "no": 0}
# Two words that between them leave no room for a third class, unless it is one of `_BETWEEN`.
_EXHAUSTIVE = [
    {"0", "1"},
    {"-", "+"},
    {"no", "yes"},
    {"n", "y"},
    {"false", "true"},
    {"neg", "pos"},
    {"negative", "positive"},
    {"absent", "present"},
]
_BETWEEN = {"neutral", "intermediate", "moderate", "weak", "low", "mixed", "partial", "maybe"}
_HEDGE = re.compile(
    r"equivocal|inconclusive|ambiguous|uncertain|unclear|unsure|discordant|failed|excluded|invalid"
    r"|n[det]|qns|-9|-?99+|\[.*\]"
)
_MOST_GRADES = 20
_FEW_CODES = 8  # numbered classes, among which 99 is not one


def to_y(fields: Sequence[Field], schema: Schema, in_training: bool) -> tuple[Array, Array]:
    """The labels of the bags that have them, and which bags those are."""
    columns = [field.labels for field in fields]
    known = np.logical_and.reduce([column.codes >= 0 for column in columns])
    labels = [_classes(column.take(np.flatnonzero(known)).values(), schema) for column in columns]
    if len(fields) > 1 and schema.task not in (None, "classification"):
        raise BagwiseError(f"The task {schema.task} takes one --label, not {len(fields)}.")
    if len(fields) > 1:
        flags = [_flags(own, field.name) for own, field in zip(labels, fields, strict=True)]
        return np.column_stack(flags), known
    is_unchecked = schema.task is None or (schema.task == "ordinal" and not schema.order)
    if in_training and is_unchecked and not fields[0].is_declared:
        _refuse_doubtful_classes(labels[0], fields[0])
    return labels[0], known


def with_task(schema: Schema, y: Array, field: Field) -> Schema:
    """With what the labels of training settle: that they are continuous, or their order."""
    if schema.task is None and are_continuous(y):
        return replace(schema, task="regression")
    if schema.task != "ordinal" or not len(y):
        return schema
    if are_measurements(y) and len(np.unique(y)) > _MOST_GRADES:
        raise BagwiseError(f"Column {field.name!r} holds measurements; say --task regression.")
    order = schema.order or field.link.table.orders.get(field.name)
    classes = in_order(pd.unique(y).tolist(), order)
    return replace(schema, order=tuple(map(str, order or classes)))


def with_blanks(y: Array, known: Array) -> Array:
    """`y` for all the bags, with NaN or None for those without a label."""
    if y.dtype.names:
        records = np.full(len(known), np.array((False, np.nan), y.dtype))
        records[known] = y
        return records
    if y.ndim == 2:
        return np.column_stack([with_blanks(column, known) for column in y.T])
    return Coded(np.where(known, np.cumsum(known) - 1, -1), y).values()


def _classes(labels: Array, schema: Schema) -> Array:
    labels = whole_if_possible(labels)
    is_numeric = labels.dtype.kind in "iuf"
    if schema.cutoff is None and schema.task != "regression":
        if schema.task == "classification" and are_measurements(labels):
            return labels.astype(str).astype(object)
        return labels
    if not is_numeric and len(labels):
        words = labels[pd.isna(pd.to_numeric(labels, errors="coerce"))]
        shown = quoted(dict.fromkeys(words if len(words) else labels))
        needing = "Regression" if schema.cutoff is None else "A cutoff"
        raise BagwiseError(
            f"{needing} needs numbers, but the labels include {shown}; name a word that means no "
            "label with --missing."
        )
    if schema.cutoff is None:
        return labels
    return (labels.astype(float) >= schema.cutoff).astype(np.int64)


def _flags(labels: Array, name: str) -> Array:
    words = [str(label).casefold() for label in labels]
    if others := sorted(set(words) - set(_FLAGS)):
        raise BagwiseError(
            f"With several labels each must be 0 or 1, but column {name!r} has {quoted(others)}; "
            "name a word that means no label with --missing."
        )
    return np.array([_FLAGS[word] for word in words], np.int64)


def _refuse_doubtful_classes(labels: Array, field: Field) -> None:
    classes = [str(label) for label in pd.unique(labels)]
    if labels.dtype.kind in "iuf" and (len(classes) > _FEW_CODES or are_measurements(labels)):
        return
    plain = Counter(map(_plainly, classes))
    if alike := [label for label in classes if plain[_plainly(label)] > 1]:
        raise BagwiseError(
            f"The labels {quoted(alike)} differ only in letter case or spacing; spell them alike, "
            "or say --task classification if each is a class."
        )
    folded = {label.casefold() for label in classes}
    vouched_for = {word.casefold() for word in field.blanks.restored}
    pair = next((pair for pair in _EXHAUSTIVE if pair < folded), None)

    def is_doubtful(word: str) -> bool:
        is_third = pair is not None and word not in pair | _BETWEEN and not word[0].isdigit()
        is_third = is_third and labels.dtype.kind == "O"
        is_dash = word == "-" and "+" not in folded
        return word not in vouched_for and (is_third or is_dash or bool(_HEDGE.fullmatch(word)))

    if len(classes) > 2 and (
        extra := [label for label in classes if is_doubtful(label.casefold())]
    ):
        raise BagwiseError(
            f"The labels {quoted(extra)} could be classes or mean that there is no label; leave "
            f"them out with --missing {extra[0]!r}, or keep them with --task classification "
            "or --order."
        )


def _plainly(label: str) -> str:
    return re.sub(r"(?<=[^\W\d])[-_ ]+(?=\w)", "", label).casefold()


def words_for_no_label(fields: Sequence[Field]) -> dict[str, int]:
    """How many bags have each word that was taken as a blank."""
    counts = Counter[str]()
    for field in fields:
        if (field.labels.codes < 0).any():
            link, written = field.link, to_ids(field.cells)
            of_keys = np.full(len(link.rows.ids) + 1, -1)
            np.maximum.at(of_keys, link.rows.owners, written.codes)
            of_bags = np.full(len(field.bags.ids), -1)
            np.maximum.at(of_bags, field.bags.owners, of_keys[link.found])
            codes = of_bags[(field.labels.codes < 0) & (of_bags >= 0)]
            counts.update(map(str, written.levels[codes]))
    return dict(counts.most_common())


def cut_instances(labels: Array, cutoff: float | None) -> Array:
    """Instance labels that are measurements take the bags' cutoff."""
    if cutoff is None or labels.dtype.kind not in "iuf":
        return labels
    if (np.isin(labels, (0, 1)) | np.isnan(labels)).all():
        return labels
    return np.where(np.isnan(labels), np.nan, labels >= cutoff)
