"""A table of paths and labels."""

import os
import unicodedata
from functools import partial
from pathlib import Path
from typing import Unpack

import polars as pl

from bateia.core.errors import InputError, quoted
from bateia.core.words import counted, listed
from bateia.files import FileOptions, Source, Table, read_table
from bateia.images.dataset import ImageSet, index_of
from bateia.images.formats.decoding import IMAGE_NAME
from bateia.images.formats.layout import split_named
from bateia.images.formats.trees import content, open_file, require_few

_PATHS = ("path", "filepath", "file", "filename", "image", "image path", "caminho", "arquivo", "imagem", "ficheiro")
_LABELS = ("label", "labels", "class", "class name", "category", "target", "rótulo", "classe", "categoria")
_SPLITS = ("split", "set", "subset", "partition", "conjunto", "partição")


def read_paths(
    source: Source, path: str | None, label: str | None, group: str | None, **options: Unpack[FileOptions]
) -> ImageSet:
    """Relative paths start at the table's own folder."""
    table = read_table(source, **options)
    # A table of nothing but text looks as if it had a header.
    if options.get("header") is None and table.origin.has_header and any(map(IMAGE_NAME.search, table.frame.columns)):
        if isinstance(source, str) and source == "-":
            raise InputError("The first row of standard input names an image, so it is no header. Give --no-header.")
        options["header"] = False
        table = read_table(source, **options)
    require_few(table.frame.height, table.origin.name)
    path = table.column(path, "--path") if path else _path_column(table)
    group = table.column(group, "--group") if group else None
    split = table.find(_SPLITS)
    others = [name for name in table.frame.columns if name not in (path, group, split)]
    label = (
        table.column(label, "--label") if label else table.find(_LABELS) or (others[0] if len(others) == 1 else None)
    )

    given = _filled(table, path, "names no image.")
    base = f"{Path(source).parent}{os.sep}" if isinstance(source, str | os.PathLike) else ""
    cells = given.str.replace_all("\\", "/", literal=True)
    is_absolute = cells.str.contains("^(/|[A-Za-z]:)")
    files = [_located("" if absolute else base, cell) for cell, absolute in zip(cells, is_absolute, strict=True)]
    # Absolute paths keep only their last folder, because reports get shared.
    shown = cells.str.extract("([^/]*/?[^/]*)$").zip_with(is_absolute, cells)
    columns = {"path": shown, "given": given}
    notes = list(table.origin.notes)
    if label:
        columns["label"], about_labels = _labels(table, label, cells)
        notes += about_labels
    if group:
        columns["group"] = _filled(table, group, "names no group.")
    if split:
        names = _filled(table, split, "names no split.")
        columns["split"] = names.replace_strict(
            {name: split_named(name) for name in names.unique()}, return_dtype=pl.String
        )
        table.reject(columns["split"].is_null(), split, "is not train, validation or test. Mend or rename the column.")
    roles = {"paths": path, "labels": label, "splits": split, "groups": group}
    note = ", ".join(f"{role} in {quoted(column)}" for role, column in roles.items() if column)
    readers = [partial(content, name, partial(open_file, file)) for name, file in zip(shown, files, strict=True)]
    return ImageSet(table.origin.title, index_of(**columns), readers, [f"Columns: {note}.", *notes])


def _path_column(table: Table) -> str:
    texts = table.frame.select(pl.selectors.string())
    holders = [cells.name for cells in texts if cells.str.strip_chars().str.contains(IMAGE_NAME.pattern).any()]
    column = holders[0] if len(holders) == 1 else table.find(_PATHS)
    if column is None:
        raise InputError(
            f"{table.origin.name} has no one column of image files. {table.describe_columns()} Name it with --path."
        )
    return column


def _filled(table: Table, column: str, problem: str) -> pl.Series:
    cells = table.text(column).str.strip_chars()
    table.reject(cells.fill_null("") == "", column, problem)
    return cells


def _labels(table: Table, column: str, paths: pl.Series) -> tuple[pl.Series, list[str]]:
    """A word such as NA marks a missing label, unless the path of an image that bears it has a folder of that name."""
    texts = table.text(column)
    is_marked = texts.is_not_null() & table.categories(column).is_null()
    marked = zip(texts.filter(is_marked), paths.filter(is_marked), strict=True)
    folders = sorted({word for word, path in marked if f"/{word}/" in f"/{path}"})
    is_missing = is_marked & ~texts.is_in(folders).fill_null(False)
    notes = [f"The label {quoted(word)} is a class, because it also names its images' folder." for word in folders]
    if words := [quoted(word) for word in texts.filter(is_missing).unique(maintain_order=True)]:
        notes.append(
            f"Taken as no label: {listed(words[:5] + ['others'] * (len(words) > 5))}, on "
            f"{counted(int(is_missing.sum()), 'image')}. If such a word is a class, put its images in a folder of "
            "that name, or rename it."
        )
    return _with_one_spelling(texts.set(is_missing, None)), notes


def _with_one_spelling(labels: pl.Series) -> pl.Series:
    """Tables that were joined may write one class as both 1 and 1.0."""
    whole = labels.str.replace(r"^(-?\d+)[.,]0+$", "$1")
    return whole.zip_with(whole.is_in(labels.unique().implode()).fill_null(False), labels)


def _located(base: str, cell: str) -> str:
    """Tables move between systems, which differ in how they store accents."""
    is_there = cell.isascii() or os.path.exists(base + cell)  # noqa: PTH110
    return base + (cell if is_there else unicodedata.normalize("NFD", cell))
