"""Read the bags of `--test` by the training data's schema, and find their labels."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bagwise.bags import BagData
from bagwise.cli.data_options import DataOptions
from bagwise.readers.formats.layouts import own_label_table
from bagwise.readers.formats.workbook import is_workbook
from bagwise.readers.schema.keys import NoMatchError
from bagwise.support.errors import BagwiseError
from bagwise.support.ids import match_ids


def read_test_set(
    source: str, given: DataOptions, training: BagData, trained_on: str, reader: DataOptions
) -> BagData:
    """`given` has the test set's own tables. Without them, those of training may list it too."""
    groups = given.groups or reader.groups
    options = DataOptions(labels=given.labels, groups=groups, decimal=reader.decimal)
    if is_workbook(source) and is_workbook(trained_on):
        options = replace(options, sheet=reader.sheet)
    if given.labels is None and own_label_table(Path(source)) is None:
        shared = reader.labels or own_label_table(Path(trained_on))
        sheet = reader.labels_sheet or (None if is_workbook(trained_on) else reader.sheet)
        with suppress(NoMatchError):
            if shared is not None:
                data = replace(options, labels=shared, labels_sheet=sheet).read(
                    source, like=training
                )
                # A row of the table cannot be meant for a training bag and a test bag at once.
                if (match_ids(data.bags.ids, training.bags.ids) < 0).all():
                    return data
    try:
        data = options.read(source, like=training)
    except NoMatchError as error:
        raise BagwiseError(
            f"For the test bags: {str(error).partition(';')[0].rstrip('.')}; name their own tables "
            "with --test-labels and --test-groups."
        ) from error
    if data.y is None:
        n_seen = (match_ids(data.bags.ids, training.bags.ids) >= 0).sum()
        raise BagwiseError(
            f"{n_seen:,} test bags have the ids of training bags; take them out of the test set, "
            "or if they are different bags name their labels with --test-labels."
            if n_seen
            else "The test bags have no labels; name their table with --test-labels."
        )
    return data
