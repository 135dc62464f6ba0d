"""The order of whole numbers, several times sooner than `argsort` finds it."""

import numpy as np

from bateia.core.arrays import Ints


def stable_order(values: Ints) -> Ints:
    """Sorting values is far quicker than sorting positions, so these ride in the low bits where they fit."""
    bits = len(values).bit_length()
    if not bits or (int(values.max()) - int(values.min())).bit_length() + bits > 63:
        return np.argsort(values, kind="stable")
    packed = (values.astype(np.int64) - values.min()) << bits | np.arange(len(values))
    packed.sort()
    return np.asarray(packed & ((1 << bits) - 1))


def numbered(values: Ints) -> tuple[Ints, Ints]:
    """The distinct values in order, and each value's place among them."""
    order, places = stable_order(values), np.empty(len(values), np.int64)
    ordered = values[order]
    opens = np.r_[True, ordered[1:] != ordered[:-1]][: len(values)]
    places[order] = np.cumsum(opens) - 1
    return ordered[opens], places
