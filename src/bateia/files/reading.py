"""The one reader of tables, whatever their format."""

import io
import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import polars as pl

from bateia.core import progress
from bateia.core.errors import InputError, require_choice
from bateia.core.words import counted
from bateia.files.delimited import delimited_blocks
from bateia.files.layout import distinct_names
from bateia.files.opening import display_name, open_bytes, text_blocks
from bateia.files.table import FileOptions, Origin, Table

if TYPE_CHECKING:
    import pandas

Source: TypeAlias = "str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | pandas.DataFrame"

_PARQUET_BLOCK_ROWS = 1_000_000
_TOTAL = r"(?i)^(grand |sub)?(total|totals|totais|total geral|soma|sum):?$"


def read_table(source: Source, *, max_rows: int | None = None, **options: Unpack[FileOptions]) -> Table:
    """Read a whole table from a file, `-` for standard input, or a Polars or pandas frame."""
    blocks, rows = [], 0
    for block in read_blocks(source, **options):
        blocks.append(block)
        rows += block.frame.height
        if max_rows is not None and rows > max_rows:
            raise InputError(f"{block.origin.name} has over {max_rows:,} rows, the limit. Split it into parts.")
    frame = pl.concat((block.frame for block in blocks), how="diagonal_relaxed", rechunk=True)
    return Table(frame, pl.concat(block.lines for block in blocks), blocks[0].origin)


def read_blocks(source: Source, **options: Unpack[FileOptions]) -> Iterator[Table]:
    """Yield a table a block of rows at a time, holding only a few blocks. There is always at least one row.

    What was left out is counted in the blocks' shared `origin.notes` once the last has been taken.
    """
    _check(options)
    if isinstance(source, str | os.PathLike):
        origin = Origin(display_name(os.fspath(source)), options)
        blocks = _file_blocks(os.fspath(source), origin)
    else:
        origin = Origin("The frame", options)
        blocks = iter([_numbered(_as_polars(source, origin), 1, origin)])
    held = None
    progress.update(f"Reading {origin.title}")
    for block in blocks:
        block = _without_empty_rows(block)
        if block.frame.height:
            if held is not None:
                yield held
            held = block
    if held is None:
        raise InputError(f"{origin.name} has no rows of data.")
    yield _without_total(held)
    progress.update("Working")
    origin.notes += _counted_oddities(origin)


def _counted_oddities(origin: Origin) -> list[str]:
    left_out = [
        (len(origin.preamble), "line", " above the table"),
        (origin.comment_rows, "comment line", ""),
        (origin.empty_rows, "empty row", ""),
    ]
    kept = [(origin.marked_rows, "starting with #"), (origin.multiline_rows, "with a quoted cell of several lines")]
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
    require_choice(options.get("date_order") or "dmy", ("dmy", "mdy", "ymd"), "--date-order")


def _file_blocks(path: str, origin: Origin) -> Iterator[Table]:
    with open_bytes(path) as stream:
        magic = stream.peek(4)[:4]
        if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            from bateia.files.workbook import read_sheet

            yield from filter(None, [read_sheet(stream.read(), origin)])
        elif magic == b"PAR1":
            on_disk = isinstance(stream, io.BufferedReader) and path != "-" and stream.seekable()
            yield from _parquet_blocks(Path(path) if on_disk else stream.read(), origin)
        else:
            texts = text_blocks(stream, origin.name)
            first = next(texts, "")
            opening = first[:100].lstrip()
            if opening.startswith(("<?xml", "<gexf", "<!DOCTYPE", "<!doctype", "<html")):
                raise InputError(f"{origin.name} is XML or HTML, not a table. Save it as CSV, xlsx or Parquet.")
            is_json = opening.startswith(('{"', '{ "', "{\n", "[{", "[\n"))
            yield from (_json_blocks if is_json else delimited_blocks)(chain([first], texts), origin)


