"""`bagwise predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

import bagwise
from bagwise.cli.data_options import Data, DataOptions, with_data_options
from bagwise.cli.instance_outputs import (
    GeoJsonFolder,
    GeoJsonOutput,
    InstanceColumns,
    Mpp,
    PatchSize,
    check_instance_columns,
)
from bagwise.cli.method_options import CsvOutput, Jobs, ModelFile, Scheduler, core_limit
from bagwise.cli.printing import check_outputs, tell, write_csv
from bagwise.support.errors import BagwiseError, quoted

if TYPE_CHECKING:
    import pandas as pd

    from bagwise.bags import BagData

_SOME_NOT_SCORED = 3  # the exit status; 1 is for an error, and 2 for wrong usage


@with_data_options
def predict(
    model_file: ModelFile,
    source: Data,
    reader: DataOptions,
    output: CsvOutput = None,
    instances: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Also write a score for each instance.")
    ] = None,
    instance_columns: InstanceColumns = None,
    geojson: GeoJsonFolder = None,
    mpp: Mpp = None,
    patch_size: PatchSize = None,
    times: Annotated[
        str | None, Option(metavar="T1,T2", help="For survival, give its chance at these times.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Predict for new bags with a saved model.

    The column `status` is ok for a bag that was read and resembles the training bags. If some bags
    cannot be scored, the others are, and the exit status is 3.
    """
    from bagwise.models.chance import chance_remark
    from bagwise.models.status import was_scored
    from bagwise.storage import load_model, load_predictor

    check_outputs([output, instances], [model_file, source, *reader.tables])
    check_instance_columns(instance_columns, instances)
    tiles = GeoJsonOutput(geojson, mpp, patch_size, [output, instances])
    # Tiles are coloured about a neutral score, which only the estimator knows.
    model = load_model(model_file) if geojson else load_predictor(model_file)
    with core_limit(jobs, scheduler):
        reader.check_positive(model)
        data = reader.read_for_model(
            source, model, "instance label", instance_columns=instance_columns
        )
        tiles.check(model, data.bags)
        by_bag = bagwise.predict_bags(model, data, _times(times))
        by_bag, is_scored = _with_known_columns(by_bag, data, reader), was_scored(by_bag)
        scored = data.bags if is_scored.all() else data.bags[is_scored[: len(data.bags)]]
        tiles.write(model, scored)
        if instances:  # first, since a reader of standard output may hang up
            write_csv(bagwise.predict_instances(model, scored), instances)
            tell("An instance's score is its own, not a weight, so it is comparable across bags.")
    if (instances or geojson) and (remark := chance_remark(model)):
        tell(remark)
    if (meaning := _meaning(model)) is not None:
        tell(meaning)
    _tell_statuses(by_bag)
    write_csv(by_bag, output)
    if not is_scored.all():
        raise Exit(_SOME_NOT_SCORED)


def _tell_statuses(by_bag: "pd.DataFrame") -> None:
    """Every bag that has no prediction is named, and some of those that are only flagged."""
    from bagwise.models.status import NOT_SCORED, OK

    for status, ids in by_bag[by_bag["status"] != OK].groupby("status")["bag"]:
        named = quoted(ids, len(ids) if status.startswith(NOT_SCORED) else 5)
        subject = f"Bag {named} is" if len(ids) == 1 else f"{len(ids):,} bags ({named}) are"
        tell(f"{subject} {status}.")


def _times(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(time) for time in text.split(",")]
    except ValueError:
        raise BagwiseError(f"--times takes numbers, as in 12,36,60, not {text!r}.") from None


def _meaning(model: Any) -> str | None:
    from bagwise.models.applying import task_of
    from bagwise.tasks import TwoClasses

    if isinstance(task := task_of(model), TwoClasses):
        return f"A higher score speaks for {_positive_class(model)}."
    return task.legend


def _positive_class(model: Any) -> str:
    from bagwise.bags.schema import schema_of
    from bagwise.models.applying import final_estimator
    from bagwise.tasks.classification import positive_class

    schema, label = schema_of(model), positive_class(final_estimator(model))
    if schema.cutoff is not None and schema.positive is None:
        return f"class {label}: a label {'of at least' if label else 'below'} {schema.cutoff:g}"
    return f"class {label!r}" if schema.positive is None else f"class 1: {schema.positive!r}"


def _with_known_columns(
    by_bag: "pd.DataFrame", data: "BagData", reader: DataOptions
) -> "pd.DataFrame":
    """What the options asked to be read goes beside the predictions."""
    import pandas as pd

    from bagwise.models.status import allowing_blanks
    from bagwise.tasks.answers import named_columns

    columns: dict[str, Any] = {}
    if data.y is not None and data.y.dtype.names:
        times = pd.Series(data.y["time"])
        columns |= {
            "time": times,
            "event": pd.Series(data.y["event"], dtype="Int8").mask(times.isna()),
        }
    elif data.y is not None:
        columns |= named_columns("label", data.y, data.label_names or ())
    if data.groups is not None and (reader.group or reader.groups):
        columns["group"] = data.groups
    if reader.site and data.annotations is not None:
        sites = data.annotations.filter(data.schema.names("site"))
        columns |= {name: site.to_numpy() for name, site in sites.items()}
    known = pd.DataFrame(columns)  # which has no rows for empty files
    return by_bag.assign(**(known if len(known) == len(by_bag) else allowing_blanks(known)))
