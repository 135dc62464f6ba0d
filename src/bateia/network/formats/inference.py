"""The column of times, told from its values."""

import numpy as np
import polars as pl

from bateia import files
from bateia.files import Table
from bateia.network.formats.times import unix_unit

_WEIGHT_RATIO = 100
_SAMPLED_ROWS = 10_000
_ROWS_TO_TRUST_ORDER = 20


def time_candidates(table: Table, free: list[str], *, by_layout: bool) -> list[str]:
    """Those of the `free` columns that may be the time. Unless there is exactly one, it is unclear.

    Dates and Unix times speak for themselves. Other numbers are weighed only `by_layout`, in a file that may
    be `u v t`, `u v weight t` or `t u v`.
    """
    if dated := [name for name in free if files.looks_like_dates(table.frame[name])]:
        return dated
    names = table.frame.columns
    if by_layout:
        free = [name for name in free if name in names[:1] + names[2:4]]
    numbers = {name: values for name in free if (values := as_numbers(table, name)) is not None}
    unix = [name for name, values in numbers.items() if _are_unix_times(values)]
    # Telephone numbers look like Unix times too, so a first column must prove more.
    if not by_layout or (len(unix) == 1 and unix[0] != names[0]):
        return unix
    if names[0] in numbers and len(numbers) > 1:
        numbers = _settle_first_column(table, numbers)
    return _likeliest(numbers, first=names[0])


def as_numbers(table: Table, column: str) -> pl.Series | None:
    """The column's numbers, if most cells are. A bad time is then reported as that, with its line."""
    if not (table.frame[column].dtype.is_numeric() or table.frame[column].dtype == pl.String):
        return None
    if table.frame[column].dtype == pl.Int64 and not table.frame[column].has_nulls():
        return table.frame[column]
    values = table.frame[column].cast(pl.Float64, strict=False)
    if values.has_nulls():
        values = table.text(column).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    values = values.filter(values.is_finite())
    return values if 2 * len(values) >= table.frame.height else None


def are_small(values: pl.Series) -> bool:
    """Whether these are whole numbers that can index an array of about their own length, which beats hashing."""
    is_whole = values.dtype == pl.Int64 and not values.has_nulls()
    return bool(is_whole and 0 <= values.min() <= values.max() < 4 * len(values))  # type: ignore[operator]


def distinct_values(values: pl.Series) -> pl.Series:
    if not are_small(values):
        return values.unique()
    seen = np.zeros(4 * len(values), bool)
    seen[values.to_numpy()] = True
    return pl.Series(values.name, np.flatnonzero(seen), pl.Int64)


def _are_unix_times(values: pl.Series) -> bool:
    spaced = values.gather_every(1 + len(values) // _SAMPLED_ROWS)
    return unix_unit(*spaced.quantile([0.01, 0.99])) is not None  # type: ignore[arg-type]


def _settle_first_column(table: Table, numbers: dict[str, pl.Series]) -> dict[str, pl.Series]:
    """The second column holds nodes in every layout, and the other column of nodes shares its values."""
    first = table.frame.columns[0]
    columns = table.frame.get_columns()[:3]
    if any(column.dtype != pl.Int64 for column in columns):
        texts = [table.text(column.name) for column in columns]
        whole = [text.cast(pl.Int64, strict=False) for text in texts]  # Several times quicker to compare than text.
        columns = texts if any(column.has_nulls() for column in whole) else whole
    distinct = [distinct_values(column) for column in columns]
    with_first, with_third = (_overlap(distinct[1], distinct[side]) for side in (0, 2))
    counts_up_like_ids = len(distinct_values(numbers[first])) == _spread(numbers[first]) + 1
    if with_first > max(0.1, 1.5 * with_third):
        return {name: values for name, values in numbers.items() if name != first}
    if with_third > max(0.1, 3 * with_first) and not counts_up_like_ids:
        return {first: numbers[first]}
    return numbers


def _likeliest(numbers: dict[str, pl.Series], first: str) -> list[str]:
    numbers = {name: values for name, values in numbers.items() if _spread(values)} or numbers

    def beats(name: str, rival: str) -> bool:
        own, other = numbers[name], numbers[rival]
        if rival == first:  # Ids: an edge list is often sorted by them, so their order says nothing.
            return _spread(own) > 2 * _spread(other) or (own.is_sorted() and not other.is_sorted())
        if len(own) >= _ROWS_TO_TRUST_ORDER and own.is_sorted() != other.is_sorted():
            return own.is_sorted()
        return _spread(own) > _WEIGHT_RATIO * _spread(other) and not other.is_between(1900, 2100).all()

    winners = [name for name in numbers if name != first and all(beats(name, r) for r in numbers if r != name)]
    return winners or list(numbers)


def _spread(values: pl.Series) -> float:
    return float(values.max() - values.min())  # type: ignore[operator, arg-type]


def _overlap(one: pl.Series, other: pl.Series) -> float:
    """The share of all values that two sets have in common."""
    common = int(other.is_in(one.implode(), nulls_equal=True).sum())
    return common / (len(one) + len(other) - common)
