"""Refusing a table that is too large to hold, before the memory is spent."""

import io
from collections.abc import Iterator

import numpy as np

from bateia.core import progress
from bateia.core.errors import InputError
from bateia.files.table import Table

MOST_CELLS = 300_000_000
MOST_BYTES = 4 << 30
# What a block may hold, however few bytes its empty cells take in the file.
BLOCK_CELLS = 16_000_000
# Smaller tables are not worth a second pass.
_UNMEASURED_BYTES = 128 << 20


def check_size(name: str, *, rows: int = 0, max_rows: int | None = None, cells: int = 0, size: int = 0) -> None:
    for amount, most, unit in (rows, max_rows, "rows"), (cells, MOST_CELLS, "cells"), (size, MOST_BYTES, "bytes"):
        if most is not None and amount > most:
            raise InputError(f"{name} has over {most:,} {unit}, the limit. Split it into parts.")


def bounded(blocks: Iterator[Table], stream: io.BufferedReader) -> Iterator[Table]:
    """The blocks that are read from `stream`. Once they prove many, its lines are counted before any more are held."""
    rows, size, is_measured = 0, 0, False
    columns: set[str] = set()
    for block in blocks:
        origin, frame = block.origin, block.frame
        columns.update(frame.columns)
        rows += frame.height
        size += int(frame.estimated_size())
        cells = rows * len(columns)
        check_size(origin.name, cells=cells, size=size)
        yield block
        # Formats that have no lines state their size, and are checked by it.
        if not is_measured and origin.row_word != "row" and 16 * cells + stream.tell() > _UNMEASURED_BYTES:
            is_measured, filled = True, rows - origin.empty_rows - origin.comment_rows
            for growth, length in _growth(stream, origin.title):
                check_size(origin.name, rows=int(filled * growth), max_rows=origin.max_rows)
                check_size(origin.name, cells=int(cells * growth), size=length)


def _growth(stream: io.BufferedReader, title: str) -> Iterator[tuple[float, int]]:
    """While passing over the rest: how many times the lines read so far there are, and how many bytes."""
    place, lines = stream.tell(), 0
    stream.seek(0)
    while piece := stream.read(min(place - stream.tell(), 1 << 20)):
        lines += _line_ends(piece)
    read = max(lines, 1)
    while piece := stream.read(1 << 20):
        progress.update(f"Counting the lines of {title}")
        lines += _line_ends(piece)
        yield lines / read, stream.tell()
    stream.seek(place)
    progress.update(f"Reading {title}")


def _line_ends(piece: bytes) -> int:
    codes = np.frombuffer(piece, np.uint8)
    return max(int(np.count_nonzero(codes == end)) for end in b"\n\r")
