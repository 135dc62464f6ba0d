"""The totals and averages of a whole table, and the notes below it."""

import re
from itertools import islice
from typing import cast

import polars as pl

from bateia.core.errors import quoted
from bateia.files import layout
from bateia.files.sums import (
    AMOUNT,
    AMOUNT_OR_GAP,
    BARE_TOTAL,
    PROBED_COLUMNS,
    Amount,
    Cells,
    amounts,
    ask,
    cells_of,
    gaps,
    is_number,
)
from bateia.files.table import Table, is_text

MOST_FOOTER_ROWS = 30
_TOTAL = re.compile(
    r"(?i)((grand |sub-?|team |squad )?(totals?|totais|total (geral|general|result)|soma|sum)|all|overall|todos|geral)"
    r"( \(.*\))?:?"
)
_AVERAGE = re.compile(r"(?i)(league |overall )?(average|avg|mean|m[eé]dia( geral)?):?")
_NOTE = re.compile(
    r"(?i)(sources?|fontes?|notes?|notas?|obs\.?|legenda?) ?:|(generated|exported|printed|gerado|exportado|provided) "
    r"(on|at|by|from|em|por)\b|\(?\d+ (rows?|linhas?|records?|registros?)\b|\*+ |©|```$"
)
_FEWEST_ROWS = 2
_FEWEST_SUMMED = 5


def without_footer(block: Table, *, is_whole: bool) -> Table:
    """Leave out the totals and notes that end a table. A row goes only on evidence, or below one that has some."""
    frame, keeps = block.frame, block.origin.options.get("totals") == "keep"
    start = max(footer_start(frame, keeps=keeps), min(_FEWEST_ROWS * is_whole, frame.height))
    first = next((row for row in range(start, frame.height) if _is_footer(block, start, row)), frame.height)
    if is_text(frame) and not keeps and first > _FEWEST_SUMMED and _is_unnamed_total(block, first - 1, is_whole):
        first -= 1
    for row in range(first, frame.height):
        _note(block, row)
    return block if first == frame.height else Table(frame.head(first), block.lines.head(first), block.origin)


def footer_start(frame: pl.DataFrame, *, keeps: bool = False) -> int:
    """The first of the last rows that all have the form of a total or a note."""
    start, top = frame.height, max(frame.height - MOST_FOOTER_ROWS, 0)
    while start > top and _may_be_footer(frame, start - 1, keeps):
        start -= 1
    return start


def without_leading_total(block: Table) -> Table:
    """Sorting, and many offices of statistics, put the total first."""
    frame, cells = block.frame, cells_of(block.frame, 0)
    _, label = _label(cells)
    if block.origin.options.get("totals") == "keep" or frame.height <= _FEWEST_ROWS:
        return block
    if not (_TOTAL.fullmatch(label) and _has_only_amounts(cells) and _is_total(block, frame[1:], 0)):
        return block
    _note(block, 0)
    return Table(frame[1:], block.lines[1:], block.origin)


def _note(block: Table, row: int) -> None:
    origin, (_, label) = block.origin, _label(cells_of(block.frame, row))
    what = "the totals" if _TOTAL.fullmatch(label) or re.match(AMOUNT, label) else quoted(label)
    origin.notes.append(f"Left out of {origin.title}: {what} in {origin.row_word} {block.lines[row]}.")


def _label(cells: Cells) -> tuple[int, str]:
    """A row's first cell and its column, or the second where that names a total, as after a row number."""
    filled = [(column, cell) for column, cell in enumerate(cells) if cell] or [(0, "")]
    return next((one for one in filled[:2] if _TOTAL.fullmatch(one[1]) or _AVERAGE.fullmatch(one[1])), filled[0])


def _has_only_amounts(cells: Cells) -> bool:
    return len(cells) > 1 and all(re.match(AMOUNT_OR_GAP, cell) for cell in cells[_label(cells)[0] + 1 :] if cell)


def _may_be_footer(frame: pl.DataFrame, row: int, keeps: bool) -> bool:
    cells = cells_of(frame, row)
    _, label = _label(cells)
    if _TOTAL.fullmatch(label) or _AVERAGE.fullmatch(label):
        return not keeps and _has_only_amounts(cells)
    is_alone = sum(map(bool, cells)) == 1 < len(cells) and not layout.is_value(label)
    return is_text(frame) and (bool(_NOTE.match(label)) or (is_alone and not keeps))


def _is_footer(block: Table, start: int, row: int) -> bool:
    body, cells = block.frame.head(start), cells_of(block.frame, row)
    column, label = _label(cells)
    if _TOTAL.fullmatch(label):
        return _is_total(block, body, row)
    if _AVERAGE.fullmatch(label):
        return _is_average(block, body, row)
    if _recurs(body, column, label):
        return False
    if _NOTE.match(label):
        filled = list(filter(None, cells))
        return _holds_values(body, column) or (len(filled) < len(cells) and sum(map(layout.is_value, filled)) < 2)
    lines = block.lines[max(row - 3, 0) : row + 1].diff().to_list()
    above = "".join(filter(None, cells_of(block.frame, row - 1)))
    is_set_apart = len(lines) > 2 and lines[-1] - above.count("\n") > lines[-2] == 1
    return " " in label and (is_set_apart or _holds_values(body, column))