def _parquet_blocks(content: Path | bytes, origin: Origin) -> Iterator[Table]:
    try:
        scan = pl.scan_parquet(content, glob=False)
        for start in range(0, scan.select(pl.len()).collect().item(), _PARQUET_BLOCK_ROWS):
            yield _numbered(scan.slice(start, _PARQUET_BLOCK_ROWS).collect(), start + 1, origin)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{origin.name} is a damaged Parquet file: {error}") from error


def _json_blocks(texts: Iterator[str], origin: Origin) -> Iterator[Table]:
    origin.row_word = "record"
    start = 1
    for text in texts:
        try:
            frame = pl.read_ndjson(text.encode(), infer_schema_length=None)
        except pl.exceptions.PolarsError as error:
            reason = str(error).splitlines()[0][:200]
            raise InputError(f"{origin.name} is not JSON Lines, with one object on each line: {reason}") from error
        # Each block would otherwise settle types of its own.
        table = _numbered(frame, start, origin)
        as_text = [table.text(column.name) for column in frame if not column.dtype.is_nested()]
        yield _numbered(frame.with_columns(as_text), start, origin)
        start += frame.height


def _as_polars(frame: Any, origin: Origin) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if not type(frame).__module__.startswith("pandas") and not hasattr(frame, "iloc"):
        raise TypeError(f"Expected a path or a Polars or pandas frame, not {type(frame).__name__}.")
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    origin.has_header = list(frame.columns) != list(range(frame.shape[1]))
    names = distinct_names([str(name) if origin.has_header else "" for name in frame.columns])
    # Column by column, because Polars' own conversion needs pyarrow.
    return pl.DataFrame({name: _from_pandas(frame.iloc[:, position]) for position, name in enumerate(names)})


def _from_pandas(values: Any) -> pl.Series:
    if zone := getattr(values.dtype, "tz", None):
        utc = _from_pandas(values.dt.tz_convert(None)).dt.replace_time_zone("UTC")
        return utc.dt.convert_time_zone(getattr(zone, "key", None) or getattr(zone, "zone", None) or "UTC")
    if str(values.dtype) == "category" and values.cat.categories.dtype.kind in "iu":
        return _from_pandas(values.astype("string")).cast(pl.Categorical)
    array = values.to_numpy()
    if array.dtype.kind in "mM" and array.dtype.name.endswith("[s]"):
        array = array.astype(array.dtype.name.replace("[s]", "[ms]"))
    if array.dtype.kind != "O" and not (values.dtype.kind in "iu" and values.hasnans):
        return pl.Series(array, nan_to_null=True)
    cells = values.to_numpy(dtype=object, na_value=None).tolist()
    series = pl.Series(cells, strict=False)
    return pl.Series([None if cell is None else str(cell) for cell in cells]) if series.dtype == pl.Object else series


def _numbered(frame: pl.DataFrame, first: int, origin: Origin) -> Table:
    return Table(frame, pl.int_range(first, first + frame.height, eager=True), origin)


def _without_empty_rows(block: Table) -> Table:
    if not block.frame.width or not all(column.has_nulls() for column in block.frame):
        return block
    filled = block.frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    block.origin.empty_rows += len(filled) - int(filled.sum())
    return Table(block.frame.filter(filled), block.lines.filter(filled), block.origin)


def _without_total(block: Table) -> Table:
    """Leave out a last row that reads 'Total' and has no other text, since it is no observation."""
    last = block.frame.tail(1)
    if block.frame.height < 3 or any(column.dtype != pl.String for column in last):
        return block
    cells = pl.Series(last.row(0), dtype=pl.String).drop_nulls()
    if not cells.str.contains(_TOTAL)[0] or not cells[1:].str.contains(r"^[-+]?[\d.,\s]+$").all():
        return block
    label = next(column for column in block.frame if column[-1] is not None)
    if (label == cells[0]).sum() > 1:
        return block  # A name like any other.
    origin = block.origin
    origin.notes.append(f"Left out of {origin.title}: the totals in {origin.row_word} {block.lines[-1]}.")
    return Table(block.frame.head(-1), block.lines.head(-1), origin)
