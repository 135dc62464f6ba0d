"""A batch of events as it was read, with its names still text and its times on a clock of its own."""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from bateia.core.arrays import Bools, Ints
from bateia.network.clock import Clock, Moment
from bateia.network.streams.cells import Cells
from bateia.network.temporal import Kind, TemporalNetwork


class Batch(NamedTuple):
    source: Cells
    target: Cells
    label: Cells | None
    start: Ints
    end: Ints | None
    """None for contacts."""
    clock: Clock
    kind: Kind

    @classmethod
    def of(cls, net: TemporalNetwork) -> Self:
        source, target, start, end = net.events
        ids, labels = Cells.of(net.nodes["node"]), None if net.labels is None else Cells.of(net.labels)
        ends = None if net.kind == "contacts" else end
        return cls(ids.where(source), ids.where(target), labels, start, ends, net.clock, net.kind)

    @property
    def last(self) -> Ints:
        """The last tick of each event that puts it in a window: an interval's end, and any other's start."""
        return self.end if self.kind == "intervals" and self.end is not None else self.start

    def where(self, rows: Bools | Ints) -> Self:
        return self._replace(
            source=self.source.where(rows),
            target=self.target.where(rows),
            label=self.label and self.label.where(rows),
            start=self.start[rows],
            end=None if self.end is None else self.end[rows],
        )

    def within(self, start: Moment | None, end: Moment | None) -> Self:
        """The events of the observation `[start, end)`. Intervals that reach into it stay whole."""
        if start is None and end is None:
            return self
        low, high = _observed(self.clock, start, end)
        inside = (self.last >= low) & (self.start < high)
        return self if inside.all() else self.where(np.flatnonzero(inside))


# Successive batches share a clock, and parsing a date takes as long as reading a small one.
_observed = lru_cache(maxsize=1)(Clock.window_ticks)
