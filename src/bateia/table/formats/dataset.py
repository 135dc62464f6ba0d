"""A table made ready for a model: its target, its features as numbers, and an account of what was left out."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from bateia.core.arrays import Floats
from bateia.core.errors import InputError, quoted
from bateia.core.words import counted
from bateia.files import Table
from bateia.table.formats.categories import one_spelling, spell_out
from bateia.table.formats.columns import (
    Columns,
    Typing,
    checked_values,
    complete_rows,
    gaps_in,
    places_of,
    type_columns,
)
from bateia.table.formats.encoding import Encoding
from bateia.table.formats.roles import Kind
from bateia.table.formats.terms import (
    LARGEST_VALUE,
    Factor,
    Term,
    factor_values,
    matrix_of,
    name_of,
    parse_factor,
    parse_terms,
    split_list,
)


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
    matrix = matrix_of(encoding.terms, columns)
    for term, values in zip(encoding.terms, matrix.T, strict=True):
        if len(term) > 1 and len(undefined_rows := np.flatnonzero(~(np.abs(values) <= LARGEST_VALUE))):
            problem = f"puts {name_of(term)} beyond 1e100, the limit."
            table.fail(usable.arg_true()[int(undefined_rows[0])], term[0].column, problem)
    label_column = label_column or typing.best_label()
    places = places_of(table, label_column)
    if table.origin.row_word == "line":
        places = places.insert_column(1, table.lines.alias("line"))
    return Dataset(
        name=table.origin.title,
        encoding=encoding,
        response=response,
        features=matrix,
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
    usable = complete_rows(columns.get_columns(), notes)
    if not usable.any():
        raise InputError(f"Every row of {table.origin.name} has a missing cell: {gaps_in(columns)}. See --exclude.")
    if weight_column:
        table.reject(columns[weight_column] < 0, weight_column, "is negative, which a weight cannot be.")
        weightless = usable & (columns[weight_column] == 0)
        if weightless.sum() == usable.sum():
            raise InputError(f"{table.origin.name}, column {quoted(weight_column)}: every weight is zero.")
        if weightless.any():
            notes.append(f"Left out: {counted(int(weightless.sum()), 'row')} of weight zero.")
        usable &= ~weightless
    return usable
