"""Patterns that repeat from window to window."""

from typing import NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.network.clock import DAY, FIRST_MONDAY, HOUR, WEEK
from bateia.network.rhythm import SMALLEST_SWING, repeats

_LEAST_CORRELATION = 0.4
_OUTLIER = 3


class Period(NamedTuple):
    name: str
    """`daily`, `weekly`, or `other` for one that the calendar does not explain."""
    windows: int
    phases: Ints
    """Each window's place in the period, from midnight or Monday, or else from the first window."""
    means: Floats
    """The mean count in each place."""


def periods(counts: Floats, seconds: Floats | None, every: float) -> list[Period]:
    """The clear periods of the counts, shortest first. Windows that are to be ignored count NaN.

    `seconds` is each window's start on the wall clock, and `every` the seconds between them, if those are known.
    """
    found = []
    for name, length in (("daily", DAY), ("weekly", WEEK)):
        if seconds is not None and every < length and (length / every).is_integer():
            size = round(length / every)
            phases = np.floor((seconds - FIRST_MONDAY) / every + 1e-6).astype(np.int64) % size
            # Tested on whole hours or days, or else a daily pattern would pass for a weekly one.
            slot = (HOUR if name == "daily" else DAY) / every
            if _is_clear(counts, phases, size, round(slot) if slot.is_integer() else 1):
                found.append(Period(name, size, phases, _means(counts, phases, size)))
    if not found and (size := _likeliest_length(counts)):
        phases = np.arange(len(counts)) % size
        if _is_clear(counts, phases, size, 1):
            found.append(Period("other", size, phases, _means(counts, phases, size)))
    return found


def _means(counts: Floats, phases: Ints, size: int) -> Floats:
    known = ~np.isnan(counts)
    sums = np.bincount(phases[known], counts[known], size)
    return np.asarray(sums / np.bincount(phases[known], minlength=size).clip(1))


def _is_clear(counts: Floats, phases: Ints, size: int, slot: int) -> bool:
    """The test of the network report, on slots of so many windows."""
    begins = np.flatnonzero(np.diff(phases // slot, prepend=-1))
    sums, slots, size = np.add.reduceat(counts, begins), phases[begins] // slot, size // slot
    is_whole = ~np.isnan(sums)
    is_whole[[0, -1]] &= np.diff(begins, append=len(counts))[[0, -1]] >= slot
    sums, slots = sums[is_whole], slots[is_whole]
    if len(sums) < 2 * size or len(np.unique(slots[1:])) < size:
        return False
    sums = _without_outliers(sums, slots)
    means = _means(sums, slots, size)
    if means.max() < SMALLEST_SWING * means.min():
        return False
    return repeats(sums, slots, size)


def _without_outliers(counts: Floats, phases: Ints) -> Floats:
    """One unusual window would hide the period against which it is to be found. It takes its place's median."""
    usual = pl.DataFrame({"count": counts, "phase": phases}).select(pl.col("count").median().over("phase"))
    medians = usual.to_series().to_numpy()
    off = np.abs(np.log1p(counts) - np.log1p(medians))
    return np.where(off > _OUTLIER * np.quantile(off, 0.8), medians, counts)


def _likeliest_length(counts: Floats) -> int:
    """The first peak of the autocorrelation that is nearly as high as any, if the log holds it three times; or 0."""
    values = np.log1p(counts[~np.isnan(counts)])
    if len(values) < 9 or not np.ptp(values):
        return 0
    steps = np.arange(len(values))
    values = values - np.polyval(np.polyfit(steps, values, 1), steps)
    correlation = np.fft.irfft(np.abs(np.fft.rfft(values, 2 * len(values))) ** 2)[: len(values) // 3 + 2]
    correlation /= max(correlation[0], 1e-300)
    inner = correlation[1:-1]
    is_peak = (inner > correlation[:-2]) & (inner >= correlation[2:]) & (np.minimum.accumulate(inner) < 0)
    heights = np.where(is_peak, inner, 0)
    return 1 + int(np.argmax(heights >= 0.8 * heights.max())) if heights.max() >= _LEAST_CORRELATION else 0
