"""The time to an event, which for some bags has not been seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bagwise.bags import Bags
from bagwise.support.arrays import Array
from bagwise.support.errors import BagwiseError
from bagwise.support.stored import stored
from bagwise.targets import Target, TimeToEvent
from bagwise.tasks.base import Task, one_a_bag


@stored("survival")
@dataclass(frozen=True)
class Survival(Task):
    """The truth has the fields "event" and "time", and a score is a risk."""

    name = "survival"

    @classmethod
    def of(cls, y: Any, bags: Bags) -> tuple["Survival", Array]:
        fields = np.asarray(y).dtype.names or ()
        if y is not None and (len(fields) != 2 or y.dtype[0].kind != "b"):
            raise BagwiseError(
                "Survival needs y as a record array of (event, time), whose event is True or "
                "False, as from numpy.rec.fromarrays([event, time])."
            )
        given = one_a_bag(y, bags)
        truth = np.empty(len(bags), [("event", bool), ("time", np.float64)])
        truth["event"], truth["time"] = (given[field] for field in fields)
        if not (valid := np.isfinite(truth["time"]) & (truth["time"] >= 0)).all():
            bag = bags.name(int(valid.argmin()))
            raise BagwiseError(f"Bag {bag} has a time that is missing, infinite or negative.")
        return cls(), truth

    def targets(self, truth: Array) -> list[Target]:
        return [TimeToEvent(truth["event"], truth["time"])]
