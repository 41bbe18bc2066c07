"""The container for bags of rows, its validation, and pooling over it."""

from bagwise.bags.container import Bags
from bagwise.bags.convert import as_bags
from bagwise.bags.data import BagData

__all__ = ["BagData", "Bags", "as_bags"]
