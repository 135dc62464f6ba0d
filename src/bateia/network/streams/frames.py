"""Where windows begin and end: snapshots, sliding windows and landmark windows."""

import math
import re
from bisect import bisect_right
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from fractions import Fraction
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from bateia.core.arrays import Ints
from bateia.core.errors import InputError, quoted
from bateia.core.spans import Span, parse_span
from bateia.core.words import counted
from bateia.network.clock import DAY, FIRST_MONDAY, HOUR, MAX_TICKS, WEEK, Clock, Moment
from bateia.network.temporal import TemporalNetwork

MAX_WINDOWS = 1_000_000

_CALENDAR_SECONDS = (-6.2e10, 2.53e11)  # the years 5 to 9987


class Frames(NamedTuple):
    """Windows in order. Each holds the ticks from its start up to, but without, its end."""

    starts: Ints
    ends: Ints
    table: pl.DataFrame
    """`start` and `end` as results give them."""


@dataclass(frozen=True)
class Framing:
    """The windows that were asked for. `start` and `end` are those of the observation."""

    every: Span | None
    width: Span | None = None
    landmark: bool = False
    start: Moment | None = None
    end: Moment | None = None

    def __post_init__(self) -> None:
        if self.every is None:
            raise InputError("Give --every, the time from one window to the next, such as 1h or 1d.")
        if self.landmark and self.width is not None:
            raise InputError(
                "A landmark window reaches back to the start, so it has no --width. Give one or the other."
            )
        parse_span(self.every, "--every")
        if self.width is not None:
            parse_span(self.width, "--width")

    @property
    def has_unit(self) -> bool:
        return isinstance(self.every, timedelta) or str(self.every).strip()[-1].isalpha()


def frames_of(net: TemporalNetwork, framing: Framing) -> Frames:
    """The windows that cover a network. An interval belongs to each that it touches, any other event by its start."""
    last = net.events.end.max() if net.kind == "intervals" else net.events.start[-1]
    grid = Grid(framing, net.clock, int(net.events.start[0]))
    return grid.frames(net.clock, range(grid.count(net.clock, int(last))))


