"""The one reader of tables, whatever their format."""

import io
import os
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Unpack

import polars as pl

from bateia.core import progress
from bateia.core.errors import InputError, require_choice
from bateia.core.words import counted
from bateia.files import limits
from bateia.files.delimited import delimited_blocks
from bateia.files.footers import MOST_FOOTER_ROWS, without_footer, without_leading_total
from bateia.files.frames import as_polars
from bateia.files.layout import with_row_names_headed
from bateia.files.opening import display_name, is_address, open_bytes, text_blocks, whole_content
from bateia.files.records import json_blocks, numbered, parquet_blocks
from bateia.files.summaries import without_inner_summaries
from bateia.files.table import FileOptions, Origin, Table, is_text

if TYPE_CHECKING:
    import pandas

Source: TypeAlias = "str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | pandas.DataFrame"

_MARKUP = re.compile(r"<(\?xml|gexf|!doctype|html)\b", re.I)
# A cell of a CSV may start like this too.
_FRAGMENT = re.compile(r"<(head|body|meta|table|div|style|section|main|h\d|p)\b|<!--", re.I)


def read_table(source: Source, *, max_rows: int | None = None, **options: Unpack[FileOptions]) -> Table:
    """Read a whole table from a file, an http(s) address, `-` for standard input, or a Polars or pandas frame."""
    origin = origin_of(source, options)
    origin.is_held, origin.max_rows = True, max_rows
    blocks, rows = [], 0
    for block in tidied(_source_blocks(source, origin), origin):
        blocks.append(block)
        rows += block.frame.height
        limits.check_size(origin.name, rows=rows, max_rows=max_rows)
    return _joined(blocks)


def _joined(blocks: list[Table]) -> Table:
    if len(blocks) == 1:
        return blocks[0]
    frame = pl.concat((block.frame for block in blocks), how="diagonal_relaxed")
    return Table(frame, pl.concat(block.lines for block in blocks), blocks[0].origin)


def read_blocks(source: Source, **options: Unpack[FileOptions]) -> Iterator[Table]:
    """Yield a table a block of rows at a time, holding only a few blocks. There is always at least one row.

    What was left out is counted in the blocks' shared `origin.notes` once the last has been taken.
    """
    origin = origin_of(source, options)
    yield from tidied(_source_blocks(source, origin), origin)


def origin_of(source: Source, options: FileOptions) -> Origin:
    _check(options)
    return Origin(display_name(os.fspath(source)) if isinstance(source, str | os.PathLike) else "The frame", options)


def tidied(blocks: Iterator[Table], origin: Origin, *, may_be_empty: bool = False) -> Iterator[Table]:
    """The blocks without their empty rows, repeated headers, totals and footers."""
    held, is_top, is_joined = None, not may_be_empty, False
    progress.update(f"Reading {origin.title}")
    for block in blocks:
        block = without_inner_summaries(without_empty_rows(block, held))
        if held is not None and block.frame.height <= MOST_FOOTER_ROWS < held.frame.height and not is_joined:
            held, is_joined = _joined([held, block]), True  # A footer is judged with the rows above it.
        elif block.frame.height:
            if held is not None:
                yield without_leading_total(held) if is_top else held
                is_top = False
            held, is_joined = block, False
    if held is None and not may_be_empty:
        raise InputError(f"{origin.name} has no rows of data.")
    if held is not None and (last := without_footer(held, is_whole=is_top)).frame.height:
        yield without_leading_total(last) if is_top else last
    origin.open_group = None
    progress.update("Working")
    origin.notes += _counted_oddities(origin)


def _counted_oddities(origin: Origin) -> list[str]:
    left_out = [
        (len(origin.preamble), "line", " above the table"),
        (origin.comment_rows, "comment line", ""),
        (origin.empty_rows, "empty row", ""),
        *((count, noun, "") for noun, count in origin.summary_rows.items()),
    ]
    kept = [(origin.marked_rows, "starting with #"), (origin.multiline_rows, "with a quoted cell of several lines")]
    kept.append((origin.kept_labels.total(), "with a label such as Total, which --totals drop would leave out"))
    return [
        *(f"Left out of {origin.title}: {counted(count, noun)}{where}." for count, noun, where in left_out if count),
        *(f"Read as data from {origin.title}: {counted(count, 'row')} {what}." for count, what in kept if count),
    ]


