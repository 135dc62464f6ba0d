"""From columns of numbers or dates to the clock that reads their ticks back."""

import re
import zoneinfo
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

import polars as pl

from bateia import files
from bateia.core.arrays import Ints
from bateia.core.errors import InputError, quoted, suggest
from bateia.core.spans import SECONDS_IN, Span, describe_seconds, parse_unit
from bateia.files import Table
from bateia.network.clock import Clock, Moment, in_zone, ticks_per_second, unix_seconds
from bateia.network.formats.ticks import Exact, as_ticks, exact_column, is_clock_reading, is_written_reading

SERIAL_DATE = "[0-9]{5}([.,][0-9]+)?"
_UNIX_RANGE = (3e8, 4e9)  # 1979 to 2096
_SERIAL_RANGE = (32874, 54789)  # 1990 to 2050
_LAST_YEAR = 9000
_CALENDAR_RANGE = (-6e10, 2.5e11)  # the years 69 to 9892


@dataclass(frozen=True)
class Calendar:
    """The options that put times on the calendar."""

    origin: Moment | None = None
    time_unit: str | None = None
    timezone: str | None = None


def read_times(
    table: Table,
    time: str,
    end: str | None,
    duration: str | None,
    calendar: Calendar,
    step: Span | None,
    *,
    are_numbers: bool = False,
) -> tuple[Ints, Ints, Clock]:
    """The start and end of each row in ticks. Ticks are fine enough for `step` to be a whole number of them."""
    _check_zone(calendar.timezone)
    for column in filter(None, (time, end, duration)):
        table.reject(table.frame[column].is_null(), column, "is not a time. Fill it in or remove the row.")
    moments = [time, end] if end else [time]
    unit = parse_unit(calendar.time_unit, "--time-unit") if calendar.time_unit else Fraction(1)
    if not are_numbers and _are_dates(table, time, duration, calendar):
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
        columns.append(exact_column(table, duration, clock.unit))
    fineness = clock.span_units(step, "--step").denominator if step is not None else 1
    start, finish, zero, ticks_per_unit = as_ticks(table, time, columns, bool(duration), fineness)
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


def _are_dates(table: Table, time: str, duration: str | None, calendar: Calendar) -> bool:
    if not files.looks_like_dates(table.frame[time]):
        return False
    first = _first_cell(table, time)
    if calendar.origin is not None:
        return not re.fullmatch("[0-9]+([.,][0-9]+)?", first)
    # Beside dates, durations would be taken as seconds, and a spreadsheet's are more likely days.
    lacks_unit = duration and not calendar.time_unit and not is_clock_reading(table.frame[duration])
    return not (lacks_unit and re.fullmatch(SERIAL_DATE, first))


def _first_cell(table: Table, column: str) -> str:
    return replace(table, frame=table.frame.head(1)).text(column).item() or ""


def _may_be_serial_dates(times: Exact) -> bool:
    """Spreadsheets count days from 1899, with the time of day as a long fraction."""
    low, high = times.extremes()
    return times.per_unit >= 10**5 and _SERIAL_RANGE[0] <= low <= high <= _SERIAL_RANGE[1]


def _check_zone(timezone: str | None) -> None:
    if timezone is not None and timezone not in (zones := zoneinfo.available_timezones()):
        raise InputError(
            f"--timezone cannot be {quoted(timezone)}. Give a name such as America/Sao_Paulo.{suggest(timezone, zones)}"
        )


def _dated(table: Table, columns: list[str], calendar: Calendar, unit: Fraction) -> tuple[list[Exact], Clock]:
    if calendar.origin is not None:
        raise InputError(f"--origin is for times that are numbers, and {table.origin.name} has dates.")
    exact, zones = [], []
    if len(columns) == 2:
        _share_date_order(table, columns)
    for column in columns:
        moments = in_zone(files.dates(table, column), calendar.timezone)
        problem = f"is skipped or repeated by a clock change in {calendar.timezone}. Add offsets, or drop --timezone."
        table.reject(moments.is_null(), column, problem)
        problem = "is too far ahead. For an interval that is still open, put the end of the observation."
        table.reject(moments.dt.year() > _LAST_YEAR, column, problem)
        zones.append(getattr(moments.dtype, "time_zone", None))
        exact.append(Exact(moments.to_physical(), ticks_per_second(moments) * unit))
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
        zone_is_own=timezone != calendar.timezone,
        unit_is_open=not calendar.time_unit and bool(re.fullmatch(SERIAL_DATE, _first_cell(table, columns[0]))),
    )


def _share_date_order(table: Table, columns: list[str]) -> None:
    """Starts and ends are written alike, so one column may settle the order that the other leaves open."""
    for column in columns:
        with suppress(InputError):  # Any real fault is raised when the column is read in earnest.
            files.dates(table, column)
        if order := table.origin.conventions.get(column):
            table.origin.conventions.update(dict.fromkeys(columns, order))
            return


def _numbered(table: Table, columns: list[str], calendar: Calendar, unit: Fraction) -> tuple[list[Exact], Clock]:
    # A time of day may lack its seconds. A duration may not, since 3:20 is minutes as often as hours.
    readings = [column for column in columns if is_written_reading(table.frame[column])]
    table = replace(table, frame=table.frame.with_columns(pl.col(readings).str.replace(r"^\d+:\d\d$", "$0:00")))
    exact = [exact_column(table, column, unit) for column in columns]
    low, high = exact[0].extremes()
    unix = unix_unit(low, high, (unit,) if calendar.time_unit else ())
    clock = Clock(0, unit=unit, has_unit=bool(calendar.time_unit) or is_clock_reading(table.frame[columns[0]]))
    if calendar.origin is not None:
        origin = str(calendar.origin)
        if re.fullmatch(r"-?\d{1,40}", origin) and not files.looks_like_dates(pl.Series([origin])):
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
