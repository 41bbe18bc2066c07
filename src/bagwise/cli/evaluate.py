"""`bagwise evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import bagwise
from bagwise.cli.data_options import Data, DataOptions, task_name, tell_how_read, with_data_options
from bagwise.cli.method_options import Jobs, Scheduler, Seed, Settings, build_methods, core_limit
from bagwise.cli.printing import check_outputs, print_columns, write_csv
from bagwise.registry import DEFAULT_METHOD
from bagwise.support.errors import BagwiseError

if TYPE_CHECKING:
    from bagwise.bags import BagData


@with_data_options
def evaluate(
    source: Data,
    reader: DataOptions,
    methods: Annotated[
        list[str] | None,
        Option(
            "--method",
            "-m",
            help="Repeat to compare: qpmil, a variant as NAME=qpmil, or module:Class.",
        ),
    ] = None,
    settings: Settings = None,
    folds: Annotated[
        str | None,
        Option(
            metavar="N|COLUMN|FILE",
            help="A number of folds (5), a column that names them, or a split file or folder.",
        ),
    ] = None,
    fold_column: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of folds in the split file.")
    ] = None,
    repeats: Annotated[int, Option(min=1, help="Repeat with other folds.")] = 1,
    test: Annotated[
        str | None, Option(metavar="DATA", help="Test on these bags in place of folds.")
    ] = None,
    test_labels: Annotated[
        Path | None, Option(metavar="FILE", help="A table with the labels of --test.")
    ] = None,
    test_groups: Annotated[
        Path | None, Option(metavar="FILE", help="A table with the groups of --test.")
    ] = None,
    allow_copies: Annotated[
        bool, Option("--allow-copies", help="Take bags with equal rows or ids as different bags.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print every table as JSON.")] = False,
    predictions: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write the out-of-fold predictions.")
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a page with plots.")
    ] = None,
    checkpoint: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Keep finished folds here, and resume from them."),
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Cross-validate methods on the same folds."""
    from bagwise.cli.held_out import read_test_set

    test_tables = DataOptions(labels=test_labels, groups=test_groups)
    inputs = [source, *reader.tables, test, *test_tables.tables, folds]
    check_outputs([predictions, report], inputs, checkpoint)
    if test is None and any(test_tables.tables):
        raise BagwiseError("--test-labels and --test-groups describe --test, which is not given.")
    is_path = folds is not None and Path(folds).exists()
    is_column = folds is not None and not is_path and not _is_number(folds)
    data = reader.read(source, folds=folds if is_column and Path(source).exists() else None)
    tell_how_read(data)
    data, positive = reader.with_positive(data)
    held_out = None
    if test is not None:
        if Path(test).resolve() == Path(source).resolve() and not test_labels:
            raise BagwiseError("--test names the training data, so its figures would mean nothing.")
        held_out = read_test_set(test, test_tables, data, source, reader)
        tell_how_read(held_out, everything=False, title="test")
    estimators = build_methods(
        methods or [DEFAULT_METHOD], settings or [], seed, positive, task_name(data)
    )
    with core_limit(jobs, scheduler):
        result = bagwise.evaluate(
            estimators,
            data,
            task=task_name(data),
            folds=_folds(folds, fold_column, data),
            repeats=repeats,
            test=held_out,
            pos_label=positive,
            allow_copies=allow_copies,
            random_state=seed,
            n_jobs=jobs if jobs and test is None else None,  # one fit is best spread on threads
            checkpoint=checkpoint,
        )
    try:
        if as_json:
            print(result.to_json())
        else:
            _print(result)
    finally:  # a reader of standard output may hang up
        if predictions:
            write_csv(result.predictions, predictions)
        if report:
            bagwise.write_report(result, report, title=Path(source).resolve().name)
    if result.errors:
        raise BagwiseError(
            f"{len(result.errors)} of the {len(result.errors) + len(result.trials)} methods failed."
        )


def _is_number(choice: str) -> bool:
    return choice.removeprefix("-").isdecimal()


def _folds(choice: str | None, column: str | None, data: "BagData") -> Any:
    if choice is not None and not _is_number(choice):
        from bagwise.readers.folds import given_folds

        return given_folds(choice, data, column)
    if column is not None:
        raise BagwiseError("--fold-column picks a column of a file, but --folds names none.")
    return None if choice is None else int(choice)


def _print(result: Any) -> None:
    from bagwise.report.tables import describe_protocol, readable_tables

    print(describe_protocol(result))
    for title, rows in readable_tables(result).items():
        print(f"\n{title}")
        print_columns(rows)
