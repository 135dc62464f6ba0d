"""Confidence intervals for means and ratios of observations that come in clusters."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Floats, Ints

CONFIDENCE = 0.95


class Estimate(NamedTuple):
    """A value with its 95% interval. Parts that the data cannot give are None."""

    value: float | None
    low: float | None
    high: float | None

    @property
    def sign(self) -> int:
        """1 or -1 where the whole interval lies on one side of zero, else 0."""
        if self.low is None or self.high is None:
            return 0
        return (self.low > 0) - (self.high < 0)


def mean_interval(values: Floats, clusters: Ints) -> Estimate:
    """The mean. Values with one label in `clusters`, such as a day's, need not be independent.

    >>> [round(part, 2) for part in mean_interval(np.array([1.0, 2, 3]), np.arange(3))]
    [2.0, -0.48, 4.48]
    """
    return ratio_interval(values, np.ones(len(values)), clusters)


def ratio_interval(numerators: Floats, denominators: Floats, clusters: Ints) -> Estimate:
    """The ratio of two sums, with Student's interval on its cluster-robust standard error."""
    from scipy.special import stdtrit

    total = float(denominators.sum())
    if not total:
        return Estimate(None, None, None)
    ratio = float(numerators.sum()) / total
    labels = np.unique(clusters, return_inverse=True)[1]
    residuals = np.bincount(labels, numerators - ratio * denominators)
    count = len(residuals)
    if count < 2:
        return Estimate(ratio, None, None)
    error = np.sqrt(residuals @ residuals * count / (count - 1)) / abs(total)
    margin = float(stdtrit(count - 1, (1 + CONFIDENCE) / 2) * error)
    return Estimate(ratio, ratio - margin, ratio + margin)


def share_interval(hits: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Wilson's interval for each share `hits / counts`, which stays open where there are no hits."""
    squared = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) ** 2
    centre = (hits + squared / 2) / (counts + squared)
    margin = np.sqrt(squared * (hits * (counts - hits) / counts + squared / 4)) / (counts + squared)
    return centre - margin, centre + margin
