"""`bagwise evaluate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import bagwise
from bagwise.cli.data_options import Data, DataOptions, with_data_options
from bagwise.cli.method_options import Jobs, Seed, Settings, build_methods, core_limit
from bagwise.cli.printing import check_outputs, print_columns, write_csv
from bagwise.registry import DEFAULT_METHOD
from bagwise.support.errors import BagwiseError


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
) -> None:
    """Cross-validate methods on the same folds."""
    from bagwise.models.training import with_filling

    check_outputs([predictions, report], [source, reader.labels, test, folds])
    data, positive = reader.read_for_training(source)
    held_out = None if test is None else reader.read_for_training(test)[0]
    estimators = build_methods(methods or [DEFAULT_METHOD], settings or [], seed, positive)
    if any(
        part and (part.reading.n_missing_values or part.bags.categories)
        for part in (data, held_out)
    ):
        estimators = {name: with_filling(estimator) for name, estimator in estimators.items()}
    with core_limit(jobs):
        result = bagwise.evaluate(
            estimators,
            data.bags,
            data.named_y,
            folds=int(folds)
            if folds.lstrip("-").isdecimal()
            else bagwise.read_folds(folds, data.bags),
            repeats=repeats,
            test=held_out,
            instance_y=data.instance_y,
            pos_label=positive,
            random_state=seed,
            n_jobs=jobs or None,
            checkpoint=checkpoint,
        )
    if as_json:
        print(result.to_json())
    else:
        _print(result)
    if predictions:
        write_csv(result.predictions, predictions)
    if report:
        bagwise.write_report(result, report, title=Path(source).name)
    if result.errors:
        raise BagwiseError(f"{len(result.errors)} of the {len(estimators)} methods failed.")


def _print(result: Any) -> None:
    from bagwise.report.tables import describe_protocol, readable_tables

    print(describe_protocol(result))
    for title, rows in readable_tables(result).items():
        print(f"\n{title}")
        print_columns(rows)
