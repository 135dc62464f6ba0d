"""From columns of numbers or dates to exact ticks and the clock that reads them back."""

import math
import zoneinfo
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import polars as pl

from bateia import files
from bateia.core.arrays import Ints
from bateia.core.errors import InputError, quoted, suggest
from bateia.core.spans import SECONDS_IN, Span, describe_seconds, parse_span, parse_unit
from bateia.files import Table
from bateia.network.clock import MAX_TICKS, Clock, Moment, in_zone, ticks_per_second, unix_seconds

_UNIX_RANGE = (3e8, 4e9)  # 1979 to 2096
_SERIAL_RANGE = (32874, 54789)  # 1990 to 2050
_CALENDAR_RANGE = (-6e10, 2.5e11)  # the years 69 to 9892
_COMPACT_DATE = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:([0-2]\d)([0-5]\d)([0-5]\d))?$"


@dataclass(frozen=True)
class Calendar:
    """The options that put times on the calendar."""

    origin: Moment | None = None
    time_unit: str | None = None
    timezone: str | None = None


class _Exact(NamedTuple):
    """Values as whole counts, of which `per_unit` make one unit of the file."""

    counts: pl.Series
    per_unit: Fraction

    def extremes(self) -> tuple[float, float]:
        low, high = (float(int(count) / self.per_unit) for count in (self.counts.min(), self.counts.max()))  # type: ignore[arg-type]
        return low, high


def read_times(
    table: Table, time: str, end: str | None, duration: str | None, calendar: Calendar, step: Span | None
) -> tuple[Ints, Ints, Clock]:
    """The start and end of each row in ticks. Ticks are fine enough for `step` to be a whole number of them."""
    _check_zone(calendar.timezone)
    for column in filter(None, (time, end, duration)):
        table.reject(table.frame[column].is_null(), column, "is not a time. Fill it in or remove the row.")
    moments = [time, end] if end else [time]
    table = _with_compact_dates_spelled(table, moments) if calendar == Calendar(timezone=calendar.timezone) else table
    unit = parse_unit(calendar.time_unit, "--time-unit") if calendar.time_unit else Fraction(1)
    if files.looks_like_dates(table.frame[time]):
        columns, clock = _dated(table, moments, calendar, unit)
    else:
        columns, clock = _numbered(table, moments, calendar, unit)
    if not clock.has_unit and _may_be_serial_dates(columns[0]):
        advice = "If they are, give --time-unit d --origin 1899-12-30"
        if duration:  # Durations would be added in the wrong unit.
            table.fail(
                0,
                time,
                f"and the other times may be spreadsheet dates. {advice}, with durations in days; "
                "if not, give their --time-unit.",
            )
        table.origin.notes.append(f"Times are plain numbers, but look like spreadsheet dates. {advice}.")
    if duration:
        columns.append(_lengths(table, duration, clock.unit))
    fineness = parse_span(step, "--step", clock.unit).denominator if step is not None else 1
    start, finish, zero, ticks_per_unit = _ticks(table, time, columns, bool(duration), fineness)
    if duration:
        table.reject(columns[1].counts < 0, duration, "is a negative duration.")
    elif end:
        table.reject(pl.Series(finish < start), end, "ends before it starts.")
    clock = replace(clock, zero=zero, ticks_per_unit=ticks_per_unit)
    if clock.epoch is not None:
        low, high = (clock.epoch + (zero + int(t)) * clock.unit / ticks_per_unit for t in (0, finish.max()))
        if low < _CALENDAR_RANGE[0] or high > _CALENDAR_RANGE[1]:
            raise InputError(f"The times of {table.origin.name} run off the calendar. Check --time-unit.")
    return start, finish, clock


def unix_unit(low: float, high: float, units: tuple[Fraction, ...] = ()) -> Fraction | None:
    """The unit in which numbers from `low` to `high` are plausible Unix times, if there is one."""
    units = units or tuple(SECONDS_IN[name] for name in ("s", "ms", "us", "ns"))
    return next((unit for unit in units if _UNIX_RANGE[0] <= low * unit <= high * unit <= _UNIX_RANGE[1]), None)


def _may_be_serial_dates(times: _Exact) -> bool:
    """Spreadsheets count days from 1899, with the time of day as a long fraction."""
    low, high = times.extremes()
    return times.per_unit >= 10**5 and _SERIAL_RANGE[0] <= low <= high <= _SERIAL_RANGE[1]


def _check_zone(timezone: str | None) -> None:
    if timezone is not None and timezone not in (zones := zoneinfo.available_timezones()):
        raise InputError(
            f"--timezone cannot be {quoted(timezone)}. Give a name such as America/Sao_Paulo.{suggest(timezone, zones)}"
        )


