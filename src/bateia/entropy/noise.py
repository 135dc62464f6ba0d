"""The shape of the residuals: whether they are skewed, and which of them are outliers."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from bateia.core.arrays import Bools, Floats
from bateia.entropy.intervals import Spread
from bateia.entropy.samples import quantiles, thinned
from bateia.entropy.tails import LARGEST_GROUP, fence_of_group, outlier_cutoff

_QUARTILE, _DECILE = NormalDist().inv_cdf(0.75), NormalDist().inv_cdf(0.9)


@dataclass(frozen=True)
class Noise:
    """Each pair is a lower and an upper bound on residuals that `standardise` has been applied to."""

    median: float
    spread: Spread | None
    scale: float
    is_skewed: bool
    fences: tuple[float, float]
    """Outside these lies a distinct group."""
    usual: tuple[float, float]
    """Outside these a row is an outlier."""

    @classmethod
    def of(
        cls, residuals: Floats, target: Floats, weights: Floats, rows: int, scale: float, *, is_dependent: bool = False
    ) -> "Noise":
        """`scale` is a resistant first estimate, and `rows` the number of distinct rows. Weights sum to 1."""
        sample = thinned(len(residuals))
        sample = sample[weights[sample] > 0]
        shares = weights[sample]
        median = float(quantiles(residuals[sample], shares, 0.5))
        spread = None
        if is_dependent:
            centred = residuals[sample] - median
            ordinary = within(centred, cls.of(residuals, target, weights, rows, scale).fences)
            spread = Spread.of((target[sample] - centred)[ordinary], centred[ordinary], shares[ordinary])
        errors = _standardised(residuals, target, median, spread)
        sampled = errors[sample]
        scale = max(scale, float(quantiles(np.abs(sampled), shares, 0.5)))
        # Distances run from the far edge of the bulk, as sizes that cannot be negative run from zero.
        low, high = np.clip(quantiles(sampled, shares, [0.05, 0.95]), -2 * scale, 2 * scale)
        far = np.flatnonzero((errors < -2 * scale) | (errors > 2 * scale))
        far = far[weights[far] > 0]
        far_errors, far_weights = errors[far], weights[far]
        fences = (
            -_fence(-far_errors, far_weights, high, scale, rows),
            _fence(far_errors, far_weights, -low, scale, rows),
        )
        inside = within(sampled, fences)
        sampled, shares = sampled[inside], shares[inside]
        first, lower, middle, upper, last = quantiles(sampled, shares, [0.1, 0.25, 0.5, 0.75, 0.9])
        scale = max(float(upper - lower) / (2 * _QUARTILE), scale / 2)
        cutoff = outlier_cutoff(rows)
        is_skewed = _is_skewed(sampled - middle, shares, min(rows, len(sampled)), cutoff * scale)
        below, above = (max(side / _DECILE * is_skewed, scale) for side in (middle - first, last - middle))
        usual = max(middle - cutoff * below, fences[0]), min(middle + cutoff * above, fences[1])
        return cls(median, spread, scale, is_skewed, fences, usual)

    def standardise(self, residuals: Floats, target: Floats) -> Floats:
        """The residuals about their median, divided by their relative spread."""
        return _standardised(residuals, target, self.median, self.spread)

    def counted(self, errors: Floats) -> Bools:
        """The rows whose mean is the centre: a skewed tail is part of what is predicted, other outliers are not."""
        return within(errors, self.fences if self.is_skewed else self.usual)


def within(values: Floats, bounds: tuple[float, float]) -> Bools:
    return (bounds[0] <= values) & (values <= bounds[1])


def _standardised(residuals: Floats, target: Floats, median: float, spread: Spread | None) -> Floats:
    errors = residuals - median
    return errors / spread.at(target - errors) if spread else errors


def _fence(errors: Floats, weights: Floats, behind: float, scale: float, rows: int) -> float:
    """The error above which lies a distinct group: one that follows a gap, or rises as a hump of its own."""
    fence = fence_of_group(errors + behind, 2 * scale + behind) - behind
    # However heavy a tail is, it holds no more rows in one doubling of the distance than in the one before.
    nearer, farther = (rows * weights[within(errors, (low * scale, 2 * low * scale))].sum() for low in (2, 4))
    if farther > 1.5 * nearer and farther - nearer > 3.5 * math.sqrt(farther + nearer):
        fence = min(fence, 3 * scale)
    return fence if weights[errors > fence].sum() <= LARGEST_GROUP else math.inf


def _is_skewed(errors: Floats, weights: Floats, rows: int, outlying: float) -> bool:
    """A sign test on the farthest quarter of the rows, which holds however heavy symmetric tails are."""
    sizes = np.abs(errors)
    is_far = sizes > quantiles(sizes, weights, 0.75)
    if not is_far.any():
        return False
    imbalance = float(np.average(np.sign(errors[is_far]), weights=weights[is_far]))
    # Outliers on the short side too would make a mean costly if the skew is an accident, so it must be surer.
    evidence = 3.8 if (errors * np.sign(imbalance) < -outlying).any() else 2.7
    return abs(imbalance) > max(evidence / math.sqrt(rows / 4), 0.05)