def _check(options: FileOptions) -> None:
    if unknown := options.keys() - FileOptions.__optional_keys__:
        raise TypeError(f"Unexpected keyword argument {unknown.pop()!r}.")
    separator = options.get("separator") or ","
    if separator not in ("tab", "space") and (len(separator.encode()) != 1 or separator in '"\r\n'):
        raise InputError(f"--separator cannot be {separator!r}. Give one character, tab or space.")
    require_choice(options.get("decimal") or "point", ("point", "comma"), "--decimal")
    require_choice(options.get("totals") or "keep", ("keep", "drop"), "--totals")
    require_choice(options.get("date_order") or "dmy", ("dmy", "mdy", "ymd"), "--date-order")


def _source_blocks(source: Source, origin: Origin) -> Iterator[Table]:
    if not isinstance(source, str | os.PathLike):
        frame = as_polars(source, origin)
        if not is_text(frame):  # Its maker has seen to its rows.
            origin.options = origin.options | {"totals": origin.options.get("totals") or "keep"}
        yield numbered(frame, 1, origin)
        return
    path = os.fspath(source)
    with open_bytes(path, rewinds=origin.is_held) as stream:
        if origin.is_held and _is_on_disk(path):
            limits.check_size(origin.name, size=Path(path).stat().st_size)
        blocks = stream_blocks(stream, path, origin)
        yield from limits.bounded(blocks, stream) if origin.is_held else blocks


def _is_on_disk(path: str) -> bool:
    return path != "-" and not is_address(path) and Path(path).is_file()


def stream_blocks(stream: io.BufferedReader, path: str, origin: Origin) -> Iterator[Table]:
    """The blocks of a file that is open already, whatever its format."""
    magic = stream.peek(4)[:4]
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from bateia.files.workbook import read_sheet

        yield from filter(None, [read_sheet(whole_content(stream, origin.name), origin)])
    elif magic == b"PAR1":
        is_plain = isinstance(stream, io.BufferedReader) and stream.seekable() and _is_on_disk(path)
        yield from parquet_blocks(Path(path) if is_plain else whole_content(stream, origin.name), origin)
    else:
        yield from _text_file_blocks(text_blocks(stream, origin.name), origin)


def _text_file_blocks(texts: Iterator[str], origin: Origin) -> Iterator[Table]:
    first = next(texts, "")
    opening = first[:2000].lstrip()
    if _MARKUP.match(opening) or (_FRAGMENT.match(opening) and re.search(r"(?i)<(table|html|body)\b", first)):
        if opening.startswith(("<?xml", "<gexf")) and "<html" not in opening.lower():
            raise InputError(f"{origin.name} is XML, not a table. Save it as CSV, xlsx or Parquet.")
        from bateia.files.webpage import read_page

        yield from filter(None, [read_page(chain([first], texts), origin)])
    elif opening.startswith(('{"', '{ "', "{\n", "[{", "[\n")):
        yield from json_blocks(chain([first], texts), origin)
    else:
        if origin.options.get("header") is not False and (headed := with_row_names_headed(first)):
            first = headed
            origin.notes.append(
                f"The header of {origin.title} is one name short, so column 1 holds row names, as in R."
            )
        yield from delimited_blocks(chain([first], texts), origin)


def without_empty_rows(block: Table, previous: Table | None = None) -> Table:
    if not block.frame.width or 0 in block.frame.null_count().row(0):
        return block
    filled = block.frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    if block.frame.width == 1 and block.frame.dtypes != [pl.String] and filled.any():
        return block
    if block.frame.width == 1 and not block.origin.comment_rows and not _is_double_spaced(filled):
        # In a single column, an empty row between values is a missing value.
        filled = filled.cum_max(reverse=True) & (filled.cum_max() | (previous is not None))
    block.origin.empty_rows += len(filled) - int(filled.sum())
    return block.filter(filled)


def _is_double_spaced(filled: pl.Series) -> bool:
    return filled.sum() > 2 and not filled[0] and not (filled & filled.shift()).any()
