"""What names a table's rows, and names that have a row for the whole beside rows for its parts."""

from contextlib import suppress
from typing import NamedTuple, Unpack

import numpy as np
import polars as pl

from bateia import files
from bateia.core.arrays import Bools, Floats, Ints
from bateia.core.errors import InputError, quoted
from bateia.core.words import counted
from bateia.files import FileOptions, Source, Table
from bateia.table.formats.columns import Columns, Typing, type_columns

_WHOLE = r"^(TOT|Total|TOTAL|[2-9]TM)$"
_PERIODS = {"season", "year", "age", "temporada", "ano", "idade"}


class Parts(NamedTuple):
    """Rows that another row sums up, as a traded player's `TOT` row does those of each team."""

    rows: pl.Series
    sentence: str


def typed(table: Table, label: str | int | None, exclude: Columns, categories: Columns) -> tuple[Typing, str | None]:
    """The columns' kinds, and the column that names the rows."""
    given = None if label is None else table.column(label, "--label")
    typing = type_columns(table, reserved=[given], exclude=exclude, categories=categories)
    return typing, given or typing.best_label()


def find_parts(typing: Typing, label: str | None) -> Parts | None:
    """A name's rows are parts only if one more row is marked as the whole, and some column adds up to it."""
    table = typing.table
    if label is None:
        return None
    for column, kind in typing.kinds.items():
        if kind != "category" or not (is_whole := table.text(column).str.contains(_WHOLE).fill_null(False)).any():
            continue
        keys = [table.text(name) for name in table.frame.columns if name == label or files.folded(name) in _PERIODS]
        groups, whole = pl.DataFrame(keys).to_struct().rank("dense").to_numpy(), is_whole.to_numpy()
        found = []
        for amount in (name for name, kind in typing.kinds.items() if kind == "number"):
            with suppress(InputError):  # It is raised again if the column is used.
                found.append(_summed_rows(groups, whole, np.nan_to_num(files.numbers(table, amount).to_numpy())))
        best = max(found, key=np.count_nonzero, default=np.zeros_like(whole))
        if 2 * (wholes := len(np.unique(groups[best]))) > whole.sum():
            mark = quoted(table.text(column).filter(is_whole)[0])
            return Parts(
                pl.Series(best),
                f"In column {quoted(column)}, {mark} sums up other rows of the same {quoted(label)}: "
                f"{counted(wholes, 'such row')} for {counted(int(best.sum()), 'other')}.",
            )
    return None


def one_row_each(source: Source, *, label: str | int | None = None, **options: Unpack[FileOptions]) -> pl.DataFrame:
    """The table with its numbers read, and without the rows that another sums up, such as a traded player's teams.

    >>> stints = {"name": ["Ana", "Ana", "Ana", "Bo"], "team": ["TOT", "A", "B", "A"], "games": [9, 4, 5, 7]}
    >>> one_row_each(pl.DataFrame(stints), label="name").rows()
    [('Ana', 'TOT', 9.0), ('Bo', 'A', 7.0)]
    """
    typing, name = typed(files.read_table(source, **options), label, None, None)
    numbers = typing.values([column for column, kind in typing.kinds.items() if kind == "number"], [])
    frame = typing.table.frame.with_columns(numbers.get_columns())
    return frame.filter(~parts.rows) if (parts := find_parts(typing, name)) else frame


def _summed_rows(groups: Ints, whole: Bools, amounts: Floats) -> Bools:
    total, parts = np.bincount(groups, amounts * whole), np.bincount(groups, amounts * ~whole)
    adds_up = (total != 0) & (np.abs(parts - total) <= 1e-3 * np.abs(total))
    return np.asarray(~whole & (adds_up & (np.bincount(groups, whole) == 1) & (np.bincount(groups) > 2))[groups])
