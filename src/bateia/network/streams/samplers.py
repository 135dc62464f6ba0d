"""Samples of a log in one pass. Their memory depends on their size, and not on the log or its nodes."""

import math
from collections.abc import Iterable

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.kernel import kernel
from bateia.core.spans import Span
from bateia.network.streams.batches import Batch
from bateia.network.streams.cells import HALF, MIXER, Cells
from bateia.network.streams.frames import position_of
from bateia.network.streams.names import shift_for

FEWEST_COUNTERS = 100_000
_ROWS_AT_ONCE = 1 << 20


def reservoir(batches: Iterable[Batch], size: int, seed: int, half_life: Span | None) -> list[Batch]:
    """`size` events without replacement, all equally likely, or with a weight that halves with each `half_life` of age.

    Each event draws a key, and the lowest keys win: Efraimidis and Spirakis, Inf. Process. Lett. 97 (2006).
    """
    rng, limit = np.random.default_rng(seed), math.inf
    held: list[tuple[Batch, Floats]] = []
    count, origin = 0, None
    for batch in batches:
        keys, clock = rng.random(len(batch.start)), batch.clock
        if half_life is not None and len(keys):
            origin = position_of(clock, 0) if origin is None else origin
            life = clock.span_units(half_life, "--half-life")
            lives = float((position_of(clock, 0) - origin) / life) + batch.start / float(life * clock.ticks_per_unit)
            keys = np.log2(-np.log1p(-keys)) - lives
        rows = np.flatnonzero(keys <= limit)
        if len(rows) > size:
            rows = np.sort(rows[np.argpartition(keys[rows], size)[:size]])
        if len(rows):
            held.append((_packed(batch.where(rows)), keys[rows]))
        if (count := count + len(rows)) > 2 * size:
            (held, limit), count = _lowest(held, size), size
    return [batch for batch, _ in (_lowest(held, size)[0] if count > size else held)]


def _lowest(held: list[tuple[Batch, Floats]], size: int) -> tuple[list[tuple[Batch, Floats]], float]:
    keys = np.concatenate([own for _, own in held])
    is_kept = np.zeros(len(keys), bool)
    is_kept[np.argpartition(keys, size)[:size]] = True
    parts = zip(held, np.split(is_kept, np.cumsum([len(own) for _, own in held])), strict=False)
    kept = [(_packed(batch.where(rows)), own[rows]) for (batch, own), rows in parts if rows.any()]
    return kept, float(keys[is_kept].max())


def _packed(batch: Batch) -> Batch:
    """The batch without the text of rows that it no longer has."""
    label = batch.label and batch.label.packed()
    return batch._replace(source=batch.source.packed(), target=batch.target.packed(), label=label)


