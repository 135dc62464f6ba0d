"""CSV, TSV and space-separated text."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import polars as pl

from bateia.core.errors import InputError
from bateia.files import layout
from bateia.files.table import Origin, Table

_MOST_LEADING_COMMENTS = 5000


def delimited_blocks(blocks: Iterator[str], origin: Origin) -> Iterator[Table]:
    """Parse blocks of whole lines. The first settles the layout."""
    first = next(blocks, "")
    lines = first.split("\n", _MOST_LEADING_COMMENTS + layout.PROBED_ROWS)[:-1] or [""]
    skipped = next((number for number, line in enumerate(lines) if line.strip() and line[0] not in "#%"), 0)
    lines = lines[: skipped + layout.PROBED_ROWS]
    separator = origin.options.get("separator") or layout.choose_separator(lines)
    separator = {"tab": "\t", "space": " "}.get(separator, separator)
    comment = layout.comment_pattern(separator)
    rows = layout.split_rows([comment.sub("", line) for line in lines], separator)
    found = layout.probe(rows, origin.options.get("header"))
    if found is None:
        return
    if not found.has_header:
        found = _after_comments(found, lines, separator, origin.options.get("header") is None)
    above = lines[: found.first_row - found.has_header]
    origin.preamble = [line for line in above if line.strip(f" {separator}")]
    origin.row_word, origin.separator, origin.has_header = "line", separator, found.has_header
    origin.notes.append(
        f"{origin.title} was read as text separated by {layout.SEPARATORS.get(separator, repr(separator))}, "
        f"{'with' if found.has_header else 'without'} a header."
    )
    body = chain([first.split("\n", found.first_row)[-1]], blocks)
    yield from delimited_rows(body, found.first_row + 1, found.names, origin)


def delimited_rows(blocks: Iterator[str], line: int, names: list[str], origin: Origin) -> Iterator[Table]:
    """Parse blocks of a table whose layout is settled. The first begins at `line`."""
    assert origin.separator is not None
    comment = layout.comment_pattern(origin.separator)
    for text in blocks:
        yield _parse(_without_comments(text, comment, origin), line, names, origin.separator, origin)
        line += text.count("\n")


def _after_comments(found: layout.Layout, lines: list[str], separator: str, may_name: bool) -> layout.Layout:
    """Start a headerless table below its comments. The last may be a header, as in `# city,size`."""
    comment, start = layout.comment_pattern(separator), found.first_row
    while start < len(lines) and (comment.match(lines[start]) or not lines[start].strip()):
        start += 1
    names = layout.split_rows([lines[start - 1].lstrip("#% ")], separator)[0] if start else []
    # Any remark of as many words would fit a table separated by spaces.
    fits = separator != " " and len(names) == len(found.names) > 1 and not any(map(layout.is_value, names))
    if may_name and fits and comment.match(lines[start - 1]):
        return layout.Layout(start, layout.distinct_names(names), has_header=True)
    return replace(found, first_row=start)


def _without_comments(text: str, comment: re.Pattern[str], origin: Origin) -> str:
    """Comments become empty lines, which keeps the numbering."""
    if "#" not in text and "%" not in text:
        return text
    text, comments = comment.subn("", text)
    origin.comment_rows += comments
    origin.empty_rows -= comments
    origin.marked_rows += text.count("\n#") + text.startswith("#")
    return text


def _parse(text: str, first_line: int, names: list[str], separator: str, origin: Origin) -> Table:
    if separator == " ":
        text = _single_spaced(text)
    frame = _parse_regular(text, names, separator)
    if frame is None:
        return _parse_irregular(text, first_line, names, separator, origin)
    if _may_be_padded(text, separator):
        frame = frame.select(pl.all().str.strip_chars().replace("", None))
    return Table(frame, pl.int_range(first_line, first_line + frame.height, eager=True), origin)


def _may_be_padded(text: str, separator: str) -> bool:
    if not text.isascii() or any(mark in text for mark in '\t"' if mark != separator):
        return True
    if separator == " " or " " not in text:
        return False
    edges = [f" {separator}", f"{separator} ", " \n", "\n "]
    return text.startswith(" ") or bool(pl.Series([text]).str.contains_any(edges).item())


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
                    f"Put quotes around a cell that holds {separator!r}, or see --separator and --no-header."
                )
            rows.append(cells[: len(names)] + [None] * (len(names) - len(cells)))
            lines.append(line)
            origin.multiline_rows += first_line + reader.line_num > line + 1
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{origin.name}, line {line}: a quoted cell is not closed properly ({error}). "
            'Write a quote inside a cell as "".'
        ) from error
    frame = pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")
    return Table(frame, pl.Series(lines, dtype=pl.Int64), origin)
