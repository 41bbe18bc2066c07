"""`bagwise benchmark`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import bagwise
from bagwise.cli.data_options import DataOptions, tell_how_read, with_data_options
from bagwise.cli.method_options import (
    AllowCopies,
    AsJson,
    Checkpoint,
    Jobs,
    Repeats,
    Scheduler,
    Seed,
    Settings,
    build_methods,
    core_limit,
)
from bagwise.cli.printing import check_outputs
from bagwise.registry import METHODS, Variant
from bagwise.support.errors import BagwiseError

if TYPE_CHECKING:
    from bagwise.bags import BagData

_CHECKPOINTS = "folds"


@with_data_options
def benchmark(
    sources: Annotated[
        list[str],
        Argument(metavar="DATA...", help="Files, folders or data sets; 'newsgroups*' names many."),
    ],
    reader: DataOptions,
    methods: Annotated[
        list[str],
        Option("--method", "-m", help="Repeat: all, qpmil, NAME=qpmil, or module:Class."),
    ],
    settings: Settings = None,
    figure: Annotated[
        str | None, Option(metavar="NAME", help="Rank by this, such as accuracy or f1.")
    ] = None,
    folds: Annotated[
        str | None, Option(metavar="N|COLUMN", help="A number of folds (5), or their column.")
    ] = None,
    repeats: Repeats = 1,
    allow_copies: AllowCopies = False,
    outputs: Annotated[
        list[Path] | None,
        Option(
            "--output",
            "-o",
            metavar="FOLDER|FILE",
            help="A folder for all files, and to resume from; or a .md, .tex, .csv, .svg or .pdf.",
        ),
    ] = None,
    as_json: AsJson = False,
    checkpoint: Checkpoint = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Compare many methods on many data sets."""
    from joblib import cpu_count

    from bagwise.report.benchmark import IN_A_FOLDER, is_folder

    folders = [path for path in outputs or () if is_folder(path)]
    checkpoint = checkpoint or (folders[0] / _CHECKPOINTS if folders else None)
    files = [path for path in outputs or () if not is_folder(path)]
    for folder in folders:
        check_outputs([] if folder.is_dir() else [folder], [])
        files += [folder / name for name in IN_A_FOLDER if folder.is_dir()]
        if folder.is_file():
            raise BagwiseError(f"{folder} is a file, and its ending is not that of a format.")
    check_outputs(files, [*sources, *reader.tables], checkpoint)

    is_number = folds is None or folds.removeprefix("-").isdecimal()
    datasets = _read(sources, reader, None if is_number else folds)
    variants = _variants(methods, settings or [], seed)
    n_jobs = None if scheduler else jobs if jobs and jobs > 0 else cpu_count()
    with core_limit(jobs if scheduler else n_jobs, scheduler):
        result = bagwise.benchmark(
            variants,
            datasets,
            figure=figure,
            folds=int(folds) if folds and is_number else folds,
            repeats=repeats,
            allow_copies=allow_copies,
            random_state=seed,
            n_jobs=n_jobs,
            checkpoint=checkpoint,
        )
    try:
        print(result.to_json() if as_json else result)
    finally:  # a reader of standard output may hang up
        for path in outputs or ():
            bagwise.write_benchmark(result, path)
    if result.table.isna().all(axis=None):
        raise BagwiseError("No method gave a figure on any data set.")


def _read(sources: list[str], reader: DataOptions, folds: str | None) -> dict[str, "BagData"]:
    """The options are for the paths, and not for data sets that are named beside them."""
    from bagwise.benchmarking.sources import by_row, naming
    from bagwise.datasets.opening import is_named_set

    named, datasets = by_row(sources), {}
    has_paths = not all(map(is_named_set, named.values()))
    for name, source in named.items():
        with naming(name):
            if has_paths and is_named_set(source):
                datasets[name] = bagwise.load_dataset(source)
                continue
            data = reader.read(source, folds=folds)
            if has_paths:
                tell_how_read(data, title=f"in {name},")
            positive = reader.positive
            datasets[name] = data if positive is None else data.one_against_rest(positive)
    return datasets


def _variants(choices: list[str], settings: list[str], seed: int) -> dict[str, Any]:
    """Bagwise's own stay names with settings, as each data set's task picks their class."""
    if "all" in choices:
        choices = [*METHODS, *(each for each in choices if each not in ("all", *METHODS))]
    built = build_methods(choices, settings, seed, None)
    methods = [choice.rpartition("=")[2] for choice in choices]
    return {
        name: estimator if ":" in method else Variant.like(method, estimator)
        for method, (name, estimator) in zip(methods, built.items(), strict=True)
    }
