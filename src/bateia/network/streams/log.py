"""Events as numbers, ten or so bytes each, to be read back in the order of time however they came."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Ints
from bateia.core.errors import InputError
from bateia.files.table import Origin, Table
from bateia.network.clock import MAX_TICKS, Clock, Moment
from bateia.network.streams.batches import Batch
from bateia.network.streams.frames import position_of
from bateia.network.streams.names import Names
from bateia.network.streams.runs import MARK_ROWS, Rows, Run, Store, joined
from bateia.network.temporal import Kind

# About this many events are sorted at once where runs overlap.
PIECE_ROWS = 1 << 20
BEFORE_ALL, AFTER_ALL = -4 * MAX_TICKS, 4 * MAX_TICKS - 1


class Entry(NamedTuple):
    run: Run
    first: int
    latest: int
    """Its last start."""
    reach: int
    """Its last tick that belongs to a window."""


class Log:
    """Each batch becomes a run that is sorted by time. What exceeds a budget of memory waits in temporary files."""

    def __init__(self, start: Moment | None = None, end: Moment | None = None) -> None:
        self.observation = start, end
        self.nodes, self.labels = Names(), Names()
        self.clock = Clock(0)
        self.kind: Kind = "contacts"
        self.has_labels = False
        self.count = self.loops = self.outside = 0
        self.entries: list[Entry] = []
        self._store = Store()
        # In the file's unit: the first and last times read, and the step that joins all ends of intervals.
        self._extent: tuple[Fraction, Fraction] | None = None
        self._fineness, self._grain = 1, Fraction(0)
        self.first, self.last = AFTER_ALL, BEFORE_ALL

    def add(self, batch: Batch) -> Entry | None:
        """Returns the batch's own entry, unless none of its events is observed."""
        self._fit_clock(batch)
        if not len((batch := self.observed(batch)).start):
            return None
        source, target = self.nodes.number(batch.source), self.nodes.number(batch.target)
        label = None if batch.label is None else self.labels.number(batch.label)
        run = Run(Rows(source, target, batch.start, batch.end, label), batch.clock, self._store)
        self.count += len(source)
        self.loops += int(np.count_nonzero(source == target))
        self.entries.append(self._enter(run))
        return self.entries[-1]

    def observed(self, batch: Batch) -> Batch:
        """The events between the start and the end. The others are counted."""
        inside = batch.within(*self.observation)
        self.outside += len(batch.start) - len(inside.start)
        return inside

    @property
    def step(self) -> int:
        """The coarsest grid from the first time that holds both ends of every interval."""
        return max(1, int(self._grain * self.clock.ticks_per_unit))

    def forget(self, before: int) -> None:
        """Drop the runs that no window from this tick on will need."""
        for entry in self.entries:
            if entry.reach < before:
                self._store.release(entry.run.columns)
        self.entries = [entry for entry in self.entries if entry.reach >= before]

    def slices(self, low: int = BEFORE_ALL, high: int = AFTER_ALL, among: Sequence[Entry] = ()) -> Iterator[Rows]:
        """The events that start in `[low, high)`, a sorted piece from each run."""
        for run, first, latest, _ in among or self.entries:
            if first < high and latest >= low and len((rows := run.between(low, high, self.clock)).start):
                yield rows

    def in_order(self, low: int, high: int, bounds: Ints) -> Iterator[Rows]:
        """The same events, in an order that never goes back past one of the sorted `bounds`."""
        among = [entry for entry in self.entries if entry.first < high and entry.latest >= low]
        among.sort(key=lambda entry: entry.first)
        if all(one.latest <= other.first for one, other in pairwise(among)):
            yield from self.slices(low, high, among) if among else ()
            return
        # Cutting on both sides of each mark leaves pieces that are either small or free of bounds.
        after = np.searchsorted(bounds, self.marks(among)[:: max(1, PIECE_ROWS // MARK_ROWS)], "right")
        cuts = bounds[np.unique(np.r_[after - 1, after].clip(0, len(bounds) - 1))]
        for begin, end in pairwise([low, *cuts[(low < cuts) & (cuts < high)].tolist(), high]):
            pieces = self.slices(begin, end, among)
            if np.searchsorted(bounds, begin, "right") >= np.searchsorted(bounds, end):
                yield from pieces
            elif gathered := list(pieces):
                yield joined(gathered).in_order()

    def window(self, low: int, high: int) -> Rows | None:
        """The events of `[low, high)`, with intervals cut to it."""
        if self.kind != "intervals":
            pieces = list(self.slices(low, high))
            return joined(pieces) if pieces else None
        among = [entry for entry in self.entries if entry.reach >= low]
        pieces = [rows.where(rows.last >= low) for rows in self.slices(BEFORE_ALL, high, among)] if among else []
        if not pieces or not len((rows := joined(pieces)).start):
            return None
        return rows._replace(start=np.maximum(rows.start, low), end=np.minimum(rows.last, high - 1))

    def label_names(self, numbers: Ints | None = None) -> pl.Series:
        """Null for an empty cell, `n/a` and the like."""
        names = self.labels.strings(numbers)
        if numbers is not None and (names == "NA").any():  # What it means depends on all the others.
            return self.label_names().gather(numbers)
        return Table(names.to_frame("label"), names, Origin("labels")).categories("label", may_be_codes=True)

    def batch_of(self, rows: Rows) -> Batch:
        label = None if rows.label is None else self.labels.cells(rows.label)
        ends = self.nodes.cells(rows.source), self.nodes.cells(rows.target)
        return Batch(*ends, label, rows.start, rows.end, self.clock, self.kind)

    def marks(self, among: Sequence[Entry] = ()) -> Ints:
        """A sorted sample of the starts, about one in `MARK_ROWS`."""
        return np.sort(np.concatenate([entry.run.marks(self.clock) for entry in among or self.entries]))

    def _enter(self, run: Run) -> Entry:
        first, latest, last = run.extent(self.clock)
        entry = Entry(run, first, latest, last if self.kind == "intervals" else latest)
        self.first, self.last = min(self.first, first), max(self.last, entry.reach)
        return entry

    def _fit_clock(self, batch: Batch) -> None:
        """Keep one clock that starts at the first time, and is as fine as the finest batch or as 18 digits allow."""
        own, last = batch.clock, batch.start if batch.end is None else batch.end
        low, high = (position_of(own, int(tick)) for tick in (batch.start.min(initial=0), last.max()))
        if self._extent is None:
            self.clock, self.kind, self.has_labels, self._extent = own, batch.kind, batch.label is not None, (low, high)
        clock = _common_calendar(self.clock, own)
        if batch.kind == "intervals":
            ticks = int(np.gcd.reduce(np.r_[batch.start, last]))
            self._grain = _common_step(self._grain, Fraction(ticks, own.ticks_per_unit), low - self._extent[0])
        low, high = self._extent = min(low, self._extent[0]), max(high, self._extent[1])
        per_unit = self._fineness = math.lcm(self._fineness, own.ticks_per_unit)
        while (high - low) * per_unit >= MAX_TICKS:
            if per_unit % 10:
                raise InputError("The times need more than 18 digits from the first to the last. Narrow their range.")
            per_unit //= 10
        clock = replace(clock, zero=math.floor(low * per_unit), ticks_per_unit=per_unit)
        if clock != self.clock:
            self._move_to(clock)

    def _move_to(self, clock: Clock) -> None:
        old, self.clock = self.clock, clock
        if self.count:
            self.first, self.last = (
                (tick + old.zero) * clock.ticks_per_unit // old.ticks_per_unit - clock.zero
                for tick in (self.first, self.last)
            )
        self.entries = [self._enter(entry.run) for entry in self.entries]


def _common_calendar(clock: Clock, other: Clock) -> Clock:
    """Numbers are Unix times only if all of them look it."""
    if clock.read_as_dates != other.read_as_dates:
        raise InputError("Some of the times are dates and some are numbers. Write them all in one way.")
    if clock.timezone != other.timezone:
        raise InputError("Only some of the times have UTC offsets. Give --timezone, the zone of the others.")
    if None not in (clock.epoch, other.epoch) and clock.unit != other.unit:
        raise InputError("The times look like Unix times in two different units. Write them all in one.")
    common = other if other.epoch is None and clock.epoch is not None else clock
    shown_as = "decimal" if "decimal" in (clock.shown_as, other.shown_as) else common.shown_as
    return replace(common, shown_as=shown_as, date_order=clock.date_order or other.date_order)


def _common_step(*spans: Fraction) -> Fraction:
    denominator = math.lcm(*(span.denominator for span in spans))
    return Fraction(math.gcd(*(int(span * denominator) for span in spans)), denominator)
