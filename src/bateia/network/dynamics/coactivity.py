"""How close in time two users take up different items, which says when they are active and nothing of influence."""

from functools import cached_property

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.network.dynamics.adoptions import Adoptions
from bateia.network.dynamics.coadoption import Pairs, chances
from bateia.network.ordering import stable_order

_SAMPLED_PAIRS = 2000
_LEAST_EXPECTED = 20


class Activity:
    def __init__(self, adoptions: Adoptions) -> None:
        self.adoptions = adoptions

    @cached_property
    def _index(self) -> tuple[Ints, Ints]:
        """All times in order, and in order too a key for each adoption: its user, then its place among the times."""
        order = stable_order(self.adoptions.time)
        keys = self.adoptions.user[order].astype(np.int64) * len(order) + np.arange(len(order))
        return self.adoptions.time[order], np.sort(keys)

    def ratios(self, pairs: Pairs, above: int, up_to: int, *weightings: Floats) -> list[float]:
        """How much likelier than for any two adoptions this delay is from one's adoption to the other's other items.

        Each weighting gives a mean over evenly spaced pairs, or 1 where they have too few other items to tell.
        """
        (times, keys), time = self._index, self.adoptions.time
        taken = slice(None, None, 1 + len(pairs.low) // _SAMPLED_PAIRS)
        pairs = Pairs(*(column[taken] for column in pairs))
        first, end = times.searchsorted(time[pairs.low]), times.searchsorted(time[pairs.high - 1], "right")
        chance = chances(times, np.array([0, len(times)]), first.astype(np.int32), end.astype(np.int32), above, up_to)
        own, partner = np.array([pairs.earlier, pairs.later]), np.array([pairs.later, pairs.earlier])
        base = self.adoptions.user[partner].astype(np.int64) * len(times)

        def others_within(delay: int) -> Ints:
            low = np.maximum(first, times.searchsorted(time[own] - delay))
            high = np.minimum(end, times.searchsorted(time[own] + delay, "right"))
            found = keys.searchsorted(base + high) - keys.searchsorted(base + low)
            return np.asarray(found - (abs(time[own] - time[partner]) <= delay))

        near = others_within(up_to) - (others_within(above) if above >= 0 else 0)
        expected = chance * (keys.searchsorted(base + end) - keys.searchsorted(base + first) - 1)
        each = np.divide(near, expected, out=np.zeros(near.shape), where=expected > 0)
        return [
            float(np.average(each, weights=weights)) if expected[weights > 0].sum() >= _LEAST_EXPECTED else 1.0
            for weights in (weighting[taken] * (expected > 0) for weighting in weightings)
        ]
