"""Searching sorted times in kernels. Numba's `searchsorted` would load SciPy's linear algebra."""

from bateia.core.arrays import Ints
from bateia.core.kernel import kernel


@kernel
def first_from(values: Ints, low: int, high: int, least: int) -> int:
    """The first position from `low` whose value is `least` or more, or else `high`."""
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < least:
            low = middle + 1
        else:
            high = middle
    return low
