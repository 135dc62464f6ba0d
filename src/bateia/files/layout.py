"""The layout probe: the separator, the lines above the table, and whether there is a header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice

from bateia.core.errors import InputError
from bateia.files.datetimes import is_date, is_time_of_day
from bateia.files.numerals import MISSING
from bateia.files.table import SHEET_ERROR

PROBED_ROWS = 200
MOST_COLUMNS = 200_000
# In order of preference: commas also stand in decimals, and spaces in names.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}

_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,\s]*([eE][-+]?\d+)?")
_QUOTED = re.compile('"[^"]*"')
_MOST_TITLE_ROWS = 30
# Polars would take such a name for a choice of columns.
_PATTERN = re.compile(r"\*|\^.*\$")
_WITH_COMMA = re.compile(r"[-+−]?(\d+|\d{1,3}([. ]\d{3})+),\d+([eE][-+]?\d+)?|[-+−]?\d{1,3}(,\d{3})+(\.\d+)?")

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    first_row: int
    """The index of the first row of data."""
    names: list[str]
    has_header: bool


def first_lines(text: str, count: int) -> list[str]:
    """Without a copy of the rest, which may be megabytes."""
    lines: list[str] = []
    start = 0
    while len(lines) < count and (end := text.find("\n", start)) >= 0:
        lines.append(text[start:end])
        start = end + 1
    return lines


def comment_pattern(separator: str) -> re.Pattern[str]:
    """A line that starts with `#` or `%`, unless that begins a cell of the table, as in `#,name` or `#tag,5`."""
    cell_end = r" \t" if separator == " " else re.escape(separator)
    return re.compile(rf"^(?!(?:{SHEET_ERROR})$)[#%](?:[ #%].*|[^{cell_end}\n]*)$", re.MULTILINE)


def choose_separator(lines: Sequence[str]) -> str:
    """The separator that splits the most lines alike. A space stands for any blanks."""
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0]):
        return declared[1]
    filled = [_QUOTED.sub("text", line) for line in lines if line.strip()]
    body = [line for line in filled if not line.startswith(("#", "%"))] or filled
    if _is_one_column_with_commas(body):
        return ";"

    def lines_in_agreement(separator: str) -> float:
        counts = Counter(
            [len(line.split()) - 1 for line in body]
            if separator == " "
            else [line.count(separator) for line in body if separator in line]
        )
        del counts[0]
        # Tabs and semicolons are seldom anything else, so their rows may be ragged.
        agreeing = counts.total() if separator in "\t;" else max(counts.values(), default=0)
        if 2 * agreeing <= len(body):
            return 0
        return agreeing * (0.55 if separator == " " else 1)

    agreement = {separator: lines_in_agreement(separator) for separator in SEPARATORS}
    return max(agreement, key=agreement.__getitem__) if any(agreement.values()) else ","


def split_rows(lines: Sequence[str], separator: str) -> list[list[str]]:
    """The cells of each line. A row of several lines stands at its last, after empty rows, so indices stay lines."""
    check_width(max((line.count(separator) for line in lines if separator != " "), default=0))
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    try:
        for row in reader:
            while len(rows) < reader.line_num - 1:
                rows.append([])
            rows.append(list(map(str.strip, row)))
    except csv.Error:
        pass  # An enormous cell. The rows above it are enough to go on.
    return rows


def probe(rows: Sequence[Row], header: bool | None) -> Layout | None:
    """Find the table among the first rows of a file, or None if they are all empty."""
    check_width(max(map(len, rows), default=0))
    filled = {index: row for index, row in enumerate(rows) if any(row)}
    if not filled:
        return None
    typical = list(filled.values())[len(filled) // 2 :]
    usual_length = Counter(map(len, reversed(filled.values()))).most_common(1)[0][0]
    width = min(max(map(_used_width, typical)), usual_length)
    # Titles and the like fill at most half of a row, or are a label beside a value.
    spanning = {index: row for index, row in filled.items() if _spans(row, width)} or filled
    top = None if header is False else _header_row(spanning, typical[-20:], width)
    if top is None and header:
        top = next(iter(spanning))
    if top is not None:
        names = rows[top][: max(width, _used_width(rows[top]))]
        return Layout(top + 1, distinct_names(names), has_header=True)
    first = next((index for index, row in spanning.items() if len(row) >= width or any(map(is_value, row))), 0)
    after_titles = max((index + 1 for index in filled if index < first), default=0)
    return Layout(after_titles, distinct_names([""] * width), has_header=False)


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"The table has over {MOST_COLUMNS:,} columns, the limit. Check --separator.")


def with_row_names_headed(text: str) -> str | None:
    """The text with an empty first name in its header, if R's `write.table` wrote it; else None.

    R gives the row names no heading. A header that lacks its last name looks much the same, so the first
    cells must all differ, and be quoted under quoted names, or be the only texts in a table of tabs.
    """
    lines = [line for line in first_lines(text, 20) if line.strip()]
    if len(lines) < 3 or lines[0].startswith(("#", "%")) or len(lines[0]) > MOST_COLUMNS:
        return None
    if '"' not in lines[0] and "\t" not in lines[0]:
        return None
    separator = choose_separator(lines[1:])
    if '"' not in lines[0] and separator != "\t":
        return None
    names, *rows = split_rows(lines, separator) or [[]]
    if len(names) < 2 or not all(names) or any(len(row) != len(names) + 1 for row in rows):
        return None
    if len({row[0] for row in rows}) < len(rows) or not any(row[-1] for row in rows):
        return None
    is_quoted = lines[0].count('"') == 2 * len(names) and all(line.startswith('"') for line in lines)
    labels, *others = zip(*rows, strict=True)
    is_numbered = labels == tuple(map(str, range(1, len(rows) + 1)))
    is_plain = separator == "\t" and (is_numbered or (not mostly_values(labels) and all(map(mostly_values, others))))
    return f'""{separator}{text}' if (is_quoted or is_plain) and not any(map(is_value, names)) else None


def is_value(cell: str) -> bool:
    """Whether a cell reads as a number, a date or a time, which a column's name does not."""
    return bool(_NUMBER.fullmatch(cell)) or is_date(cell) or is_time_of_day(cell)


