"""What one score a bag is fitted to. Learners, folds, search and stacking see only this."""

from bagwise.targets.base import Link, Target
from bagwise.targets.binary import Binary
from bagwise.targets.continuous import Continuous, Ranks
from bagwise.targets.survival import TimeToEvent

__all__ = ["Binary", "Continuous", "Link", "Ranks", "Target", "TimeToEvent"]
