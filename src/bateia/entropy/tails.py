"""Telling a distinct group of outliers from a long tail."""

import math
from statistics import NormalDist

import numpy as np

from bateia.core.arrays import Floats

# How many times wider than in a Pareto tail of index 1 the gaps before a distinct group are taken to be.
_GAP_FACTOR = 6.0
_EVIDENCE = 4.5
# Among thousands of rows some tiny gap is always significant, so a larger group needs more.
_EVIDENCE_PER_ROW = 0.1
LARGEST_GROUP = 0.4


def outlier_cutoff(rows: float) -> float:
    """The distance, in standard deviations, that half a row of a Gaussian sample exceeds (Chauvenet's rule)."""
    return max(2.5, -NormalDist().inv_cdf(0.25 / rows))


def fence_of_group(distances: Floats, beyond: float) -> float:
    """The distance past which a distinct group lies, or infinity. Only gaps that end past `beyond` count.

    In a Pareto tail of index 1, as heavy as Cauchy's, k × log(k-th largest / next largest) is exponential with
    mean 1 for every k. A group is distinct when a run of these is far larger, by Page's cumulative sum test.
    """
    far = np.unique(distances[distances > beyond])[::-1]
    ladder = np.append(far, beyond)
    gaps = np.arange(1, len(far) + 1) * np.log(far / ladder[1:])
    totals = np.append(0, np.cumsum(gaps * (1 - 1 / _GAP_FACTOR) - math.log(_GAP_FACTOR)))
    needed = _EVIDENCE + _EVIDENCE_PER_ROW * np.arange(len(totals))
    inner = 0
    # A few wild values may lie beyond a group, so the search goes on inward from each gap that it finds.
    while True:
        surplus = totals[inner:] - np.minimum.accumulate(totals[inner:]) - needed[inner:]
        if surplus.max() < 0:
            return float(ladder[inner]) * (1 + 1e-9) if inner else math.inf
        inner += int(np.argmax(surplus))
