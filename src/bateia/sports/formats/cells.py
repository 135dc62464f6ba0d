"""The values in a results file's cells: days, scores, flags and prices."""

import math
from collections.abc import Iterable
from typing import Literal, TypeAlias

import polars as pl

from bateia import files
from bateia.core.errors import InputError
from bateia.files import Table
from bateia.sports.matches import RESULTS
from bateia.sports.notation import OddsFormat, to_decimal

DateOrder: TypeAlias = Literal["dmy", "mdy"]

_NOT_PLAYED = r"(?i)^(p|pp|p-p|a-a|vs?\.?|x|tb[ad]|w\.?/?o\.?|void|(postp|aband|cancel|susp|adiad|anulad)\w*\.?)$"
_SCORE = r"^(?:\(\d+\) )?(-?\d+) ?[-–:xX×] ?(-?\d+)(?: \D.*)?$"
_TRUE = ("true", "t", "yes", "y", "1", "sim", "s", "verdadeiro", "neutral", "neutro")
_FALSE = ("false", "f", "no", "n", "0", "não", "nao", "falso")
_DRAWS = ("-", "draw", "tie", "empate")
# A home win, a draw and an away win. D and V mean one thing or another, so a column keeps to one set.
_RESULT_LETTERS = ("hda", "1x2", "cev", "ved")


def days(table: Table, column: str, usual_order: DateOrder) -> pl.Series:
    """The day on the venue's clock, not in UTC."""
    return files.dates(table, column, usual_order=usual_order, on_the_wall=True).dt.date()


def is_month_first(table: Table, column: str) -> bool:
    """Whether `days` has read this column month first."""
    return (table.origin.options.get("date_order") or table.origin.conventions.get(column)) == "mdy"


def month_first_note(table: Table) -> str:
    return f"The dates of {table.origin.title} are read month first."


def leagues(table: Table, column: str) -> pl.Series:
    """Leagues' names, after their country's where there is one: many countries have a Serie A."""
    names, country = table.text(column), table.find(["country"])
    return names if country in (None, column) else (table.text(str(country)) + " " + names).fill_null(names)


def number_columns(table: Table, columns: Iterable[str]) -> dict[str, pl.Series]:
    """Many columns as numbers. A season has a hundred, so those that are plain are cast together."""
    frame = table.frame.select(pl.selectors.by_name(list(dict.fromkeys(columns))))
    if table.origin.separator != "," or table.origin.options.get("decimal") or not frame.width:
        return {name: files.numbers(table, name) for name in frame.columns}
    cast = frame.cast(pl.Float64, strict=False)
    checks = zip(frame.columns, frame.null_count().row(0), cast.null_count().row(0), cast.sum().row(0), strict=True)
    return {
        name: cast[name] if empty == failed and math.isfinite(total) else files.numbers(table, name)
        for name, empty, failed, total in checks
    }


def scores(table: Table, column: str) -> pl.Series:
    """One side's scores. Words such as `postponed` are no score."""
    return files.numbers(_without_words(table, column), column)


def joint_scores(table: Table, column: str) -> tuple[pl.Series, pl.Series]:
    """Both sides' scores, from cells such as `2-1`."""
    text = _without_words(table, column).text(column)
    home, away = text.str.extract_groups(_SCORE).struct.unnest().cast(pl.Float64)
    table.reject(
        home.is_null() & text.str.contains(r"\d"),
        column,
        "is not a score such as 2-1. Name the two columns of scores with --home-score and --away-score.",
    )
    return home, away


def holds_joint_scores(table: Table, column: str) -> bool:
    """Whether most cells with digits are one score each, which the sets of a tennis match are not."""
    text = table.text(column)
    return bool(2 * text.str.contains(_SCORE).sum() > text.str.contains("[0-9]").sum())


def results(table: Table, column: str) -> pl.Series:
    text = _without_words(table, column, keep=("x", "v")).text(column)
    readings = (
        text.str.to_lowercase().replace_strict(list(marks), RESULTS, default=None, return_dtype=pl.String)
        for marks in _RESULT_LETTERS
    )
    letters = max(readings, key=pl.Series.count)
    problem = "is not a result such as H, D or A. Name the columns of scores with --home-score and --away-score."
    table.reject(letters.is_null() & text.is_not_null(), column, problem)
    return letters


def results_by_winner(table: Table, column: str, home: str, away: str) -> pl.Series:
    winner = table.text(column)
    result = pl.when(winner == table.text(home)).then(pl.lit("H")).when(winner == table.text(away)).then(pl.lit("A"))
    letters = pl.select(result.when(winner.str.to_lowercase().is_in(_DRAWS)).then(pl.lit("D"))).to_series()
    table.reject(letters.is_null() & winner.is_not_null(), column, "is neither of the two sides, nor a draw.")
    return letters


def flags(table: Table, column: str) -> pl.Series:
    text = table.text(column).str.to_lowercase()
    table.reject(~text.is_in([*_TRUE, *_FALSE]), column, "is neither true nor false. See --neutral-column.")
    return text.is_in(_TRUE).fill_null(False)


def prices_in(table: Table, column: str, notation: OddsFormat) -> pl.Series:
    """A column of fractional or American odds as decimal odds."""
    text, decimals = table.text(column), {}
    for price in text.drop_nulls().unique(maintain_order=True):
        try:
            decimals[price] = float(to_decimal(price, notation))
        except InputError:
            table.reject(text == price, column, f"is not a price in {notation} odds. See --odds-format.")
    return text.replace_strict(decimals, default=None, return_dtype=pl.Float64)


def numbers_or_text(table: Table, column: str) -> pl.Series:
    """A column whose role is unknown. Codes such as `007` stay text."""
    if table.frame[column].dtype != pl.String:
        return table.frame[column]
    text = table.text(column)
    is_numeric = text.str.contains(r"(?i)^([-+−]?[\d.,]+(e[-+]?\d+)?|na|n/a|nan|null|-|#.*)$").all()
    return files.numbers(table, column) if is_numeric and not text.str.contains(r"^0\d").any() else text


def _without_words(table: Table, column: str, keep: tuple[str, ...] = ()) -> Table:
    values = table.frame[column]
    if values.dtype != pl.String or values.cast(pl.Int64, strict=False).count() == values.count():
        return table
    is_word = values.str.contains(_NOT_PLAYED) & ~values.str.to_lowercase().is_in(keep)
    return _with(table, values.set(is_word.fill_null(False), None))


def _with(table: Table, values: pl.Series) -> Table:
    return Table(values.to_frame(), table.lines, table.origin)
