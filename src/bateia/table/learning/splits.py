"""Which rows fit a model, which choose among models, and which test the winner."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from bateia.core.arrays import Floats, Ints

Validation: TypeAlias = Literal["k-fold", "hold-out"]

_STRATA = 10


class Fold(NamedTuple):
    fitted: Ints
    scored: Ints


class Splits(NamedTuple):
    folds: list[Fold]
    """They choose the winner, and never hold a test row."""
    final: Fold
    """All the rows of the folds, and the test rows."""


def random_splits(target: Floats | Ints, units: Ints, folds: int, test_share: float, seed: int) -> Splits:
    """Units, which count from 0, are dealt out whole and in order of stratum. One fold is a hold-out."""
    rng = np.random.default_rng(seed)
    strata = np.empty(units.max() + 1, np.int64)
    strata[units] = _strata(target)
    order = rng.permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    is_test = _every(len(order), test_share, rng)
    rest = order[~is_test]
    parts = np.full(len(strata), -1)
    parts[rest] = np.arange(len(rest)) % folds if folds > 1 else ~_every(len(rest), test_share / (1 - test_share), rng)
    part = parts[units]
    return Splits(
        [Fold(np.flatnonzero((part >= 0) & (part != k)), np.flatnonzero(part == k)) for k in range(folds)],
        Fold(np.flatnonzero(part >= 0), np.flatnonzero(part < 0)),
    )


def ordered_splits(moments: Ints, folds: int, test_share: float) -> Splits:
    """Each fold is fitted to all earlier moments, which count from 0. The latest fold, with most to learn, is first."""
    ends = np.cumsum(np.bincount(moments))
    last = 1 - test_share
    shares = np.linspace(0, last, folds + 2)[1:] if folds > 1 else np.array([last - test_share, last])
    # No moment is cut, and each block has at least one.
    steps = np.arange(len(shares))
    cuts = np.searchsorted(ends, np.round(shares * len(moments)), side="right") - steps
    cuts = np.maximum.accumulate(cuts.clip(1, len(ends) - len(shares))) + steps
    blocks = np.searchsorted(cuts, moments, side="right")
    *earlier, final = (Fold(np.flatnonzero(blocks <= k), np.flatnonzero(blocks == k + 1)) for k in steps)
    return Splits(earlier[::-1], final)


def draw(target: Floats | Ints, size: int, rng: np.random.Generator, *, stratified: bool = True) -> Ints:
    """A sample of rows, rising. A stratified one keeps the share of each class, or of each tenth of the numbers."""
    order = rng.permutation(len(target))
    if stratified:
        order = order[np.argsort(_strata(target)[order], kind="stable")]
    return np.sort(order[_every(len(order), size / len(order), rng)])


def _strata(target: Floats | Ints) -> Ints:
    if target.dtype.kind != "f":
        return target.astype(np.int16)
    return np.searchsorted(np.quantile(target, np.arange(1, _STRATA) / _STRATA), target).astype(np.int16)


def _every(count: int, share: float, rng: np.random.Generator) -> Ints:
    """A mask of evenly spaced places, at least one."""
    chosen = min(max(round(count * share), 1), count)
    return np.diff((np.arange(count + 1) * chosen + rng.integers(count)) // count) > 0