def _with_compact_dates_spelled(table: Table, columns: list[str]) -> Table:
    """20240131 is a date: as a number, it would be 70 days before 20240201."""
    for column in columns:
        if table.frame[column].dtype == pl.String or table.frame[column].dtype.is_integer():
            text = table.frame[column].cast(pl.String)
            if text.head(100).str.contains(_COMPACT_DATE).all() and text.str.contains(_COMPACT_DATE).all():
                spelled = text.str.replace(_COMPACT_DATE, "$1-$2-$3 $4:$5:$6").str.strip_suffix(" ::")
                table = replace(table, frame=table.frame.with_columns(spelled))
    return table


def _dated(table: Table, columns: list[str], calendar: Calendar, unit: Fraction) -> tuple[list[_Exact], Clock]:
    if calendar.origin is not None:
        raise InputError(f"--origin is for times that are numbers, and {table.origin.name} has dates.")
    exact, zones = [], []
    if len(columns) == 2:
        _share_date_order(table, columns)
    for column in columns:
        moments = in_zone(files.dates(table, column), calendar.timezone)
        problem = f"is skipped or repeated by a clock change in {calendar.timezone}. Add offsets, or drop --timezone."
        table.reject(moments.is_null(), column, problem)
        zones.append(getattr(moments.dtype, "time_zone", None))
        exact.append(_Exact(moments.to_physical(), ticks_per_second(moments) * unit))
    if any(zones) and not all(zones):
        raise InputError(f"In {table.origin.name} only one column of times has UTC offsets. Give --timezone.")
    timezone = calendar.timezone or zones[0]
    if timezone:
        table.origin.notes.append(f"Times are shown in {timezone}.")
    order = table.origin.options.get("date_order") or table.origin.conventions.get(columns[0])
    return exact, Clock(
        0,
        unit=unit,
        has_unit=True,
        epoch=Fraction(0),
        timezone=timezone,
        shown_as="date",
        read_as_dates=True,
        date_order=order,
    )


def _share_date_order(table: Table, columns: list[str]) -> None:
    """Starts and ends are written alike, so one column may settle the order that the other leaves open."""
    for column in columns:
        with suppress(InputError):  # Any real fault is raised when the column is read in earnest.
            files.dates(table, column)
        if order := table.origin.conventions.get(column):
            table.origin.conventions.update(dict.fromkeys(columns, order))
            return


def _numbered(table: Table, columns: list[str], calendar: Calendar, unit: Fraction) -> tuple[list[_Exact], Clock]:
    exact = [_lengths(table, column, unit) for column in columns]
    low, high = exact[0].extremes()
    unix = unix_unit(low, high, (unit,) if calendar.time_unit else ())
    clock = Clock(0, unit=unit, has_unit=bool(calendar.time_unit) or _is_clock_reading(table.frame[columns[0]]))
    if calendar.origin is not None:
        origin = str(calendar.origin)
        if origin.lstrip("-").isdecimal():
            epoch = Fraction(origin)
        else:
            epoch = unix_seconds(files.parse_moment(calendar.origin, "--origin"), calendar.timezone, "--origin")
        clock = replace(clock, has_unit=True, epoch=epoch)
        table.origin.notes.append(f"Times count units of {describe_seconds(float(unit))} from {origin}.")
    elif unix:
        clock = replace(clock, unit=unix, has_unit=True, epoch=Fraction(0))
        table.origin.notes.append(
            f"Times look like Unix times in units of {describe_seconds(float(unix))}, and are shown in "
            f"{calendar.timezone or 'UTC (see --timezone)'}."
        )
    elif calendar.timezone:
        raise InputError("--timezone needs times on the calendar. Give --origin, the date of time zero.")
    if clock.epoch is not None and calendar != Calendar():
        return exact, replace(clock, timezone=calendar.timezone, shown_as="date")
    outruns_floats = max(abs(low), abs(high)) * exact[0].per_unit > 2**53 and _has_more_digits_than_floats(
        table, columns[0]
    )
    return exact, replace(clock, shown_as="decimal" if outruns_floats else "number")


def _has_more_digits_than_floats(table: Table, column: str) -> bool:
    text = files.number_text(table, column)
    text = text.filter(text.str.contains(r"^[-\d]+\.\d+$")).str.strip_chars_end("0")
    return bool((text != text.cast(pl.Float64).cast(pl.String).str.strip_chars_end("0")).any())


def _is_clock_reading(values: pl.Series) -> bool:
    return values.dtype in (pl.Duration, pl.Time) or (values.dtype == pl.String and ":" in values[0])


