"""Table cells as people read them, on the page and on a terminal."""

import re
from datetime import datetime

import polars as pl

from bateia.core.words import rounded

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def shown_column(values: pl.Series) -> list[str]:
    cells = values.to_list()
    if values.dtype.is_float():
        # Where rounding would make different values look alike, as with large times, show every digit.
        large = {cell for cell in cells if cell is not None and abs(cell) >= 1e8}
        if len(set(map(rounded, large))) < len(large):
            return ["" if cell is None else repr(cell) for cell in cells]
    return [_shown(cell) for cell in cells]


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that it cannot steer a terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def _shown(cell: object) -> str:
    if cell is None:
        return ""
    if isinstance(cell, float):
        return rounded(cell)
    if isinstance(cell, datetime):
        return cell.isoformat(" ")
    return printable(str(cell))