class HeavyHitters:
    """The pairs with most events, by Space-Saving (Metwally, Agrawal and El Abbadi, 2005), a block at a time.

    A pair has from `events` to `events + error` events, and no pair without a counter has more than `floor`, which
    is at most the log's events over the number of counters. Pairs are told apart by 64-bit hashes.
    """

    def __init__(self, size: int) -> None:
        self.size, self.counters, self.floor = size, max(FEWEST_COUNTERS, 4 * size), 0
        self._keys, self._events, self._errors = np.empty(0, np.uint64), np.empty(0, np.int64), np.empty(0, np.int64)
        self._names: list[Cells] = []
        self._waiting: list[tuple[Cells, Cells, Ints]] = []

    def add(self, batch: Batch, *, directed: bool) -> None:
        one, other = batch.source.hashes, batch.target.hashes
        if not directed:
            one, other = np.minimum(one, other), np.maximum(one, other)
        self._waiting.append((batch.source, batch.target, (one ^ (one >> HALF)) * MIXER + other))
        if sum(len(keys) for *_, keys in self._waiting) >= max(_ROWS_AT_ONCE, self.counters):
            self._merge()

    def table(self, *, directed: bool) -> pl.DataFrame:
        self._merge()
        rows = np.flatnonzero(self._events >= np.sort(self._events)[-self.size :][:1])
        source, target = (cells.where(rows).strings() for cells in self._names)
        table = pl.DataFrame({"source": source, "target": target})
        table = table.with_columns(events=self._events[rows], error=self._errors[rows])
        if not directed:
            ends = "source", "target"
            table = table.with_columns(source=pl.min_horizontal(ends), target=pl.max_horizontal(ends))
        return table.sort("events", "source", "target", descending=[True, False, False]).head(self.size)

    def _merge(self) -> None:
        if not self._waiting:
            return
        waiting, self._waiting = self._waiting, []
        every = np.concatenate([keys for *_, keys in waiting])
        room = len(self._keys) + len(every)
        keys, (events, bounds, rows) = np.empty(room, np.uint64), np.empty((3, room), np.int64)
        count = _add_up(np.sort(every), self._keys, self._events, self._errors, self.floor, keys, events, bounds, rows)
        kept, bounds = np.arange(count), bounds[:count]
        if count > self.counters:
            floor = int(np.sort(bounds)[-self.counters - 1])
            is_kept, self.floor = bounds > floor, max(self.floor, floor)
            # Ties at the floor may go, but a sample should not come out short for that.
            if (missing := self.size - np.count_nonzero(is_kept)) > 0:
                is_kept[np.flatnonzero(bounds == floor)[:missing]] = True
            kept = np.flatnonzero(is_kept)
        rows, self._keys, self._events, self._errors = (
            rows[kept],
            keys[kept],
            events[kept],
            (bounds - events[:count])[kept],
        )
        self._rename(rows, every, waiting)

    def _rename(self, rows: Ints, every: Ints, waiting: list[tuple[Cells, Cells, Ints]]) -> None:
        """Keep the names at some `rows`. Where that is -1 the pair is new, and is named from its first event."""
        old, new = np.flatnonzero(rows >= 0), np.flatnonzero(rows < 0)
        firsts = _first_rows(self._keys[new], every)
        order = np.argsort(firsts)
        firsts, starts = firsts[order], np.cumsum([0, *(len(keys) for *_, keys in waiting)])
        own = [
            part - start for part, start in zip(np.split(firsts, firsts.searchsorted(starts[1:])), starts, strict=True)
        ]
        places = np.empty(len(rows), np.int64)
        places[np.r_[old, new[order]]] = np.arange(len(rows))
        before, self._names = self._names, []
        for side, cells in enumerate([*zip(*waiting, strict=True)][:2]):
            parts = [before[side].where(rows[old])] if before else []
            self._names.append(Cells.joined([*parts, *map(Cells.where, cells, own)]).where(places))


@kernel
def _add_up(
    new: Ints, old: Ints, had: Ints, errors: Ints, floor: int, keys: Ints, events: Ints, bounds: Ints, rows: Ints
) -> int:
    """Merge sorted keys, one for each `new` event, with the `old` counters. Fills the last four, and counts them."""
    count = row = at = 0
    while at < len(new) or row < len(old):
        if row < len(old) and (at == len(new) or old[row] <= new[at]):
            key, seen, error, rows[count] = old[row], had[row], errors[row], row
            row += 1
        else:
            key, seen, error, rows[count] = new[at], 0, floor, -1
        while at < len(new) and new[at] == key:
            at, seen = at + 1, seen + 1
        keys[count], events[count], bounds[count] = key, seen, seen + error
        count += 1
    return count


def _first_rows(wanted: Ints, every: Ints) -> Ints:
    """Where each of some sorted hashes first stands among `every`. Their upper bits lead straight to them."""
    buckets, firsts = np.zeros(8 << len(wanted).bit_length(), np.uint32), np.empty(len(wanted), np.int64)
    _find(wanted, every, buckets, shift_for(buckets), firsts)
    return firsts


@kernel
def _find(wanted: Ints, every: Ints, buckets: Ints, shift: np.uint64, firsts: Ints) -> None:
    for place in range(len(wanted) - 1, -1, -1):
        buckets[wanted[place] >> shift] = place + 1
    for row in range(len(every) - 1, -1, -1):
        place = int(buckets[every[row] >> shift])
        while 0 < place <= len(wanted) and wanted[place - 1] <= every[row]:
            if wanted[place - 1] == every[row]:
                firsts[place - 1] = row
            place += 1
