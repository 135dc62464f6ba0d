"""One table of edges, a block at a time."""

import io
import re
import sys
from collections import deque
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from copy import deepcopy
from dataclasses import asdict, replace
from fractions import Fraction
from typing import Any

import numpy as np
import polars as pl

from bateia import files
from bateia.core.arrays import Ints
from bateia.core.chunks import thread_count
from bateia.core.errors import InputError
from bateia.files import Table
from bateia.files.delimited import delimited_rows
from bateia.files.footers import without_leading_total
from bateia.files.opening import BLOCK_BYTES, open_bytes, text_blocks
from bateia.files.reading import origin_of, stream_blocks, tidied
from bateia.files.summaries import without_inner_summaries
from bateia.network.clock import MAX_TICKS, Clock, in_zone
from bateia.network.formats.edges import choose_direction, describe_roles, node_columns, refuse_gaps_as_nodes
from bateia.network.formats.roles import Roles, choose_roles, in_seconds_by_habit, konect_kind
from bateia.network.formats.times import SERIAL_DATE, Calendar, read_times, unix_unit
from bateia.network.streams.batches import Batch
from bateia.network.streams.cells import Cells
from bateia.network.streams.plain import PADDING, Shape, any_may_be_missing, parse_plain
from bateia.network.temporal import Kind

ROLES = ("source", "target", "time", "duration", "arrival", "time_end", "label")
PLAIN_BYTES = 2 << 20
# A header settles the roles on fewer rows than values alone do.
_HEADED_PROBE_BYTES = 1 << 16
# The end of a file is left to the general reader, which knows totals and notes from events.
_FOOTER_BYTES = 1 << 16
_MOST_PARSERS = 2
_NUMBER, _ISO = r"\d+(\.\d+)?", r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?(?P<zone>Z|[-+]\d\d:\d\d)?)?"


