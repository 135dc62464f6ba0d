"""Tables that refer to the teams of a set of matches: fixtures, and context such as the weather."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeAlias

import polars as pl

from bateia import files
from bateia.core.errors import InputError
from bateia.core.words import counted
from bateia.files import Source, Table
from bateia.sports.formats import cells
from bateia.sports.formats.reading import MOST_ROWS
from bateia.sports.formats.roles import usual_column
from bateia.sports.matches import SIDES, Matches

Parsed: TypeAlias = tuple[pl.DataFrame, list[str]]


def read_fixtures(matches: Matches, source: Source, *, allow_new: bool = False) -> tuple[pl.DataFrame, list[str]]:
    """`date, home, away, neutral`, with a null date where the file has none, and notes on what was left out."""
    return _as_the_results(matches, source, lambda table: _fixtures(matches, table, allow_new))


def read_context(matches: Matches, source: Source) -> tuple[pl.DataFrame, list[str]]:
    """A table's columns, and which of them are its keys: any of `date`, `home` and `away`."""
    return _as_the_results(matches, source, lambda table: _context(matches, table))


def _as_the_results(matches: Matches, source: Source, parse: Callable[[Table], Parsed]) -> Parsed:
    """Read with the layout that was given for the results. A file that contradicts it has a layout of its own."""
    try:
        return parse(files.read_table(source, max_rows=MOST_ROWS, **matches.layout))
    except InputError:
        if matches.layout and not (isinstance(source, str) and source == "-"):
            with suppress(InputError):
                return parse(files.read_table(source, max_rows=MOST_ROWS))
        raise


def _fixtures(matches: Matches, table: Table, allow_new: bool) -> Parsed:
    notes = [note for note in table.origin.notes if note.startswith("Left out")]
    leagues = _column(matches, table, "league_column")
    if leagues and (is_ours := cells.leagues(table, leagues).is_in(matches.frame["league"].unique().implode())).any():
        # football-data publishes one file of fixtures for all its leagues.
        is_ours = is_ours.fill_null(True)
        if others := len(is_ours) - int(is_ours.sum()):
            notes.append(
                f"Left out of {table.origin.title}, as they are of other leagues: {counted(others, 'fixture')}."
            )
        table = table.filter(is_ours)
    home, away, date, neutral = (_column(matches, table, role) for role in ("home", "away", "date", "neutral_column"))
    if home is None or away is None:
        raise InputError(
            f"{table.origin.name} needs columns called home and away, and may have date and neutral. "
            + table.describe_columns()
        )
    days = cells.days(table, date, matches.date_order) if date else pl.Series([None] * len(table.lines), dtype=pl.Date)
    if date and cells.is_month_first(table, date):
        notes.append(cells.month_first_note(table))
    frame = pl.DataFrame(
        {
            "date": days,
            "home": _teams(matches, table, home, allow_new),
            "away": _teams(matches, table, away, allow_new),
            "neutral": cells.flags(table, neutral) if neutral else matches.two_way,
        }
    )
    for side, column in zip(SIDES, (home, away), strict=True):
        table.reject(frame[side].is_null(), column, "is not a team.")
    table.reject(frame["home"] == frame["away"], away, "cannot play itself.")
    return frame, notes


def _context(matches: Matches, table: Table) -> Parsed:
    keys = {role: column for role in ("date", *SIDES) if (column := _column(matches, table, role))}
    if not keys:
        raise InputError(
            f"{table.origin.name} needs a date, home or away column to join on. {table.describe_columns()}"
        )
    frame = pl.DataFrame(
        {
            role: cells.days(table, column, matches.date_order)
            if role == "date"
            else _teams(matches, table, column, allow_new=True)
            for role, column in keys.items()
        }
    )
    is_whole = pl.all_horizontal(pl.all().is_not_null())
    repeats = frame.select(is_whole & ~pl.struct(pl.all()).is_first_distinct()).to_series()
    table.reject(repeats, next(iter(keys.values())), f"repeats an earlier row's {' and '.join(keys)}.")
    values = [cells.numbers_or_text(table, name) for name in table.frame.columns if name not in keys.values()]
    return frame.with_columns(values), list(keys)


def _column(matches: Matches, table: Table, role: str) -> str | None:
    """A role's column by its usual names, or by the name that it was given in the results."""
    return usual_column(table, role) or table.find([matches.named_columns.get(role, "")])


def _teams(matches: Matches, table: Table, column: str, allow_new: bool) -> pl.Series:
    names = cells.names(table, column)
    first_rows = names.arg_unique()
    known = {
        name: matches.team(name, f"{table.origin.name}, {table.origin.row_word} {line}", allow_new=allow_new)
        for name, line in zip(names.gather(first_rows), table.lines.gather(first_rows), strict=True)
        if name
    }
    return names.replace(known)
