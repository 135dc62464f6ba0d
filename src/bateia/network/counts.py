"""Counts of paths, held as plain floats or, where those overflow, as their logarithms."""

import math

from bateia.core.kernel import kernel

# Beyond this, a sum of counts might overflow.
TOO_MANY = 1e250


@kernel
def add(one: float, other: float, logs: bool) -> float:
    if not logs:
        return one + other
    return max(one, other) + math.log1p(math.exp(-abs(one - other)))


@kernel
def share(part: float, whole: float, logs: bool) -> float:
    return math.exp(part - whole) if logs else part / whole
