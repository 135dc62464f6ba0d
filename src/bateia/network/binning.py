"""Cutting the observed time into round periods, for charts."""

import math
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Ints
from bateia.network.clock import DAY, FIRST_MONDAY
from bateia.network.temporal import TemporalNetwork

_ROUND_SECONDS = (
    *(1, 2, 5, 10, 20, 30),
    *(60 * minutes for minutes in (1, 2, 5, 10, 15, 20, 30)),
    *(3600 * hours for hours in (1, 2, 3, 4, 6, 12)),
    *(DAY * days for days in (1, 2, 7, 14, 28, 56, 91, 182, 364)),
)


class Periods(NamedTuple):
    bounds: list[datetime] | list[float]
    width: str
    """In words."""
    axis_title: str
    first: Ints
    """The period in which each event begins."""
    last: Ints
    """The period in which an interval ends; for other events, the same as `first`."""

    @property
    def starts(self) -> list[datetime] | list[float]:
        return self.bounds[:-1]

    def counts(self, rows: Ints, row_count: int, events: Ints | slice = slice(None)) -> Ints:
        """How many of `events` are under way in each period, in a row of its own for each value of `rows`."""
        size = len(self.bounds)
        begun, ended = (
            np.bincount(rows * size + period, minlength=row_count * size)
            for period in (self.first[events], self.last[events] + 1)
        )
        return np.cumsum((begun - ended).reshape(row_count, size), axis=1)[:, :-1]

    def labels(self) -> list[str]:
        if not isinstance(self.starts[0], datetime):
            return [f"{start:,.12g}" for start in self.starts]
        texts = [str(start) for start in self.starts]
        for idle in (":00", " 00:00"):
            texts = [text.removesuffix(idle) for text in texts] if all(t.endswith(idle) for t in texts) else texts
        return texts


def periods_of(net: TemporalNetwork, most: int) -> Periods:
    """About `most` periods at the most. On the calendar, days begin at local midnight and weeks on Monday."""
    clock, events = net.clock, net.events
    begins = clock.wall_seconds(events.start)
    ends = np.maximum(begins, clock.wall_seconds(events.end)) if net.kind == "intervals" else begins
    tick = float(clock.unit / clock.ticks_per_unit)
    grain = (
        min(net.step, events.end.max()) if net.kind == "intervals" else np.gcd.reduce(events.start - events.start[0])
    )
    least = max((ends.max() - begins.min()) / most, tick * max(1, grain))
    round_widths = [width for width in _ROUND_SECONDS if clock.has_unit and 0.5 < least <= width]
    width = float(round_widths[0]) if round_widths else _round_up(least)
    # A little is added because a time on a boundary may fall just short of it in floating point.
    shift = FIRST_MONDAY if clock.epoch is not None and width % (7 * DAY) == 0 else 0
    first, last = (np.floor((seconds - shift) / width + 1e-9) for seconds in (begins, ends))
    seconds = (first.min() + np.arange(int(last.max() - first.min()) + 2)) * width + shift
    bounds: list[datetime] | list[float]
    if clock.epoch is not None:
        bounds = [datetime(1970, 1, 1) + timedelta(seconds=second) for second in seconds]
        title = f"time ({clock.zone_shown})" if clock.zone_shown else "time"
    elif clock.has_unit and width >= 600:
        bounds, title = (seconds / 3600).round(2).tolist(), "hours from time zero"
    else:
        bounds, title = (seconds / float(clock.unit)).tolist(), "time"
    indices = ((period - first.min()).astype(np.int64) for period in (first, last))
    return Periods(bounds, clock.describe_span(width / tick), title, *indices)


def _round_up(value: float) -> float:
    power = 10.0 ** math.floor(math.log10(value))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= value)
