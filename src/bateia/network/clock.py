"""Times are held as whole ticks from the first event, so that they compare and subtract exactly."""

import math
import re
from dataclasses import dataclass
from datetime import date, datetime
from fractions import Fraction
from typing import Literal

import numpy as np
import polars as pl

from bateia import files
from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError, quoted
from bateia.core.spans import Span, describe_seconds, parse_span
from bateia.core.words import rounded

Moment = str | int | float | date | datetime

# Kernels double a time and subtract two of them within 64 bits.
MAX_TICKS = 2**61
HOUR, DAY, WEEK = 3600, 86400, 604800
FIRST_MONDAY = 4 * DAY
_NUMBER = r"[-+]?(\d{1,40}(\.\d{0,40})?|\.\d{1,40})([eE][-+]?\d{1,2})?"


@dataclass(frozen=True)
class Clock:
    """How ticks relate to the file's own times and, where that is known, to the calendar."""

    zero: int
    """The first time in the file, in ticks."""
    ticks_per_unit: int = 1
    unit: Fraction = Fraction(1)
    """Seconds in one of the file's units, which is also the unit of durations."""
    has_unit: bool = False
    epoch: Fraction | None = None
    """The Unix time at which the file's times are zero."""
    timezone: str | None = None
    shown_as: Literal["number", "decimal", "date"] = "number"
    read_as_dates: bool = False
    date_order: str | None = None
    zone_is_own: bool = False
    """Whether `timezone` came with the times themselves, and so says nothing about those of another file."""
    unit_is_open: bool = False
    """Whether the file counts days, as spreadsheets do, though its durations are in seconds like those of any dates."""

    @property
    def zone_shown(self) -> str | None:
        """The zone of the calendar, if it is known. Unix times are in UTC unless another is asked for."""
        return self.timezone or ("UTC" if self.epoch == 0 and not self.read_as_dates else None)

    def times(self, ticks: Ints) -> pl.Series:
        """Times for a result: dates if the input had them or was put on the calendar, else its own numbers."""
        return self.datetimes(ticks) if self.shown_as == "date" else self._in_units(ticks, self.zero)

    def durations(self, ticks: Ints) -> pl.Series:
        return self._in_units(ticks, 0)

    def datetimes(self, ticks: Ints) -> pl.Series:
        assert self.epoch is not None
        tick = self.unit / self.ticks_per_unit
        first = self.epoch + self.zero * tick
        needs_nanoseconds = (tick * 10**6).denominator > 1 and (tick * 10**9).denominator == 1
        per_second = 10**9 if needs_nanoseconds and self.unit <= 1 else 10**6
        step = tick * per_second
        offsets = ticks.astype(np.int64) * int(step) if step.denominator == 1 else np.rint(ticks * float(step))
        counts = pl.Series(offsets.astype(np.int64) + round(first * per_second))
        moments = counts.cast(pl.Datetime("ns" if per_second == 10**9 else "us"))
        return moments.dt.replace_time_zone("UTC").dt.convert_time_zone(self.timezone) if self.timezone else moments

    def wall_seconds(self, ticks: Ints) -> Floats:
        """Seconds on the local clock since 1970 or, off the calendar, since the file's time zero."""
        if self.epoch is None:
            return (ticks + float(self.zero)) / self.ticks_per_unit * float(self.unit)
        return np.asarray(self.datetimes(ticks).dt.replace_time_zone(None).dt.epoch("us").to_numpy() / 1e6)

    def span_units(self, span: Span, option: str, *, zero: bool = False) -> Fraction:
        """A span that a user gave, in the unit of durations."""
        units = parse_span(span, option, self.unit, zero=zero)
        if units and self.unit_is_open and re.fullmatch(_NUMBER, str(span).strip()):
            raise InputError(
                f"{option} {span} may be days, which the file counts, or seconds. Write {span}d or {span}s."
            )
        return units

    def span_ticks(self, span: Span, option: str) -> Fraction:
        return self.span_units(span, option) * self.ticks_per_unit

    def moment_ticks(self, moment: Moment, option: str) -> Fraction:
        """A time that a user gave, as one of the file's numbers or as a date. It may fall between ticks."""
        text = str(moment).strip()
        # On Unix times, 20240131 is far likelier a date than a moment in 1970.
        is_date = self.epoch == 0 and files.looks_like_dates(pl.Series([text]))
        if not is_date and re.fullmatch(_NUMBER, text):
            if self.read_as_dates:
                raise InputError(f"{option} cannot be {quoted(moment)}: give a date, such as 2024-01-31.")
            number = Fraction(text)
        elif self.epoch is None:
            raise InputError(
                f"{option} cannot be {quoted(moment)}: the times are plain numbers. "
                "Give a number, or put them on the calendar with --origin."
            )
        else:
            seconds = unix_seconds(files.parse_moment(moment, option, self.date_order), self.timezone, option)
            number = (seconds - self.epoch) / self.unit
        return number * self.ticks_per_unit - self.zero

    def window_ticks(self, start: Moment | None, end: Moment | None) -> tuple[int, int]:
        """The ticks of `[start, end)`, as `--start` and `--end` give it. An open side is at ±`MAX_TICKS`."""
        low = -MAX_TICKS if start is None else self.moment_ticks(start, "--start")
        high = MAX_TICKS if end is None else self.moment_ticks(end, "--end")
        if start is not None and end is not None and high < low:
            raise InputError(f"--end ({end}) comes before --start ({start}).")
        low, high = (max(-MAX_TICKS, min(MAX_TICKS, math.ceil(tick))) for tick in (low, high))
        return low, high

    def describe_span(self, ticks: float) -> str:
        units = ticks / self.ticks_per_unit
        if self.has_unit:
            return describe_seconds(units * float(self.unit))
        return "1 time unit" if units == 1 else f"{rounded(units)} time units"

    def describe_moment(self, tick: int) -> str:
        ticks = np.array([tick])
        if self.epoch is None:
            return f"time {self.times(ticks).item()}"
        return str(self.datetimes(ticks).dt.to_string("%Y-%m-%d %H:%M:%S").item()).removesuffix(" 00:00:00")

    def _in_units(self, ticks: Ints, zero: int) -> pl.Series:
        if self.ticks_per_unit == 1 and abs(zero) < 2**63 - MAX_TICKS:
            return pl.Series(ticks.astype(np.int64) + zero)
        exact = [tick + zero for tick in ticks.tolist()]
        if self.shown_as == "decimal" or self.ticks_per_unit == 1:
            places = len(str(self.ticks_per_unit - 1).lstrip("0"))
            numerals = [f"{count * 10**places // self.ticks_per_unit}e-{places}" for count in exact]
            return pl.Series(numerals, dtype=pl.String).cast(pl.Decimal(38, places))
        return pl.Series([count / self.ticks_per_unit for count in exact], dtype=pl.Float64)


def in_zone(moments: pl.Series, timezone: str | None) -> pl.Series:
    """Times without an offset are read in `timezone`. Those that a clock change skips or repeats are null."""
    if timezone is None or getattr(moments.dtype, "time_zone", None):
        return moments
    return moments.dt.replace_time_zone(timezone, ambiguous="null", non_existent="null")


def ticks_per_second(moments: pl.Series) -> int:
    return {"ms": 10**3, "us": 10**6, "ns": 10**9}[getattr(moments.dtype, "time_unit", "ns")]


def unix_seconds(moment: pl.Series, timezone: str | None, option: str) -> Fraction:
    count = in_zone(moment, timezone).to_physical().item()
    if count is None:
        raise InputError(f"{option} falls on a clock change in {timezone}. Add its UTC offset, such as -03:00.")
    return Fraction(count, ticks_per_second(moment))
