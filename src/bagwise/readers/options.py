"""What the user has said about a source."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Options:
    """The arguments of `read_bags`, which describes them."""

    bag: str | None = None
    label: Sequence[str] = ()
    group: str | None = None
    labels: Any = None
    sheet: str | None = None
    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    instance_label: str | None = None
    instance_id: str | None = None
    decimal: str | None = None
    cutoff: float | None = None

    # Set when the bags are read for a fitted model to score.
    wants_labels: bool = True
    model_features: Sequence[str] | None = None
    model_width: int | None = None
    model_categories: Sequence[str] = ()
    remembered: dict[str, str] = field(default_factory=dict)

    @property
    def named_columns(self) -> list[str]:
        """The columns that were given a role other than feature."""
        single = [self.bag, self.group, self.instance_label, self.instance_id]
        return [*self.label, *self.remembered.values(), *filter(None, single)]
