"""Moments that a file splits into a date and a time of day."""

from dataclasses import replace
from difflib import SequenceMatcher

import polars as pl

from bateia import files
from bateia.core.errors import InputError, quoted
from bateia.files import Table
from bateia.network.formats.names import has_word, named_for

_TIME_WORDS = ("time", "hour", "hora", "horario")


def join_split_dates(table: Table, moments: list[str], free: list[str]) -> tuple[Table, list[str]]:
    """Complete each of the `moments` from the `free` columns. Returns the columns that were used for it.

    An end that is only a time of day, with no date of its own, falls on the start's date.
    """
    used: list[str] = []
    day = None
    for moment in moments:
        unused = [name for name in free if name not in used]
        if _holds_hours(table, moment):
            hour = moment
            day = _partner(table, moment, [name for name in unused if _holds_days(table, name)]) or day
        elif _holds_days(table, moment):
            day = moment
            hour = _partner(table, moment, [name for name in unused if _may_complete(table, moment, name)]) or ""
        else:
            continue
        if day and hour:
            half = _following(table, hour)
            parts = [day, hour, half] if half in unused and _holds_halves(table, half) else [day, hour]
            used += [name for name in parts if name in unused]
            table = _joined(table, moment, parts)
    return table, used


def _joined(table: Table, name: str, parts: list[str]) -> Table:
    for part in parts:
        table.reject(table.frame[part].is_null(), part, "is not a time. Fill it in or remove the row.")
    # Typed dates carry midnight, and a start that was joined already carries its own time.
    days = files.spelled_dates(table.text(parts[0])).str.replace(r"[T ,]+\d{1,2}[:h]\d\d.*", "")
    joined = pl.select(pl.concat_str(days, *map(table.text, parts[1:]), separator=" ").alias(name))
    return replace(table, frame=table.frame.with_columns(joined))


def _partner(table: Table, column: str, candidates: list[str]) -> str | None:
    """The candidate whose name is most like the column's, as `start_date` is for `start_time`."""
    likeness = {name: SequenceMatcher(None, column.lower(), name.lower()).ratio() for name in candidates}
    best = [name for name in candidates if likeness[name] == max(likeness.values())]
    if len(best) > 1:
        raise InputError(
            f"{table.origin.name}: column {quoted(column)} may go with {' or '.join(map(quoted, best))}. "
            "Put each date and its time of day in one column."
        )
    return best[0] if best else None


def _may_complete(table: Table, day: str, name: str) -> bool:
    """Lengths of calls look like times of day too, so the name or the place must say that it is one."""
    if table.origin.has_header:
        fits = has_word(name, _TIME_WORDS) and not named_for("duration", [name])
    else:
        fits = name == _following(table, day)
    return fits and _holds_hours(table, name)


def _following(table: Table, column: str) -> str:
    return [*table.frame.columns, ""][table.frame.get_column_index(column) + 1]


def _first_values(table: Table, column: str) -> pl.Series:
    values = table.frame[column].head(50).drop_nulls()
    return pl.Series(dtype=pl.String) if values.dtype.is_nested() else values.cast(pl.String, strict=False)


def _holds_hours(table: Table, column: str) -> bool:
    if table.frame[column].dtype not in (pl.String, pl.Time):
        return False
    values = _first_values(table, column)
    return 2 * sum(map(files.is_time_of_day, values)) > len(values)


def _holds_halves(table: Table, column: str) -> bool:
    return _first_values(table, column).str.contains("(?i)^[ap]m$").any()


def _holds_days(table: Table, column: str) -> bool:
    if not files.looks_like_dates(table.frame[column]):
        return False
    text = files.spelled_dates(table.text(column))
    return not text.str.replace(r"[T ]00:00(:00(\.0+)?)?$", "").str.contains(r"\d[:h]\d\d").any()
