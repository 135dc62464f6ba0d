"""Ranges of the numbers that users give."""

import numpy as np
from numpy.typing import ArrayLike

from bateia.core.arrays import Floats
from bateia.core.errors import InputError, quoted

_MOST_MONEY = 1e15


def within(value: ArrayLike, low: float, high: float, option: str, hint: str = "") -> Floats:
    """`value` as an array, if all of it lies from `low` to `high`."""
    try:
        values = np.asarray(value, dtype=np.float64)
    except (OverflowError, TypeError, ValueError):
        raise InputError(f"{option} cannot be {quoted(value)}. Give a number from {low:.15g} to {high:.15g}.") from None
    outside = ~((values >= low) & (values <= high))
    if outside.any():
        raise InputError(
            f"{option} cannot be {values[outside].flat[0]:.15g}. Give a number from {low:.15g} to {high:.15g}{hint}."
        )
    return values


def share(value: ArrayLike, option: str, high: float = 1) -> Floats:
    return within(value, 0, high, option, ", such as 0.05 for 5%")


def commission_rate(value: ArrayLike) -> Floats:
    return share(value, "--commission", 0.99)


def money(value: ArrayLike, option: str, *, least: float = 0) -> Floats:
    return within(value, least, _MOST_MONEY, option)
