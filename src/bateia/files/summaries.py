"""Rows that are no observations: repeated headers, subtotals, totals, averages and the notes below a table."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import cast

import polars as pl

from bateia.core.errors import InputError, quoted
from bateia.files import layout
from bateia.files.numerals import MISSING, numbers
from bateia.files.table import Table

_TOTAL = re.compile(r"(?i)(grand |sub-?)?(totals?|totais|total geral|soma|sum)( \(.*\))?:?")
_AVERAGE = re.compile(r"(?i)(league |overall )?(average|avg|mean|m[eé]dia( geral)?):?")
_NOTE = re.compile(
    r"(?i)(sources?|fontes?|notes?|notas?|obs\.?|legenda?) ?:|(generated|exported|printed|gerado|exportado|provided) "
    r"(on|at|by|from|em|por)\b|\(?\d+ (rows?|linhas?|records?|registros?)\b|\*+ |©|```$"
)
_AMOUNT = re.compile(r"[-+(]?(\w{0,2}[$€£] ?)?[-+]?[\d.,'\s]+([eE][-+]?\d+)?[%)]?|[\d:]+")
_RULE = re.compile(r":?[-=]+:?")
_PLAIN = re.compile(r"-?[0-9]+(?:[.,]([0-9]+))?")
MOST_FOOTER_ROWS = 30
_FEWEST_ROWS = 2
_PROBED_SUBTOTALS = 20
_PROBED_COLUMNS = 50

Cells = Sequence[str | None]


def without_inner_summaries(block: Table) -> Table:
    """Leave out the header where it recurs, as in joined files, a line of dashes below it, and subtotals."""
    frame, origin = block.frame, block.origin
    if frame.width < 2 or any(dtype != pl.String for dtype in frame.dtypes):
        return block
    dropped = {"repeated header": _repeated_headers(block) if origin.has_header else [], "subtotal": _subtotals(block)}
    if frame.height > 1 and len(first := _filled(frame.row(0))) > 1 and all(map(_RULE.fullmatch, first)):
        dropped["dashed line"] = [0]
    if not any(dropped.values()):
        return block
    origin.summary_rows.update({noun: len(rows) for noun, rows in dropped.items()})
    kept = ~pl.int_range(frame.height, eager=True).is_in([row for rows in dropped.values() for row in rows])
    return block.filter(kept)


def without_footer(block: Table, *, is_whole: bool) -> Table:
    """Leave out the totals and notes that end a table. A row goes only on evidence, or below one that has some."""
    frame, origin = block.frame, block.origin
    if any(dtype != pl.String for dtype in frame.dtypes):
        return block
    start = frame.height
    while start > max(frame.height - MOST_FOOTER_ROWS, _FEWEST_ROWS * is_whole) and _may_be_footer(frame, start - 1):
        start -= 1
    first = next((row for row in range(start, frame.height) if _is_footer(block, start, row, is_whole)), frame.height)
    for row in range(start, first):
        if _TOTAL.fullmatch(label := _filled(frame.row(row))[0]):
            place = f"{origin.row_word} {block.lines[row]}"
            origin.notes.append(f"Kept as data in {origin.title}: {quoted(label)} in {place}, which may be a name.")
    if is_whole and first > 2 * _FEWEST_ROWS and _is_unlabelled_total(frame.head(first - 1), frame.row(first - 1)):
        first -= 1
    for row in range(first, frame.height):
        label, place = _filled(frame.row(row))[0], f"{origin.row_word} {block.lines[row]}"
        is_total = _TOTAL.fullmatch(label) or _AMOUNT.fullmatch(label)
        origin.notes.append(f"Left out of {origin.title}: {'the totals' if is_total else quoted(label)} in {place}.")
    return Table(frame.head(first), block.lines.head(first), origin)


def _repeated_headers(block: Table) -> list[int]:
    frame = block.frame
    rows = (frame[:, 1] == frame.columns[1]).arg_true()
    found = [
        row
        for row, cells in zip(rows, frame[rows].iter_rows(), strict=True)
        if layout.distinct_names([(cell or "").removeprefix("\ufeff") for cell in cells]) == frame.columns
    ]
    # Under the names A, B and C, a row of the grades A, B and C is data.
    is_usual = ((column == column.name).sum() > len(found) for column in frame)
    return [] if found and all(is_usual) else found


def _subtotals(block: Table) -> list[int]:
    """Rows of amounts labelled `Subtotal`, or `North Total` below the rows of `North`. A bare `Total` may be data."""
    found: set[int] = set()
    for labels in block.frame[:, : 1 + block.frame[:, 0].has_nulls()]:
        if len(labels.head(1000).cast(pl.Int64, strict=False).drop_nulls()) == 1000:
            continue  # Long tables of numbers are not searched.
        for row in labels.str.contains_any(["otal", "OTAL"]).arg_true():
            label = str(labels[row]).casefold()
            group = (labels[max(row - 1000, 0) : row].last(ignore_nulls=True) or "").casefold()  # type: ignore[union-attr]
            is_named = label.replace("-", "").startswith("subtotal") or label in (f"{group} total", f"total {group}")
            if is_named and _are_amounts(_filled(block.frame.row(row))[1:]):
                found.add(row)
    rows = sorted(found)
    # These words are also names, as in `Subtotal gastrectomy` or `Total fat`, so the numbers must bear them out.
    votes = [_sums_up_group(block, above + 1, row) for above, row in pairwise([-1, *rows[:_PROBED_SUBTOTALS]])]
    return rows if block.origin.summary_rows["subtotal"] or 2 * sum(votes) > len(votes) else []


def _sums_up_group(block: Table, start: int, row: int) -> bool:
    """Whether a row sums those from `start`, or those of the label above it, or lacks a cell that they all have."""
    above, cells = block.frame[start:row], block.frame.row(row)
    if not above.height:
        return False
    last_run = int(above[:, 0].forward_fill().rle().struct.field("len")[-1])
    adds_up = [
        stated != 0 and any(_is_sum(stated, part) for part in (values, values.tail(last_run)))
        for stated, values in _amounts(block, above, cells)
    ]
    return 2 * sum(adds_up) >= len(adds_up) or _has_gap(above, cells)


def _may_be_footer(frame: pl.DataFrame, row: int) -> bool:
    label, *others = _filled(frame.row(row)) or [""]
    if _TOTAL.fullmatch(label) or _AVERAGE.fullmatch(label):
        return _are_amounts(others) and frame.width > 1
    return bool(_NOTE.match(label)) or (bool(label) and not others and frame.width > 1 and not layout.is_value(label))


def _is_footer(block: Table, start: int, row: int, is_whole: bool) -> bool:
    body, cells = block.frame.head(start), block.frame.row(row)
    label = _filled(cells)[0]
    labels = body[:, cells.index(label)]
    if (labels == label).any():
        return False  # A name like any other.
    is_out_of_place = layout.mostly_values(labels.tail(20).fill_null("").to_list())
    if _TOTAL.fullmatch(label):
        is_name = label.casefold() in ("total", "soma", "sum") and not is_out_of_place and not _has_gap(body, cells)
        return not is_name or _may_be_totals(block, body, cells, is_whole)
    if _AVERAGE.fullmatch(label):
        means = list(_matches(body, cells, "mean"))
        # Media is also a line of business, and one small number often equals a rounded mean.
        is_plain = label.casefold() != "media"
        return is_out_of_place or (is_plain and _has_gap(body, cells)) or 2 * sum(means) > len(means)
    if _NOTE.match(label):
        filled = _filled(cells)
        return is_out_of_place or (len(filled) < len(cells) and sum(map(layout.is_value, filled)) < 2)
    lines = block.lines[max(row - 3, 0) : row + 1].diff().to_list()
    is_set_apart = len(lines) > 2 and lines[-1] > lines[-2] == 1
    return " " in label and (is_set_apart or is_out_of_place)


def _may_be_totals(block: Table, body: pl.DataFrame, cells: Cells, is_whole: bool) -> bool:
    """Whether a row's numbers could sum up those above it. Those of a firm called Total seldom could."""
    are_rates = True
    for stated, values in _amounts(block, body, cells):
        # A total may also count rows that are not listed, or not in this block.
        exceeds = stated > values.sum() if (values >= 0).all() else not is_whole
        if (exceeds or _is_sum(stated, values)) and (values != 0).sum() > 1:
            return True
        is_central = abs(stated - cast(float, values.mean())) <= cast(float, values.std() or 0) / 2
        are_rates &= is_central and (values % 1 != 0).any()
    return are_rates


