"""`bagwise evaluate`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import bagwise
from bagwise.cli.data_options import Data, DataOptions, with_data_options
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
        str,
        Option(metavar="N|FILE", help="A number of folds, or a table of bag ids and their folds."),
    ] = "5",
    repeats: Annotated[int, Option(min=1, help="Repeat with other folds.")] = 1,
    test: Annotated[
        str | None, Option(metavar="DATA", help="Test on these bags in place of folds.")
    ] = None,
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
    from bagwise.models.training import with_filling

    check_outputs([predictions, report], [source, *reader.tables, test, folds])
    if test is not None and Path(test).resolve() == Path(source).resolve():
        raise BagwiseError("--test names the training data, so its figures would mean nothing.")
    data, positive = reader.read_for_training(source)
    held_out = None if test is None else _read_test(test, reader, data, positive)
    estimators = build_methods(methods or [DEFAULT_METHOD], settings or [], seed, positive)
    if any(
        part and (part.reading.n_missing_values or part.bags.categories)
        for part in (data, held_out)
    ):
        estimators = {name: with_filling(estimator) for name, estimator in estimators.items()}
    with core_limit(jobs, scheduler):
        result = bagwise.evaluate(
            estimators,
            data.bags,
            data.named_y,
            folds=_folds(folds, data),
            repeats=repeats,
            test=held_out,
            instance_y=data.instance_y,
            pos_label=positive,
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
        raise BagwiseError(f"{len(result.errors)} of the {len(estimators)} methods failed.")


def _folds(choice: str, data: "BagData") -> Any:
    if choice.removeprefix("-").isdecimal():
        return int(choice)
    if not Path(choice).exists():
        raise BagwiseError(f"--folds takes a whole number or a file, and {choice!r} is neither.")
    return bagwise.read_folds(choice, data.bags)


def _read_test(
    source: str, reader: DataOptions, training: "BagData", positive: str | None
) -> "BagData":
    """Test bags are read as the training bags were, whatever they would suggest by themselves."""
    features = training.bags.feature_names if "bag" in training.reading.columns else None
    data, _ = replace(reader, keep=features or reader.keep, positive=None).read_for_training(source)
    against_rest = reader.positive is not None and positive is None
    return data.one_against_rest(reader.positive) if against_rest else data


def _print(result: Any) -> None:
    from bagwise.report.tables import describe_protocol, readable_tables

    print(describe_protocol(result))
    for title, rows in readable_tables(result).items():
        print(f"\n{title}")
        print_columns(rows)
