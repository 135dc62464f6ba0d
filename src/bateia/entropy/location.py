"""The intercept. Entropy ignores a shift of the residuals, so their centre is a separate choice."""

from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Bools, Floats
from bateia.entropy.basis import Basis
from bateia.entropy.boxes import Boxes
from bateia.entropy.criteria import Correntropy
from bateia.entropy.samples import dot, effective_rows, quantiles, thinned
from bateia.entropy.solvers import bfgs


class Centre(NamedTuple):
    value: float
    variance: float


def mean_of(residuals: Floats, weights: Floats, counted: Bools) -> Centre:
    shares = weights * counted
    total = shares.sum()
    mean = float(dot(shares, residuals) / total)
    shares *= residuals - mean
    return Centre(mean, float(dot(shares, shares) / total**2))


def trimming_factor(errors: Floats, weights: Floats, bounds: tuple[float, float]) -> float:
    """How much the variance of a mean grows because the cuts that trim it move with the sample."""
    sample = thinned(len(errors))
    middle, reach = (bounds[0] + bounds[1]) / 2, (bounds[1] - bounds[0]) / 2
    at_cuts = np.average(np.abs(np.abs(errors[sample] - middle) - reach) < reach / 5, weights=weights[sample])
    return float(1 / (1 - min(2.5 * at_cuts, 0.5)) ** 2)


def median_of(residuals: Floats, weights: Floats) -> Centre:
    reach = min(1 / np.sqrt(effective_rows(weights)), 0.5)
    low, median, high = quantiles(residuals, weights, [0.5 - reach, 0.5, 0.5 + reach])
    return Centre(float(median), float((high - low) / 4) ** 2)


def mode_of(residuals: Floats, weights: Floats, scale: float) -> Centre:
    """The highest peak of the Parzen density, at the width that suits the mode of a Gaussian."""
    criterion = Correntropy(scale * effective_rows(weights) ** (-1 / 7))
    boxes = Boxes.of(residuals, criterion.bandwidth)
    start = residuals[[np.argmax(boxes.values(boxes.polynomials(boxes.moments(weights))))]]
    level = Basis(np.empty((len(residuals), 0)), np.ones((1, 1)))
    peak = bfgs(criterion, level, residuals, weights, start, tolerance=0.001, most_steps=100)
    influence = weights * peak.scores.pull / (weights @ peak.scores.stiffness())
    return Centre(float(peak.coefficients[0]), float(influence @ influence))
