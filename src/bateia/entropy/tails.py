"""Telling a distinct group of outliers from a long tail."""

import math
from statistics import NormalDist

import numpy as np

from bateia.core.arrays import Floats

# How many times wider than in a Pareto tail of index 1 the gaps before a distinct group are taken to be.
_GAP_FACTOR = 6.0
_EVIDENCE = 4.5
LARGEST_GROUP = 0.4


def outlier_cutoff(rows: float) -> float:
    """The distance, in standard deviations, that half a row of a Gaussian sample exceeds (Chauvenet's rule)."""
    return max(2.5, -NormalDist().inv_cdf(0.25 / rows))


def fence_of_group(distances: Floats, beyond: float) -> float:
    """The distance past which a distinct group lies, or infinity. Only gaps that end past `beyond` count.

    In a Pareto tail of index 1, as heavy as Cauchy's, k × log(k-th largest / next largest) is exponential with
    mean 1 for every k. A group is distinct when a run of these is far larger, by Page's cumulative sum test.
    """
    is_far = distances > beyond
    far = np.unique(distances[is_far])[::-1]
    ladder = np.append(far, beyond)
    gaps = np.arange(1, len(far) + 1) * np.log(far / ladder[1:])
    totals = np.append(0, np.cumsum(gaps * (1 - 1 / _GAP_FACTOR) - math.log(_GAP_FACTOR)))
    fence = math.inf
    # A few wild values may lie beyond a group, so the search goes on inward from each gap that it finds.
    while len(totals) > 1:
        evidence = totals - np.minimum.accumulate(totals)
        inner = int(np.argmax(evidence))
        if evidence[inner] < _EVIDENCE:
            break
        fence = float(ladder[inner])
        totals, ladder = totals[inner:], ladder[inner:]
    return fence
