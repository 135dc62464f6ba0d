"""Densities, entropies and divergences of one-dimensional samples, in time and memory linear in their size.

`bandwidth` is always σ, the standard deviation of the Gaussian kernel K_σ around each value. The definitions are
those of Principe, Information Theoretic Learning (2010).
"""

import math
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bateia.core.arrays import Floats
from bateia.core.errors import InputError
from bateia.entropy.boxes import Boxes
from bateia.entropy.samples import as_sample, as_shares, deviation, effective_rows, positive, quantiles, thinned
from bateia.entropy.sums import kernel_sums, log_kernel_sums

Bandwidth: TypeAlias = float | Literal["auto"]

ROOT_TWO_PI = math.sqrt(2 * math.pi)


def parzen_density(
    x: ArrayLike, points: ArrayLike, bandwidth: Bandwidth = "auto", *, sample_weight: ArrayLike | None = None
) -> Floats:
    """The Parzen density of the sample `x` at any `points`: the mean of K_σ(point - x_i).

    It is within 1e-5 of its peak from the exact sum. For the far tails, use `ParzenDensity.score_samples`.

    >>> parzen_density([0.0, 2.0], [1.0, 50.0], bandwidth=1).round(4).tolist()
    [0.242, 0.0]
    """
    sample, weights, width = _prepared(x, sample_weight, bandwidth)
    sums, _ = kernel_sums(sample, weights, sample if points is x else as_sample(points, "points"), width)
    sums /= width * ROOT_TWO_PI
    return sums


def parzen_bandwidth(x: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """The width that 'auto' stands for: the two-stage plug-in rule of Sheather and Jones (1991).

    It aims at the least integrated squared error. Unlike Silverman's rule, it narrows to show separate humps.

    >>> round(parzen_bandwidth(np.random.default_rng(0).normal(size=1000)), 1)
    0.3
    """
    return _prepared(x, sample_weight, "auto")[2]


def information_potential(
    x: ArrayLike, bandwidth: Bandwidth = "auto", *, sample_weight: ArrayLike | None = None
) -> float:
    """The integral of the squared Parzen density: the mean of K_σ√2(x_i - x_j) over all pairs, i = j included.

    >>> round(information_potential([0.0, 2.0], bandwidth=1), 4)
    0.1929
    """
    return _potential(*_prepared(x, sample_weight, bandwidth))


def renyi_entropy(x: ArrayLike, bandwidth: Bandwidth = "auto", *, sample_weight: ArrayLike | None = None) -> float:
    """Rényi's quadratic entropy in nats: minus the logarithm of the information potential.

    >>> round(renyi_entropy([0.0, 2.0], bandwidth=1), 4)
    1.6454
    """
    return -math.log(information_potential(x, bandwidth, sample_weight=sample_weight))


def correntropy(
    x: ArrayLike, y: ArrayLike, bandwidth: Bandwidth = "auto", *, sample_weight: ArrayLike | None = None
) -> float:
    """The likeness of paired values: the mean of K_σ(x_i - y_i). The automatic width is that of the differences.

    >>> round(correntropy([1.0, 2.0], [1.0, 900.0], bandwidth=1), 4)
    0.1995
    """
    first, second = as_sample(x, "x"), as_sample(y, "y")
    if len(first) != len(second):
        raise InputError(f"Correntropy compares pairs, but x has {len(first):,} values and y has {len(second):,}.")
    differences, weights, width = _prepared(first - second, sample_weight, bandwidth, name="x - y")
    return float(weights @ np.exp(-0.5 * np.clip(differences / width, -1e3, 1e3) ** 2)) / (width * ROOT_TWO_PI)


def cauchy_schwarz_divergence(x: ArrayLike, y: ArrayLike, bandwidth: Bandwidth = "auto") -> float:
    """How unlike two samples' Parzen densities p and q are: -log((∫pq)² / (∫p² ∫q²)).

    It is zero for equal densities, and finite however far apart they lie. The samples may differ in size. The
    automatic width is the root mean square of the two samples' own.

    >>> round(cauchy_schwarz_divergence([0.0], [100.0], bandwidth=1), 4)
    5000.0
    """
    first, first_weights, first_width = _prepared(x, None, bandwidth)
    second, second_weights, second_width = _prepared(y, None, bandwidth, name="y")
    width = math.hypot(first_width, second_width)
    own = _potential(first, first_weights, width / math.sqrt(2)) * _potential(
        second, second_weights, width / math.sqrt(2)
    )
    log_own = math.log(own) + 2 * math.log(width * ROOT_TWO_PI)
    sums, peak = kernel_sums(first, first_weights, second, width)
    if sums.mean() > 1e-3 * peak:
        log_cross = math.log(sums.mean())
    else:
        logs = log_kernel_sums(first, first_weights, second, width, faint=1e-2)
        log_cross = float(logs.max() + np.log(np.exp(logs - logs.max()).mean()))
    return max(log_own - 2 * log_cross, 0.0)


def _prepared(
    x: ArrayLike, sample_weight: ArrayLike | None, bandwidth: Bandwidth, name: str = "x"
) -> tuple[Floats, Floats, float]:
    sample = as_sample(x, name)
    weights = as_shares(sample_weight, len(sample))
    if isinstance(bandwidth, str) and bandwidth == "auto":
        return sample, weights, _plug_in_width(sample, weights, name)
    return sample, weights, positive(bandwidth, "bandwidth")


def _potential(sample: Floats, weights: Floats, bandwidth: float) -> float:
    width = bandwidth * math.sqrt(2)
    return Boxes.of(sample, width).pair_sum(weights) / (width * ROOT_TWO_PI)


def _plug_in_width(sample: Floats, weights: Floats, name: str) -> float:
    some = thinned(len(sample))
    lower, upper = quantiles(sample[some], weights[some], [0.25, 0.75])
    with np.errstate(over="ignore"):
        usual = deviation(sample, weights)
    scale = min(float(upper - lower) / 1.349 or usual, usual)
    if not 1e-14 * abs(upper) < scale < math.inf:
        raise InputError(
            f"{name} has 1 sample value, or none that differ, so there is no automatic bandwidth. Give one."
        )
    rows = effective_rows(weights)
    # Each stage estimates the roughness of a derivative of the density, at a width chosen from the stage before.
    roughness = 105 / (32 * math.sqrt(math.pi))
    for derivative, at_zero in ((6, 15), (4, 3)):
        width = (2 * at_zero / (ROOT_TWO_PI * roughness * rows)) ** (1 / (derivative + 3))
        total = Boxes.of(sample, width * scale).pair_sum(weights, derivative)
        roughness = abs(total) / (ROOT_TWO_PI * width ** (derivative + 1))
    return float(scale * (2 * math.sqrt(math.pi) * roughness * rows) ** -0.2)
