"""Samples of a log in one pass. Their memory depends on their size, and not on the log or its nodes."""

import math
from collections.abc import Iterable

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.spans import Span, parse_span
from bateia.network.streams.batches import Batch
from bateia.network.streams.cells import HALF, MIXER, Cells
from bateia.network.streams.frames import position_of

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
            life = parse_span(half_life, "--half-life", clock.unit)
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
        self._names = pl.DataFrame(schema={"source": pl.String, "target": pl.String})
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
        table = self._names.with_columns(events=self._events, error=self._errors)
        if not directed:
            ends = "source", "target"
            table = table.with_columns(source=pl.min_horizontal(ends), target=pl.max_horizontal(ends))
        return table.sort("events", "source", "target", descending=[True, False, False]).head(self.size)

    def _merge(self) -> None:
        if not self._waiting:
            return
        waiting, self._waiting = self._waiting, []
        every = np.concatenate([keys for *_, keys in waiting])
        ordered = np.sort(np.r_[self._keys, every])
        begins = np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]])
        keys, events = ordered[begins], np.diff(begins, append=len(ordered))
        errors, old = np.full(len(keys), self.floor), np.searchsorted(keys, self._keys)
        events[old] += self._events - 1
        errors[old] = self._errors
        is_kept = np.ones(len(keys), bool)
        if len(keys) > self.counters:
            bounds = events + errors
            floor = int(np.partition(bounds, len(keys) - self.counters - 1)[-self.counters - 1])
            is_kept, self.floor = bounds > floor, max(self.floor, floor)
            # Ties at the floor may go, but a sample should not come out short for that.
            is_kept[np.flatnonzero(bounds == floor)[: max(0, self.size - int(is_kept.sum()))]] = True
        is_new = is_kept.copy()
        is_new[old] = False
        names = [self._names.with_columns(key=self._keys).filter(is_kept[old]), _names_of(keys[is_new], every, waiting)]
        self._names = pl.concat(names).sort("key").drop("key")
        self._keys, self._events, self._errors = keys[is_kept], events[is_kept], errors[is_kept]


def _names_of(wanted: Ints, every: Ints, waiting: list[tuple[Cells, Cells, Ints]]) -> pl.DataFrame:
    """The names of some pairs, from the first row of each."""
    keys = pl.Series(every)
    found = keys.is_in(pl.Series(wanted).implode()).arg_true()
    rows, parts, offset = found.filter(keys.gather(found).is_first_distinct()).to_numpy(), [], 0
    for source, target, own in waiting:
        here = rows[slice(*np.searchsorted(rows, [offset, offset + len(own)]))] - offset
        names = {"source": source.where(here).strings(), "target": target.where(here).strings()}
        parts.append(pl.DataFrame(names | {"key": own[here]}))
        offset += len(own)
    return pl.concat(parts)