def _is_total(block: Table, body: pl.DataFrame, row: int) -> bool:
    """Of a row with such a label. It raises unless the row plainly is one, or plainly is not."""
    cells = cells_of(block.frame, row)
    column, label = _label(cells)
    if block.origin.options.get("totals") == "drop":
        return True
    if _recurs(body, column, label):
        return False
    if not re.match(BARE_TOTAL, label) or _holds_values(body, column) or (lacked := gaps(body, cells)) > 1:
        return True
    found = list(amounts(body, cells, block.origin, column + 1))
    if _add_up(found) or (lacked and any(amount.reaches_sum() for amount in found)):
        return True
    if found and not lacked and all(0 <= one.stated < cast(float, one.values.min()) for one in found):
        return False
    return ask(block, row)


def _add_up(found: list[Amount]) -> bool:
    """Whether too many of the numbers are sums, or too long a one, for that to be chance."""
    sums = [one for one in found if (one.values != 0).sum() > 1 and (one.is_sum() or one.outweighs_many())]
    return len(sums) > 1 or any(len(found) == 1 or one.digits == 3 or one.outweighs_many() for one in sums)


def _is_average(block: Table, body: pl.DataFrame, row: int) -> bool:
    cells = cells_of(block.frame, row)
    column, label = _label(cells)
    if _recurs(body, column, label):
        return False
    if block.origin.options.get("totals") == "drop" or " " in label or _holds_values(body, column):
        return True
    found = list(amounts(body, cells, block.origin, column + 1))
    if 2 * sum(amount.is_mean() for amount in found) > len(found):
        return True
    # Media is also a line of business, and Average a rating.
    if label.casefold() == "media" or not (gaps(body, cells) or (found and all(map(Amount.is_central, found)))):
        return False
    return (gaps(body, cells) > 0 and all(map(Amount.is_central, found))) or ask(block, row)


def _is_unnamed_total(block: Table, row: int, is_whole: bool) -> bool:
    """Whether a row with no label, or with one such as `Brasil`, holds the sums of its columns."""
    body, cells, origin = block.frame.head(row), cells_of(block.frame, row), block.origin
    nearby = zip(*body.tail(20).rows(), strict=True)
    probed = ((cell, above) for cell, above in zip(cells, nearby, strict=True) if cell and is_number(cell))
    may_be_sums = [_may_be_sum(*one, is_long=body.height > 1000) for one in islice(probed, PROBED_COLUMNS)]
    if not any(may_be_sums) or 2 * sum(may_be_sums) < len(may_be_sums):
        return False
    sums, misses = [], 0
    for amount in amounts(body, cells, origin):
        # Each value of a column that doubles is about the sum of those before it.
        is_telling = (amount.values != 0).sum() > 2 and amount.stated != 2 * amount.values[-1]
        if is_telling and (amount.is_sum() or (not is_whole and amount.outweighs_many())):
            sums.append(amount)
        elif 2 * (misses := misses + 1) > len(may_be_sums):
            return False
    words = " ".join(cell for cell in cells if cell and not re.match(AMOUNT, cell))
    digits = sum(amount.digits for amount in sums)
    is_bare = not (words or misses) and (len(sums) > 2 or gaps(body, cells) > 0)
    if sums and (is_bare or (is_whole and digits > 5) or re.search(r"(?i)\btota(l|is)", words)):
        return True
    return digits > 2 and (origin.options.get("totals") == "drop" or ask(block, row))


def _may_be_sum(cell: str, nearby: Cells, *, is_long: bool) -> bool:
    """The few cells above it rule out most, which spares reading whole columns."""
    try:
        stated, *values = (float(one.replace(",", ".")) for one in (cell, *nearby) if one and one[0] not in "Nn#")
    except ValueError:  # Only a full reading will tell.
        return True
    if min(values, default=0) >= 0:  # Below 900 and 800, 1,700 is no small number.
        return stated > 0.98 * sum(values) or (cell[-4:-3] in (".", ",") and max(values, default=0) % 1 == 0)
    return not is_long or abs(stated) > max(map(abs, values))


def _recurs(body: pl.DataFrame, column: int, label: str) -> bool:
    """Whether the label is a name like any other."""
    return (body.to_series(column).cast(pl.String) == label).any()


def _holds_values(body: pl.DataFrame, column: int) -> bool:
    return layout.mostly_values(body.to_series(column).tail(20).cast(pl.String).fill_null("").to_list())