def _lengths(table: Table, column: str, unit: Fraction) -> _Exact:
    """A column of numbers in the file's unit, of `h:mm:ss` readings, or of typed durations."""
    values = table.frame[column]
    if values.dtype in (pl.Duration, pl.Time):
        return _Exact(values.to_physical(), ticks_per_second(values) * unit)
    if _is_clock_reading(values):
        parts = values.str.extract_groups(r"^(\d{1,6}):([0-5]\d):([0-5]\d)(?:[.,](\d{1,6}))?$").struct.unnest()
        table.reject(parts["1"].is_null(), column, "is not a date, a number or a reading such as 1:05:00.")
        hours, minutes, seconds = (parts[group].cast(pl.Int64) for group in "123")
        microseconds = parts["4"].fill_null("").str.pad_end(6, "0").cast(pl.Int64)
        return _Exact((3600 * hours + 60 * minutes + seconds) * 10**6 + microseconds, 10**6 * unit)
    text = files.number_text(table, column)
    table.reject(text.is_null(), column, "is not a time. Fill it in or remove the row.")
    whole = text.cast(pl.Int64, strict=False)
    if not whole.has_nulls():
        return _Exact(whole, Fraction(1))
    size = text.cast(pl.Float64).abs()
    table.reject(size >= 1e19, column, "is too large for a time.")
    exponents = text.str.extract(r"[eE]([-+]?\d+)").cast(pl.Int64, strict=False).fill_null(0)
    decimals = text.str.extract(r"\.(\d*[1-9])").str.len_bytes().cast(pl.Int64).fill_null(0) - exponents
    places = int(np.clip(decimals.to_numpy().max(), 0, 35 - math.ceil(math.log10(1 + size.to_numpy().max()))))
    counts = text.cast(pl.Decimal(38, places), strict=False).to_physical()
    table.reject(counts.is_null() | ((counts == 0) & (size > 0)), column, "is too small beside the other times.")
    return _Exact(counts, Fraction(10**places))


def _ticks(
    table: Table, time: str, columns: list[_Exact], is_duration: bool, fineness: int
) -> tuple[Ints, Ints, int, int]:
    """Starts and ends on the coarsest decimal scale that holds them, the first start, and ticks per unit."""
    columns = [_without_idle_zeros(column) for column in columns]
    per_unit = math.lcm(fineness, *(column.per_unit.numerator for column in columns))
    too_fine = InputError(
        f"The times of {table.origin.name} need more than 18 digits from the first to the last. "
        "Round them, or narrow their range."
    )
    factors = [int(per_unit / column.per_unit) for column in columns]
    largest = max(max(1, *map(abs, column.extremes())) * per_unit for column in columns)
    if largest >= 1e37:
        raise too_fine
    wide = pl.Int128 if largest >= MAX_TICKS else pl.Int64
    scaled = [c.counts.cast(wide) * pl.Series([factor], dtype=wide) for c, factor in zip(columns, factors, strict=True)]
    start, end = scaled[0], scaled[0] + scaled[1] if is_duration else scaled[-1]
    zero = int(start.min())  # type: ignore[arg-type]
    width = max(int(start.max()), int(end.max())) - min(zero, int(end.min()))  # type: ignore[arg-type]
    # Floats carry up to 17 digits each, at many magnitudes. The digits beyond 64 bits may go if no two times merge.
    excess = next(10**digits for digits in range(40) if width < 10**digits * (MAX_TICKS - 1))
    if excess > 1:
        distinct = pl.concat([start, end]).n_unique()
        start, end = (values // pl.Series([excess], dtype=wide) for values in (start, end))
        if per_unit % (excess * fineness) or pl.concat([start, end]).n_unique() < distinct:
            raise too_fine
        zero, per_unit = zero // excess, per_unit // excess
        table.origin.notes.append(f"Times in column {time} are kept to {1 / per_unit:g}; no two became equal.")
    first = pl.Series([zero], dtype=wide)
    return (start - first).cast(pl.Int64).to_numpy(), (end - first).cast(pl.Int64).to_numpy(), zero, per_unit


def _without_idle_zeros(column: _Exact) -> _Exact:
    """Dates come in microseconds. Most need only seconds, which lets the kernels work in 32 bits."""
    counts, per_unit = column
    thousand = pl.Series([1000], dtype=counts.dtype)
    while per_unit % 1000 == 0 and not (counts % thousand).cast(pl.Int16).cast(pl.Boolean).any():
        counts, per_unit = counts // thousand, per_unit / 1000
    return _Exact(counts, per_unit)
