"""The layout probe: the separator, the lines above the table, and whether there is a header."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

PROBED_ROWS = 200
COMMENT_MARKS = ("#", "%")

_VALUE = re.compile(
    r"[-+−]?[.,]?\d[\d.,\s]*(e[-+]?\d+)?"  # a number
    r"|\d{1,4}([-/.])\d{1,2}\2\d{1,4}([T ,].*)?|\d{1,2}:\d\d.*"  # a date or a time of day
    r"|\d{1,2}[- /][^\W\d]{3,9}\.?[- /]\d{2,4}.*|[^\W\d]{3,9}\.? \d{1,2},? \d{4}.*",  # a month by name
    re.IGNORECASE,
)

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    first_row: int
    """The index of the first row of data."""
    names: list[str]
    has_header: bool
    preamble: list[str]


def choose_separator(lines: Sequence[str]) -> str:
    """The separator that splits most lines into the same number of cells. A space stands for any blanks."""
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0]):
        return declared[1]
    filled = [line for line in lines if line.strip()]
    body = [line for line in filled if not line.startswith(COMMENT_MARKS)] or filled
    best, best_score = ",", 0.0
    # Commas also stand in decimals and spaces in names, so they must do clearly better than the others.
    for separator, trust in (("\t", 1.0), (";", 1.0), ("|", 1.0), (",", 0.8), (" ", 0.55)):
        if len(body) * trust <= best_score or not any(separator in line for line in body):
            continue
        widths = Counter(len(row) for row in split_rows(body, separator) if row)
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(1, 0))
        agreeing = sum(widths.values()) - widths[1] if separator in "\t;" else count
        if width > 1 and 2 * agreeing > len(body) and agreeing * trust > best_score:
            best, best_score = separator, agreeing * trust
    return best


def split_rows(lines: Sequence[str], separator: str) -> list[list[str]]:
    """The cells of each line. A row of several lines stands at its last, after empty rows, so indices stay lines."""
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    try:
        for row in reader:
            rows.extend([] for _ in range(reader.line_num - len(rows) - 1))
            rows.append(list(map(str.strip, row)))
    except csv.Error:
        pass  # An enormous cell. The rows above it are enough to go on.
    return rows


def probe(rows: Sequence[Row], header: bool | None) -> Layout | None:
    """Find the table among the first rows of a file, or None if they are all empty or comments."""
    filled = {index: row for index, row in enumerate(rows) if any(row)}
    body = [row for row in filled.values() if not row[0].startswith(COMMENT_MARKS)]
    body = body or [row for row in filled.values() if row[0].lstrip("#% ")]
    if not body:
        return None
    lower_half = body[len(body) // 2 :]
    usual_length = Counter(map(len, reversed(body))).most_common(1)[0][0]
    width = max(1, min(max(map(_used_width, lower_half)), usual_length))
    top = _top_row(filled, lower_half, width)
    has_header = header if header is not None else not any(map(is_value, rows[top])) or _is_years(rows[top])
    above = [index for index in filled if index < top]
    names = list(rows[top]) if has_header else []
    if has_header and len(names) == width - 1 and all(len(row) == width for row in body[1:]):
        names.insert(0, "")  # R writes no name over its row labels.
    if header is None and not has_header and above:
        names = _commented_header(rows[above[-1]], width)
    names = _distinct(names[: _used_width(names)], width)
    first_row = top + 1 if has_header else max(above, default=-1) + 1
    preamble = [" ".join(filter(None, rows[index])) for index in above]
    return Layout(first_row, names, has_header or names != _distinct([], len(names)), preamble)


def _top_row(filled: dict[int, Row], typical: Sequence[Row], width: int) -> int:
    """The index of the header or, if there is none, of the first row of data."""
    rows = {index: row for index, row in filled.items() if not _is_remark(row, width)} or filled
    widest = next((index for index, row in rows.items() if _used_width(row) >= width), None)
    if widest is not None and len({*rows[widest]} - {""}) == width and not any(map(is_value, rows[widest])):
        follower = next((row for index, row in rows.items() if index > widest), ())
        if any(map(is_value, follower)):
            return widest
    numeric = [i for i in range(width) if _mostly_values([row[i] for row in typical if row[i:] and row[i]])]
    above: dict[int, Row] = {}
    for index, row in islice(rows.items(), PROBED_ROWS if numeric else 10):
        if numeric and 2 * sum(is_value(row[i]) for i in numeric if i < len(row)) >= len(numeric):
            if 2 * len(row) > width:
                break
        elif 2 * sum(map(bool, row)) > width or (width == 2 == len(row) and row[1]):
            above[index] = row
    # Of several rows above the data, the header is the fullest of those that hold no value.
    named = [index for index, row in above.items() if not any(map(is_value, row))]
    if named:
        return max(named, key=lambda index: len({*above[index][:width]} - {""}))
    return next(iter(above), index if numeric else next(iter(rows)))


def is_value(cell: str) -> bool:
    """Whether a cell reads as a number, a date or a time, which a column's name does not."""
    return _VALUE.fullmatch(cell) is not None


def _mostly_values(cells: Row) -> bool:
    return 2 * sum(map(is_value, cells)) > len(cells)


def _used_width(row: Row) -> int:
    return max((index + 1 for index, cell in enumerate(row) if cell), default=0)


def _is_remark(row: Row, width: int) -> bool:
    """A comment, as against a row whose first cell is a hashtag or a header whose first name is `#`."""
    if not row[0].startswith(COMMENT_MARKS):
        return False
    return _used_width(row) != width or (not row[0].strip("#%") and any(map(is_value, row))) or " " in row[0]


def _is_years(row: Row) -> bool:
    """A header such as `country, 2019, 2020, 2021`."""
    years = [cell for cell in row if is_value(cell)]
    if len(years) < 3 or len(years) == len(row) or not all(re.fullmatch(r"(19|20)\d\d", y) for y in years):
        return False
    return list(map(int, years)) == list(range(int(years[0]), int(years[0]) + len(years)))


def _commented_header(row: Row, width: int) -> list[str]:
    """The names in a line such as `# from to time`, if it is one."""
    names = [cell for cell in (row[0].lstrip("#% "), *row[1:]) if cell]
    fits = row[0].startswith("#") and len(names) == width and not any(map(is_value, names))
    return names if fits else []


def _distinct(names: Row, width: int) -> list[str]:
    """A name for every column: its position where it has none, and a suffix where one repeats."""
    result: dict[str, None] = {}
    for position in range(1, max(width, len(names)) + 1):
        name = names[position - 1].replace("\n", " ") if position <= len(names) else ""
        name = name or str(position)
        while name in result:
            name = f"{name}_{position}"
        result[name] = None
    return list(result)
