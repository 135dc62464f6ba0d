"""Scores of forecasts, and their calibration."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError
from bateia.core.intervals import share_interval
from bateia.sports.checks import share
from bateia.sports.matches import RESULTS

_BINS = 10
_LEAST_CHANCE = 1e-15


def rps(probabilities: ArrayLike, results: ArrayLike) -> Floats:
    """The ranked probability score of each row of home, draw and away chances: 0 is perfect, 1 is the worst.

    It is half the sum of the two squared differences of cumulative probabilities. `results` are H, D and A, or
    0, 1 and 2. Without draws it equals the Brier score.

    >>> rps([[0.5, 0.3, 0.2]], ["H"]).round(3).tolist()
    [0.145]
    """
    chances, outcomes = _checked(probabilities, results)
    home = chances[:, 0] - (outcomes == 0)
    not_away = chances[:, 0] + chances[:, 1] - (outcomes < 2)
    return np.asarray((home * home + not_away * not_away) / 2)


def log_loss(probabilities: ArrayLike, results: ArrayLike) -> Floats:
    """Minus the natural logarithm of the chance that each row gave to what happened."""
    chances, outcomes = _checked(probabilities, results)
    return np.asarray(-np.log(np.maximum(chances[np.arange(len(outcomes)), outcomes], _LEAST_CHANCE)))


def calibration(label: str, forecasts: Mapping[str, tuple[Floats, Ints]]) -> pl.DataFrame:
    """The mean forecast and the share that came true, with its interval, in each tenth of probability.

    `forecasts` holds chances and outcomes by name. The names make the column `label`.
    """
    binned = {name: _binned(*each) for name, each in forecasts.items()}
    names = [name for name, (counts, _, _) in binned.items() for _ in counts]
    counts, forecast, hits = map(np.concatenate, zip(*binned.values(), strict=True))
    low, high = share_interval(hits, counts)
    columns = {"outcomes": counts.astype(np.int64), "forecast": forecast / counts, "observed": hits / counts}
    return pl.DataFrame({label: names, **columns, "observed_low": low, "observed_high": high})


def calibration_error(chances: Floats, outcomes: Ints) -> float:
    """The mean distance between forecast and observed shares, over the tenths of probability."""
    counts, forecast, hits = _binned(chances, outcomes)
    return float(np.abs(forecast - hits).sum() / counts.sum())


def _binned(chances: Floats, outcomes: Ints) -> tuple[Floats, Ints, Ints]:
    possible = chances > 0
    stated, happened = chances[possible], (outcomes[:, None] == np.arange(3))[possible]
    bins = np.minimum(stated * _BINS, _BINS - 1).astype(np.int64)
    counts = np.bincount(bins).astype(np.float64)
    return counts[counts > 0], np.bincount(bins, stated)[counts > 0], np.bincount(bins, happened)[counts > 0]


def _checked(probabilities: ArrayLike, results: ArrayLike) -> tuple[Floats, Ints]:
    chances, given = np.atleast_2d(np.asarray(probabilities, dtype=np.float64)), np.atleast_1d(np.asarray(results))
    if given.ndim != 1 or chances.shape != (len(given), 3):
        raise InputError("Give a row of home, draw and away probabilities for each result.")
    if np.fmin.reduce(chances, axis=None, initial=0) < 0 or np.fmax.reduce(chances, axis=None, initial=0) > 1:
        share(chances[~np.isnan(chances)], "A probability")
    if given.dtype.kind in "iu" and given.min(initial=0) >= 0 and given.max(initial=0) <= 2:
        return chances, given
    outcomes = np.select(
        [given == result for result in (range(3) if given.dtype.kind in "iuf" else RESULTS)], range(3), -1
    )
    if (outcomes < 0).any():
        raise InputError(f"A result cannot be {given[outcomes < 0][0]}. Give H, D or A, or 0, 1 or 2.")
    return chances, outcomes
