"""What each column of a table is good for, when the user has not said."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from typing import Literal, TypeAlias, cast

import numpy as np
import polars as pl

from bateia import files
from bateia.core.errors import InputError, quoted
from bateia.files import Table

Kind: TypeAlias = Literal["number", "category", "date"]

MOST_CATEGORIES = 100
_FEW_TEXTS = 10
_MANY_ROWS = 50_000
_PROBED_CELLS = 2000
_FEWEST_COUNTED, _MOST_YEARS = 20, 200
_LABEL_NAMES = {"rownames", "rowname", "row", "rowid", "index", "unnamed0", "id", "linha", "indice", "codigo", "cod"}
_CODE_NAME = re.compile(r"(?:^|[\W_])(?i:id|code|c[oó]digo|cod|zip|zipcode|cep)(?:$|[\W_])|[a-z](?:Id|ID)$")
# Wider than what reads as a number, so that an amount with a sign or a unit is refused and not made a category.
_NUMERAL = r"^[-+−(]?\s*(\p{Lu}{0,2}\p{Sc}\s*)?[-+−]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?\s*(%|\p{Sc})?\)?-?$"


def kind_of(table: Table, column: str) -> Kind:
    """Numbers if most cells look like them, unless the name or leading zeros show that they are codes."""
    values = table.frame[column]
    if files.looks_like_dates(values):
        return "date"
    is_code = is_named_as_code(column) and not _is_measured(table, column)
    if is_code or values.dtype == pl.Boolean or values.dtype in (pl.Categorical, pl.Enum):
        return "category"
    if values.dtype.is_numeric():
        return "number"
    cells = probed(table, column)
    cells = cells.filter(~cells.str.contains(files.MISSING))
    if 2 * cells.str.contains(r"\d").sum() < len(cells):
        return "category"
    is_code = cells.str.contains(r"^0\d\d+$").any() and cells.str.contains(r"^\d+$").all()
    # A few texts such as `4 doors` are categories. Many, such as `6.3 km`, are amounts.
    numerals = cells.str.replace(r"\s*[\p{L}°][\p{L}/²³]{0,7}$", "") if cells.n_unique() > _FEW_TEXTS else cells
    is_numeric = cells.str.contains(_NUMERAL) | (numerals.str.contains(_NUMERAL) & cells.str.contains("[ .,]"))
    return "number" if 2 * is_numeric.sum() >= len(cells) and not is_code else "category"


def is_named_as_code(column: str) -> bool:
    return bool(_CODE_NAME.search(column))


def probed(table: Table, column: str) -> pl.Series:
    """Enough of a column's texts to judge it by, from all along it."""
    values = table.frame[column].drop_nulls()
    some = values.gather_every(len(values) // _PROBED_CELLS + 1)
    return replace(table, frame=some.to_frame()).text(column).drop_nulls()


def without_missing_words(table: Table, columns: list[str]) -> tuple[Table, dict[str, str]]:
    """With null for words such as NA, which R and databases write for a missing category; and a note by column."""
    frame, notes = table.frame, {}
    for name in (name for name in columns if table.frame[name].dtype == pl.String):
        texts, known = table.text(name), table.categories(name)
        if known.null_count() > texts.null_count():
            frame, word = frame.with_columns(known), texts.filter(known.is_null()).drop_nulls()[0]
            notes[name] = (
                f"In column {quoted(name)}, {quoted(word)} is a missing cell. "
                "If it is a category, give the column to --categories."
            )
    return replace(table, frame=frame), notes


def is_label(table: Table, column: str, kind: Kind) -> bool:
    """Whether a column names or numbers the rows, and so explains nothing."""
    is_unnamed_first = table.origin.has_header and column == "1" == table.frame.columns[0]
    if kind == "date" or not (kind == "category" or is_unnamed_first or files.folded(column) in _LABEL_NAMES):
        return False
    if kind == "number" and _is_measured(table, column):
        return False
    values = table.frame[column].drop_nulls()
    # Counting a million names exactly takes a fifth of a second, and the estimate is within a few percent.
    if kind == "category" and len(values) > _MANY_ROWS and cast(int, values.approx_n_unique()) > 0.6 * len(values):
        return True
    distinct = values.n_unique()
    return distinct > 1 and (
        distinct == len(values) or (kind == "category" and distinct > max(len(values) / 2, _FEW_TEXTS))
    )


def counts_rows(table: Table, column: str, *, any_name: bool) -> bool:
    """Whether a column is the 1 to n that R saves as X or, with `any_name`, any run of mostly distinct integers."""
    is_from_r = column in ("X", "X.1", "...1") and column in table.frame.columns[:2]
    values = table.frame[column]
    if not (any_name or is_from_r) or values.has_nulls() or not re.fullmatch(r"\d+(\.0)?", str(values[0]).strip()):
        return False
    counts = (values if values.dtype.is_integer() else table.text(column).cast(pl.Int64, strict=False)).to_numpy()
    if is_from_r and np.array_equal(counts, np.arange(1, len(counts) + 1)):
        return True
    span = float(counts.max()) - float(counts.min()) + 1
    if not any_name or not max(len(counts) / 2, _FEWEST_COUNTED) <= span <= len(counts):
        return False
    # A short run that starts elsewhere may be years or ages.
    return bool((counts.min() <= 1 or span > _MOST_YEARS) and len(np.unique(counts)) == span)


def objection(table: Table, column: str, kind: Kind) -> str | None:
    """Why a column is no feature unless it is asked for."""
    values = table.frame[column]
    if kind == "date":
        return "holds dates"
    if kind == "category" and (count := values.drop_nulls().n_unique()) > MOST_CATEGORIES:
        return f"has {count:,} different texts"
    present = values.count()
    if kind == "number" and _may_be_sparse(values):
        # A cell that is no number is refused when the column is read, with advice.
        with suppress(InputError):
            present = files.numbers(table, column).count()
    if 2 * present < len(values):
        return "is more than half empty" if present else "is empty"
    # It would be left out as constant, but only after costing the rows that it lacks.
    if values.has_nulls() and values.drop_nulls().n_unique() == 1:
        return "has one value and empty cells"
    return None


def _is_measured(table: Table, column: str) -> bool:
    """Whether most cells are different fractions, which a price `index` has and a row number or a code has not."""
    cells = probed(table, column)
    return 2 * cells.filter(cells.str.contains(r"^-?\d+[.,]\d*[1-9]0*$")).n_unique() > len(cells)


def _may_be_sparse(values: pl.Series) -> bool:
    """Whether words such as n/a, or NaN, might fill half of a column of numbers."""
    if values.dtype.is_numeric() and math.isfinite(values.sum()):
        return False
    return 2 * values.cast(pl.Float64, strict=False).is_finite().sum() < len(values)
