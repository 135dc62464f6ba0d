"""What a row's label and numbers say about whether it sums up other rows."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from typing import NamedTuple, NoReturn, cast

import polars as pl

from bateia.core.errors import InputError, quoted
from bateia.files.numerals import MISSING, number_text, numbers
from bateia.files.table import Origin, Table

# These also name a firm, a town or an answer in a survey.
BARE_TOTAL = r"(?i)^(total|soma|sum|all|overall|todos|geral)$"
AMOUNT = r"^([-+(]?([A-Z]{0,2}[$€£] ?)?[-+−]?[0-9.,'’  ]+([eE][-+]?[0-9]+)?[%)€]?|[0-9:]+)$"
AMOUNT_OR_GAP = f"{MISSING}|{AMOUNT}|{BARE_TOTAL.removeprefix('(?i)')}"
PROBED_COLUMNS = 12
_MANY_ROWS = 100

Cells = Sequence[str | None]


class Amount(NamedTuple):
    """A number in the row, and those of its column in the other rows."""

    numeral: Decimal
    values: pl.Series

    @property
    def stated(self) -> float:
        return float(self.numeral)

    @property
    def digits(self) -> int:
        """How hard it would be to hit by chance."""
        return min(len(self.numeral.normalize().as_tuple().digits), 3)

    def is_sum(self, tolerance: float = 0.002) -> bool:
        """Up to what the rounding of the parts explains."""
        return abs(self.stated - float(self.values.sum())) < tolerance * abs(self.stated)

    def reaches_sum(self) -> bool:
        """A total may also count rows that are not listed, or not in this block."""
        return self.is_sum(0.02) or self.stated > float(self.values.sum()) > 0 <= cast(float, self.values.min())

    def outweighs_many(self) -> bool:
        return len(self.values) >= _MANY_ROWS and self.reaches_sum()

    def is_mean(self) -> bool:
        """To the digits that it shows."""
        return self._from_mean() <= 0.5001 * 10.0 ** min(int(self.numeral.as_tuple().exponent), 0)

    def is_central(self) -> bool:
        return self._from_mean() <= cast(float, self.values.std() or 0) / 2

    def _from_mean(self) -> float:
        return abs(self.stated - cast(float, self.values.mean()))


def amounts(others: pl.DataFrame, cells: Cells, origin: Origin, first: int = 0) -> Iterator[Amount]:
    """The first few numbers of a row from its column `first` on, however they are written."""
    found = (i for i in range(first, len(cells)) if is_number(cells[i] or ""))
    for position in islice(found, PROBED_COLUMNS):
        column = others.to_series(position).cast(pl.String)
        text = pl.concat([column, pl.Series([cells[position]])]).to_frame()
        # A sum is one whether 1,234 is about one or over a thousand.
        for conventions in ({}, {column.name: "point"}):
            with suppress(InputError):
                table = Table(text, pl.int_range(text.height, eager=True), replace(origin, conventions=conventions))
                values = numbers(table, column.name)
                if values.count() > 1 and values[-1] is not None and math.isfinite(values.sum()):
                    numeral = number_text(replace(table, frame=text.tail(1)), column.name).item()
                    yield Amount(Decimal(numeral), values.head(-1).drop_nulls())
                break


def is_number(cell: str) -> bool:
    return ":" not in cell and re.match(AMOUNT, cell) is not None


def gaps(others: pl.DataFrame, cells: Cells) -> int:
    """How many cells the row lacks that all the others have."""
    return sum(cell is None and not empty for cell, empty in zip(cells, others.null_count().row(0), strict=True))


def cells_of(frame: pl.DataFrame, row: int) -> Cells:
    return [None if cell is None else str(cell) for cell in frame.row(row)]


def ask(block: Table, row: int) -> NoReturn:
    origin, shown = block.origin, ", ".join(filter(None, cells_of(block.frame, row)))
    raise InputError(
        f"{origin.name}, {origin.row_word} {block.lines[row]}: {quoted(shown)} may be a row of totals or a row of "
        "data. Give --totals drop to leave it out, or --totals keep."
    )
