"""The covariance of the coefficients in the basis, kept as a square root so that it loses no digits."""

import math

import numpy as np

from bateia.core.arrays import Floats
from bateia.entropy.basis import Basis
from bateia.entropy.criteria import Scores
from bateia.entropy.samples import dot

# Set by simulation (benchmarks/accuracy.py), so that intervals cover as they claim.
_SELECTION_ALLOWANCE = 0.5
# Past this many spare rows for each coefficient, the corrections for few rows are not worth a pass over them.
_PLENTY = 20_000


def covariance_root(scores: Scores, basis: Basis, weights: Floats, freedom: float, *, is_even: bool) -> Floats:
    """A square root of the covariance in the basis. Unless every row is alike, it is Huber's sandwich."""
    pull, rows = scores.pull, freedom + basis.rank
    if freedom <= 0 or not pull.any():
        return np.zeros((basis.rank, basis.rank))
    standard = np.eye(basis.rank) * math.sqrt(dot(weights * pull, pull) / freedom)
    if is_even and freedom > _PLENTY * basis.rank and scores.curvature > 0:
        return standard / scores.curvature
    stiffness = scores.stiffness()
    curvature = float(weights @ stiffness)
    # Where a kernel is far too narrow, the curvature is lost in its own noise. The errors are then large.
    noise = math.sqrt(weights @ (stiffness - curvature) ** 2 / rows)
    curvature = max(curvature, noise, 1e-150)
    # Huber's correction for few rows, and one for having chosen the bandwidth at which these rows look best.
    correction = (1 + basis.rank * (noise / curvature) ** 2) * (1 + _SELECTION_ALLOWANCE * noise / curvature)
    if is_even:
        return standard * (correction / curvature)
    leverage = np.minimum(weights * basis.squared_lengths(), 0.9)
    sizes, directions = np.linalg.eigh(basis.products(weights * stiffness))
    bread = directions / np.maximum(sizes, curvature / 5) @ directions.T
    # A row alone in its category is fitted exactly, so the other rows must speak for its error.
    squares = (pull / (1 - leverage)) ** 2 + leverage**2 * dot(weights * pull, pull)
    sizes, directions = np.linalg.eigh(basis.products(weights**2 * squares))
    return np.asarray(correction * bread @ (directions * np.sqrt(sizes.clip(0))))


def with_level_variance(root: Floats, variance: float) -> Floats:
    """The last coordinate is the level at the mean of the features, which is uncorrelated with the slopes."""
    result = np.zeros_like(root)
    result[:-1, :-1] = np.transpose(np.linalg.qr(root[:-1].T, mode="r"))
    result[-1, -1] = math.sqrt(variance)
    return result
