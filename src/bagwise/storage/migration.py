"""Bring a model from an earlier format up to the current one."""

from typing import Any

from bagwise.bags.schema import Column, Schema
from bagwise.models.predictor import Predictor
from bagwise.tasks.classification import KINDS
from bagwise.transformers.fill import FillAndEncode

_ROLES = ("bag", "label", "group", "instance id", "instance label", "x coordinate", "y coordinate")
_FILE = "(file name)"


def from_format_1(model: Any) -> Any:
    """In place of a schema it had `columns_`, from a role to a name.

    Its entry "last" was the number of columns of a table without a header, where that mattered.
    """
    for step in _steps(model):
        if isinstance(step, FillAndEncode):
            step.ignores_case_ = True
        elif "models_" in (learned := vars(step)):
            task = KINDS[learned.pop("label_kind_")](step.classes_)
            step.predictor_ = Predictor(task, learned.pop("models_"))
    if (roles := vars(model).pop("columns_", None)) is None:
        return model
    columns = [
        Column(name, role)  # type: ignore[arg-type]
        for role in _ROLES
        if roles.get(role, _FILE) != _FILE
        for name in (roles[role].split(", ") if role == "label" else [roles[role]])
    ]
    positions = [str(number + 1) for number in range(int(roles.get("last", 0)))]
    named = {column.name for column in columns}
    columns += [Column(name, "unused") for name in positions if name not in named]
    model.schema_ = Schema(tuple(columns), has_header=not positions)
    return model


def _steps(model: Any) -> list[Any]:
    return [model, *(inner for _, step in getattr(model, "steps", ()) for inner in _steps(step))]
