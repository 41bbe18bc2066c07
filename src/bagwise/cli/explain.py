"""`bagwise explain`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

import bagwise
from bagwise.cli.data_options import Data, DataOptions, tell_of_gaps, with_data_options
from bagwise.cli.method_options import Jobs, ModelFile, core_limit
from bagwise.cli.printing import check_outputs


@with_data_options
def explain(
    model_file: ModelFile,
    source: Data,
    reader: DataOptions,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE.html", help="The page to write.")
    ],
    show: Annotated[
        list[str] | None,
        Option(metavar="BAG", help="Show this bag's instances; repeat for several."),
    ] = None,
    top: Annotated[int, Option(min=0, help="Otherwise, how many telling bags to show.")] = 12,
    jobs: Jobs = None,
) -> None:
    """Write a page on which instances decide each bag."""
    check_outputs([output], [model_file, source, *reader.tables])
    model = bagwise.load_model(model_file)
    with core_limit(jobs):
        if reader.label or reader.labels:  # then the page can show mistakes
            data = replace(reader, positive=None).read_for_training(source)[0]
        else:
            data = reader.read(source, for_model=model)[0]
            tell_of_gaps(data.reading.n_missing_values)
        labels = data.named_y if data.label_counts() else None
        explanation = bagwise.explain(
            model, data.bags, labels, show=show or top, pos_label=reader.positive
        )
    bagwise.write_explanation(explanation, output, title=Path(source).name)
    print(f"Explained {len(data.bags):,} bags in {output}.")
