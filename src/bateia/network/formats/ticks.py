"""Exact arithmetic on columns of times: no digit is lost on the way to whole ticks."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import polars as pl

from bateia import files
from bateia.core.arrays import Ints
from bateia.core.errors import InputError
from bateia.files import Table
from bateia.network.clock import MAX_TICKS, ticks_per_second


class Exact(NamedTuple):
    """Values as whole counts, of which `per_unit` make one unit of the file."""

    counts: pl.Series
    per_unit: Fraction

    def extremes(self) -> tuple[float, float]:
        low, high = (float(int(count) / self.per_unit) for count in (self.counts.min(), self.counts.max()))  # type: ignore[arg-type]
        return low, high


def is_clock_reading(values: pl.Series) -> bool:
    return values.dtype in (pl.Duration, pl.Time) or is_written_reading(values)


def is_written_reading(values: pl.Series) -> bool:
    return values.dtype == pl.String and ":" in values[0]


def exact_column(table: Table, column: str, unit: Fraction) -> Exact:
    """A column of numbers in the file's unit, of `h:mm:ss` readings, or of typed durations."""
    values = table.frame[column]
    if values.dtype in (pl.Duration, pl.Time):
        return Exact(values.to_physical(), ticks_per_second(values) * unit)
    if is_clock_reading(values):
        parts = values.str.extract_groups(r"^(\d{1,6}):([0-5]\d):([0-5]\d)(?:[.,](\d{1,6}))?$").struct.unnest()
        table.reject(parts["1"].is_null(), column, "is not a date, a number or a reading such as 1:05:00.")
        hours, minutes, seconds = (parts[group].cast(pl.Int64) for group in "123")
        microseconds = parts["4"].fill_null("").str.pad_end(6, "0").cast(pl.Int64)
        return Exact((3600 * hours + 60 * minutes + seconds) * 10**6 + microseconds, 10**6 * unit)
    if values.dtype == pl.Int64 and not values.has_nulls():
        return Exact(values, Fraction(1))
    text = files.number_text(table, column)
    table.reject(text.is_null(), column, "is not a time. Fill it in or remove the row.")
    whole = text.cast(pl.Int64, strict=False)
    if not whole.has_nulls():
        return Exact(whole, Fraction(1))
    size = text.cast(pl.Float64, strict=False).abs()
    table.reject(size.is_null(), column, "is not a number.")
    table.reject(size >= 1e19, column, "is too large for a time.")
    exponents = text.str.extract(r"[eE]([-+]?\d+)").cast(pl.Int64, strict=False).fill_null(0)
    decimals = text.str.extract(r"\.(\d*[1-9])").str.len_bytes().cast(pl.Int64).fill_null(0) - exponents
    places = int(np.clip(decimals.to_numpy().max(), 0, 35 - math.ceil(math.log10(1 + size.to_numpy().max()))))
    counts = text.cast(pl.Decimal(38, places), strict=False).to_physical()
    table.reject(counts.is_null() | ((counts == 0) & (size > 0)), column, "is too small beside the other times.")
    return Exact(counts, Fraction(10**places))


def as_ticks(
    table: Table, time: str, columns: list[Exact], is_duration: bool, fineness: int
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


def _without_idle_zeros(column: Exact) -> Exact:
    """Dates come in microseconds. Most need only seconds, which lets the kernels work in 32 bits."""
    counts, per_unit = column
    thousand = pl.Series([1000], dtype=counts.dtype)
    while per_unit % 1000 == 0 and not (counts % thousand).cast(pl.Int16).cast(pl.Boolean).any():
        counts, per_unit = counts // thousand, per_unit / 1000
    return Exact(counts, per_unit)