def distinct_names(names: Row) -> list[str]:
    """A name for every column: its position where it has none, and a suffix where one repeats."""
    result: dict[str, None] = {}
    for position, given in enumerate(names, 1):
        name = given.replace("\n", " ") or str(position)
        while name in result or _PATTERN.fullmatch(name):
            name = f"{name}_{position}"
        result[name] = None
    return list(result)


def _is_one_column_with_commas(lines: Sequence[str]) -> bool:
    """One name above numbers such as 1,5. Without the name, they would as well be two columns."""
    if len(lines) < 2 or re.search(r"[,;\t|]", lines[0]) or is_value(lines[0]):
        return False
    cells = [line.strip() for line in lines[1:] if not re.match(MISSING, line.strip())]
    with_commas = [cell for cell in cells if "," in cell]
    # Decimals have either a fixed length or no zeros at their end, so 1,10 beside 2,3 is a pair.
    ends = [cell.partition(",")[2] for cell in with_commas if re.fullmatch(r"\d+,\d+", cell)]
    if len(ends) == len(cells) and len(set(map(len, ends))) > 1 and any(re.fullmatch(r"[1-9]\d*0", e) for e in ends):
        return False
    return bool(with_commas) and all(map(_WITH_COMMA.fullmatch, with_commas)) and mostly_values(cells)


def _header_row(rows: dict[int, Row], typical: Sequence[Row], width: int) -> int | None:
    """Of the rows of names above the data, the one with the most different names."""

    @cache
    def holds_values(column: int) -> bool:
        return mostly_values([row[column] for row in typical if column < len(row)])

    candidates = []
    for index, row in islice(rows.items(), _MOST_TITLE_ROWS):
        if _names_columns(row, width, holds_values) or _names_periods(row, typical):
            candidates.append(index)
        elif candidates or _used_width(row) >= width:
            break  # Data. A shorter row before any names may be a line such as 'Exported, 2024-01-31'.
    else:
        candidates = candidates if any(map(holds_values, range(width))) else candidates[:1]
    best = max(candidates, key=lambda index: len({*rows[index]} - {""}), default=None)
    if best is not None and best != next(iter(rows)) and _used_width(rows[best]) < width:
        return None
    return best


def _names_columns(row: Row, width: int, holds_values: Callable[[int], bool]) -> bool:
    if any(map(is_value, row)):
        return False
    # A row of data may just lack its values. But a first column of row numbers often has no name.
    are_missing = (
        not cell or re.match(MISSING, cell) for i, cell in enumerate(row[:width]) if (i or cell) and holds_values(i)
    )
    return not (next(are_missing, False) and all(are_missing))


def _names_periods(row: Row, typical: Sequence[Row]) -> bool:
    """A header such as `country, 2010, 2020` or `country, 1/22/20, 1/23/20`."""
    if not all(map(_is_period, filter(is_value, row))):
        return False
    periods = {column: cell for column, cell in enumerate(row) if _is_period(cell)}
    if not 2 <= len(set(periods.values())) == len(periods) < len(row):
        return False
    years = [int(cell) for cell in periods.values() if cell.isdecimal()]
    if len(years) > 2 and years == list(range(years[0], years[0] + len(periods))):
        return True
    below = [other[column] for other in typical if other is not row for column in periods if column < len(other)]
    return mostly_values(below) and 10 * sum(map(_is_period, below)) < len(below)


def _is_period(cell: str) -> bool:
    return bool(re.fullmatch(r"(19|20)[0-9]{2}", cell)) or is_date(cell)


def _spans(row: Row, width: int) -> bool:
    return _used_width(row) >= width or 2 * sum(map(bool, row)) > width


def mostly_values(cells: Row) -> bool:
    return 2 * sum(map(is_value, cells)) > sum(map(bool, cells))


def _used_width(row: Row) -> int:
    width = len(row)
    while width and not row[width - 1]:
        width -= 1
    return width
