"""Straight from the bytes of a block to its cells and times, where the block is plain.

Plain means ASCII without quotes, comments, totals, missing nodes, empty lines or padding, with the same number of
cells on each line, and times that are decimal numbers or ISO 8601. Any other block is left to the general reader.
"""

from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Ints
from bateia.core.kernel import kernel
from bateia.network.streams.cells import Cells
from bateia.network.streams.machine import VECTOR_BYTES, bit_count, bytes_below, bytes_equal, word_at

# The bytes that a buffer needs after its text.
PADDING = 2 * VECTOR_BYTES

_LINE_FEED, _RETURN, _SPACE, _QUOTE, _HASH, _PERCENT, _PLUS, _MINUS, _POINT, _ZERO, _COLON, _T, _Z = b'\n\r "#%+-.0:TZ'
_MOST_DIGITS = 18
_REFUSED = -1
_SLASH, _BACKSLASH, _BELOW, _BANG, _QUERY, _A, _L, _N, _O, _U = b"/\\<!?alnou"
_SMALL = 0x202020202020  # The bit that makes each of six letters small.
# The label of a total is the first of these, begins with one of the next four, or ends with the last.
_TOTAL, _TOTAL_COLON, _SUBTOT, _SUB_TO, _TOTAL_OF, _OF_TOTAL, _ERR = (
    int.from_bytes(text, "little")
    for text in (b"total", b"total:", b"subtot", b"sub-to", b"total ", b" total", b"Err:")
)


class Shape(NamedTuple):
    """The layout of a file, as the general reader found it at the top."""

    separator: int
    width: int
    named: tuple[int, ...]
    """The columns of text that are wanted. The first two hold nodes."""
    timed: tuple[int, ...]
    """The column of times, and any of durations."""
    places: int
    """Times are counted in units of this many decimal places."""
    dated: bool
    zoned: bool


def parse_plain(text: Ints, size: int, shape: Shape) -> tuple[list[Cells], Ints] | None:
    """The named and the timed columns of the whole lines in `text[:size]`, or None. Dates count from 1970."""
    ends = np.empty(size + PADDING, np.int32)
    rows, mentions_total = _find_ends(text, size, shape.separator, shape.width, ends)
    if rows == _REFUSED or (mentions_total and _has_total(text, ends, shape.width, rows)):
        return None
    columns = np.array([*shape.named, *shape.timed])
    first, length = np.empty((2, len(columns), rows), np.int64)
    times, named = np.empty((len(shape.timed), rows), np.int64), len(shape.named)
    if not _cut(text, ends, shape.width, columns, 1 if shape.separator == _SPACE else 0, first, length):
        return None
    for index, values in enumerate(times):
        column = text, first[named + index], length[named + index], shape.places
        if not (
            _read_dates(*column, shape.zoned, values) if shape.dated and not index else _read_numbers(*column, values)
        ):
            return None
    cells = [Cells.at(text, first[index], length[index]) for index in range(named)]
    return None if any(map(any_may_be_missing, cells[:2])) else (cells, times)


@kernel
def _find_ends(text: Ints, size: int, separator: int, width: int, ends: Ints) -> tuple[int, bool]:
    """Note where each cell ends, after a -1 for the start. Returns the rows, and whether any may say `total`."""
    ends[0] = -1
    count, rows, oddities, mentions = 1, 0, 0, 0
    for at in range(0, size, VECTOR_BYTES):
        inside = -1 if size - at >= VECTOR_BYTES else (1 << (size - at)) - 1
        lines = bytes_equal(text, at, _LINE_FEED) & inside
        marks = (bytes_equal(text, at, separator) & inside) | lines
        returns = bytes_equal(text, at, _RETURN) & bytes_equal(text, at + 1, _LINE_FEED)
        oddities |= (bytes_below(text, at, _SPACE) | bytes_equal(text, at, _QUOTE)) & inside & ~marks & ~returns
        mentions |= (bytes_equal(text, at, _O) | bytes_equal(text, at, _O - _SPACE)) & (
            bytes_equal(text, at + 3, _L) | bytes_equal(text, at + 3, _L - _SPACE)
        )
        rows += bit_count(lines)
        position, count = np.uint64(count), count + bit_count(marks)
        while marks:  # Eight at a time, whether they are there or not, which spares mispredicted branches.
            for _ in range(8):
                ends[position] = at + bit_count(~marks & (marks - 1))
                marks &= marks - 1
                position += np.uint64(1)
    return _REFUSED if oddities or count != 1 + rows * width else rows, mentions != 0


