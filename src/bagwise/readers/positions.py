"""The roles of the columns in a table without a header, where they go by their positions."""

from dataclasses import replace

import numpy as np

from bagwise.bags import BagData
from bagwise.readers.cells import Table, to_ids
from bagwise.readers.options import Options, Trained
from bagwise.support.errors import BagwiseError

# In `Reading.columns`, so that a model can tell whether a later table lacks its label column.
LAST = "last"

_USUAL: tuple[dict[str, str], ...] = ({"label": "1", "bag": "2"}, {"bag": "1"}, {})


def with_positions(table: Table, options: Options) -> tuple[Table, Options]:
    """Label, bag and features; or bag and features if the labels are elsewhere or not needed."""
    trained, names = options.trained, table.cells.column_names
    if LAST in trained.columns:
        return _numbered_as_in_training(table, trained), options
    options = replace(options, trained=replace(trained, columns={}))
    if options.bag is not None:
        return table, options
    n_others = len({*options.ignore, *options.role_columns} - {*options.label})
    lacks_labels = options.labels is not None or len(names) - n_others - 1 == trained.width
    if lacks_labels and options.labels is None and _second_column_names_bags(table):
        raise BagwiseError(
            f"The table has no header and seems to hold labels, bag ids and {len(names) - 2:,} "
            f"features, but the model takes {trained.width:,}; if the ids come first, say --bag 1."
        )
    if lacks_labels or list(options.label) not in ([], ["1"]):
        return table, replace(options, bag="1", label=() if lacks_labels else options.label)
    if len(names) < 3:
        raise BagwiseError(
            "A table without a header needs a label, a bag id and features in each row."
        )
    return table, replace(options, bag="2", label=["1"])


def _second_column_names_bags(table: Table) -> bool:
    """Whether it has runs of equal values, each within a run of the first column's."""
    first, second = (to_ids(table.cells.column(i)) for i in (0, 1))
    steps = np.diff(second.codes)
    in_runs = (steps >= 0).all() and len(first.levels) < len(second.levels) <= len(second.codes) / 2
    return bool(in_runs and not np.diff(first.codes)[steps == 0].any())


def _numbered_as_in_training(table: Table, trained: Trained) -> Table:
    names = table.cells.column_names
    own = [name for name in names if name.isdecimal()]
    labelled = [str(i + 1) for i in range(int(trained.columns[LAST]))]
    unlabelled = [n for n in labelled if n not in trained.columns.get("label", "").split(", ")]
    for numbers in (labelled, unlabelled):
        if len(numbers) == len(own):
            return replace(table, cells=table.cells.rename_columns(numbers + names[len(own) :]))
    raise BagwiseError(
        f"The table has no header and {len(own):,} columns, "
        f"but the model was trained on one with {len(labelled):,}."
    )


def needs_names(roles: dict[str, str], has_other_columns: bool) -> bool:
    """Whether a model must remember positions, since the features are not simply the rest."""
    return has_other_columns or {r: n for r, n in roles.items() if n.isdecimal()} not in _USUAL


def feature_columns(data: BagData) -> list[str]:
    """The features' names, or their positions in the file if they have none."""
    first = 1 + sum(data.reading.columns.get(role, "").isdecimal() for role in ("label", "bag"))
    return data.bags.feature_names or [str(first + i) for i in range(data.bags.n_features)]