class Blocks:
    """The first block settles the roles of the columns, for all later ones that have the same columns."""

    def __init__(self, options: Mapping[str, Any], *, needs_travel: bool) -> None:
        self.options, self.needs_travel = options, needs_travel
        self.layout: Any = {name: options.get(name) for name in files.FileOptions.__optional_keys__}
        self.directed: bool | None = options.get("directed")
        self.roles: Roles | None = None
        self.notes: list[str] = []
        """Those of the table that was read last."""
        self._columns: list[str] = []
        self._first: Clock | None = None
        self._as_read = False

    def of_source(self, source: files.Source) -> Iterator[Batch]:
        yield from map(self.of_table, files.read_blocks(source, **self.layout))

    def of_path(self, path: str) -> Iterator[Batch]:
        """Plain blocks go the quick way. From the first that is not, the general reader takes over."""
        with open_bytes(path) as stream:
            _widen_pipe(stream)
            head = b"" if stream.peek(4).startswith(b"PAR1") else stream.read(BLOCK_BYTES)
            found = self._probe(head, path) if len(head) == BLOCK_BYTES else None
            if found is None:
                origin = origin_of(path, self.layout)
                tables = stream_blocks(_resumed(head, stream), path, origin)
            else:
                table, shape, clock = found
                origin, line = table.origin, table.lines[0]
                top = re.match(b"(?:.*\n){%d}" % (line - 1), head)
                body = _resumed(head[top.end() if top else 0 :], stream)
                above, rest, rows = yield from _plain_batches(body, shape, clock)
                # A subtotal is told by the rows above it.
                origin.open_group = next(delimited_rows(iter([above.decode()]), 1, table.frame.columns, origin)).frame
                texts = text_blocks(_resumed(rest, body), origin.name)
                tables = delimited_rows(texts, line + rows, table.frame.columns, origin)
            yield from map(self.of_table, tidied(tables, origin, may_be_empty=found is not None))

    def of_table(self, table: Table) -> Batch:
        is_new, columns, options = table.frame.columns != self._columns, table.frame.columns, self.options
        if is_new or self.roles is None:
            table, roles = choose_roles(table, {role: options.get(role) for role in ROLES})
        elif self._as_read:
            roles = self.roles
        else:  # Dates have to be joined, or columns named, in each block.
            table, roles = choose_roles(table, {role: name or "none" for role, name in asdict(self.roles).items()})
        kind = self._kind(roles)
        if options.get("step") is not None and kind != "intervals":
            raise InputError("--step is for intervals. Name the column of their ends with --time-end.")
        ends = node_columns(table, roles)
        source, target = map(Cells.of, ends)
        if any_may_be_missing(source) or any_may_be_missing(target):
            refuse_gaps_as_nodes(table, roles, pl.concat(ends).unique().sort())
        start, end, clock = self._times(table, roles, kind)
        if is_new:
            table.origin.notes.append(describe_roles(table, roles, []))
        if self._first is None:
            self.directed = choose_direction(table, roles, self.directed)
            if not clock.has_unit and in_seconds_by_habit(table, roles):
                clock = replace(clock, has_unit=True)
                table.origin.notes.append("Times are taken as seconds; --origin gives them a date.")
            self._first = clock
        self.layout["date_order"] = self.layout["date_order"] or clock.date_order
        self.roles, self._columns, self._as_read = roles, columns, table.frame.columns == columns
        self.notes = table.origin.notes
        self.notes[:] = dict.fromkeys(self.notes)
        label = Cells.of(table.text(roles.label)) if roles.label else None
        return Batch(source, target, label, start, None if kind == "contacts" else end, clock, kind)

    def _kind(self, roles: Roles) -> Kind:
        """An event is in the window in which it starts, so most work has no use for its travel time."""
        travels = self.needs_travel and (roles.duration or roles.arrival)
        return "intervals" if roles.time_end else "travel" if travels else "contacts"

    def _times(self, table: Table, roles: Roles, kind: Kind) -> tuple[Ints, Ints, Clock]:
        values, first = table.frame[roles.time], self._first
        if first and kind == "contacts" and (ticks := _whole_ticks(values, first)) is not None:
            return ticks, ticks, first
        are_numbers = first is not None and not first.read_as_dates
        if are_numbers and files.looks_like_dates(values) and not re.fullmatch(SERIAL_DATE, str(values[0])):
            # Among other numbers, a few such as 20240131 are not dates.
            numbers = table.text(roles.time).cast(pl.Float64, strict=False)
            table.reject(numbers.is_null(), roles.time, "is not a number, as the times before it are.")
            table = replace(table, frame=table.frame.with_columns(numbers))
        calendar = Calendar(*map(self.options.get, ("origin", "time_unit", "timezone")))
        extents = (None, None) if kind == "contacts" else (roles.time_end or roles.arrival, roles.duration)
        noted = len(table.origin.notes)
        start, end, clock = read_times(
            table, roles.time, *extents, calendar, self.options.get("step"), are_numbers=are_numbers
        )
        if self._first and self._first.epoch is None and clock.epoch is not None and not clock.read_as_dates:
            # Numbers that count up from zero pass through the range of Unix times without being any.
            clock = replace(self._first, zero=clock.zero, ticks_per_unit=clock.ticks_per_unit)
            del table.origin.notes[noted:]
        return start, end, clock

    def _probe(self, head: bytes, path: str) -> tuple[Table, Shape, Clock] | None:
        """Let the general reader read the top of a long file, to see whether the rest may be plain."""
        before = vars(self) | {"layout": dict(self.layout)}
        with suppress(InputError, StopIteration):  # The general reader will meet any real fault again.
            for size in (_HEADED_PROBE_BYTES, BLOCK_BYTES):
                top = head[: head.rfind(b"\n", 0, size) + 1]
                table = next(stream_blocks(io.BufferedReader(io.BytesIO(top)), path, origin_of(path, self.layout)))
                if table.origin.has_header:
                    break
            is_text = b"\0" not in top and top.count(b"\r") == top.count(b"\r\n")
            if is_text and table.origin.separator and table.frame.height and _is_all_events(table):
                clock = self.of_table(table).clock
                if shape := self._shape(table, clock):
                    return table, shape, clock
        vars(self).update(before)
        return None

    def _shape(self, table: Table, clock: Clock) -> Shape | None:
        roles, origin, places = self.roles, table.origin, len(str(clock.ticks_per_unit)) - 1
        assert roles is not None
        assert origin.separator is not None
        kind, position = self._kind(roles), table.frame.get_column_index
        if not self._as_read or konect_kind(table) == "bip" or not (kind == "contacts" or roles.duration):
            return None
        timed = [roles.time, *([roles.duration] if roles.duration and kind == "travel" else [])]
        numeric = timed[clock.read_as_dates :]
        form = re.fullmatch(_ISO if clock.read_as_dates else _NUMBER, table.frame[0, roles.time])
        marks = {origin.options.get("decimal") or origin.conventions.get(name) for name in numeric}
        has_points = not places or marks <= ({"point"} if origin.separator == ";" else {"point", None})
        is_scaled = clock.ticks_per_unit == 10**places and (clock.unit == 1 or not clock.read_as_dates)
        if not (form and has_points and is_scaled) or origin.multiline_rows:
            return None
        named = filter(None, (roles.source, roles.target, roles.label))
        columns = tuple(map(position, named)), tuple(map(position, timed))
        is_zoned = bool(form.groupdict().get("zone"))
        return Shape(ord(origin.separator), table.frame.width, *columns, places, clock.read_as_dates, is_zoned)


