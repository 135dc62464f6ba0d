"""A table as it was saved, with what is needed to say where a bad value stands."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Literal, NoReturn, TypedDict

import polars as pl

from bateia.core.errors import InputError, quoted, suggest

SHEET_ERROR = r"#N/[AD]|#[A-ZÚ/0]+[!?]"
_NO_CATEGORY = rf"^(NA|<NA>|[Nn]/[Aa]|NaN|nan|NULL|null|\\N|{SHEET_ERROR}|Err:[0-9]+)$"


class FileOptions(TypedDict, total=False):
    """What a file may leave ambiguous. Each is worked out from the file when it is absent or None."""

    header: bool | None
    separator: str | None
    sheet: str | int | None
    decimal: Literal["point", "comma"] | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    totals: Literal["keep", "drop"] | None


@dataclass
class Origin:
    """What all the blocks of one file share."""

    name: str
    options: FileOptions = field(default_factory=FileOptions)
    row_word: str = "row"
    separator: str | None = None
    has_header: bool = True
    preamble: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    empty_rows: int = 0
    comment_rows: int = 0
    marked_rows: int = 0
    multiline_rows: int = 0
    # Whether all the delimited text so far has been, so that no accent needs composing.
    is_ascii: bool = True
    # False while the delimited text has not had the word, which is much quicker to search than its cells.
    may_mention_total: bool = True
    summary_rows: Counter[str] = field(default_factory=Counter)
    # The last rows since a subtotal, which the next block may sum up; and what became of labels such as Subtotal.
    open_group: pl.DataFrame | None = None
    dropped_labels: set[str] = field(default_factory=set)
    kept_labels: Counter[str] = field(default_factory=Counter)
    # Whether anything but semicolons, such as decimal commas elsewhere, shows that 1.234 could be over a thousand.
    points_may_group: bool = False
    # Columns that a workbook or JSON stored as numbers, so that their points are decimal points.
    stored_numbers: set[str] = field(default_factory=set)
    # The decimal mark or date order of each column, which the first block settles for the rest.
    conventions: dict[str, str] = field(default_factory=dict)

    # Whether all the rows will be in memory at once, and how many there may then be.
    is_held: bool = False
    max_rows: int | None = None

    @property
    def title(self) -> str:
        """The name without its folders, for notes: reports get shared, and a path may say whose it is."""
        return PurePath(self.name).name


@dataclass(frozen=True)
class Table:
    """Rows of a file. Columns are text unless the source was typed; an empty cell is null.

    `lines` holds each row's line in the file. Without a header, columns are named '1', '2' and so on.
    """

    frame: pl.DataFrame
    lines: pl.Series
    origin: Origin

    def filter(self, kept: pl.Series) -> "Table":
        """Those rows, each still with its line."""
        return Table(self.frame.filter(kept), self.lines.filter(kept), self.origin)

    def column(self, wanted: str | int, option: str) -> str:
        """The column that a user gave by name or by position from 1."""
        names = self.frame.columns
        if isinstance(wanted, str) and (name := wanted if wanted in names else self.find([wanted])):
            return name
        if (index := position(wanted, len(names))) is not None:
            return names[index]
        raise InputError(
            f"{self.origin.name} has no column {quoted(wanted)} for {option}. "
            f"{self.describe_columns()}{suggest(str(wanted), names)}"
        )

    def find(self, aliases: Iterable[str]) -> str | None:
        """The column called by the first alias that fits, whatever its case, accents and punctuation."""
        names = {folded(name): name for name in reversed(self.frame.columns)}
        return next((names[key] for key in map(folded, aliases) if key and key in names), None)

    def describe_columns(self) -> str:
        names = self.frame.columns
        if not self.origin.has_header:
            return f"It has no header, and its columns are 1 to {len(names)}."
        more = f" and {len(names) - 30} more" if len(names) > 30 else ""
        return f"Its columns are {', '.join(map(quoted, names[:30]))}{more}."

    def text(self, column: str) -> pl.Series:
        """A column of names or identifiers. `007` stays `007`; a typed 7.0 is `7`."""
        values = self.frame[column]
        if values.dtype.is_nested() or values.dtype == pl.Object:
            raise InputError(f"{self.origin.name}, column {quoted(column)} holds lists or objects, not text.")
        if values.dtype == pl.Duration:
            return (values.dt.total_microseconds() / 1e6).cast(pl.String).str.strip_suffix(".0")  # In seconds.
        if values.dtype.is_float():
            return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        text = values.cast(pl.String)
        if values.dtype.is_integer() or (self.origin.separator and self.origin.is_ascii):
            return text
        if self.origin.separator is None:  # Delimited text was trimmed as it was read.
            text = text.str.strip_chars().replace("", None)
        is_ascii = text.str.len_bytes().equals(text.str.len_chars())
        return text if is_ascii else text.str.normalize("NFC")

    def categories(self, column: str, *, may_be_codes: bool = False) -> pl.Series:
        """A column of text in which `n/a` and a spreadsheet's errors are null. `none` and `-` may be categories.

        With `may_be_codes`, so is `NA` beside others in capitals, such as `EU` or `EMEA`.
        """
        text = self.text(column)
        is_mark = text.str.contains(_NO_CATEGORY).fill_null(False)
        if may_be_codes and is_mark.any() and text.filter(~is_mark).str.contains("^[A-Z]{2,5}$").any():
            is_mark &= text != "NA"
        return text.set(is_mark, None)

    def reject(self, bad: pl.Series, column: str, problem: str) -> None:
        """Raise for the first row that `bad` marks. `problem` follows the cell's value in the message."""
        if bad.any():
            rows = bad.arg_true()
            others = f" {len(rows):,} rows have this fault." if len(rows) > 1 else ""
            self.fail(rows[0], column, problem + others)

    def fail(self, row: int, column: str, problem: str) -> NoReturn:
        value = self.frame[row, column]
        label = quoted(column) if self.origin.has_header else column
        raise InputError(
            f"{self.origin.name}, {self.origin.row_word} {self.lines[row]}, column {label}: "
            f"{'an empty cell' if value is None else quoted(value)} {problem}"
        )


def is_text(frame: pl.DataFrame) -> bool:
    return set(frame.dtypes) <= {pl.String()}


def position(wanted: str | int, count: int) -> int | None:
    """The index that a user's position from 1 stands for, if it is one of `count`."""
    text = str(wanted)
    return int(text) - 1 if text.isdecimal() and len(text) < 10 and 1 <= int(text) <= count else None


def folded(name: str) -> str:
    """A column name without its case, accents, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold())
