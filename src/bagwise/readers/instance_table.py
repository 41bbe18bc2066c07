"""Bags from a table with one instance a row."""

import re

import numpy as np
import pyarrow as pa

from bagwise.bags import BagData, Bags
from bagwise.bags.data import Reading
from bagwise.readers import positions, roles, screening
from bagwise.readers.cells import (
    Column,
    Table,
    decimal_mark,
    holds_numbers,
    to_categories,
    to_ids,
    to_labels,
    to_numbers,
)
from bagwise.readers.grouping import Grouping, whole_if_possible
from bagwise.readers.labelling import filled_groups, per_bag_labels
from bagwise.readers.matrix import to_matrix
from bagwise.readers.names import expand, find, lookup, lookup_all, says, suggests_a_role
from bagwise.readers.options import Options
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError, quoted

_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def read_instance_table(table: Table, options: Options, file_format: str) -> BagData:
    if not table.has_header:
        table, options = positions.with_positions(table, options)
    return _Interpretation(table, options, file_format).bag_data()


class _Interpretation:
    """Hands out the columns to their roles, and makes features of those that are left."""

    def __init__(self, table: Table, options: Options, file_format: str) -> None:
        self.table, self.cells, self.options = table, table.cells, options
        self.names: list[str] = table.cells.column_names
        self.reading = Reading(file_format)
        # Options given for training may be repeated for a table that lacks those columns.
        required = options.wants_labels
        ignored = expand(options.ignore, [*self.names, *table.unusable], required)
        self.reading.ignored = dict.fromkeys(table.unusable, "neither numbers nor text")
        self.reading.ignored |= dict.fromkeys(ignored, "as asked")
        kept = expand(options.keep, self.names, required)
        self.model_names = self._model_features()
        self.chosen = list(self.model_names) or expand(options.features, self.names)
        self.chosen += kept if self.chosen and not self.model_names else []
        self.vouched_for = options.vouched_for(self.names) | set(self.model_names)
        self.taken = set(expand(options.role_columns, self.names, required=False))

    def _model_features(self) -> dict[str, str]:
        """From this table's columns to the names that the model knows them by."""
        trained = self.options.trained
        by_name = self.table.has_header or positions.LAST in trained.columns
        if trained.features is None or not by_name:
            return {}
        found = dict(zip(trained.features, lookup_all(trained.features, self.names), strict=True))
        if missing := [name for name, column in found.items() if column is None]:
            raise BagwiseError(f"The table lacks features that the model needs: {quoted(missing)}.")
        return {column: name for name, column in found.items() if column is not None}

    @property
    def free(self) -> list[str]:
        """The columns that can still be given a role."""
        features = self.vouched_for | {name for name in self.chosen if not suggests_a_role(name)}
        excluded = self.taken | features | set(self.reading.ignored)
        return [name for name in self.names if name not in excluded]

    def _assign(self, role: str, name: str | None) -> str | None:
        if name is not None:
            self.reading.columns[role] = name
            self.taken.add(name)
        return name

    def _given(self, role: str, name: str | None, required: bool) -> str | None:
        """The column that the user named, now or when the model was trained."""
        if name is not None and required:
            return find(name, self.names)
        return lookup(name or self.options.trained.columns.get(role), self.names)

    def _by_name(self, role: str, name: str | None, required: bool) -> str | None:
        candidates = (column for column in self.free if says(column, role))
        return self._assign(role, self._given(role, name, required) or next(candidates, None))

    def bag_data(self) -> BagData:
        options, cells = self.options, self.cells
        grouping = self._grouping()
        truth = self._by_name("instance label", options.instance_label, options.wants_labels)
        instance_id = self._by_name("instance id", options.instance_id, required=True)
        extras = self._coordinates()
        if instance_id is not None:
            extras["instance_id"] = to_ids(cells[instance_id]).values()
        groups = self._groups(grouping)
        y, label_names = self._labels(grouping)
        instance_labels = None
        if truth is not None and options.wants_labels:
            instance_labels = to_labels(cells[truth], truth, options.decimal).values()
        features, categories = self._features(grouping)
        matrix, self.reading.n_missing_values = to_matrix(features, grouping, self.table.arena)
        bags = Bags(
            matrix,
            grouping.sizes,
            ids=grouping.ids,
            feature_names=list(features) if self._keeps_names(bool(categories)) else None,
            groups=groups,
            extras={name: values[grouping.order] for name, values in extras.items()},
            categories=categories,
        )
        instance_y = None
        if instance_labels is not None:
            instance_y = bags.split(instance_labels[grouping.order])
        return BagData(bags, y, instance_y, label_names, reading=self.reading)

    def _keeps_names(self, has_categories: bool) -> bool:
        reading = self.reading
        if self.table.has_header or self.model_names:
            return True
        if not positions.needs_names(reading.columns, has_categories or bool(reading.ignored)):
            return False
        reading.columns[positions.LAST] = str(sum(map(str.isdecimal, self.names)))
        return self.options.wants_labels or has_categories

    def _grouping(self) -> Grouping:
        name = self._given("bag", self.options.bag, required=True)
        name = self._assign("bag", name or roles.find_bag(self.cells, self.free))
        ids = to_ids(self.cells[name])
        if (ids.codes < 0).any():
            raise BagwiseError(
                f"Data row {ids.codes.argmin() + 1:,} has no bag id in column {name!r}."
            )
        grouping = Grouping(ids.codes, ids.levels)
        last = ids.codes[-1]
        if grouping.sizes[last] == 1 and _SUMMARY.fullmatch(str(ids.levels[last])):
            raise BagwiseError(
                f"The last row, {ids.levels[last]!r}, sums up the table and is not a bag; "
                "delete or rename it."
            )
        return grouping

    def _labels(self, grouping: Grouping) -> tuple[Array | None, list[str] | None]:
        options = self.options
        if options.labels is not None:
            return None, None
        names = expand(options.label, self.names, required=options.wants_labels)
        may_be_found = self.table.has_header and (options.wants_labels or not self.chosen)
        if not names and (remembered := self._given("label", None, required=False)):
            names = [remembered]
        elif not names and may_be_found and not self._only_features_are_left():
            found = roles.find_label(self.cells, self.free, grouping, options.cutoff)
            names = [found] if found else []
        if not names:
            return None, None
        if (bag := self.reading.columns["bag"]) in names:
            raise BagwiseError(f"Column {bag!r} cannot be both the bag id and the label.")
        self.taken.update(names)
        self.reading.columns["label"] = ", ".join(names)
        if not options.wants_labels:
            return None, None
        return per_bag_labels(self.cells, names, grouping, options.decimal)

    def _only_features_are_left(self) -> bool:
        """A model that knows no names still knows how many features it takes."""
        left = [n for n in self.names if n not in self.taken and n not in self.reading.ignored]
        return len(left) == self.options.trained.width and not any(says(n, "label") for n in left)

    def _groups(self, grouping: Grouping) -> Array | None:
        options = self.options
        has_other_tables = options.labels is not None or options.groups is not None
        name = self._given("group", options.group, options.wants_labels and not has_other_tables)
        if name is None and options.group is None and options.wants_labels:
            name = roles.find_group(self.cells, self.free, grouping)
        if self._assign("group", name) is None:
            return None
        return filled_groups(grouping.per_bag(to_ids(self.cells[name]), "groups"), grouping.ids)

    def _coordinates(self) -> dict[str, Array]:
        names = [name for name in self.free if says(name, "coordinate")]
        if len(names) != 2 or not all(holds_numbers(self.cells[name]) for name in names):
            return {}
        columns = {n: self.cells[n] for n in sorted(names, key=lambda n: "x" not in n.lower())}
        decimal = self.options.decimal or decimal_mark(columns)
        for axis, name in zip("xy", columns, strict=True):
            self._assign(f"{axis} coordinate", name)
        axes = [to_numbers(column, name, decimal).to_numpy() for name, column in columns.items()]
        return {"coords": whole_if_possible(np.column_stack(axes))}

    def _candidates(self) -> dict[str, Column]:
        """The columns that have no role and were not left out by the user or for their names."""
        ignored, chosen = self.reading.ignored, set(self.chosen)
        if self._only_features_are_left():
            self.vouched_for.update(self.names)
        left = [name for name in self.names if name not in self.taken and name not in ignored]
        for name in left:
            if self.chosen and name not in chosen:
                ignored[name] = "not chosen"
            elif name not in self.vouched_for and (
                reason := screening.why_not_by_name(name, self.cells[name])
            ):
                ignored[name] = reason
        usable = set(left) - set(ignored)
        return {name: self.cells[name] for name in [*self.chosen, *left] if name in usable}

    def _features(self, grouping: Grouping) -> tuple[dict[str, Column], dict[str, list[str]]]:
        candidates, ignored, trained = (
            self._candidates(),
            self.reading.ignored,
            self.options.trained,
        )
        known_as = self.model_names
        if not known_as and trained.features and len(candidates) == len(trained.features):
            known_as = self.model_names = dict(zip(candidates, trained.features, strict=True))
        if known_as:  # the model has settled which columns are which
            categorical = {name for name in known_as if known_as[name] in trained.categories}
            numeric = {name: c for name, c in candidates.items() if name not in categorical}
        else:
            categorical = set(self.table.categorical)
            numeric = {n: c for n, c in candidates.items() if n not in categorical}
            numeric = {name: column for name, column in numeric.items() if holds_numbers(column)}
        decimal = self.options.decimal or decimal_mark(numeric)

        features, categories = {}, {}
        for name, column in candidates.items():
            screened, new_name = name not in self.vouched_for, known_as.get(name, name)
            if name in numeric:
                column = to_numbers(column, name, decimal)
                reason = screened and screening.why_not_numbers(column, grouping)
            elif not (reason := screened and screening.why_not_categories(name, column, grouping)):
                coded = to_categories(column)
                categories[new_name] = coded.levels.tolist()
                column = pa.array(coded.codes.astype(np.float32), mask=coded.codes < 0)
            if reason:
                ignored[name] = reason
            else:
                features[new_name] = column
        if not features:
            hint = f" ({quoted(ignored)} were left out; --keep overrules that)" if ignored else ""
            raise BagwiseError(f"The table has no feature columns{hint}.")
        return features, categories
