"""The argument and options that say what to read, the same in every command."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from bagwise.cli.printing import tell
from bagwise.support.errors import BagwiseError, quoted

if TYPE_CHECKING:
    from bagwise.bags import BagData
    from bagwise.bags.schema import Role

Data = Annotated[str, Argument(metavar="DATA", help="A file, a folder or a data set's name.")]


def _column(text: str) -> Any:
    return Option(metavar="COLUMN", help=text)


def _name(text: str) -> Any:
    return Option(metavar="NAME", help=text)


def _word(text: str) -> Any:
    return Option(metavar="WORD", help=text)


@dataclass(frozen=True)
class DataOptions:
    bag: Annotated[str | None, _column("The column of bag ids; it may join files.")] = None
    label: Annotated[list[str] | None, _column("The column of labels; repeat for several.")] = None
    time: Annotated[str | None, _column("For survival, the column of times.")] = None
    event: Annotated[str | None, _column("That of events; status=2 says which value is one.")] = (
        None
    )
    covariates: Annotated[list[str] | None, _column("Use these of whole bags too: age,sex.")] = None
    group: Annotated[str | None, _column("The column of groups, such as patients; or none.")] = None
    site: Annotated[str | None, _column("The column of hospitals or batches; or none.")] = None
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="A second table, with the labels.")
    ] = None
    groups: Annotated[
        Path | None, Option(metavar="FILE", help="A table with each bag's group.")
    ] = None
    sheet: Annotated[str | None, _name("The sheet of a workbook.")] = None
    labels_sheet: Annotated[str | None, _name("The sheet of --labels, if DATA has one too.")] = None
    features: Annotated[list[str] | None, _column("Use only these; 'f*' and a,b work.")] = None
    ignore: Annotated[list[str] | None, _column("Give these no role.")] = None
    keep: Annotated[list[str] | None, _column("Use these, though like ids or leaks.")] = None
    instance_label: Annotated[str | None, _column("The column of instance labels.")] = None
    instance_id: Annotated[str | None, _column("The column of instance ids.")] = None
    layer: Annotated[str | None, _name("The layer of an AnnData, or .raw, in place of X.")] = None
    obsm: Annotated[str | None, _name("The matrix in obsm to use in place of X.")] = None
    decimal: Annotated[str | None, Option(metavar="MARK", help="The decimal mark, . or ,")] = None
    task: Annotated[str | None, _name("classification, ordinal, regression or survival.")] = None
    order: Annotated[str | None, Option(metavar="A,B,C", help="Ordered classes, lowest first.")] = (
        None
    )
    cutoff: Annotated[float | None, Option(help="Label a bag 1 from this value up, else 0.")] = None
    missing: Annotated[list[str] | None, _word("This too means no value; repeatable.")] = None
    not_missing: Annotated[list[str] | None, _word("This is a value, like any other.")] = None
    allow_ungrouped: Annotated[
        bool, Option("--allow-ungrouped", help="A bag without a group is a group of its own.")
    ] = False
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

    def read(self, source: str, **context: Any) -> "BagData":
        from bagwise.datasets.opening import open_data

        given = {**asdict(self), "folds": context.pop("folds", None), "positive": None}
        given["instance_columns"] = context.pop("instance_columns", None)
        options = {
            name: value for name, value in given.items() if value is not None and value is not False
        }
        return open_data(source, options, **context)

    def with_positive(self, data: "BagData") -> tuple["BagData", str | None]:
        """The data, and the positive class if the estimators still need to be told of it."""
        counts = data.label_counts() or {}
        is_of_two = data.label_names is None and len(counts) <= 2
        if self.positive is None or (is_of_two and task_name(data) == "classification"):
            return data, self.positive
        data = data.one_against_rest(self.positive)
        others = [label for label in counts if label.casefold() != self.positive.casefold()]
        tell(f"Class 1 is {self.positive!r}, and class 0 the rest of {quoted(others, 20)}.")
        return data, None

    def check_positive(self, model: Any) -> None:
        """A model's positive class was settled in training."""
        from bagwise.bags.schema import schema_of
        from bagwise.models.applying import final_estimator

        own = schema_of(model).positive
        own = getattr(final_estimator(model), "pos_label_", None) if own is None else own
        if self.positive is not None and self.positive.casefold() != str(own).casefold():
            raise BagwiseError(
                "--positive cannot change the classes of a model; give it to fit, or leave it out."
            )

    def read_for_model(self, source: str, model: Any, *idle: "Role", **context: Any) -> "BagData":
        """Tells of whatever was left out. The options of `idle` roles may only repeat the model."""
        from bagwise.bags.schema import schema_of

        for role in idle:
            given = getattr(self, role.replace(" ", "_"))
            if given not in (None, *schema_of(model).names(role)):
                option = role.replace(" ", "-")
                raise BagwiseError(f"--{option} has no effect on this command; leave it out.")
        data = self.read(source, for_model=model, **context)
        tell_how_read(data, everything=False)
        return data


def task_name(data: "BagData") -> str:
    return data.schema.task or "classification"


def tell_how_read(data: "BagData", everything: bool = True, title: str = "") -> None:
    """Every column's role, or only the roles that a model has not settled; and all omissions."""
    roles = [
        (heading, text)
        for heading, text in data.schema.lines()
        if everything or (heading.startswith(("bag", "unused")) and "in training" not in text)
    ]
    for heading, text in [*roles, *data.omissions()]:
        line = f"{title} {heading}".strip()
        tell(f"{line[0].upper()}{line[1:]}: {text}.")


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
