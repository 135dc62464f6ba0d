"""CSV, TSV and space-separated text."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from bateia.core.errors import InputError
from bateia.files import layout
from bateia.files.limits import BLOCK_CELLS, check_size
from bateia.files.numerals import shows_decimal_commas
from bateia.files.opening import row_start
from bateia.files.table import Origin, Table

_MOST_LEADING_COMMENTS = 5000
_OTHER_BLANKS = "\t\v\f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


def delimited_blocks(blocks: Iterator[str], origin: Origin) -> Iterator[Table]:
    """Parse blocks of whole lines. The first settles the layout."""
    first = next(blocks, "")
    leading = re.match(rf"(?:(?:[#%].*|[^\S\n]*)\n){{0,{_MOST_LEADING_COMMENTS}}}(?=[^#%])", first)
    lines = layout.first_lines(first, (leading[0].count("\n") if leading else 0) + layout.PROBED_ROWS) or [""]
    separator = origin.options.get("separator") or layout.choose_separator(lines)
    separator = {"tab": "\t", "space": " "}.get(separator, separator)
    comment = layout.comment_pattern(separator)
    rows = layout.split_rows(["" if comment.match(line) else line for line in lines], separator)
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
    origin.may_mention_total = False
    body = chain([first[sum(len(line) + 1 for line in lines[: found.first_row]) :]], blocks)
    tables = delimited_rows(body, found.first_row + 1, found.names, origin)
    top = next(tables)
    if separator != ";" and ('"' if separator == "," else ",") in first:
        origin.points_may_group = shows_decimal_commas(top.frame)
    yield from chain([top], tables)


def delimited_rows(blocks: Iterator[str], line: int, names: list[str], origin: Origin) -> Iterator[Table]:
    """Parse blocks of a table whose layout is settled. The first begins at `line`."""
    assert origin.separator is not None
    comment = layout.comment_pattern(origin.separator)
    for text in blocks:
        origin.is_ascii &= text.isascii()
        origin.may_mention_total |= any(word[-1] in text and word in text for word in ("otal", "OTAL"))
        for part, count in _in_parts(_without_comments(text, comment, origin), len(names), origin):
            yield _parse(part, range(line, line + count), names, origin)
            line += count


def _in_parts(text: str, width: int, origin: Origin) -> Iterator[tuple[str, int]]:
    """The text and its count of lines; halved as need be, since an empty line takes as much memory as a full one."""
    count, cut = text.count("\n"), text.find("\n", len(text) // 2, -1) + 1 or text.rfind("\n", 0, -1) + 1
    if count * width <= BLOCK_CELLS or not cut:
        yield text, count
        return
    if origin.is_held:
        check_size(origin.name, cells=count * width)
    if text.count('"', 0, cut) % 2:  # Perhaps within a cell of several lines.
        cut = row_start(text, cut) or cut
    yield from _in_parts(text[:cut], width, origin)
    yield from _in_parts(text[cut:], width, origin)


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
    if not any(mark in text and (text[0] == mark or f"\n{mark}" in text) for mark in "#%"):
        return text
    if '"' in text:  # A line of a quoted cell is no comment.
        cell = rf'(?:^|(?<={re.escape(origin.separator or "")}))"(?:[^"]++|"")*+"'
        pieces = re.split(f"({cell})|{comment.pattern}", text, flags=re.MULTILINE)
        text, comments = "".join(filter(None, pieces)), pieces.count(None)
    else:
        text, comments = comment.subn("", text)
    origin.comment_rows += comments
    origin.empty_rows -= comments
    origin.marked_rows += text.count("\n#") + text.startswith("#")
    return text


def _parse(text: str, lines: range, names: list[str], origin: Origin) -> Table:
    separator = origin.separator
    assert separator is not None
    content = text.encode()
    is_padded = _may_be_padded(text, content, separator)
    if is_padded and separator == " ":
        text = pl.Series([text]).str.replace_all(r"(?m)^[ \t]+|[ \t]+$", "").str.replace_all(r"[ \t]+", " ").item()
        is_padded, content = '"' in text or not text.isascii(), text.encode()
    frame = _parse_regular(content, names, separator)
    if frame is None or (is_padded and '"' in text and f'{separator} "' in text):
        return _parse_irregular(text, lines.start, names, separator, origin)
    numbers = pl.int_range(lines.start, lines.start + frame.height, eager=True)
    if frame.height != len(lines):
        breaks = frame.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))).to_series()
        if frame.height + breaks.sum() != len(lines) or not _is_quoted_properly(text, separator):
            return _parse_irregular(text, lines.start, names, separator, origin)
        origin.multiline_rows += int((breaks > 0).sum())
        numbers, is_padded = numbers + breaks.cum_sum() - breaks, True
    if is_padded:
        frame = frame.select(pl.all().str.strip_chars().replace("", None))
    return Table(frame, numbers, origin)


def _is_quoted_properly(text: str, separator: str) -> bool:
    end = rf"\x{ord(separator):02x}\n"
    return bool(pl.Series([text]).str.contains(rf'^(("([^"]|"")*"|[^"{end}]*)[{end}])*$').item())


def _may_be_padded(text: str, content: bytes, separator: str) -> bool:
    """Whether a cell may have blanks at an end, or be an empty pair of quotes."""
    if text.startswith(" ") or any(blank in text for blank in _OTHER_BLANKS if blank != separator):
        return True
    is_quoted = '"' in text
    if not is_quoted and " " not in text:
        return False
    codes, is_edge = np.frombuffer(content, np.uint8), np.zeros(256, bool)
    is_edge[list(f'{separator}\n"'.encode())] = True
    spaces = np.flatnonzero(codes == ord(" "))
    if any(is_edge[codes.take(spaces + side, mode="clip")].any() for side in (-1, 1)):
        return True
    return is_quoted and bool(((quotes := codes == ord('"'))[1:] & quotes[:-1]).any())


def _parse_regular(content: bytes, names: list[str], separator: str) -> pl.DataFrame | None:
    """Polars' reading, if each row fits the header."""
    # One spare column takes a trailing separator. The first line tells Polars the width.
    ruler = f"{separator * len(names)}\n".encode()
    schema = dict.fromkeys([*names, ""], pl.String)
    try:
        frame = pl.read_csv(ruler + content, has_header=False, separator=separator, schema=schema)[1:]
    except pl.exceptions.PolarsError:
        return None
    return None if frame.drop_in_place("").count() else frame


def _parse_irregular(text: str, first_line: int, names: list[str], separator: str, origin: Origin) -> Table:
    """Line by line, to name the line at fault or to take a stray quote as text."""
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