@kernel
def _cut(text: Ints, ends: Ints, width: int, columns: Ints, shortest: int, first: Ints, length: Ints) -> bool:
    """Place the cells of some columns. No cell of any column may be shorter than `shortest`."""
    is_plain = True
    for row in range(first.shape[1]):
        opening, closing = text[np.uint64(ends[np.uint64(row * width)] + 1)], ends[np.uint64((row + 1) * width)]
        is_plain &= (text[np.uint64(closing)] == _LINE_FEED) & (opening != _HASH) & (opening != _PERCENT)
    if not is_plain:  # What follows would read before the text if that began with an empty line.
        return False
    for cell in range(first.shape[1] * width * shortest):
        is_plain &= text[ends[cell] + 1] > _SPACE
    for index, column in enumerate(columns):
        for row in range(first.shape[1]):
            begin, end = ends[np.uint64(row * width + column)] + 1, np.int64(ends[np.uint64(row * width + column + 1)])
            if end > begin:
                end -= text[np.uint64(end - 1)] == _RETURN
                is_plain &= (text[np.uint64(begin)] != _SPACE) & (text[np.uint64(end - 1)] != _SPACE)
            first[index, row], length[index, row] = begin, end - begin
    return is_plain


@kernel
def _has_total(text: Ints, ends: Ints, width: int, rows: int) -> bool:
    """Whether the first or the second cell of any row could be the label of a total."""
    six = (1 << 48) - 1
    for row in range(rows):
        for cell in range(row * width, row * width + 2):
            begin, end = ends[cell] + 1, np.int64(ends[cell + 1])
            head = (np.int64(word_at(text, begin)) & six) | _SMALL
            tail = (np.int64(word_at(text, max(begin, end - 6))) & six) | _SMALL
            if end - begin == 5 and head & six >> 8 == _TOTAL:
                return True
            if end - begin > 5 and (head in (_TOTAL_COLON, _SUBTOT, _SUB_TO, _TOTAL_OF) or tail == _OF_TOTAL):
                return True
    return False


@kernel
def any_may_be_missing(cells: Cells) -> bool:
    """True of an empty cell, of all that `Table.categories` takes as missing, and of few others."""
    text = cells.text
    for row, begin in enumerate(cells.first):
        length, first = cells.length[row], text[np.uint64(begin)]
        if length and _ZERO <= first < _COLON:
            continue
        if not length or first in (_BACKSLASH, _BELOW) or np.int64(word_at(text, begin)) & 0xFFFFFFFF == _ERR:
            return True
        if first == _HASH and (text[begin + length - 1] in (_BANG, _QUERY) or text[begin + 2] == _SLASH):
            return True
        if first | _SPACE == _N and length <= 4 and text[begin + 1] | _SPACE in (_A, _U, _SLASH):
            return True
    return False


@kernel
def _digits(text: Ints, at: int, count: int) -> int:
    """The value of one to eight digits, all at once. Negative if any is no digit."""
    word = np.int64(word_at(text, at) ^ np.uint64(0x3030303030303030)) << (8 * (8 - count))
    is_bad = (word | (word + 0x0606060606060606)) & ~0x0F0F0F0F0F0F0F0F
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF
    return _REFUSED if is_bad else int((word * 10000 + (word >> 32)) & 0xFFFFFFFF)


