"""Windows in which a value departs from what the windows before it, and its period, lead one to expect."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Bools, Floats, Ints

FEWEST_WINDOWS = 8
_RECENT_WINDOWS = 7
_FALSE_ALARMS = 0.01
_LEAST_RATIO = 1.25
_LEAST_SPREAD = 0.02


class Departure(NamedTuple):
    """A run of unusual windows, and the one that is most so."""

    first: int
    last: int
    peak: int
    expected: float
    score: float
    """In robust standard deviations, negative for a fall."""


def departures(
    values: Floats, phases: Ints | None, is_partial: Bools, *, is_count: bool, series: int, least: float = 0
) -> list[Departure]:
    """The unusual runs in one of so many `series`, which are at least `least` off.

    A window that the log covers in part can only be too high.
    """
    usable = ~np.isnan(values) & ~is_partial
    if usable.sum() < FEWEST_WINDOWS or not (values[usable] > 0).any() or (values[usable] < 0).any():
        return []
    # On this scale a change is a ratio, except near zero.
    shift = 1 if is_count else np.median(values[usable & (values > 0)]) / 10
    logs = np.log(np.maximum(values, 0) + shift)
    known = pl.Series(np.where(usable, logs, np.nan), nan_to_null=True)
    season = np.zeros(len(values)) if phases is None else _season(known, phases)
    expected = _level(known - pl.Series(season)) + season
    residuals = logs - expected
    residuals -= np.median(residuals[usable])
    usual = (np.exp(expected) - shift).clip(0)
    usual[usual < 1e-9 * shift] = 0
    scores = residuals / max(_spread(residuals[usable]), _LEAST_SPREAD)
    if is_count:  # Small counts vary by chance, however steady the large ones are.
        roots = 2 * (np.sqrt(values + 3 / 8) - np.sqrt(usual + 3 / 8))
        scores = np.sign(scores) * np.minimum(np.abs(scores), np.abs(roots) / max(1, _spread(roots[usable])))
    is_unusual = (np.abs(scores) > _threshold(int(usable.sum()), series)) & (np.abs(residuals) > np.log(_LEAST_RATIO))
    is_unusual &= np.abs(values - usual) >= least
    signs = np.where(is_unusual & (usable | (is_count & (scores > 0))), np.sign(scores), 0)
    bounds = np.flatnonzero(np.diff(signs, prepend=0, append=0))
    found = []
    for first, stop in zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True):
        if signs[first]:
            peak = first + int(np.argmax(np.abs(scores[first:stop])))
            found.append(Departure(first, stop - 1, peak, usual[peak], scores[peak]))
    return found


def _season(logs: pl.Series, phases: Ints) -> Floats:
    """The median effect of each place in the period, once slower changes are taken out."""
    size = int(phases.max()) + 1
    frame = pl.DataFrame({"log": logs, "phase": phases})
    effect = pl.col("log").median().over("phase")
    trend = (pl.col("log") - effect).rolling_median(size | 1, min_samples=1, center=True)
    frame = frame.with_columns(log=pl.col("log") - trend)
    return np.asarray(frame.select(effect.fill_null(0)).to_series().to_numpy())


def _level(logs: pl.Series) -> Floats:
    """The median of the last few windows. The first few are compared with each other."""
    opening = logs.drop_nulls().head(_RECENT_WINDOWS).median()
    recent = logs.rolling_median(_RECENT_WINDOWS, min_samples=_RECENT_WINDOWS - 2).shift()
    return np.asarray(recent.forward_fill().fill_null(opening).to_numpy())


def _spread(residuals: Floats) -> float:
    """A standard deviation from a high quantile, so that a log that is bursty throughout is not all unusual."""
    share = max(0.5, min(0.9, 1 - 6 / len(residuals)))
    return float(np.quantile(np.abs(residuals), share) / NormalDist().inv_cdf((1 + share) / 2))


def _threshold(windows: int, series: int) -> float:
    """Bonferroni's bound, widened as Student's is, since the spread comes from the same few windows."""
    normal = NormalDist().inv_cdf(1 - _FALSE_ALARMS / (2 * windows * series))
    return normal * (1 + (normal**2 + 1) / (2 * windows))
