"""The roles of the columns in a table without a header, where they go by their positions."""

from dataclasses import replace

import numpy as np

from bagwise.bags.schema import Schema
from bagwise.readers.formats.source import Source, Table
from bagwise.readers.options import Options
from bagwise.readers.schema.cells import to_ids
from bagwise.support.errors import BagwiseError


def with_positions(source: Source, options: Options) -> tuple[Source, Options]:
    """Label, bag and features; or bag and features if the labels are elsewhere or not needed."""
    table, trained = source.table, options.trained
    if table.has_header:
        return source, options
    own = [name for name in table.names if name.isdecimal()]
    if not trained.schema.has_header and (numbers := _numbers_in_training(own, table, options)):
        cells = table.cells.rename_columns(numbers + table.names[len(own) :])
        return replace(source, table=replace(table, cells=cells)), options
    options = replace(options, trained=replace(trained, schema=Schema()))
    if options.bag is not None or source.file is not None:
        return source, options
    n_others = len({*options.ignore, *options.role_columns} - {*options.label})
    lacks_labels = options.labels is not None or len(table.names) - n_others - 1 == trained.width
    if lacks_labels and options.labels is None:
        _refuse_labels_in_place_of_ids(table, trained.width)
    if lacks_labels or list(options.label) not in ([], ["1"]):
        return replace(source, roles={"1": "bag"}), options
    if len(table.names) < 3:
        raise BagwiseError(
            "A table without a header needs a label, a bag id and features in each row."
        )
    return replace(source, roles={"1": "label", "2": "bag"}), options


def _numbers_in_training(own: list[str], table: Table, options: Options) -> list[str] | None:
    """What the training table called these columns, of which the labels' may be absent."""
    schema = options.trained.schema
    in_data = [c for c in schema.columns if c.table == "data" and c.name.isdecimal()]
    labelled = sorted({column.name for column in in_data}, key=int)
    labels = {column.name for column in in_data if column.role == "label"}
    unlabelled = [name for name in labelled if name not in labels]
    if len(own) == len(labelled):
        return labelled
    if len(own) == len(unlabelled):
        if labels == {"1"} and schema.names("bag") == ["2"] and options.bag is None:
            _refuse_labels_in_place_of_ids(table, options.trained.width)
        return unlabelled
    if options.trained.features is None:
        return None
    raise BagwiseError(
        f"The table has no header and {len(own):,} columns, "
        f"but the model was trained on one with {len(labelled):,}."
    )


def _refuse_labels_in_place_of_ids(table: Table, width: int | None) -> None:
    """The second column is the bags' if it has runs of equal values, each within the first's."""
    first, second = (to_ids(table.cells.column(i)) for i in (0, 1))
    steps = np.diff(second.codes)
    in_runs = (steps >= 0).all() and len(first.levels) < len(second.levels) <= len(second.codes) / 2
    if in_runs and not np.diff(first.codes)[steps == 0].any():
        raise BagwiseError(
            f"The table has no header and seems to hold labels, bag ids and "
            f"{len(table.names) - 2:,} features, but the model takes {width:,}; if the ids come "
            "first, say --bag 1."
        )
