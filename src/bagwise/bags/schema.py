"""The schema: which column of a user's files plays which role, and why."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

from bagwise.support.errors import BagwiseError, quoted
from bagwise.support.stored import stored

# A "part" is a file or slide of which several make a bag. A "key" joins a sheet to the bags. An
# "id" names bags or instances a second time, and is not used in training.
Role: TypeAlias = Literal[
    "bag",
    "part",
    "key",
    "label",
    "time",
    "event",
    "covariate",
    "group",
    "site",
    "fold",
    "instance id",
    "instance label",
    "x coordinate",
    "y coordinate",
    "feature",
    "category",
    "id",
    "unused",
]
# The instances or their files; the two sheets; and what the bags' own names tell.
TableName: TypeAlias = Literal["data", "labels", "groups", "names"]

FEATURE_ROLES: tuple[Role, ...] = ("feature", "category")
OUTCOME_ROLES: tuple[Role, ...] = ("label", "time", "event")
UNUSED_ROLES: tuple[Role, ...] = ("id", "unused")
_ORDER: tuple[Role, ...] = Role.__args__  # type: ignore[attr-defined]
_PLACES = {"labels": " in the label table", "groups": " in the table of groups"}


@stored("column")
@dataclass(frozen=True)
class Column:
    name: str
    role: Role
    reason: str = ""
    table: TableName = "data"


@stored("schema")
@dataclass(frozen=True, repr=False)
class Schema:
    """How a source is read. A model saves it, so that later data is read in the same way.

    Attributes
    ----------
    columns : tuple of Column
        Every column of every table, with its role and the reason.
    has_header : bool
        Without a header, the columns of the data are named by position from 1.
    task : str or None
        What the labels are, as the user said or as they show; None for classes or if in doubt.
    order : tuple of str
        Ordered classes, lowest first.
    event_values : tuple of str
        The values that mean an event, if the user named them.
    cutoff : float or None
    positive : str or None
        The class that was set against the rest, so that labels are 1 and 0.
    missing, not_missing : tuples of str
        The words that the user added to, and took from, those that mean a missing value.
    matrix : str or None
        Where an AnnData holds the features: "X", "layers/NAME", "obsm/NAME" or "raw/X".
    encoder : str or None
        The network that made the features, where the files name it.
    patch_size : str or None
        The size of a patch with its unit, where the files give it.
    """

    columns: tuple[Column, ...] = ()
    has_header: bool = True
    task: str | None = None
    cutoff: float | None = None
    positive: str | None = None
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    matrix: str | None = None
    encoder: str | None = None
    patch_size: str | None = None
    order: tuple[str, ...] = ()
    event_values: tuple[str, ...] = ()

    @property
    def origin(self) -> str | None:
        """What tells these features from others of the same names."""
        return self.matrix or self.encoder

    def having(self, *roles: Role) -> list[Column]:
        return [column for column in self.columns if column.role in roles]

    def names(self, *roles: Role) -> list[str]:
        """The names of the columns that have one of these roles."""
        return [column.name for column in self.having(*roles)]

    def lines(self) -> Iterator[tuple[str, str]]:
        """Headings and texts. Columns of one role, table and reason share a line."""
        alike: dict[tuple[Role, str, str], list[str]] = {}
        for column in sorted(self.columns, key=lambda column: _ORDER.index(column.role)):
            role: Role = "unused" if column.role in UNUSED_ROLES else column.role
            alike.setdefault((role, column.table, column.reason), []).append(column.name)
        for (role, table, reason), names in alike.items():
            listed = quoted(names, 8 if role == "feature" else 20) + _PLACES.get(table, "")
            yield f"{role} column{'s' * (len(names) > 1)}", listed + f" ({reason})" * bool(reason)
        for name in ("task", "cutoff", "positive", "matrix", "encoder", "patch_size"):
            if (value := getattr(self, name)) is not None:
                yield name.replace("_", " "), str(value)
        if self.order:
            yield "order", " < ".join(self.order)

    def __repr__(self) -> str:
        return "\n".join(f"{heading}: {text}" for heading, text in self.lines()) or "no columns"


def check_origin(in_training: str | None, now: str | None) -> None:
    if None not in (in_training, now) and in_training != now:
        raise BagwiseError(
            f"These features come from {now!r}, but those in training came from {in_training!r}; "
            "use the same encoder, or the same matrix of an AnnData."
        )


def schema_of(model: object) -> Schema:
    """The schema that `train` left in a model, or an empty one."""
    return getattr(model, "schema_", Schema())
