"""`bagwise explain`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import bagwise
from bagwise.cli.data_options import Data, DataOptions, with_data_options
from bagwise.cli.method_options import Jobs, ModelFile, core_limit
from bagwise.cli.printing import check_outputs
from bagwise.support.errors import BagwiseError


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
    top: Annotated[int | None, Option(min=0, help="Or show this many telling bags (12).")] = None,
    jobs: Jobs = None,
) -> None:
    """Write a page on which instances decide each bag."""
    from bagwise.models.applying import task_of
    from bagwise.tasks import Classification

    if show and top is not None:
        raise BagwiseError("--top counts the bags to show, and --show names them; give only one.")
    check_outputs([output], [model_file, source, *reader.tables])
    model = bagwise.load_model(model_file)
    with core_limit(jobs):
        task = task_of(model)
        if not isinstance(task, Classification) or len(task.classes) == 2:
            reader.check_positive(model)
        data = reader.read_for_model(source, model, "instance label", "group", "site")
        if isinstance(task, Classification) and data.y is not None and data.label_counts() is None:
            raise BagwiseError("The labels are measurements; make classes of them with --cutoff.")
        labels = None if data.y is None else data.named_y
        explanation = bagwise.explain(
            model,
            data.bags,
            labels,
            show=show or (12 if top is None else top),
            pos_label=reader.positive,
        )
    bagwise.write_explanation(explanation, output, title=Path(source).name)
    print(f"Explained {len(data.bags):,} bags in {output}.")
