"""Bags from a table with one instance a row."""

from typing import Any

import numpy as np
import pyarrow as pa

from bagwise.bags import BagData, Bags
from bagwise.bags.data import Reading
from bagwise.readers import roles, screening
from bagwise.readers.cells import (
    decimal_mark,
    holds_numbers,
    to_categories,
    to_ids,
    to_labels,
    to_numbers,
)
from bagwise.readers.delimited import Table
from bagwise.readers.grouping import Grouping
from bagwise.readers.labelling import filled_groups, per_bag_labels
from bagwise.readers.matrix import to_matrix
from bagwise.readers.names import expand, find, lookup, says
from bagwise.readers.options import Options
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted


def read_instance_table(table: Table, options: Options, file_format: str) -> BagData:
    return _Interpretation(table, options, file_format).bag_data()


class _Interpretation:
    """Hands out the columns to their roles. Those still `free` at the end may be features."""

    def __init__(self, table: Table, options: Options, file_format: str) -> None:
        self.cells, self.has_header, self.options = table.cells, table.has_header, options
        self.names: list[str] = table.cells.column_names
        self.reading = Reading(file_format)
        self.reading.ignored = dict.fromkeys(expand(options.ignore, self.names), "as asked")
        self.chosen = expand(options.features, self.names)
        if options.model_features is not None and table.has_header:
            found = [lookup(name, self.names) for name in options.model_features]
            if missing := [
                name for name, f in zip(options.model_features, found, strict=True) if not f
            ]:
                raise BagwiseError(
                    f"The table lacks features that the model needs: {quoted(missing)}."
                )
            self.chosen = list(filter(None, found))
        self.kept = {*self.chosen, *expand(options.keep, self.names)}
        named = {lookup(name, self.names) for name in options.named_columns}
        self.free = [
            n for n in self.names if n not in self.kept | named | set(self.reading.ignored)
        ]

    def _assign(self, role: str, name: str | None) -> str | None:
        if name is not None:
            self.reading.columns[role] = name
            self.free = [other for other in self.free if other != name]
            self.kept.discard(name)
            self.chosen = [other for other in self.chosen if other != name]
        return name

    def _given(self, role: str, name: str | None) -> str | None:
        """The column that the user named, now or when the model was trained."""
        if name is not None:
            return find(name, self.names)
        return (
            lookup(self.options.remembered.get(role, ""), self.names) if self.has_header else None
        )

    def _by_name(self, role: str, name: str | None) -> str | None:
        candidates = (column for column in self.free if says(column, role))
        return self._assign(role, self._given(role, name) or next(candidates, None))

    def bag_data(self) -> BagData:
        options, cells = self.options, self.cells
        grouping = self._grouping()
        instance_label = self._by_name("instance label", options.instance_label)
        instance_id = self._by_name("instance id", options.instance_id)
        y, label_names = self._labels(grouping)
        groups = self._groups(grouping)
        extras = self._coordinates()
        if instance_id is not None:
            extras["instance_id"] = to_ids(cells[instance_id]).values()
        features, categories = self._features(grouping)
        matrix, self.reading.n_missing_values = to_matrix(features, grouping)
        bags = Bags(
            matrix,
            grouping.sizes,
            ids=grouping.ids,
            feature_names=list(features) if self.has_header or categories else None,
            groups=groups,
            extras={name: values[grouping.order] for name, values in extras.items()},
            categories=categories,
        )
        instance_y = None
        if instance_label is not None and options.wants_labels:
            instance_y = bags.split(
                to_labels(cells[instance_label], instance_label).values()[grouping.order]
            )
        return BagData(bags, y, instance_y, label_names, reading=self.reading)

    def _grouping(self) -> Grouping:
        name = self._given("bag", self.options.bag)
        if name is None and not self.has_header:
            name = self._headerless_bag()
        name = self._assign("bag", name or roles.find_bag(self.cells, self.free))
        ids = to_ids(self.cells[name])
        if (ids.codes < 0).any():
            raise BagwiseError(
                f"Data row {ids.codes.argmin() + 1:,} has no bag id in column {name!r}."
            )
        return Grouping(ids.codes, ids.levels)

    def _headerless_bag(self) -> str:
        """Label, bag and features; or bag and features where the labels are elsewhere or not needed."""
        if len(self.names) - 1 == self.options.model_width or self.options.labels is not None:
            return "1"
        if len(self.names) < 3:
            raise BagwiseError(
                "A table without a header needs a label, a bag id and features in each row."
            )
        return "2"

    def _labels(self, grouping: Grouping) -> tuple[Array | None, list[str] | None]:
        options = self.options
        if options.labels is not None:  # a label column here as well must still not be a feature
            repeated = [n for n in self.names if says(n, "label") or lookup(n, options.label)]
            self.reading.ignored |= dict.fromkeys(
                repeated, "labels, which come from the other table"
            )
            return None, None
        names = expand(options.label, self.names)
        if not names and not self.has_header:
            names = ["1"] if self.reading.columns["bag"] == "2" else []
        elif not names and (options.wants_labels or not self.chosen):
            found = self._given("label", None) or roles.find_label(
                self.cells, self.free, grouping, options.cutoff
            )
            names = [found] if found else []
        for name in names:
            self._assign("label", name)
        if not names or not options.wants_labels:
            return None, None
        self.reading.columns["label"] = ", ".join(names)
        return per_bag_labels(self.cells, names, grouping, options.decimal)

    def _groups(self, grouping: Grouping) -> Array | None:
        options = self.options
        name = self._given("group", None)
        if options.group is not None:
            name = (lookup if options.labels is not None else find)(options.group, self.names)
        elif options.wants_labels:
            name = name or roles.find_group(self.cells, self.free, grouping)
        if self._assign("group", name) is None:
            return None
        return filled_groups(
            grouping.per_bag(to_ids(self.cells[name]), "groups").values(), grouping.ids
        )

    def _coordinates(self) -> dict[str, Array]:
        names = sorted(
            (n for n in self.free if says(n, "coordinate")), key=lambda n: "x" not in n.lower()
        )
        if len(names) != 2 or not all(holds_numbers(self.cells[name]) for name in names):
            return {}
        columns = {name: self.cells[name] for name in names}
        decimal = self.options.decimal or decimal_mark(columns)
        for axis, name in zip("xy", names, strict=True):
            self._assign(f"{axis} coordinate", name)
        return {
            "coords": np.column_stack(
                [to_numbers(c, n, decimal).to_numpy() for n, c in columns.items()]
            )
        }

    def _features(self, grouping: Grouping) -> tuple[dict[str, Any], dict[str, list[str]]]:
        ignored, usable = self.reading.ignored, self.kept | set(self.free)
        for name in self.free:
            if reason := "not chosen" if self.chosen else self._why_not(name, grouping):
                ignored.setdefault(name, reason)
        candidates = {
            n: self.cells[n] for n in self.chosen or self.names if n in usable and n not in ignored
        }
        numeric = {
            name: column
            for name, column in candidates.items()
            if holds_numbers(column) and lookup(name, self.options.model_categories) is None
        }
        decimal = self.options.decimal or decimal_mark(numeric)
        features, categories = {}, {}
        for name, column in candidates.items():
            if name not in numeric:
                coded = to_categories(column)
                categories[name] = coded.levels.tolist()
                features[name] = pa.array(coded.codes.astype(np.float32), mask=coded.codes < 0)
                continue
            numbers = to_numbers(column, name, decimal)
            screened = self.has_header and name not in self.kept
            if screened and (reason := screening.why_not_numeric_feature(numbers, grouping)):
                ignored[name] = reason
            else:
                features[name] = numbers
        if not features:
            left_out = (
                f" ({quoted(ignored)} were left out; --keep overrules that)" if ignored else ""
            )
            raise BagwiseError(f"The table has no feature columns{left_out}.")
        return features, categories

    def _why_not(self, name: str, grouping: Grouping) -> str | None:
        column = self.cells[name]
        if says(name, "instance label", "instance id", "label"):
            return "labels or ids"
        if reason := screening.why_not_by_name(name, column):
            return reason
        return (
            None
            if holds_numbers(column)
            else screening.why_not_text_feature(name, column, grouping)
        )
