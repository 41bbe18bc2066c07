"""What the user asked for. Estimators, `evaluate` and reports see only this."""

from bagwise.tasks.base import Task
from bagwise.tasks.classification import Classification, ManyClasses, ManyLabels, TwoClasses
from bagwise.tasks.ordinal import Ordinal
from bagwise.tasks.regression import Regression
from bagwise.tasks.survival import Survival

TASKS: dict[str, type[Task]] = {
    task.name: task for task in (Classification, Ordinal, Regression, Survival)
}

__all__ = [
    "TASKS",
    "Classification",
    "ManyClasses",
    "ManyLabels",
    "Ordinal",
    "Regression",
    "Survival",
    "Task",
    "TwoClasses",
]
