"""Refuse an option that could have no effect on what is read."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bagwise.bags import BagData
from bagwise.bags.ordering import in_order
from bagwise.bags.schema import OUTCOME_ROLES, Schema
from bagwise.readers.formats.annotated import is_annotated
from bagwise.readers.formats.source import is_text
from bagwise.readers.formats.workbook import is_workbook
from bagwise.readers.options import Options
from bagwise.readers.schema.cells import Blanks
from bagwise.readers.schema.fields import Tables
from bagwise.support.errors import BagwiseError, quoted

# The options that describe the labels of each task.
_OPTIONS = {
    "classification": ("label", "cutoff"),
    "ordinal": ("label", "order"),
    "regression": ("label",),
    "survival": ("time", "event"),
}


def check_against_task(options: Options) -> None:
    if (task := options.task) is None:
        return
    if task not in _OPTIONS:
        raise BagwiseError(f"--task must be one of {quoted(_OPTIONS)}, not {task!r}.")
    for name in ("label", "cutoff", "order", "time", "event"):
        if getattr(options, name) not in (None, [], ()) and name not in _OPTIONS[task]:
            suited = " and ".join(f"--{own}" for own in _OPTIONS[task])
            raise BagwiseError(f"--{name} does not suit the task {task}, which takes {suited}.")
    trained = options.trained.schema
    if options.purpose != "training" and trained.columns:
        is_same = trained.task == task or (trained.task is None and task != "survival")
        if not is_same or (
            trained.order and in_order(trained.order, options.order) != [*trained.order]
        ):
            raise BagwiseError("The task and the order of classes cannot change after training.")


def check_against_source(source: Any, options: Options) -> None:
    if options.decimal not in (None, ".", ","):
        raise BagwiseError(f"The decimal mark must be '.' or ',', not {options.decimal!r}.")
    for_labels = is_workbook(options.labels) and options.labels_sheet is None
    if options.sheet is not None and not (is_workbook(source) or for_labels):
        raise BagwiseError("--sheet picks a sheet of a workbook, but there is none for it.")
    if options.labels_sheet is not None and not is_workbook(options.labels):
        raise BagwiseError("--labels-sheet picks a sheet of --labels, which is not a workbook.")
    for option, name in (("--layer", options.layer), ("--obsm", options.obsm)):
        if name is not None and not is_annotated(source):
            raise BagwiseError(f"{option} picks a matrix of an AnnData, which this source is not.")
    if options.layer is not None and options.obsm is not None:
        raise BagwiseError("The features are in a layer or in obsm; give --layer or --obsm.")


def check_against_tables(tables: Tables, schema: Schema, options: Options) -> None:
    """A word that no cell holds is a slip, which would leave the real one as a class."""
    source = tables.source
    has_written_numbers = source.matrix is None or tables.sheets or source.matrix_name
    if options.decimal and not has_written_numbers:
        raise BagwiseError(f"--decimal has no effect on this source ({source.format}).")
    if options.purpose != "training":
        return
    for option, words in (("--missing", options.missing), ("--not-missing", options.not_missing)):
        for word in words:
            is_number = bool(Blanks([word]).numbers)
            columns = schema.having(*OUTCOME_ROLES) if is_number else schema.columns
            fields = filter(None, (tables.fields.get((c.table, c.name)) for c in columns))
            if not any(_holds(field.cells, word) for field in fields):
                place = "label is" if is_number else "cell holds"
                raise BagwiseError(f"{option} names {word!r}, which no {place}.")


def _holds(cells: Any, word: str) -> bool:
    if is_text(cells):
        return bool(pc.any(pc.match_substring(cells, word.lstrip("'"), ignore_case=True)).as_py())
    is_number = pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)
    numbers = Blanks([word]).numbers if is_number else []
    return any(pc.any(pc.equal(cells, number)).as_py() for number in numbers)


def check_against_labels(data: BagData, options: Options) -> None:
    if data.y is not None:
        if options.cutoff is not None and options.purpose == "training" and not np.ptp(data.y):
            raise BagwiseError(
                f"--cutoff {options.cutoff:g} leaves all the labels in column "
                f"{quoted(data.schema.names('label'))} on one side; choose another, or another "
                "column with --label."
            )
        return
    trained = options.trained.schema
    for option, given, saved in (
        ("--cutoff", options.cutoff, trained.cutoff),
        ("--task", options.task, trained.task),
    ):
        if given not in (None, saved):
            raise BagwiseError(
                f"{option} applies to labels, and none were read; name them with --label or "
                "--labels, or leave it out."
            )
