"""A table made ready for a model: its target, its features as numbers, and an account of what was left out."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from bateia.core.arrays import Floats
from bateia.core.errors import InputError, quoted
from bateia.core.words import counted, listed
from bateia.files import Table
from bateia.table.formats.categories import one_spelling, spell_out
from bateia.table.formats.columns import Columns, Typing, checked_values, type_columns
from bateia.table.formats.encoding import Encoding
from bateia.table.formats.roles import Kind
from bateia.table.formats.terms import Factor, Term, factor_values, matrix_of, parse_factor, parse_terms, split_list


@dataclass(frozen=True)
class Dataset:
    name: str
    encoding: Encoding
    response: Factor
    features: Floats
    target: Floats
    """The response: the logarithm of the column, if that was asked for."""
    actual: Floats
    """The target column in its own units."""
    weights: Floats | None
    places: pl.DataFrame
    """Where each row is in the table: `row` from 1, its `line` in a file, and its `label` if there is one."""
    rows_read: int
    notes: list[str]


def read_dataset(
    table: Table,
    *,
    target: str | int,
    features: Columns = None,
    exclude: Columns = None,
    categories: Columns = None,
    label: str | int | None = None,
    weights: str | int | None = None,
    intercept: bool = True,
) -> Dataset:
    """The options are those of `regress`."""
    notes: list[str] = []
    response = parse_factor(table, str(target), "--target")
    if response.power != 1:
        raise InputError(f"--target cannot be {quoted(target)}. Give a column, or log(column).")
    weight_column = None if weights is None else table.column(weights, "--weights")
    label_column = None if label is None else table.column(label, "--label")
    reserved = {response.column, weight_column, label_column}
    typing = type_columns(table, reserved=reserved, exclude=exclude, categories=categories, counters=False)
    table = typing.table
    target_values = checked_values(table, response.column, "number", "The target of a regression must hold numbers.")

    terms: list[Term] = []
    for text in split_list(table, features) or ["."]:
        if text == ".":
            terms += [(Factor(name),) for name in typing.usable(notes, target_values.is_not_null())]
        else:
            terms += parse_terms(table, text, "--features")
    # `a:b` is `b:a`.
    terms = list({tuple(sorted(factor.name for factor in term)): term for term in terms}.values())
    kinds = _kinds_in(terms, typing, response)
    notes += [note for name, note in typing.word_notes.items() if name in kinds]

    wanted: dict[str, Kind] = {**kinds, response.column: "number"} | (
        {weight_column: "number"} if weight_column else {}
    )
    columns = pl.DataFrame(
        [target_values if n == response.column else checked_values(table, n, kind) for n, kind in wanted.items()]
    )
    usable = _usable_rows(table, columns, weight_column, notes)
    for factor in {response, *(factor for term in terms for factor in term)}:
        if wanted[factor.column] != "category":
            undefined = pl.Series(np.isnan(factor_values(factor, columns[factor.column]))) & usable
            reason = "is beyond 1e100, the limit." if factor.is_plain else f"has no usable {factor.name}."
            table.reject(undefined, factor.column, reason)
    columns = columns.filter(usable)
    columns = columns.with_columns(one_spelling(columns[n], notes) for n, kind in kinds.items() if kind == "category")

    encoding = spell_out(terms, kinds, columns, notes, intercept=intercept)
    if not table.origin.has_header:
        encoding = replace(encoding, width=table.frame.width)
    label_column = label_column or typing.best_label()
    places = pl.DataFrame({"row": pl.int_range(1, len(usable) + 1, eager=True)})
    if table.origin.row_word == "line":
        places = places.with_columns(line=table.lines)
    if label_column and not table.text(label_column).equals(places["row"].cast(pl.String)):
        places = places.with_columns(label=table.text(label_column))
    return Dataset(
        name=table.origin.title,
        encoding=encoding,
        response=response,
        features=matrix_of(encoding.terms, columns),
        target=factor_values(response, columns[response.column]),
        actual=columns[response.column].to_numpy(),
        weights=columns[weight_column].to_numpy() if weight_column else None,
        places=places.filter(usable),
        rows_read=len(usable),
        notes=[*table.origin.notes, *notes],
    )


def _kinds_in(terms: list[Term], typing: Typing, response: Factor) -> dict[str, Kind]:
    table, kinds = typing.table, {}
    for factor in (factor for term in terms for factor in term):
        name = factor.column
        if name == response.column:
            raise InputError(f"--features cannot use {quoted(name)}, which is the target.")
        kinds[name] = typing.kind(name)
        if kinds[name] == "category" and not factor.is_plain:
            raise InputError(f"--features cannot take {factor.name}: column {quoted(name)} holds categories.")
    if not kinds:
        raise InputError(
            f"{table.origin.name} has no column to explain {quoted(response.column)} by. "
            f"{table.describe_columns()} Name some with --features."
        )
    return kinds


def _usable_rows(table: Table, columns: pl.DataFrame, weight_column: str | None, notes: list[str]) -> pl.Series:
    usable = columns.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    if not usable.all():
        gaps = sorted((column for column in columns if column.has_nulls()), key=lambda column: column.count())
        where = listed([f"{column.null_count():,} in {quoted(column.name)}" for column in gaps[:8]])
        if not usable.any():
            raise InputError(f"Every row of {table.origin.name} has a missing cell: {where}. See --exclude.")
        notes.append(f"Left out: {counted(len(usable) - int(usable.sum()), 'row')} with a missing cell ({where}).")
    if weight_column:
        table.reject(columns[weight_column] < 0, weight_column, "is negative, which a weight cannot be.")
        weightless = usable & (columns[weight_column] == 0)
        if weightless.sum() == usable.sum():
            raise InputError(f"{table.origin.name}, column {quoted(weight_column)}: every weight is zero.")
        if weightless.any():
            notes.append(f"Left out: {counted(int(weightless.sum()), 'row')} of weight zero.")
        usable &= ~weightless
    return usable
