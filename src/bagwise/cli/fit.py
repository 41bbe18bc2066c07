"""`bagwise fit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import bagwise
from bagwise.cli.data_options import Data, DataOptions, with_data_options
from bagwise.cli.method_options import Jobs, Seed, Settings, build_methods, core_limit
from bagwise.cli.printing import check_outputs
from bagwise.registry import DEFAULT_METHOD


@with_data_options
def fit(
    source: Data,
    reader: DataOptions,
    output: Annotated[
        Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")
    ],
    method: Annotated[
        str, Option("--method", "-m", help="See `bagwise methods`.")
    ] = DEFAULT_METHOD,
    settings: Settings = None,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Train a model on all the bags and save it."""
    from bagwise.models.applying import final_estimator
    from bagwise.storage.model_file import check_savable

    check_outputs([output], [source, reader.labels])
    with core_limit(jobs):
        data, positive = reader.read_for_training(source)
        [(name, estimator)] = build_methods([method], settings or [], seed, positive).items()
        check_savable(estimator)
        model = bagwise.train(estimator, data)
    bagwise.save_model(model, output)
    print(f"Fitted {name} on {len(data.bags):,} bags and saved it as {output}.")
    if (label := getattr(final_estimator(model), "pos_label_", None)) is not None:
        print(f"Positive class: {label!r} (--positive chooses another).")
