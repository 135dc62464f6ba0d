"""The values in a results file's cells: days, scores, flags and prices."""

import re
from typing import Literal, TypeAlias

import polars as pl

from bateia import files
from bateia.core.errors import InputError
from bateia.files import Table
from bateia.sports.matches import FIRST_DAY, LAST_DAY, RESULTS
from bateia.sports.notation import OddsFormat, to_decimal

DateOrder: TypeAlias = Literal["dmy", "mdy"]

_NOT_PLAYED = r"(?i)^(p|pp|p-p|a-a|vs?\.?|x|tb[ad]|w\.?/?o\.?|void|(postp|aband|cancel|susp|adiad|anulad)\w*\.?)$"
_SCORE = r"^(?:\([0-9]+\) )?(-?[0-9]+) *[-–—:xX×] *(-?[0-9]+)(?: \D.*)?$"
# Narrower than what is missing among numbers, since NA, Nan and #Team can be names.
_NO_NAME = re.compile(r"(?i)[-–—.…?#]+|n/[ad]|<na>|\\n|null|#(n/[ad]|[\w/]+[!?])|err:\d+|tb[acd]")
_TRUE = ("true", "t", "yes", "y", "1", "sim", "s", "verdadeiro", "neutral", "neutro")
_FALSE = ("false", "f", "no", "n", "0", "não", "nao", "falso")
_DRAWS = ("-", "draw", "tie", "empate")
# A home win, a draw and an away win. D and V mean one thing or another, so a column keeps to one set.
_RESULT_LETTERS = ("hda", "1x2", "cev", "ved")


def days(table: Table, column: str, usual_order: DateOrder) -> pl.Series:
    """The day on the venue's clock, not in UTC."""
    found = files.dates(table, column, usual_order=usual_order, on_the_wall=True).dt.date()
    numbers = found.cast(pl.Int32)
    table.reject((numbers < FIRST_DAY) | (numbers > LAST_DAY), column, "is outside the years 1000 to 9000.")
    return found


def is_month_first(table: Table, column: str) -> bool:
    """Whether `days` has read this column month first."""
    return (table.origin.options.get("date_order") or table.origin.conventions.get(column)) == "mdy"


def month_first_note(table: Table) -> str:
    return f"The dates of {table.origin.title} are read month first."


def names(table: Table, column: str) -> pl.Series:
    """Teams, leagues or seasons. Marks such as `n/a`, `#REF!` and `TBD` name none."""
    text = table.text(column)
    marks = [name for name in text.unique().to_list() if name and _NO_NAME.fullmatch(name)]
    return text.replace(marks, None) if marks else text


def seasons(table: Table, column: str) -> pl.Series:
    """Seasons' names. R writes NA for an unknown one, and pandas then writes the others as 2024.0."""
    return _present(names(table, column)).str.strip_suffix(".0")


def leagues(table: Table, column: str) -> pl.Series:
    """Leagues' names, after their country's where there is one: many countries have a Serie A."""
    own, country = names(table, column), table.find(["country"])
    return own if country in (None, column) else (table.text(str(country)) + " " + own).fill_null(own)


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
    text = _without_words(table, column).text(column)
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
    winner = names(table, column).zip_with(winner != "-", winner)
    result = pl.when(winner == table.text(home)).then(pl.lit("H")).when(winner == table.text(away)).then(pl.lit("A"))
    letters = pl.select(result.when(winner.str.to_lowercase().is_in(_DRAWS)).then(pl.lit("D"))).to_series()
    table.reject(letters.is_null() & winner.is_not_null(), column, "is neither of the two sides, nor a draw.")
    return letters


def flags(table: Table, column: str) -> pl.Series:
    text = _present(table.text(column)).str.to_lowercase().str.strip_suffix(".0")
    table.reject(~text.is_in([*_TRUE, *_FALSE]), column, "is neither true nor false. See --neutral-column.")
    return text.is_in(_TRUE).fill_null(False)


def prices_in(table: Table, column: str, notation: OddsFormat) -> pl.Series:
    """A column of fractional or American odds as decimal odds."""
    text, decimals = _without_words(table, column).text(column), {}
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
    if text.str.contains("^0[0-9]").any():
        return text
    try:
        return files.numbers(table, column)
    except InputError as error:
        if "--decimal" in str(error):  # They are numbers, and an option settles which.
            raise
        return text


def _without_words(table: Table, column: str, keep: tuple[str, ...] = ()) -> Table:
    """The column alone, with null for `n/a`, `postponed` and the like."""
    values = table.frame.get_column(column)
    if values.dtype != pl.String or values.cast(pl.Int64, strict=False).count() == values.count():
        return table
    text = _present(table.text(column))
    is_word = text.str.contains(_NOT_PLAYED) & ~text.str.to_lowercase().is_in(keep)
    return Table(text.set(is_word, None).to_frame(), table.lines, table.origin)


def _present(text: pl.Series) -> pl.Series:
    return text.replace([value for value in text.unique().to_list() if value and re.match(files.MISSING, value)], None)
