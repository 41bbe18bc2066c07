"""The argument and options that say what to read, the same in every command."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import bagwise
from bagwise.cli.printing import tell
from bagwise.datasets.catalogue import DATASETS
from bagwise.support.errors import BagwiseError, quoted

if TYPE_CHECKING:
    from bagwise.bags import BagData

Data = Annotated[str, Argument(metavar="DATA", help="A file, a folder or a data set's name.")]


def _column(text: str) -> Any:
    return Option(metavar="COLUMN", help=text)


@dataclass(frozen=True)
class DataOptions:
    bag: Annotated[str | None, _column("The column of bag ids.")] = None
    label: Annotated[list[str] | None, _column("The column of labels; repeat for several.")] = None
    group: Annotated[str | None, _column("The column of groups, such as patients.")] = None
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="A second table, with the labels.")
    ] = None
    groups: Annotated[
        Path | None, Option(metavar="FILE", help="A table with each bag's group.")
    ] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None
    labels_sheet: Annotated[
        str | None, Option(metavar="NAME", help="The sheet of --labels, if DATA has one too.")
    ] = None
    features: Annotated[list[str] | None, _column("Use only these; 'f*' and a,b work.")] = None
    ignore: Annotated[list[str] | None, _column("Leave these out of the features.")] = None
    keep: Annotated[list[str] | None, _column("Use these, though like ids or leaks.")] = None
    instance_label: Annotated[str | None, _column("The column of instance labels.")] = None
    instance_id: Annotated[str | None, _column("The column of instance ids.")] = None
    decimal: Annotated[str | None, Option(metavar="MARK", help="The decimal mark, . or ,")] = None
    cutoff: Annotated[float | None, Option(help="Label a bag 1 from this value up, else 0.")] = None
    positive: Annotated[
        str | None,
        Option(
            metavar="LABEL", help="The class with the witnesses; of many, this against the rest."
        ),
    ] = None

    @property
    def tables(self) -> tuple[Path | None, ...]:
        """The further files that these options name."""
        return self.labels, self.groups

    def read(self, source: str, for_model: Any = None) -> tuple["BagData", str | None]:
        """The data, and the positive class if the estimators still need to be told of it."""
        options = {name: value for name, value in asdict(self).items() if value is not None}
        positive = options.pop("positive", None)
        data = _load(source, options, for_model)
        is_binary = data.label_names is None and len(data.label_counts() or ()) <= 2
        if positive is None or for_model is not None or is_binary:
            return data, positive
        return data.one_against_rest(positive), None

    def read_for_training(self, source: str) -> tuple["BagData", str | None]:
        """Also tells of whatever was left out."""
        data, positive = self.read(source)
        reading = data.reading
        if reading.columns:
            roles = ", ".join(f"{role} {name!r}" for role, name in reading.columns.items())
            tell(f"Columns: {roles}.")
        unlabelled = [str(bag) for bag in data.unlabelled.ids] if data.unlabelled else []
        ungrouped = sorted(set(reading.unmatched_bags) - set(unlabelled))
        for what, names in (
            ("Columns that are not features", reading.ignored),
            ("Bags left out for want of a label", unlabelled),
            ("Bags absent from the table of groups, each taken as a group", ungrouped),
            ("Ids in the label table without a bag", reading.unmatched_labels),
        ):
            if names:
                tell(f"{what} ({len(names):,}): {quoted(names)}.")
        tell_of_gaps(reading.n_missing_values)
        return data, positive


def _load(source: str, options: dict[str, Any], for_model: Any) -> "BagData":
    """A file wins over a data set of its name, and so does a folder if options say how to read."""
    path = Path(source)
    if source in DATASETS and not path.is_file() and not (options and path.is_dir()):
        if options:
            option = next(iter(options)).replace("_", "-")
            raise BagwiseError(f"--{option} does not apply to the data set {source}.")
        data: BagData = bagwise.load_dataset(source)
    elif path.exists():
        data = bagwise.read_bags(path, for_model=for_model, **options)
    else:
        raise BagwiseError(f"There is no file, folder or data set named {source!r}.")
    return data


def tell_of_gaps(n_missing: int) -> None:
    if n_missing:
        tell(f"Missing values, filled with the training bags' means: {n_missing:,}.")


def with_data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer one option for each field of `DataOptions`, in place of the `reader` parameter."""
    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reader"]
    added = inspect.signature(DataOptions).parameters.values()

    @wraps(command)
    def gathering(**arguments: Any) -> None:
        reader = DataOptions(
            **{field.name: arguments.pop(field.name) for field in fields(DataOptions)}
        )
        command(reader=reader, **arguments)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *added)]
    gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathering.__annotations__ = {p.name: p.annotation for p in parameters}
    return gathering
