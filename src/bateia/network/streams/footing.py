"""The totals and notes of a log whose end is not known until it comes."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import replace

import polars as pl

from bateia.core.errors import InputError
from bateia.files import Table
from bateia.files.footers import footer_start, without_footer, without_leading_total

_ROWS_TO_JUDGE_BY = 1000


def without_totals(blocks: Iterable[Table]) -> Iterator[Table]:
    """Each block at once, but for last rows that would be a footer if the log ended there. Those wait for the next."""
    recent, held = None, 0
    for block in blocks:
        if block.frame.height:
            if recent is None:
                recent = block = without_leading_total(block)
            else:
                recent = _joined(_rows(recent, max(0, recent.frame.height - _ROWS_TO_JUDGE_BY)), block)
            first = recent.frame.height - block.frame.height - held
            stop = max(first, _end_of_events(recent))
            block, held = _rows(recent, first, stop), recent.frame.height - stop
        yield block
    if recent is not None and held:
        yield _rows(without_footer(recent, is_whole=False), recent.frame.height - held)


def _end_of_events(table: Table) -> int:
    start = footer_start(table.frame, keeps=table.origin.options.get("totals") == "keep")
    if start == table.frame.height:
        return start
    try:
        return max(start, without_footer(replace(table, origin=deepcopy(table.origin)), is_whole=False).frame.height)
    except InputError:  # It would take --totals to tell, unless more rows follow.
        return start


def _rows(table: Table, first: int, stop: int | None = None) -> Table:
    return Table(table.frame[first:stop], table.lines[first:stop], table.origin)


def _joined(above: Table, below: Table) -> Table:
    frame = pl.concat([above.frame, below.frame], how="diagonal_relaxed", rechunk=True)
    return Table(frame, pl.concat([above.lines, below.lines], rechunk=True), below.origin)