@kernel
def _decimal(text: Ints, at: int, end: int, places: int) -> int:
    """Digits with up to `places` decimals, in units of the last of those. Negative for anything else."""
    value, point = 0, end
    for position in range(at, end):
        digit = text[np.uint64(position)] - _ZERO
        if 0 <= digit <= 9:
            value = 10 * value + digit
        elif digit == _POINT - _ZERO and point == end and at < position < end - 1:
            point = position
        else:
            return _REFUSED
    missing = places - max(0, end - point - 1)
    for _ in range(missing):
        value *= 10
    return value if missing >= 0 and 0 < point - at <= _MOST_DIGITS - places else _REFUSED


@kernel
def _read_numbers(text: Ints, first: Ints, length: Ints, places: int, times: Ints) -> bool:
    signs = 0
    for row in range(len(times)):
        at, size = first[row], length[row]
        if places or not 0 < size <= 16:
            times[row] = _decimal(text, at, at + size, places)
        elif size <= 8:
            times[row] = _digits(text, at, size)
        else:
            low = _digits(text, at + size - 8, 8)
            times[row] = _digits(text, at, size - 8) * 10**8 + low
            signs |= low
        signs |= times[row]
    return signs >= 0


@kernel
def _day_number(text: Ints, at: int) -> int:
    """The days from 1970 to a date such as 2024-01-31. Negative unless it exists, between 1970 and 2099."""
    year, month, day = _digits(text, at, 4), _digits(text, at + 5, 2), _digits(text, at + 8, 2)
    longest = 28 + (year % 4 == 0) if month == 2 else 30 + (month + month // 8) % 2
    if not (
        1970 <= year < 2100 and 1 <= month <= 12 and 1 <= day <= longest and text[at + 4] == text[at + 7] == _MINUS
    ):
        return _REFUSED
    # Counted from March, a year has its leap day last.
    year, month = year - (month < 3), (month + 9) % 12
    return 365 * year + year // 4 + (153 * month + 2) // 5 + day - 719484


@kernel
def _read_dates(text: Ints, first: Ints, length: Ints, places: int, zoned: bool, times: Ints) -> bool:
    per_second, days, known = 10**places, _REFUSED, (np.uint64(0), np.uint64(0))
    for row in range(len(times)):
        at, end, offset = first[row], first[row] + length[row], 0
        if length[row] != 10 and length[row] < 19:
            return False
        if known != (word_at(text, at), word_at(text, at + 2)):
            days, known = _day_number(text, at), (word_at(text, at), word_at(text, at + 2))
        if days < 0 or (zoned and length[row] == 10):
            return False
        times[row] = 86400 * days * per_second
        if length[row] == 10:
            continue
        if zoned and text[end - 1] == _Z:
            end -= 1
        elif zoned:
            end -= 6
            hours, minutes = _digits(text, end + 1, 2), _digits(text, end + 4, 2)
            is_signed = text[end] == _PLUS or text[end] == _MINUS
            if not (is_signed and 0 <= hours < 20 and text[end + 3] == _COLON and minutes >= 0):
                return False
            offset = (60 * hours + minutes) * (1 if text[end] == _PLUS else -1)
        hour, minute = _digits(text, at + 11, 2), _digits(text, at + 14, 2)
        second = _digits(text, at + 17, 2) * per_second if end == at + 19 else _decimal(text, at + 17, end, places)
        is_marked = (text[at + 10] == _T or text[at + 10] == _SPACE) and text[at + 13] == text[at + 16] == _COLON
        is_whole = end == at + 19 or (end > at + 19 and text[at + 19] == _POINT)
        if not (is_marked and is_whole and 0 <= hour < 24 and 0 <= minute < 60 and 0 <= second < 60 * per_second):
            return False
        times[row] += 60 * (60 * hour + minute - offset) * per_second + second
    return True
