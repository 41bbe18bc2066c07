"""What the user has said about a source."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bagwise.readers.names import expand


@dataclass(frozen=True)
class Trained:
    """What a fitted model remembers of the table that it was trained on."""

    features: Sequence[str] | None = None
    width: int | None = None
    categories: Sequence[str] = ()
    columns: Mapping[str, str] = field(default_factory=dict)  # from a role to a name

    @classmethod
    def of(cls, model: Any) -> "Trained":
        fitted = getattr(model, "best_estimator_", model)
        first = fitted.steps[0][1] if hasattr(fitted, "steps") else fitted
        names = getattr(first, "feature_names_in_", None)
        return cls(
            features=None if names is None else list(names),
            width=getattr(first, "n_features_in_", None),
            categories=list(getattr(first, "categories_", ())),
            columns=getattr(model, "columns_", {}),
        )


@dataclass(frozen=True)
class Options:
    """The arguments of `read_bags`, which describes them."""

    bag: str | None = None
    label: Sequence[str] = ()
    group: str | None = None
    labels: Any = None
    groups: Any = None
    sheet: str | None = None
    labels_sheet: str | None = None
    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    instance_label: str | None = None
    instance_id: str | None = None
    decimal: str | None = None
    cutoff: float | None = None
    wants_labels: bool = True  # False when the bags are read for a model to score
    trained: Trained = field(default_factory=Trained)

    @property
    def role_columns(self) -> list[str]:
        """The columns that the user gave a role other than feature."""
        single = [self.bag, self.group, self.instance_label, self.instance_id]
        return [*self.label, *filter(None, single)]

    @property
    def text_columns(self) -> list[str]:
        """The columns in which `007` is not a number."""
        return [*self.role_columns, *self.trained.columns.values(), *self.trained.categories]

    def vouched_for(self, names: Collection[str]) -> set[str]:
        """The columns that are features whatever they look like. `f*` alone may catch `fold`."""
        kept = expand(self.keep, names, required=False)
        return {*kept, *expand(self.features, names, wildcards=False)}