def _amounts(block: Table, body: pl.DataFrame, cells: Cells) -> Iterator[tuple[float, pl.Series]]:
    """Each number in a row with the numbers above it, however they are written."""
    filled = [(cell, column) for cell, column in zip(cells, body, strict=True) if cell]
    for cell, column in filled[1:_PROBED_COLUMNS]:
        text = pl.concat([column, pl.Series([cell])]).to_frame()
        with suppress(InputError):
            origin = replace(block.origin, conventions={})
            values = numbers(Table(text, pl.int_range(text.height, eager=True), origin), column.name)
            if values[-1] is not None and values.count() > 1:
                yield values[-1], values.head(-1)


def _is_sum(stated: float, values: pl.Series) -> bool:
    """Up to what the rounding of the parts explains."""
    return abs(stated - float(values.sum())) <= 0.02 * abs(stated)


def _is_unlabelled_total(body: pl.DataFrame, cells: Cells) -> bool:
    """Whether a row has nothing but the sums of the columns above it."""
    filled = _filled(cells)
    # Centred columns sum to zero, and a row of zeros is then just their centre.
    if not all(map(_PLAIN.fullmatch, filled)) or not "".join(filled).strip("0.,-"):
        return False
    # One or two sums may be chance, unless the row also lacks what every other row has.
    return (len(filled) > 2 or _has_gap(body, cells)) and all(_matches(body, cells))


def _has_gap(body: pl.DataFrame, cells: Cells) -> bool:
    return any(cell is None and not column.has_nulls() for cell, column in zip(cells, body, strict=True))


def _matches(body: pl.DataFrame, cells: Cells, statistic: str = "sum") -> Iterator[bool]:
    """For each plain number in a row, whether it is that statistic of its column, to the digits that it shows."""
    for cell, column in zip(cells, body, strict=True):
        if cell and (shown := _PLAIN.fullmatch(cell)):
            stated = float(cell.replace(",", "."))
            head = column.head(1000).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            if statistic == "sum" and (head >= 0).all() and head.sum() > stated + 1:
                yield False  # Spares reading the whole of most columns.
                continue
            values = column.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            slack = 0.5001 * 10.0 ** -len(shown[1] or "") + 1e-12 * abs(stated)
            is_telling = (values != 0).sum() > 2 or statistic == "mean"
            yield bool(is_telling and values.count() and abs(getattr(values, statistic)() - stated) <= slack)


def _filled(cells: Cells) -> list[str]:
    return [cell for cell in cells if cell]


def _are_amounts(cells: Sequence[str]) -> bool:
    return all(_AMOUNT.fullmatch(cell) or re.match(MISSING, cell) for cell in cells)
