"""Which of the data's columns are features: those that the user or a model names, or the rest."""

from collections.abc import Collection, Sequence
from functools import cached_property

from bagwise.bags.schema import FEATURE_ROLES, Column
from bagwise.readers.names import expand, suggests_a_role
from bagwise.readers.options import Options
from bagwise.readers.schema import screening
from bagwise.readers.schema.fields import Field, Tables
from bagwise.support.errors import BagwiseError, quoted
from bagwise.support.spellings import lookup, lookup_all

ASKED = "as asked"
TRAINED = "as in training"
DECLARED = "as the format declares"


class FeatureChoice:
    def __init__(self, tables: Tables, options: Options) -> None:
        self._tables, self._options, self._trained = tables, options, options.trained
        self._names = tables.data.table.names if tables.source.matrix is None else []
        self._check_options()
        self._kept = expand(options.keep, self._names, required=False)
        asked = expand(options.features, self._names, required=False)
        self._chosen = self._of_the_model or (asked + self._kept if asked else [])
        # `f*` alone may catch `fold`, so only a column's full name vouches for it.
        named = expand(options.features, self._names, wildcards=False)
        self._vouched_for = {*self._kept, *named, *self._of_the_model}

    def _check_options(self) -> None:
        source, options = self._tables.source, self._options
        features = self._names or source.feature_names or []
        for option, patterns in (("--features", options.features), ("--keep", options.keep)):
            if patterns and not self._names and (option == "--keep" or not features):
                raise BagwiseError(
                    f"{option} chooses columns of a table as features, but those of this source "
                    f"({source.format}) are a matrix; for what describes whole bags, such as age, "
                    "use --covariates."
                )
            for pattern in patterns:
                in_sheet = self._tables.named([pattern], ["labels", "groups"], required=False)
                if in_sheet and not expand([pattern], features, required=False):
                    raise BagwiseError(
                        f"{option} {pattern!r} names a column that describes whole bags in a "
                        "second table, and only the instances' own columns can be features; "
                        f"use --covariates {pattern!r}."
                    )
            chosen = expand(patterns, features)
            if (known := self._trained.features) is not None and patterns:
                same = [name for name in lookup_all(known, features) if name is not None]
                plain = {name for name in chosen if not suggests_a_role(name)}
                if plain - {*same} or (
                    option == "--features" and {*same} - {*chosen, *options.keep}
                ):
                    raise BagwiseError(
                        f"{option} cannot change the features of a model, which are "
                        f"{quoted(known)}; leave the option out."
                    )
        if fixed := expand(options.ignore, self._trained.features or (), required=False):
            raise BagwiseError(f"--ignore cannot take {quoted(fixed)} from a model's features.")

    @cached_property
    def _of_the_model(self) -> list[str]:
        """This table's columns for the model's features, if they can be told by name."""
        trained = self._trained
        wanted = trained.features
        if not self._tables.data.table.has_header:
            by_position = not trained.schema.has_header
            wanted = (wanted or trained.schema.names(*FEATURE_ROLES)) if by_position else None
        if not wanted or not self._names:
            return []
        found = dict(zip(wanted, lookup_all(wanted, self._names), strict=True))
        if missing := [name for name, column in found.items() if column is None]:
            raise BagwiseError(f"The table lacks features that the model needs: {quoted(missing)}.")
        return list(filter(None, found.values()))

    @cached_property
    def reserved(self) -> set[str]:
        """The columns that no other role may take."""
        declared = [name for name, role in self._tables.source.roles.items() if role == "feature"]
        plain = [name for name in self._chosen if not suggests_a_role(name)]
        return {*self._vouched_for, *plain, *declared}

    def are_all_left(self, free: Collection[Field]) -> bool:
        """A model that knows no names still knows how many features it takes."""
        left = [field for field in free if field.in_data and self._names]
        return len(left) == self._trained.width and not any(field.says("label") for field in left)

    def columns(self, free: Sequence[Field], labels: Collection[str]) -> list[Column]:
        """A role for each of these columns of the data, the chosen features first and in order."""
        order = {name: position for position, name in enumerate(self._chosen)}
        fields = sorted(free, key=lambda field: order.get(field.name, len(order)))
        take_all = self.are_all_left(free)
        columns = [self._column(field, field.name in order, labels, take_all) for field in fields]
        if self._names and not any(column.role in FEATURE_ROLES for column in columns):
            left_out = [column.name for column in columns]
            hint = f" ({quoted(left_out)} were left out; --keep overrules that)" * bool(left_out)
            raise BagwiseError(f"The table has no feature columns{hint}.")
        return columns

    def _column(self, field: Field, is_chosen: bool, labels: Collection[str], take: bool) -> Column:
        if not self._names:
            verdict = screening.why_not_by_name(field) or ("unused", "not among the features")
            return field.as_column(*verdict)
        if self._chosen and not is_chosen:
            return field.as_column(
                "unused", "not in the model" if self._of_the_model else "not chosen"
            )
        if self._of_the_model:
            is_category = lookup(field.name, self._trained.categories) is not None
            return field.as_column("category" if is_category else "feature", TRAINED)
        is_numeric = field.name not in field.link.table.categorical and field.holds_numbers
        if field.name in self._vouched_for or take:
            reason = TRAINED if take else ASKED
        elif self._tables.source.roles.get(field.name) == "feature":
            reason = DECLARED
        elif lookup(field.name, labels):
            return field.as_column("unused", "labels")
        else:
            by_content = screening.why_not_numbers if is_numeric else screening.why_not_categories
            if found := screening.why_not_by_name(field) or by_content(field):
                return field.as_column(*found)
            reason = ""
        return field.as_column("feature" if is_numeric else "category", reason)
