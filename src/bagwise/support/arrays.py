"""Names for the array types used in annotations."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# A 2-D NumPy array or a SciPy CSR array. SciPy ships no types to form the union with.
Matrix: TypeAlias = Any
