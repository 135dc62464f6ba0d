"""Sorted runs of events, in memory while there is room and in temporary files after that."""

import tempfile
import weakref
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from bateia.core.arrays import Bools, Ints
from bateia.core.errors import InputError
from bateia.network.clock import Clock
from bateia.network.ordering import stable_order

MEMORY_BYTES = 256 << 20
MARK_ROWS = 1024


class Rows(NamedTuple):
    """Events with numbers for their nodes and labels."""

    source: Ints
    target: Ints
    start: Ints
    end: Ints | None = None
    label: Ints | None = None

    @property
    def last(self) -> Ints:
        return self.start if self.end is None else self.end

    def where(self, rows: Bools | Ints | slice) -> Self:
        return self._replace(**{name: column[rows] for name, column in self._asdict().items() if column is not None})

    def in_order(self) -> Self:
        return self if (self.start[1:] >= self.start[:-1]).all() else self.where(stable_order(self.start))


def joined(pieces: Sequence[Rows]) -> Rows:
    return Rows._make(None if column[0] is None else np.concatenate(column) for column in zip(*pieces, strict=True))


class _Shelf:
    """A file without a name, which is gone when the last run on it is, or when the process ends in any way."""

    def __init__(self) -> None:
        self.file, self.size = tempfile.TemporaryFile(), 0  # noqa: SIM115
        weakref.finalize(self, self.file.raw.close)


class _Shelved:
    """Columns on disk. They are mapped only while they are read, so that they do not count as memory."""

    def __init__(self, columns: Mapping[str, Ints], shelf: _Shelf) -> None:
        self.shelf, self.offset = shelf, shelf.size
        self.layout = np.dtype([(name, column.dtype, column.shape) for name, column in columns.items()], align=True)
        record = np.empty((), self.layout)
        for name, column in columns.items():
            record[name] = column
        shelf.size += shelf.file.write(record.tobytes() + bytes(-record.nbytes % 8))
        shelf.file.flush()

    def mapped(self) -> dict[str, Ints]:
        record = np.asarray(np.memmap(self.shelf.file, self.layout, "c", self.offset, 1))
        return {name: record[name][0] for name in self.layout.names or ()}


class Store:
    def __init__(self) -> None:
        self._held = 0
        self._shelf: _Shelf | None = None

    def keep(self, columns: dict[str, Ints]) -> dict[str, Ints] | _Shelved:
        size = sum(column.nbytes for column in columns.values())
        if self._held + size <= MEMORY_BYTES:
            self._held += size
            return columns
        try:
            if self._shelf is None or self._shelf.size > max(MEMORY_BYTES, 1 << 20):
                self._shelf = _Shelf()
            return _Shelved(columns, self._shelf)
        except OSError as error:
            self._shelf = None  # Part of a record may have been written, which would shift all that follow.
            raise InputError(
                f"Cannot write temporary files: {error.strerror or error}. A long log needs 10 to 20 bytes an event "
                "there. Set TMPDIR to a folder with room."
            ) from error

    def release(self, columns: dict[str, Ints] | _Shelved) -> None:
        if isinstance(columns, dict):
            self._held -= sum(column.nbytes for column in columns.values())


class Run:
    """Times are kept as offsets from the first, in the ticks that they came in, and converted as they are read."""

    def __init__(self, rows: Rows, clock: Clock, store: Store) -> None:
        rows = rows.in_order()
        first = int(rows.start[0])
        self._zero, self._per_unit = clock.zero + first, clock.ticks_per_unit
        self._extent = np.array([first, rows.start[-1], rows.last.max()]) - first
        self._marks = rows.start[::MARK_ROWS] - first
        narrow = np.min_scalar_type(self._extent[-1] + 1)
        columns = {name: column for name, column in rows._asdict().items() if column is not None}
        for name in {"start", "end"} & columns.keys():
            columns[name] = np.subtract(columns[name], first, np.empty(len(rows.start), narrow), casting="unsafe")
        self.columns = store.keep(columns)

    def extent(self, clock: Clock) -> list[int]:
        """The first start, the last start and the last end."""
        return list(self._ticks(self._extent, clock).tolist())

    def marks(self, clock: Clock) -> Ints:
        return self._ticks(self._marks, clock)

    def between(self, low: int, high: int, clock: Clock) -> Rows:
        columns = self.columns if isinstance(self.columns, dict) else self.columns.mapped()
        offsets = (
            -(-(tick + clock.zero) * self._per_unit // clock.ticks_per_unit) - self._zero for tick in (low, high)
        )
        bounds = np.array([min(max(0, offset), self._extent[1] + 1) for offset in offsets], columns["start"].dtype)
        rows = Rows(**columns).where(slice(*np.searchsorted(columns["start"], bounds)))
        if isinstance(self.columns, _Shelved):  # A mapping holds a file descriptor for as long as it is in use.
            rows = joined([rows])
        ends = None if rows.end is None else self._ticks(rows.end, clock)
        return rows._replace(start=self._ticks(rows.start, clock), end=ends)

    def _ticks(self, offsets: Ints, clock: Clock) -> Ints:
        ticks = offsets.astype(np.int64)
        whole, rest = divmod(self._zero * clock.ticks_per_unit, self._per_unit)
        if clock.ticks_per_unit % self._per_unit:
            ticks = ((ticks.astype(object) * clock.ticks_per_unit + rest) // self._per_unit).astype(np.int64)
        elif clock.ticks_per_unit != self._per_unit and self._extent[-1]:
            ticks *= clock.ticks_per_unit // self._per_unit
        ticks += whole - clock.zero
        return ticks
