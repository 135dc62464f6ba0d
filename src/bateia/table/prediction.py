"""Using a saved model on new rows."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias, Unpack

import polars as pl

from bateia import files
from bateia.core.errors import InputError, quoted
from bateia.core.words import counted
from bateia.entropy.samples import require_level
from bateia.files import FileOptions, Source, Table
from bateia.files.manifest import read_manifest
from bateia.table.linear import LinearModel
from bateia.table.pipeline import PipelineModel
from bateia.table.saved import Model

ModelSource: TypeAlias = Model | str | os.PathLike[str]


@dataclass(frozen=True)
class Predicted:
    model: Model
    table: Table
    rows: pl.DataFrame
    actual: pl.Series | None
    """A target of numbers, if the rows hold it."""
    gaps: list[str]
    """Sentences that count the rows with a missing or new cell, and say what became of them."""
    notes: list[str]


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model from the folder that holds it, or from its `model.json`. No code in it is run."""
    builders: dict[str, Callable[[Any, Path], Model]] = {m.kind: m.from_json for m in (LinearModel, PipelineModel)}
    return read_manifest(path, builders)


def predict(model: ModelSource, source: Source, *, level: float = 0.95, **options: Unpack[FileOptions]) -> pl.DataFrame:
    """The rows of a file or frame, with `prediction`, `prediction_low` and `prediction_high`.

    The bounds hold a new observation with chance `level`. A model of classes gives `prediction` and each class's
    chance, such as `p_yes`. Where a row lacks a feature or holds a category that the model never saw, a model from
    `regress` gives null, and one from `compare` predicts from the rest.
    """
    return predict_rows(model, source, level, options).rows


def predict_rows(model: ModelSource, source: Source, level: float, options: FileOptions) -> Predicted:
    require_level(level)
    model = model if isinstance(model, Model) else load_model(model)
    table = files.read_table(source, **options)
    _check_positions(model, table)
    # The model's numbers go out as they were understood, so that one decimal mark holds in the result.
    numeric = {model.encoding.find(table, name) for name, kind in model.encoding.kinds.items() if kind == "number"}
    table = files.with_plain_numbers(table, keep=set(table.frame.columns) - numeric)
    added, gaps = model.predict(table, level)
    rows, notes = table.frame, list(table.origin.notes)
    rows = rows.with_columns(_typed(table, c.name) for c in rows if c.name in numeric and c.dtype == pl.String)
    actual = None
    if not model.classes and (target := model.encoding.find(table, model.target)):
        # The target is not needed to predict, so placeholders in it are no fault.
        with suppress(InputError):
            rows = rows.with_columns(_typed(table, target)) if rows[target].dtype == pl.String else rows
            actual = files.numbers(replace(table, frame=rows), target)
    for name in (name for name in added.columns if name in rows.columns):
        renamed = f"{name}_input"
        while renamed in rows.columns:
            renamed += "_input"
        rows = rows.rename({name: renamed})
        notes.append(f"The table's own column {quoted(name)} is now {quoted(renamed)}.")
    return Predicted(model, table, rows.hstack(added), actual, gaps, notes)


def _check_positions(model: Model, table: Table) -> None:
    """Without a header, a column that is taken out or put in shifts those after it."""
    width, target = model.encoding.width, model.target
    if width and not table.origin.has_header and table.frame.width != width and target in table.frame.columns:
        raise InputError(
            f"{table.origin.name} has {counted(table.frame.width, 'column')} and no header, but the model was fitted "
            f"to {width}. Keep each column in its place; the target, column {target}, may be empty."
        )


def _typed(table: Table, column: str) -> pl.Series:
    text = files.number_text(table, column)
    whole = text.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == text.null_count() else text.cast(pl.Float64)
