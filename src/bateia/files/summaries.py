"""Rows within a table that are no observations: repeated headers, a line of dashes, and subtotals."""

import re
from itertools import pairwise

import polars as pl

from bateia.files import layout
from bateia.files.footers import footer_start
from bateia.files.sums import AMOUNT_OR_GAP, Amount, Cells, amounts, ask, cells_of, gaps
from bateia.files.table import Origin, Table, is_text

_RULE = re.compile(r":?[-=]+:?")
_PROBED_SUBTOTALS = 10
_CARRIED_ROWS = 1000


def without_inner_summaries(block: Table) -> Table:
    """Leave out the header where it recurs, as in joined files, a line of dashes below it, and subtotals."""
    frame, origin = block.frame, block.origin
    if frame.width < 2 or not frame.height:
        return block
    if is_text(frame):
        first = list(filter(None, frame.row(0)))
        if frame.height > 1 and len(first) > 1 and all(map(_RULE.fullmatch, first)):
            block = _without(block, [0], "dashed line")
        block = _without(block, _repeated_headers(block.frame) if origin.has_header else [], "repeated header")
    return block if origin.options.get("totals") == "keep" else _without_subtotals(block)


def _without(block: Table, rows: list[int], noun: str) -> Table:
    if not rows:
        return block
    block.origin.summary_rows[noun] += len(rows)
    return block.filter(~pl.int_range(block.frame.height, eager=True).is_in(rows))


def _repeated_headers(frame: pl.DataFrame) -> list[int]:
    is_named = frame.to_series(1) == frame.columns[1]
    if not is_named.any():
        return []
    rows = is_named.arg_true()
    found = [
        row
        for row, cells in zip(rows, frame[rows].iter_rows(), strict=True)
        if layout.distinct_names([(cell or "").removeprefix("\ufeff") for cell in cells]) == frame.columns
    ]
    # Under the names A, B and C, a row of the grades A, B and C is data.
    is_usual = ((column == column.name).sum() > len(found) for column in frame)
    return [] if found and all(is_usual) else found


def _without_subtotals(block: Table) -> Table:
    """The words are also names, as in `Subtotal gastrectomy` or `Total fat`, so the numbers must bear them out."""
    origin, carried = block.origin, block.origin.open_group
    frame = block.frame if carried is None or carried.schema != block.frame.schema else carried.vstack(block.frame)
    first = frame.height - block.frame.height
    kinds = _labelled_rows(frame) if origin.may_mention_total else {}
    bounds = sorted({row for rows in kinds.values() for row in rows})
    starts = {row: above + 1 for above, row in pairwise([-1, *bounds])}
    dropped = []
    for (is_bare, column), rows in kinds.items():
        kind = "total" if is_bare else "subtotal"
        is_known = origin.options.get("totals") == "drop" or kind in origin.dropped_labels
        if is_bare and not is_known and rows[0] == rows[-1] >= footer_start(frame):
            continue  # It may end the table.
        groups = [(frame[starts[row] : row], cells_of(frame, row)) for row in rows[:_PROBED_SUBTOTALS]]
        if is_known or _are_subtotals(groups, column, origin, is_bare=is_bare):
            if rows[0] < first or (origin.kept_labels[kind] and not is_known):
                ask(block, max(rows[-1] - first, 0))  # An earlier block's have been taken for data.
            origin.dropped_labels.add(kind)
            dropped += rows
        else:
            origin.kept_labels[kind] += sum(row >= first for row in rows)
    group = frame.slice(max(max(dropped, default=-1) + 1, frame.height - _CARRIED_ROWS))
    origin.open_group = group if carried is None else group.rechunk()
    return _without(block, sorted({row - first for row in dropped}), "subtotal")


def _labelled_rows(frame: pl.DataFrame) -> dict[tuple[bool, int], list[int]]:
    """Rows of amounts, by whether their label is a bare `Total`, and by its column.

    The other labels are `Subtotal`, and `North Total` below the rows of `North`.
    """
    found = {}
    for column in range(2):
        labels = frame.to_series(column)
        if labels.dtype != pl.String or not (has_word := labels.str.contains("otal|OTAL")).any():
            continue
        label, group = pl.nth(column).str.to_lowercase(), pl.nth(column).forward_fill().shift().str.to_lowercase()
        after = [name for name, dtype in list(frame.schema.items())[column + 1 :] if dtype == pl.String]
        is_candidate = pl.all_horizontal(
            has_word,
            pl.col(after).str.contains(AMOUNT_OR_GAP).fill_null(True),
            pl.any_horizontal(pl.nth(range(column + 1, frame.width)).is_not_null(), False),
        )
        is_named = label.str.contains("^sub-?total") | (label == group + " total") | (label == "total " + group)
        for is_bare, is_kind in (False, is_named), (True, label.is_in(["total", "total:"])):
            if rows := frame.select(is_candidate & is_kind).to_series().arg_true().to_list():
                found[is_bare, column] = rows
    return found


def _are_subtotals(groups: list[tuple[pl.DataFrame, Cells]], column: int, origin: Origin, *, is_bare: bool) -> bool:
    """Whether most of the rows add up the group above them, or lack a cell that its rows have."""
    filled = [(above, cells) for above, cells in groups if above.height]
    # In official statistics, Total is a category beside Men and Women, which recur with it.
    if is_bare and len(filled) > 1 and len({above[-1, column] for above, _ in filled}) == 1:
        return all(gaps(*group) for group in filled)
    votes = 0
    for above, cells in filled:
        last_run = int(above.to_series().forward_fill().rle().struct.field("len")[-1])
        adds_up = [_adds_up(amount, last_run) for amount in amounts(above, cells, origin, column + 1)]
        if is_bare:
            votes += any(adds_up) and 2 * sum(adds_up) + gaps(above, cells) > len(adds_up)
        else:
            votes += 2 * sum(adds_up) >= len(adds_up) or gaps(above, cells) > 0
    return 2 * votes > len(groups)


def _adds_up(amount: Amount, last_run: int) -> bool:
    """To all the rows since the last subtotal, or to those of the label just above."""
    of_run = amount._replace(values=amount.values.tail(last_run))
    return amount.is_sum(0.02) or of_run.is_sum(0.02) or amount.outweighs_many()
