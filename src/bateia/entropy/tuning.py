"""Choosing the bandwidth: the one that makes the slopes most precise, on evidence."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from bateia.core.arrays import Floats
from bateia.entropy.criteria import Criterion
from bateia.entropy.samples import effective_rows

# Each step to a narrower kernel must gain this many of its own standard errors, and more when rows are few
# for the coefficients, since the residuals then flatter the fit. Set by simulation (benchmarks/accuracy.py).
_CAUTION = 0.7
_ROWS_PER_COEFFICIENT_THAT_DOUBLE_CAUTION = 10


class Trial(NamedTuple):
    criterion: Criterion
    variance: float
    """The estimated variance of the slopes, relative to that of the first trial."""
    cautious_variance: float
    """The same, raised by the chance that its gain is an accident of these rows."""


def try_out(criteria: Sequence[Criterion], residuals: Floats, weights: Floats, rank: int) -> list[Trial]:
    """Estimate mean(ψ²) / mean(ψ′)² for each criterion, from wide to narrow, until it has no meaning."""
    rows = effective_rows(weights)
    caution = _CAUTION * (1 + _ROWS_PER_COEFFICIENT_THAT_DOUBLE_CAUTION * rank / rows)
    trials = [Trial(criteria[0], 1.0, 1.0)]
    first_variance, previous, penalty = 0.0, None, 0.0
    for criterion in criteria:
        scores = criterion(residuals, weights)
        squares, stiffness = scores.pull**2, scores.stiffness()
        size, curvature = float(weights @ squares), float(weights @ stiffness)
        if min(size, curvature) <= 0:
            break
        variance = size / curvature / curvature
        # Each row's effect on the log of the variance, which gives the standard error of a difference of logs.
        influence = squares / size - 2 * stiffness / curvature
        if previous is None:
            first_variance = variance
        else:
            penalty += caution * math.sqrt(weights @ (influence - previous) ** 2 / rows)
            if penalty > 10:
                break
            trials.append(Trial(criterion, variance / first_variance, variance / first_variance * math.exp(penalty)))
        previous = influence
    return trials


def best(trials: Sequence[Trial]) -> Criterion:
    return min(trials, key=lambda trial: trial.cautious_variance).criterion
