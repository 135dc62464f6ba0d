"""The column to predict, as classes or as numbers."""

from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError, quoted
from bateia.core.words import counted, listed
from bateia.table.formats.columns import Typing
from bateia.table.formats.roles import without_missing_words

Task: TypeAlias = Literal["classes", "numbers"]

MOST_CLASSES = 100
_MOST_NUMBERED_CLASSES = 10
_RARE = 10


def target_values(typing: Typing, column: str, task: Task | None, notes: list[str], *, summed: bool) -> pl.Series:
    """Texts for classes and floats for numbers. Null where the target is missing."""
    table, kind = typing.table, "number" if task == "numbers" else typing.kind(column)
    if kind == "date":
        raise InputError(f"{table.origin.name}, column {quoted(column)} holds dates, which cannot be the --target.")
    if kind == "category" and column not in typing.forced:
        table = without_missing_words(table, [column])[0]
    advice = "Mend it, or give the column to --categories if it holds classes."
    values = replace(typing, table=table, forced={column: kind}).values([column], notes, advice).to_series()
    if kind == "category" or task == "numbers":
        return values
    known = values.drop_nulls()
    distinct = known.head(1000).n_unique()
    distinct = known.n_unique() if distinct <= _MOST_NUMBERED_CLASSES else distinct
    is_few = distinct <= min(_MOST_NUMBERED_CLASSES, len(known) / _RARE) and (known == known.round()).all()
    if task is None and distinct > 2 and (summed or not is_few):
        return values
    if task is None and distinct > 2:
        notes.append(f"The target has {distinct} different whole numbers, which are taken as classes. See --task.")
    return values.cast(pl.String).str.strip_suffix(".0")


def coded(values: pl.Series, place: str, notes: list[str]) -> tuple[Floats | Ints, list[str]]:
    """The target as numbers, or as places in its list of classes."""
    distinct = values.unique()
    if len(distinct) < 2:
        only = quoted(distinct.cast(pl.String).str.strip_suffix(".0")[0])
        raise InputError(f"{place} is {only} in every usable row: one value leaves nothing to predict. See --target.")
    if values.dtype != pl.String:
        return values.to_numpy(), []
    if len(distinct) > min(MOST_CLASSES, max(len(values) / 2, 2)):
        raise InputError(
            f"{place} has {len(distinct):,} different values in {len(values):,} rows, too many to be classes: the "
            f"limit is {MOST_CLASSES}, and half of the rows. Choose another --target, or see --task."
        )
    classes = distinct.to_frame("text").sort(pl.col("text").cast(pl.Float64, strict=False), "text")["text"].to_list()
    labels = values.cast(pl.Enum(classes)).to_physical().to_numpy().astype(np.int64)
    if rare := [f"{quoted(c)} ({n})" for c, n in zip(classes, np.bincount(labels), strict=True) if n < _RARE]:
        notes.append(
            f"{counted(len(rare), 'class has', 'classes have')} under {_RARE} rows, too few to learn or to test well: "
            f"{listed(rare[:12])}. They are kept, and count in every measure."
        )
    return labels, classes
