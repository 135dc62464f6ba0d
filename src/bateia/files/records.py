"""Formats whose rows come with names and types: Parquet and JSON Lines."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import polars as pl

from bateia.core.errors import InputError
from bateia.files import limits
from bateia.files.layout import distinct_names
from bateia.files.table import Origin, Table

_PARQUET_BLOCK_ROWS = 1_000_000
# Some damage makes Polars panic.
_DAMAGE = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


def parquet_blocks(content: Path | bytes, origin: Origin) -> Iterator[Table]:
    try:
        scan = pl.scan_parquet(content, glob=False)
        rows, width = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
        if origin.is_held:
            limits.check_size(origin.name, rows=rows, max_rows=origin.max_rows, cells=rows * width)
        step = max(min(_PARQUET_BLOCK_ROWS, 4 * limits.BLOCK_CELLS // max(width, 1)), 1)
        for start in range(0, rows, step):
            yield numbered(scan.slice(start, step).collect(), start + 1, origin)
    except _DAMAGE as error:
        raise InputError(f"{origin.name} is a damaged Parquet file: {error}") from error


def json_blocks(texts: Iterator[str], origin: Origin) -> Iterator[Table]:
    origin.row_word = "record"
    start = 1
    for content in map(str.encode, texts):
        try:
            lines = content.count(b"\n")
            for probed in (1000, None):  # Finding very many keys is slow, so the first records go first.
                schema = pl.scan_ndjson(content, infer_schema_length=probed).collect_schema()
                if lines * _fields(pl.Struct(schema)) > 4 * limits.BLOCK_CELLS:
                    raise InputError(
                        f"The records of {origin.name} differ too much in their keys to make a table. "
                        "Give every record the same keys."
                    )
            table = numbered(pl.read_ndjson(content, schema=_in_written_order(schema, content)), start, origin)
        except _DAMAGE as error:
            reason = str(error).splitlines()[0][:200]
            raise InputError(f"{origin.name} is not JSON Lines, with one object on each line: {reason}") from error
        # Each block would otherwise settle types of its own.
        origin.stored_numbers |= {column.name for column in table.frame if column.dtype.is_numeric()}
        as_text = [table.text(column.name) for column in table.frame if not column.dtype.is_nested()]
        yield numbered(table.frame.with_columns(as_text), start, origin)
        start += table.frame.height


def numbered(frame: pl.DataFrame, first: int, origin: Origin) -> Table:
    """A frame as a table whose rows count from `first`."""
    frame = frame.clone()
    frame.columns = distinct_names(frame.columns)
    return Table(frame, pl.int_range(first, first + frame.height, eager=True), origin)


def _in_written_order(schema: pl.Schema, content: bytes) -> pl.Schema:
    """Polars shuffles the keys of a record that has many."""
    with suppress(ValueError, TypeError, RecursionError):
        first = json.loads(content.lstrip().partition(b"\n")[0])
        return pl.Schema({name: schema[name] for name in [*first, *schema] if name in schema})
    return schema


def _fields(dtype: object) -> int:
    if isinstance(dtype, pl.Struct):
        return sum(_fields(field.dtype) for field in dtype.fields)
    return _fields(dtype.inner) if isinstance(dtype, pl.List) else 1
