"""Checked samples, and the weighted summaries that the rest is built from."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError

_ENOUGH_FOR_QUANTILES = 25_000


def as_sample(values: ArrayLike, name: str) -> Floats:
    """A flat array of finite floats. A single column is accepted."""
    try:
        sample = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from error
    if sample.shape[1:] not in ((), (1,)) or not sample.size:
        raise InputError(f"{name} must be one column with at least one number, but its shape is {sample.shape}.")
    sample = sample.reshape(-1)
    if not np.isfinite(sample).all():
        first = int(np.argmin(np.isfinite(sample)))
        raise InputError(f"{name} holds {sample[first]} at index {first}. Only finite numbers can be used.")
    return np.require(sample, requirements=["C", "W"])


def as_shares(sample_weight: ArrayLike | None, rows: int) -> Floats:
    """Weights that sum to 1."""
    if sample_weight is None:
        return np.full(rows, 1 / rows)
    weights = as_sample(sample_weight, "sample_weight")
    if np.isscalar(sample_weight):
        weights = np.repeat(weights, rows)
    if len(weights) != rows:
        raise InputError(f"sample_weight has {len(weights):,} values for {rows:,} rows.")
    if weights.min() < 0:
        raise InputError("sample_weight cannot be negative.")
    if not weights.any():
        raise InputError("Every sample weight is zero. At least one must be positive.")
    return shares_of(weights / weights.max())


def shares_of(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum())


def positive(value: Any, name: str) -> float:
    if not isinstance(value, int | float | np.integer | np.floating) or not 0 < value < math.inf:
        raise InputError(f"{name} cannot be {value!r}. Give a positive number, or 'auto'.")
    return float(value)


def require_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"--level cannot be {level!r}. Give a share between 0 and 1, such as 0.95.")


def dot(first: Floats, second: Floats) -> float:
    """Without BLAS, whose idle threads would spin on the cores that the passes over the rows need."""
    return float(np.einsum("i,i", first, second))


def effective_rows(shares: Floats) -> float:
    """Kish's count: the number of equally weighted rows that would give a mean as precise."""
    return 1 / dot(shares, shares)


def quantiles(values: Floats, weights: Floats, levels: ArrayLike) -> Floats:
    """Weighted quantiles, which are those of the values repeated by their weights."""
    # Where a level falls between two values, both sides count alike, whatever the rounding.
    sides = np.add.outer([-1e-10, 1e-10], levels)
    if weights.min() == weights.max():
        ordered, ranks = np.sort(values), (sides * len(values)).astype(np.intp)
    else:
        order = np.argsort(values)
        cumulative = np.cumsum(weights[order])
        ordered, ranks = values[order], np.searchsorted(cumulative, sides * cumulative[-1])
    below, above = ordered.take(ranks, mode="clip")
    return np.asarray((below + above) / 2)


def merged(features: Floats, target: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Each distinct row once, with the weight of its copies, in an order that does not depend on the one given."""
    order = np.argsort(target)
    if np.diff(target[order]).all():
        return features[order], target[order], weights[order]
    order = np.lexsort([*features.T, target])
    features, target = features[order], target[order]
    firsts = np.flatnonzero(np.append(True, (np.diff(target) != 0) | np.diff(features, axis=0).any(axis=1)))
    return features[firsts], target[firsts], np.add.reduceat(weights[order], firsts)


def thinned(rows: int) -> Ints:
    """All of the rows or, where they are many, enough for their quantiles: one at random from each stretch."""
    if rows <= _ENOUGH_FOR_QUANTILES:
        return np.arange(rows)
    places = np.arange(_ENOUGH_FOR_QUANTILES) + np.random.default_rng(0).random(_ENOUGH_FOR_QUANTILES)
    return (places * ((rows - 0.5) / _ENOUGH_FOR_QUANTILES)).astype(np.intp)


def deviation(values: Floats, weights: Floats) -> float:
    """The weighted standard deviation."""
    return math.sqrt(np.average((values - np.average(values, weights=weights)) ** 2, weights=weights))