def _is_all_events(table: Table) -> bool:
    """A total among the first rows would settle the roles and the clock wrongly."""
    trial = without_inner_summaries(replace(table, origin=deepcopy(table.origin)))
    return not table.origin.comment_rows and without_leading_total(trial).frame.height == table.frame.height


def _plain_batches(
    stream: io.BufferedReader, shape: Shape, clock: Clock
) -> Generator[Batch, None, tuple[bytes, bytes, int]]:
    """Returns the last lines that were parsed, the bytes that were read after them, and the number of rows."""
    above, rest, rows, threads = b"", b"", 0, min(_MOST_PARSERS, thread_count())
    coming: deque[tuple[Ints, Future[Batch | None]]] = deque()
    with ThreadPoolExecutor(threads) as parsers:
        while True:
            text = np.empty(len(rest) + PLAIN_BYTES + PADDING, np.uint8)
            text.data[: len(rest)] = rest
            size = len(rest) + stream.readinto(text.data[len(rest) : -PADDING])
            _, line_end, tail = text[max(0, size - _FOOTER_BYTES) : size].tobytes().partition(b"\n")
            is_over = size == len(rest) or not line_end
            rest = text[:size].tobytes() if is_over else tail
            if not is_over:
                coming.append((text[: size - len(rest)], parsers.submit(_batch, text, size - len(rest), shape, clock)))
            while len(coming) > threads * (not is_over) and (batch := coming[0][1].result()):
                above = coming.popleft()[0][-_FOOTER_BYTES:].tobytes().partition(b"\n")[2]
                rows += len(batch.start)
                yield batch
            if is_over or len(coming) > threads:
                return above, b"".join(unparsed.data for unparsed, _ in coming) + rest, rows


def _batch(text: Ints, size: int, shape: Shape, clock: Clock) -> Batch | None:
    parsed = parse_plain(text, size, shape)
    if parsed is None or (start := _on_clock(parsed[1][0], shape, clock)) is None:
        return None
    (source, target, *label), (_, *travel) = parsed
    end = start + travel[0] if travel else None
    return Batch(source, target, next(iter(label), None), start, end, clock, "travel" if travel else "contacts")


def _whole_ticks(values: pl.Series, clock: Clock) -> Ints | None:
    """The ticks of typed whole numbers on the clock of those before, without the cost of reading them as text."""
    if values.dtype != pl.Int64 or values.has_nulls() or clock.read_as_dates or clock.ticks_per_unit != 1:
        return None
    times = values.to_numpy()
    is_near = max(int(times.max()), clock.zero, 0) - min(int(times.min()), clock.zero, 0) < MAX_TICKS
    return times - clock.zero if is_near and _fits_calendar(times, clock) else None


def _fits_calendar(times: Ints, clock: Clock) -> bool:
    if clock.epoch is None:
        return True
    tick = clock.unit / clock.ticks_per_unit
    low, high = (float(clock.epoch + int(time) * tick) for time in (times.min(), times.max()))
    return unix_unit(low, high, (Fraction(1),)) is not None


def _on_clock(times: Ints, shape: Shape, clock: Clock) -> Ints | None:
    """Ticks, unless there are times that the general reader might take otherwise than those at the top."""
    if not _fits_calendar(times, clock):
        return None
    if shape.dated and clock.timezone and not shape.zoned:
        moments = in_zone(pl.Series(times * 10 ** (9 - shape.places)).cast(pl.Datetime("ns")), clock.timezone)
        if moments.has_nulls():
            return None
        times = moments.to_physical().to_numpy() // 10 ** (9 - shape.places)
    return times - clock.zero


def _widen_pipe(stream: io.BufferedReader) -> None:
    """A pipe holds so little that its writer would wait while each block is parsed."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError, AttributeError):  # It is no pipe.
            fcntl.fcntl(stream.fileno(), fcntl.F_SETPIPE_SZ, 1 << 20)


class _Resumed(io.RawIOBase):
    def __init__(self, head: bytes, stream: io.BufferedReader) -> None:
        self._head, self._stream = io.BytesIO(head), stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or self._stream.readinto(buffer)


def _resumed(head: bytes, stream: io.BufferedReader) -> io.BufferedReader:
    """The stream, with bytes that were taken from it put back."""
    return io.BufferedReader(_Resumed(head, stream)) if head else stream
