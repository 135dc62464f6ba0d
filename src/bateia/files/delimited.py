"""CSV, TSV and space-separated text."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain

import polars as pl

from bateia.core.errors import InputError
from bateia.files import layout
from bateia.files.table import Origin, Table

_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces", "|": "bars"}
_LEADING_REMARKS = re.compile(r"(?:(?:[#%].*|\s*)\n)*")


def delimited_blocks(blocks: Iterator[str], origin: Origin) -> Iterator[Table]:
    """Parse blocks of whole lines. The first settles the layout."""
    first = next(blocks, "")
    # Comments may outnumber the rows that are probed, so they do not count towards them.
    remarks = _LEADING_REMARKS.match(first, 0, 1 << 16)
    probed = layout.PROBED_ROWS + (remarks[0].count("\n") if remarks else 0)
    lines = first.split("\n", probed)[:probed]
    separator = layout.choose_separator(lines)
    found = layout.probe(layout.split_rows(lines, separator), origin.options.get("header"))
    if found is None:
        return
    origin.row_word, origin.separator = "line", separator
    origin.has_header, origin.preamble = found.has_header, found.preamble
    origin.notes.append(
        f"{origin.title} was read as text separated by {_SEPARATOR_NAMES.get(separator, repr(separator))}, "
        f"{'with' if found.has_header else 'without'} a header."
    )
    line = found.first_row + 1
    for text in chain([first.split("\n", found.first_row)[-1]], blocks):
        yield _parse(text, line, found.names, separator, origin)
        line += text.count("\n")


def _parse(text: str, first_line: int, names: list[str], separator: str, origin: Origin) -> Table:
    if "#" in text or "%" in text:
        blank = r"[ \t]" if separator == " " else rf" [^\n{re.escape(separator)}]*$"
        text, comments = re.subn(rf"(?m)^[#%](?:{blank}.*)?$", "", text)
        origin.comment_rows += comments
        origin.empty_rows -= comments  # They remain as empty lines, to keep the numbering.
    if separator == " ":
        text = _single_spaced(text)
    frame = _parse_regular(text, names, separator)
    if frame is None:
        return _parse_irregular(text, first_line, names, separator, origin)
    if not text.isascii() or any(mark in text for mark in ' \t"' if mark != separator):
        frame = frame.select(pl.all().str.strip_chars().replace("", None))
    return Table(frame, pl.int_range(first_line, first_line + frame.height, eager=True), origin)


def _single_spaced(text: str) -> str:
    whole = pl.Series([text])
    if not text.startswith(" ") and not whole.str.contains_any(["\t", "  ", " \n", "\n "]).item():
        return text
    return str(whole.str.replace_all(r"(?m)^[ \t]+|[ \t]+$", "").str.replace_all(r"[ \t]+", " ").item())


def _parse_regular(text: str, names: list[str], separator: str) -> pl.DataFrame | None:
    """Polars' reading, if each line is one row that fits the header."""
    if '"' in text and f'{separator} "' in text:
        return None
    # One spare column takes a trailing separator. The first line tells Polars the width.
    ruler = separator * len(names) + "\n"
    schema = {str(position): pl.String for position in range(len(names) + 1)}
    try:
        frame = pl.read_csv((ruler + text).encode(), has_header=False, separator=separator, schema=schema)[1:]
    except pl.exceptions.PolarsError:
        return None
    spare = frame.drop_in_place(str(len(names)))
    if spare.count() or frame.height != text.count("\n"):
        return None
    frame.columns = names
    return frame


def _parse_irregular(text: str, first_line: int, names: list[str], separator: str, origin: Origin) -> Table:
    """Line by line, to name the line at fault or to follow cells over several lines."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows, lines, line = [], [], first_line
    try:
        for row in reader:
            cells = [cell.strip() or None for cell in row]
            if any(cells[len(names) :]):
                raise InputError(
                    f"{origin.name}, line {line}: {len(cells)} cells where the table has {len(names)} columns. "
                    f"Put quotes around a cell that holds {separator!r}."
                )
            rows.append(cells[: len(names)] + [None] * (len(names) - len(cells)))
            lines.append(line)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{origin.name}, line {line}: a quoted cell is not closed properly ({error}). "
            'Write a quote inside a cell as "".'
        ) from error
    frame = pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")
    return Table(frame, pl.Series(lines, dtype=pl.Int64), origin)
