"""A first look at a table: its columns, gaps, outliers, duplicates and associations."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Unpack

import numpy as np
import polars as pl

from bateia import files
from bateia.core.chunks import map_chunks
from bateia.core.errors import InputError, quoted, require_seed
from bateia.files import FileOptions, Source
from bateia.table.exploration import distributions
from bateia.table.exploration.associations import associations
from bateia.table.exploration.distributions import Summary
from bateia.table.exploration.entities import Parts, find_parts, typed
from bateia.table.exploration.space import sampled
from bateia.table.formats.columns import Columns, Typing, has_letters, places_of
from bateia.table.formats.roles import MOST_CATEGORIES

MOST_COLUMNS = 5000
PAIRED_ROWS = 20_000
PAIRED_COLUMNS = 200
_SUMMARISERS = {"number": distributions.of_numbers, "date": distributions.of_dates}
_COLUMNS = {
    **dict.fromkeys(["column", "kind"], pl.String),
    **dict.fromkeys(["missing", "distinct", "outliers"], pl.Int64),
    **dict.fromkeys(["mean", "sd", "min", "q1", "median", "q3", "max", "skew"], pl.Float64),
    "commonest": pl.String,
    "commonest_rows": pl.Int64,
    "note": pl.String,
}


@dataclass(frozen=True, repr=False)
class Profile:
    """The result of `profile`.

    Attributes
    ----------
    columns
        A row for each: `column, kind, missing, distinct, outliers, mean, sd, min, q1, median, q3, max, skew,
        commonest, commonest_rows, note`. The kind is `number`, `category`, `date`, `identifier`, `text`, `empty` or
        `unreadable`, and the note of the last says why.
    outliers
        `row` from 1, `label` if there is one, `column, value, excess`, farthest first.
    duplicates
        `row, same_as` for each row that repeats an earlier one in all but row numbers.
    associations
        `first, second, measure, strength, rows`, strongest first.
    distributions
        By column, `value, rows`: a histogram without the outliers, or the commonest texts.
    label, parts
        The column that names the rows, and the rows that another of their name sums up.
    """

    name: str
    rows: int
    complete_rows: int
    columns: pl.DataFrame
    outliers: pl.DataFrame
    duplicates: pl.DataFrame
    associations: pl.DataFrame
    distributions: dict[str, pl.DataFrame]
    label: str | None
    parts: Parts | None
    notes: list[str]

    def __repr__(self) -> str:
        return f"Profile of {self.rows:,} rows\n{self.columns}"


class _Column(NamedTuple):
    values: pl.Series
    kind: str
    summary: Summary
    notes: list[str]


def profile(
    source: Source,
    *,
    exclude: Columns = None,
    categories: Columns = None,
    label: str | int | None = None,
    seed: int = 0,
    **options: Unpack[FileOptions],
) -> Profile:
    """Summarise every column of a file or frame. A column that cannot be read is reported, not refused.

    Associations take at most 20,000 rows at random and the first 200 columns; all else counts every row.
    `exclude`, `categories` and `label` are as in `regress`.

    Examples
    --------
    >>> profile(pl.DataFrame({"size": [1, 2, 2, 3, 99, None]})).columns.select("missing", "outliers", "median").row(0)
    (1, 1, 2.0)
    """
    require_seed(seed)
    table = files.read_table(source, **options)
    if table.frame.width > MOST_COLUMNS:
        raise InputError(f"{table.origin.name} has over {MOST_COLUMNS:,} columns, the limit for a profile.")
    nested = [column.name for column in table.frame if column.dtype.is_nested() or column.dtype == pl.Object]
    typing, label_column = typed(replace(table, frame=table.frame.drop(nested)), label, exclude, categories)
    names = [name for name in table.frame.columns if name in typing.kinds or name == label_column]
    if not names:
        raise InputError(f"{table.origin.name} has no column left to profile. See --exclude.")
    summarise = partial(_column, typing, label_column)
    # Short columns are all Python, for which threads only compete.
    is_long = table.frame.height > PAIRED_ROWS
    columns = list(map_chunks(summarise, names, "Summarising the columns") if is_long else map(summarise, names))
    values, places = pl.DataFrame([column.values for column in columns]), places_of(table, label_column)
    measured = {c.values.name: c.summary for c in columns if c.kind in ("number", "category", "date")}
    paired = [name for name, summary in measured.items() if summary.figures["distinct"] > 1]
    notes = [*table.origin.notes, *(note for column in columns for note in column.notes)]
    notes += [f"Column {quoted(name)} holds lists or objects, so it is left out." for name in nested]
    notes += [f"Associations come from {PAIRED_ROWS:,} rows at random."] * is_long
    notes += [f"Associations take the first {PAIRED_COLUMNS} columns."] * (len(paired) > PAIRED_COLUMNS)
    counters = [
        name for name in typing.labels if not has_letters(typing.table, name) and len(names) > len(typing.labels)
    ]
    rows = [
        {"column": c.values.name, "kind": c.kind, "missing": c.values.null_count(), **c.summary.figures}
        for c in columns
    ]
    return Profile(
        name=table.origin.title,
        rows=values.height,
        complete_rows=values.select(pl.all_horizontal(pl.all().is_not_null()).sum()).item(),
        columns=pl.DataFrame(rows, schema=_COLUMNS),
        outliers=_outliers(columns, places),
        duplicates=_duplicates(values.drop(counters)),
        associations=associations(values[sampled(values.height, PAIRED_ROWS, seed)][:, paired[:PAIRED_COLUMNS]]),
        distributions={name: summary.bars for name, summary in measured.items()},
        label=label_column,
        parts=find_parts(typing, label_column),
        notes=notes,
    )


def _column(typing: Typing, label: str | None, name: str) -> _Column:
    notes: list[str] = []
    problem = {}
    if name == label or name in typing.labels:
        values, kind = typing.table.text(name), "identifier"
    else:
        try:
            values, kind = typing.values([name], notes).to_series(), typing.kind(name)
        except InputError as error:
            values, kind = typing.table.text(name), "unreadable"
            problem["note"] = str(error).removeprefix(f"{typing.table.origin.name}, ")
    if not values.count():
        return _Column(values, "empty", Summary({"distinct": 0}, pl.DataFrame()), notes)
    summary = _SUMMARISERS.get(kind, distributions.of_texts)(values)
    summary.figures.update(problem)
    is_text = kind == "category" and summary.figures["distinct"] > MOST_CATEGORIES
    return _Column(values, "text" if is_text else kind, summary, notes)


def _outliers(columns: list[_Column], places: pl.DataFrame) -> pl.DataFrame:
    summaries = [column.summary for column in columns]
    names = pl.Series([column.values.name for column in columns])
    found = places[np.concatenate([summary.outlying for summary in summaries])].with_columns(
        column=names[np.repeat(np.arange(len(columns)), [len(summary.outlying) for summary in summaries])],
        value=np.concatenate([summary.extremes for summary in summaries]),
        excess=np.concatenate([summary.excess for summary in summaries]),
    )
    return found.sort("excess", descending=True, maintain_order=True)


def _duplicates(values: pl.DataFrame) -> pl.DataFrame:
    """Hashes narrow the search, and the cells themselves decide."""
    suspects = values.hash_rows().is_duplicated()
    rows = pl.DataFrame({"row": suspects.arg_true().cast(pl.Int64) + 1, "cells": values.filter(suspects).to_struct()})
    rows = rows.select("row", same_as=pl.col("row").min().over("cells"))
    return rows.filter(pl.col("row") != pl.col("same_as"))
