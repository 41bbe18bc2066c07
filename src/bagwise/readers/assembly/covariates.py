"""The covariates as a data frame with one row a bag."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bagwise.bags import Bags
from bagwise.readers.assembly.leaks import check_for_leaks
from bagwise.readers.names import expand
from bagwise.readers.schema.cells import holds_dates, to_categories, to_labels
from bagwise.readers.schema.fields import Field
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError

_FEW_CATEGORIES = 10


def to_covariates(fields: Sequence[Field]) -> pd.DataFrame | None:
    return pd.DataFrame({field.name: _values(field) for field in fields}) if fields else None


def _values(field: Field) -> Array:
    """Numbers or categories, in which `Unknown` and the like are gaps."""
    blanks = field.blanks.of_features
    if field.name in field.link.table.categorical:
        coded = to_categories(field.cells, blanks, field.is_declared, of_answers=True)
    else:
        coded = to_labels(field.cells, field.name, field.decimal, blanks)
    return field.per_bag(coded, "values", "a covariate must describe the whole bag").values()


def check_covariates(
    covariates: pd.DataFrame, fields: Sequence[Field], y: Array, kept: Collection[str]
) -> None:
    """Stop at one that cannot serve, or that is not known before the label is."""
    vouched_for = expand(list(kept), list(covariates), required=False)
    numbers, columns = [], []
    for field in fields:
        values, name = covariates[field.name], field.name
        is_numeric = pd.api.types.is_numeric_dtype(values)
        if values.isna().all():
            raise BagwiseError(f"No bag has a value for the covariate {name!r}.")
        are_names = not is_numeric and values.nunique() > max(_FEW_CATEGORIES, len(values) / 2)
        if holds_dates(field.cells) or are_names:
            raise BagwiseError(
                f"Column {name!r} holds dates, names or free text, but a covariate needs numbers "
                "or a few categories."
            )
        if field.says("survival") and y.dtype.names and name not in vouched_for:
            raise BagwiseError(
                f"The covariate {name!r} looks like a second outcome; take it out of --covariates, "
                f"or use --keep {name!r} if it is known before the label is."
            )
        numbers.append(
            values if is_numeric else np.where(values.isna(), np.nan, values.factorize()[0])
        )
        column = field.as_column("covariate", "kept" * (name in vouched_for))
        columns.append(column if is_numeric else replace(column, role="category"))
    bags = Bags(np.column_stack(numbers).astype(np.float64), np.ones(len(covariates)))
    check_for_leaks(bags, y, columns, are_covariates=True)
