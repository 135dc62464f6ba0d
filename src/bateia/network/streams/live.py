"""Windows of a log that is still being written."""

import io
from collections import Counter
from collections.abc import Callable, Iterator, Sized
from dataclasses import replace
from fractions import Fraction
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from bateia import files
from bateia.core.errors import InputError
from bateia.core.spans import Span, parse_span
from bateia.core.words import counted
from bateia.files.delimited import delimited_blocks
from bateia.files.opening import open_bytes, text_blocks
from bateia.files.reading import origin_of, without_empty_rows
from bateia.files.summaries import without_inner_summaries
from bateia.network.clock import Clock
from bateia.network.streams.batches import Batch
from bateia.network.streams.feed import Input
from bateia.network.streams.footing import without_totals
from bateia.network.streams.frames import Frames, Grid, position_of
from bateia.network.streams.log import BEFORE_ALL
from bateia.network.streams.request import SECONDS_NOTE, Request, flattened
from bateia.network.streams.runs import Rows
from bateia.network.streams.tally import Tally
from bateia.network.temporal import TemporalNetwork

_LINES_TO_PROBE = 3


class Stream:
    """Takes a log in batches, and can be asked for its windows between them.

    A window closes once an event has come that is `lateness` past its end. Within a batch, order does not matter.
    An event that comes after a window of its own has closed is late: it is counted in `late`, and in the windows
    that are still open. The other arguments are those of `network.windows`.

    Examples
    --------
    >>> stream = Stream(10)
    >>> stream.add(pl.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "time": [1, 12]}))["events"].to_list()
    [1]
    >>> _ = stream.add(pl.DataFrame({"from": ["c", "a"], "to": ["a", "d"], "time": [14, 9]}))
    >>> stream.windows().select("start", "events", "late").rows()
    [(0, 1, 0), (10, 2, 1)]
    """

    def __init__(self, every: Span, *, lateness: Span | None = None, **options: Any) -> None:
        options.setdefault("keeps_travel", True)  # For `network`.
        self._request = Request(every, **options)
        self._lateness = None if lateness in (0, "0", "0s") else lateness
        if self._lateness is not None:
            parse_span(self._lateness, "--lateness")
        self._log, self._watched = self._request.log, self._request.watched_numbers()
        self._late: Counter[int] = Counter()
        self._closed: list[pl.DataFrame] = []
        self._grid: Grid | None = None
        self._framed: tuple[Clock, Frames] | None = None
        self._newest: Fraction | None = None
        self._is_over = False

    @property
    def events(self) -> int:
        """How many events have been taken, late ones too."""
        return self._log.count

    @property
    def late(self) -> int:
        return self._late.total()

    @property
    def notes(self) -> list[str]:
        """What was assumed about the input, and what was left out."""
        request = self._request
        is_assumed = self._log.count and request.framing.has_unit and not self._log.clock.has_unit
        unit = [SECONDS_NOTE] if is_assumed else []
        return [*request.feed.notes(self._log), *unit, *(request.measures.notes if request.measures else [])]

    def add(self, batch: Input) -> pl.DataFrame:
        """Take a frame or a file, and return the windows that it closed. A frame with a fault changes nothing."""
        if self._is_over:
            raise InputError("This stream has been closed.")
        before = len(self._closed)
        if not isinstance(batch, Sized) or isinstance(batch, str) or len(batch):
            for block in self._request.feed.batches(batch):
                self._take(block)
            self._close_passed()
        return self._joined(self._closed[before:])

    def windows(self) -> pl.DataFrame:
        """The closed windows and, last, the earliest open one as it stands. `late` is what came during each."""
        if self._grid is None or self._is_over:
            return self._joined(self._closed)
        self._closed = [self._joined(self._closed)]
        return self._joined([*self._closed, self._rows(self._tally.now, self._tally.now + 1)])

    def network(self) -> TemporalNetwork:
        """The earliest open window as it stands, for any function that takes a network."""
        from bateia.network.streams.measuring import network_of

        if self._grid is None:
            raise InputError("The stream has no events yet.")
        start, end = (int(bounds[self._tally.now]) for bounds in self._frames()[:2])
        return network_of(self._log, self._request.feed, start, end)

    def close(self) -> pl.DataFrame:
        """End the stream, and return the windows that were still open."""
        if self._grid is None or self._is_over:
            self._is_over = True
            return self._joined([])
        now = self._tally.now
        stop = max(now + 1, self._grid.count(self._log.clock, self._log.last))
        self._advance(stop - 1)
        self._closed.append(self._rows(now, stop))
        self._is_over = True
        return self._closed[-1]

    def follow(self, path: str) -> Iterator[pl.DataFrame]:
        """Take the lines of a pipe, or of `-` for standard input, as they come, and yield windows as they close."""
        return (rows for rows in self._steps(path) if rows.height)

    def _steps(self, path: str) -> Iterator[pl.DataFrame]:
        """The windows, often none, that each arrival of lines closes."""
        feed = self._request.feed
        feed.require_streamed("does not go with --live")
        origin = origin_of(path, feed.blocks.layout)
        feed.name = origin.name
        with open_bytes(path) as stream:
            texts, top = text_blocks(_Eager(stream), origin.name), ""
            while top.count("\n") < _LINES_TO_PROBE and (text := next(texts, "")):
                top += text
            tables = map(without_empty_rows, delimited_blocks(chain([top], texts), origin))
            for rows in without_totals(map(without_inner_summaries, tables)):
                before = len(self._closed)
                if rows.frame.height:
                    self._take(feed.blocks.of_table(rows))
                    self._close_passed()
                feed.take_notes(origin.notes)
                yield self._joined(self._closed[before:])
        feed.take_notes(
            f"Left out of {origin.title}: {counted(count, noun)}." for noun, count in (+origin.summary_rows).items()
        )
        if not self._log.count:
            raise InputError(f"{origin.name} has no events.")
        yield self.close()

    def _take(self, batch: Batch) -> None:
        log, own = self._log, batch.clock
        if self._grid and (own.read_as_dates, own.timezone) == (log.clock.read_as_dates, log.clock.timezone):
            # Closed windows cannot change, so the first batch settles whether numbers are Unix times.
            batch = batch._replace(clock=replace(log.clock, zero=own.zero, ticks_per_unit=own.ticks_per_unit))
        grid = self._grid_for(batch)
        if (entry := log.add(batch)) is None:
            return
        assert grid is not None
        newest = position_of(log.clock, entry.latest)
        self._newest = newest if self._newest is None else max(self._newest, newest)
        if grid is not self._grid:
            self._grid, self._framed = grid, None
            self._tally, self._topics = Tally(self._request.counting(grid, self._watched)), self._request.topics()
        frames, now = self._frames(), self._tally.now
        # The open window is kept up to date. Later events wait in the log.
        due = list(log.slices(BEFORE_ALL, int(frames.ends[now]), [entry] if self._tally.is_used else []))
        self._feed(due, now)
        if now:
            self._late[now] += sum(int(np.searchsorted(rows.start, frames.ends[now - 1])) for rows in due)

    def _close_passed(self) -> None:
        if self._grid is None or self._newest is None:
            return
        log, now = self._log, self._tally.now
        wait = 0 if self._lateness is None else log.clock.span_units(self._lateness, "--lateness")
        if (opened := self._grid.closed_by(self._newest - wait)) > now:
            self._advance(opened)
            self._closed.append(self._rows(now, opened))
            log.forget(int(self._frames().starts[opened]))

    def _grid_for(self, batch: Batch) -> Grid | None:
        """Until a window has closed, an earlier event moves the first. Refuses a batch that makes too many."""
        observed, grid = batch.within(*self._log.observation), self._grid
        if not len(observed.start):
            return grid
        first = int(observed.start.min())
        if grid is None or (
            not self._tally.now and position_of(batch.clock, first) < position_of(self._log.clock, self._log.first)
        ):
            own = Grid(self._request.framing, batch.clock, first)
            grid = own if grid is None or own.anchor < grid.anchor else grid
        last = position_of(batch.clock, int(observed.last.max()))
        grid.about(last if self._newest is None else max(last, self._newest))
        return grid

    def _frames(self, least: int = 0) -> Frames:
        """Enough windows that the last starts after every event."""
        assert self._grid is not None
        clock = self._log.clock
        needed = max(least, self._grid.about(position_of(clock, self._log.last)) + 2)
        if self._framed is None or self._framed[0] != clock or len(self._framed[1].starts) < needed:
            self._framed = clock, self._grid.frames(clock, range(needed + needed // 4))
        return self._framed[1]

    def _advance(self, opened: int) -> None:
        frames = self._frames(opened + 1)
        low, high = int(frames.ends[self._tally.now]), int(frames.ends[opened])
        self._feed(list(self._log.in_order(low, high, frames.ends)), opened)

    def _feed(self, pieces: list[Rows], opened: int) -> None:
        if self._topics:
            self._topics.add(pieces, self._frames(), self._tally.now)
        self._tally.add(pieces, self._frames(), opened)

    def _rows(self, first: int, stop: int) -> pl.DataFrame:
        counts = self._tally.table(range(first, stop))
        table = self._request.tables(self._frames(), first, counts, self._topics).windows
        return table.hstack([pl.Series("late", [self._late[window] for window in range(first, stop)], pl.Int64)])

    def _joined(self, parts: list[pl.DataFrame]) -> pl.DataFrame:
        if parts := [part for part in parts if part.width]:
            return pl.concat(
                parts, how="vertical" if len({tuple(part.dtypes) for part in parts}) == 1 else "vertical_relaxed"
            )
        return self._closed[-1].clear() if self._closed else pl.DataFrame()


def live_windows(
    path: str, every: Span, write: Callable[[bytes], object], say: Callable[[str], object], **options: Any
) -> None:
    """Write each window of a pipe as CSV as soon as it closes.

    A live log seldom ends but by Ctrl-C, so what was assumed, and that events are late, is said at once.
    """
    stream, said = Stream(every, keeps_travel=False, **options), set[str]()
    written = late = 0
    warned_after = -1
    for rows in stream._steps(path):
        for note in stream.notes:
            if note not in said and not note.startswith("Left out"):  # Those counts still grow.
                said.add(note)
                say(note)
        if stream.late > late and written > warned_after:  # Once for each open window.
            say(f"Late so far: {counted(stream.late, 'event')}. --lateness keeps windows open for longer.")
            late, warned_after = stream.late, written
        if rows.height:
            text = files.csv_bytes(flattened(rows))
            write(text.partition(b"\n")[2] if written else text)
            written += 1
    for note in stream.notes:
        if note not in said:
            say(note)
    total = f"{stream.late:,} of the {counted(stream.events, 'event')} came late, after a window of theirs had closed."
    say(total + (" They are counted in the column `late`." if stream.late else ""))


class _Eager(io.BufferedReader):
    """Hands on what has come, without waiting for a full block or looking past it."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream = stream

    def read(self, size: int | None = -1) -> bytes:
        return self._stream.read1(size or -1)

    def peek(self, size: int = 0) -> bytes:
        return b" "
