"""Rows as points, between which distances mean something."""

from dataclasses import dataclass
from typing import NamedTuple, TypedDict, Unpack, get_args

import numpy as np
import polars as pl

from bateia import files
from bateia.core import progress
from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError, quoted, require_choice
from bateia.core.words import counted, listed
from bateia.files import FileOptions, Source
from bateia.table.exploration.entities import find_parts, typed
from bateia.table.formats.columns import Columns, Typing, gaps_in, places_of
from bateia.table.formats.terms import split_list
from bateia.table.preparation import Imputation, Scaling, fit_preparation

MOST_FEATURES = 2000
MOST_CELLS = 250_000_000
MAPPED_ROWS = 2000


class _Choices(TypedDict, total=False):
    features: Columns
    exclude: Columns
    categories: Columns
    label: str | int | None
    impute: Imputation
    scale: Scaling
    all_rows: bool


class SpaceOptions(_Choices, FileOptions, total=False):
    pass


@dataclass(frozen=True)
class Space:
    name: str
    points: Floats
    features: list[str]
    """What each coordinate is: a column of numbers, or one value of a column of categories."""
    values: pl.DataFrame
    """The columns behind the coordinates, in their own units and with their gaps."""
    context: pl.DataFrame
    """The other columns of categories, which describe rows without placing them."""
    places: pl.DataFrame
    """`row` from 1, and `label` if the table has one."""
    rows_read: int
    notes: list[str]

    def name_of(self, position: int) -> str:
        return self.names_of([position])[0]

    def names_of(self, positions: Ints | list[int]) -> list[str]:
        return [place.get("label") or f"row {place['row']}" for place in self.places[positions].iter_rows(named=True)]


class Map(NamedTuple):
    """The first two principal components."""

    coordinates: Floats
    directions: Floats
    spreads: Floats
    """The standard deviation along every component."""

    @property
    def shares(self) -> Floats:
        return np.append(self.spreads**2 / (self.spreads @ self.spreads or 1), 0)[:2]


def read_space(
    source: Source,
    *,
    features: Columns = None,
    exclude: Columns = None,
    categories: Columns = None,
    label: str | int | None = None,
    impute: Imputation = "median",
    scale: Scaling = "z-score",
    all_rows: bool = False,
    **options: Unpack[FileOptions],
) -> Space:
    """The options are those of `cluster`."""
    require_choice(impute, get_args(Imputation), "--impute")
    require_choice(scale, get_args(Scaling), "--scale")
    typing, label_column = typed(files.read_table(source, **options), label, exclude, categories)
    table, notes = typing.table, list(typing.table.origin.notes)
    progress.update("Preparing the columns")
    used, beside = _roles(typing, features, notes)
    values = typing.values(used, notes)
    kept = values.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    if empty := len(kept) - int(kept.sum()):
        notes.append(f"Left out: {counted(empty, 'row')} without any value to compare.")
    if not all_rows and (parts := find_parts(typing, label_column)):
        kept &= ~parts.rows
        notes.append(f"{parts.sentence} Those others are left out; --all-rows keeps them.")
    values = values if kept.all() else values.filter(kept)
    encoding = typing.encoding(values)
    _check_size(values.height, sum(len(encoding.categories.get(name, [0])) for name in used))
    cells = encoding.cells(values, "fortran")
    preparation = fit_preparation(cells, encoding.is_category, impute=impute, scale=scale, mark_gaps=False)
    if not len(preparation.sources):
        raise InputError(f"No two rows of {table.origin.name} differ in {listed(list(map(quoted, used[:8])))}.")
    varying = values[:, np.unique(preparation.sources).tolist()]
    notes += [f"Column {quoted(name)} does not vary, so it is left out." for name in used if name not in varying]
    return Space(
        name=table.origin.title,
        points=preparation.apply(cells),
        features=preparation.names(encoding),
        values=varying,
        context=typing.values(beside, notes).filter(kept) if beside else pl.DataFrame(),
        places=places_of(table, label_column).filter(kept),
        rows_read=len(kept),
        notes=[*notes, *_preparation_notes(varying, impute, scale)],
    )


def map_of(points: Floats, seed: int) -> Map:
    sample = points[sampled(len(points), MAPPED_ROWS, seed)]
    centre = sample.mean(axis=0)
    _, sizes, directions = np.linalg.svd(sample - centre, full_matrices=False)
    directions = np.vstack([directions[:2], np.zeros_like(centre)])[:2]
    # A component's sign is arbitrary, so its largest weight is made positive.
    directions *= np.sign(directions[[0, 1], np.abs(directions).argmax(axis=1)])[:, None]
    return Map(points @ directions.T - centre @ directions.T, directions, sizes / np.sqrt(len(sample)))


def sampled(rows: int, most: int, seed: int) -> Ints:
    """Every position, or `most` at random, in order."""
    return np.arange(rows) if rows <= most else np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def _roles(typing: Typing, features: Columns, notes: list[str]) -> tuple[list[str], list[str]]:
    """The columns that place the rows, and those that only describe them."""
    is_default = not split_list(typing.table, features)
    usable = typing.usable(notes if is_default else [])
    numbers = [name for name in usable if typing.kind(name) == "number"]
    used = (numbers or usable) if is_default else typing.chosen(features, notes)
    if not used:
        raise InputError(
            f"{typing.table.origin.name} has no column to compare rows by. {typing.table.describe_columns()} "
            "Name some with --features."
        )
    _check_size(typing.table.frame.height, len(used))
    beside = [name for name in usable if name not in used and typing.kind(name) == "category"]
    if beside and is_default:
        notes.append(f"Categories ({listed(list(map(quoted, beside[:8])))}) count in distances only with --features.")
    return used, beside


def _check_size(rows: int, features: int) -> None:
    if features > MOST_FEATURES or rows * features > MOST_CELLS:
        raise InputError(
            f"{counted(rows, 'row')} by {features:,} features is over {MOST_FEATURES:,} features or {MOST_CELLS:,} "
            "cells, the limit; each category is a feature. Choose fewer with --features or --exclude."
        )


def _preparation_notes(values: pl.DataFrame, impute: Imputation, scale: Scaling) -> list[str]:
    scaled = "in their own units" if scale == "none" else f"after {scale} scaling"
    notes = [f"Rows are compared in {counted(values.width, 'column')}, {scaled}."]
    if where := gaps_in(column for column in values if column.dtype != pl.String):
        notes.append(f"Missing numbers take their column's {impute}: {where}.")
    return notes
