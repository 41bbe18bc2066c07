"""`bagwise predict`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import bagwise
from bagwise.cli.data_options import Data, DataOptions, tell_of_gaps, with_data_options
from bagwise.cli.method_options import CsvOutput, Jobs, ModelFile, Scheduler, core_limit
from bagwise.cli.printing import check_outputs, tell, write_csv


@with_data_options
def predict(
    model_file: ModelFile,
    source: Data,
    reader: DataOptions,
    output: CsvOutput = None,
    instances: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Also write a score for each instance.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Label new bags with a saved model."""
    check_outputs([output, instances], [model_file, source, *reader.tables])
    model = bagwise.load_model(model_file)
    with core_limit(jobs, scheduler):
        data, _ = reader.read(source, for_model=model)
        by_bag = bagwise.predict_bags(model, data.bags)
        if instances:  # first, since a reader of standard output may hang up
            write_csv(bagwise.predict_instances(model, data.bags), instances)
            tell("An instance's score is its own, not a weight, so it is comparable across bags.")
    tell_of_gaps(data.reading.n_missing_values)
    write_csv(by_bag, output)