class Grid:
    """Numbers the windows from 0, which holds the tick `first`, or begins at the start that was given.

    On the calendar they count from that day's midnight, and weeks from Monday; off it, from time zero.
    Positions are kept in the file's unit, since a log that is still being read may yet need finer ticks.
    """

    def __init__(self, framing: Framing, clock: Clock, first: int) -> None:
        assert framing.every is not None
        self.framing, self.unit, self.epoch = framing, clock.unit, clock.epoch
        self.every = clock.span_units(framing.every, "--every")
        self.width = self.every if framing.width is None else clock.span_units(framing.width, "--width")
        # Longer steps follow the clock on the wall, so that a day with a clock change still ends at midnight.
        self.zone = ZoneInfo(clock.timezone) if clock.timezone and self.every * clock.unit > HOUR else None
        self.end = None if framing.end is None else position_of(clock, clock.moment_ticks(framing.end, "--end"))
        if framing.start is not None:
            self.anchor = self._on_wall(position_of(clock, clock.moment_ticks(framing.start, "--start")), self.zone)
        else:
            origin, moment = self._midnight(clock, position_of(clock, first)), position_of(clock, first)
            self.anchor = origin + (self._on_wall(moment, self.zone) - origin) // self.every * self.every

    def count(self, clock: Clock, last: int) -> int:
        """How many windows it takes to pass the tick `last`, or to reach the end that was given."""
        reach = position_of(clock, last) if self.end is None else self.end
        count = self.closed_by(reach)
        count += self.end is None or not count or self._end(count - 1) < reach
        # With gaps between windows, the last event may fall in one.
        return count - (count > 1 and self._real(self.anchor + (count - 1) * self.every) > reach)

    def about(self, position: Fraction) -> int:
        """How many windows have begun at a position, give or take one. Too many are refused."""
        count = max(0, (self._on_wall(position, self.zone) - self.anchor) // self.every + 1)
        if count > MAX_WINDOWS:
            raise InputError(
                f"--every {quoted(self.framing.every)} would make {count:,} windows or more, and the limit is "
                f"{MAX_WINDOWS:,}. Give a longer span, or leave stray times out with --start and --end."
            )
        return count

    def closed_by(self, position: Fraction) -> int:
        """How many windows have ended at a position."""
        about = self.about(self._real(self._on_wall(position, self.zone) - self.width))
        near = range(max(0, about - 2), about + 2)  # A clock change may make it one more or fewer.
        return near.start + bisect_right(near, position, key=self._end)

    def frames(self, clock: Clock, numbers: range) -> Frames:
        """Some of the windows, in the ticks of `clock`."""
        parts = (self.anchor, self.every, self.width, self.end or Fraction(0), 1 / self.unit if self.zone else 1)
        fineness = math.lcm(*(Fraction(part * clock.ticks_per_unit).denominator for part in parts))
        fine = replace(clock, zero=clock.zero * fineness, ticks_per_unit=clock.ticks_per_unit * fineness)

        def ticks(first: Fraction, step: Fraction) -> Ints:
            extremes = [self._real(first + number * step) for number in (numbers.start, numbers.stop - 1)]
            self._require_reachable(fine, extremes)
            if self.zone:
                exact = (self._real(first + number * step) * fine.ticks_per_unit for number in numbers)
                return np.array([int(count) - fine.zero for count in exact], np.int64)
            stride = int(step * fine.ticks_per_unit) if len(numbers) > 1 else 0
            return int(extremes[0] * fine.ticks_per_unit) - fine.zero + stride * np.arange(len(numbers))

        starts = ticks(self.anchor, Fraction(0) if self.framing.landmark else self.every)
        ends = np.maximum(starts, ticks(self.anchor + self.width, self.every))
        if self.end is not None:
            ends = np.minimum(ends, min(MAX_TICKS, int(self.end * fine.ticks_per_unit) - fine.zero))
        table = pl.DataFrame({"start": fine.times(starts), "end": fine.times(ends)})
        return Frames(-(-starts // fineness), -(-ends // fineness), table)

    def every_ticks(self, clock: Clock) -> float:
        return float(self.every * clock.ticks_per_unit)

    def describe(self, clock: Clock, count: int) -> str:
        """So many windows in words, such as '25 windows of 7 days, 1 day apart'."""
        every, width = (clock.describe_span(float(span * clock.ticks_per_unit)) for span in (self.every, self.width))
        if self.framing.landmark:
            return f"{counted(count, 'landmark window')}, growing by {every}"
        return f"{counted(count, 'window')} of {width}" + ("" if self.every == self.width else f", {every} apart")

    def _end(self, number: int) -> Fraction:
        return self._real(self.anchor + number * self.every + self.width)

    def _midnight(self, clock: Clock, position: Fraction) -> Fraction:
        if self.epoch is None:
            return Fraction(0)
        zone = ZoneInfo(clock.timezone) if clock.timezone else None
        seconds = self.epoch + self._on_wall(position, zone) * self.unit
        in_weeks = re.search(r"w[a-z]*\s*$", str(self.framing.every)) is not None
        seconds -= (seconds - FIRST_MONDAY) % (WEEK if in_weeks else DAY)
        midnight = (seconds - self.epoch) / self.unit
        return midnight if self.zone else self._off_wall(midnight, zone)

    def _real(self, position: Fraction) -> Fraction:
        return self._off_wall(position, self.zone)

    def _on_wall(self, position: Fraction, zone: ZoneInfo | None) -> Fraction:
        if zone is None:
            return position
        return position + self._in_units(zone.fromutc(self._reading(position, zone)).utcoffset())

    def _off_wall(self, position: Fraction, zone: ZoneInfo | None) -> Fraction:
        return position if zone is None else position - self._in_units(self._reading(position, zone).utcoffset())

    def _reading(self, position: Fraction, zone: ZoneInfo) -> datetime:
        seconds = math.floor((self.epoch or 0) + position * self.unit)
        return datetime(1970, 1, 1, tzinfo=zone) + timedelta(
            seconds=min(max(seconds, _CALENDAR_SECONDS[0]), _CALENDAR_SECONDS[1])
        )

    def _in_units(self, offset: timedelta | None) -> Fraction:
        return int((offset or timedelta()).total_seconds()) / self.unit

    def _require_reachable(self, clock: Clock, positions: list[Fraction]) -> None:
        low, high = _CALENDAR_SECONDS
        for position in positions:
            off_calendar = self.epoch is not None and not low < self.epoch + position * self.unit < high
            if off_calendar or abs(position * clock.ticks_per_unit - clock.zero) >= 2 * MAX_TICKS:
                raise InputError("The windows reach too far beyond the times. Check --every, --width and --start.")


def position_of(clock: Clock, tick: int | Fraction) -> Fraction:
    """A tick in the file's own unit, from its time zero."""
    return Fraction(tick + clock.zero, clock.ticks_per_unit)
