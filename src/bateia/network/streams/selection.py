"""Filters that need a look at the whole log first: leading labels, degrees and ego networks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from bateia.core.arrays import Bools, Ints
from bateia.core.errors import InputError
from bateia.core.words import counted, listed
from bateia.network.streams.frames import Frames
from bateia.network.streams.log import AFTER_ALL, BEFORE_ALL, Log
from bateia.network.streams.runs import Rows
from bateia.network.streams.sweep import LANDMARK
from bateia.network.streams.tally import Counting, Tally
from bateia.network.streams.topics import Sums

# Each hop is a pass over the log. For more, its distinct pairs are held and searched.
_MOST_PASSES = 8


@dataclass(frozen=True)
class Filters:
    """They apply in this order, each to the events that the last has left."""

    labels: list[str]
    top_labels: int | None
    min_degree: int | None
    max_degree: int | None
    ego: list[str]
    radius: int

    def __post_init__(self) -> None:
        for name in ("top_labels", "min_degree", "max_degree", "radius"):
            least = 0 if "degree" in name else 1
            if (value := getattr(self, name)) is not None and value < least:
                raise InputError(f"--{name.replace('_', '-')} cannot be {value}. Give a whole number from {least}.")
        if self.labels and self.top_labels:
            raise InputError("Give --labels or --top-labels, not both.")

    @property
    def by_degree(self) -> bool:
        return self.min_degree is not None or self.max_degree is not None

    def __bool__(self) -> bool:
        return bool(self.labels or self.top_labels or self.by_degree or self.ego)


class Selection:
    """The events of a log that pass the filters. Each costs a pass over the log."""

    def __init__(self, log: Log, filters: Filters) -> None:
        self.log, self.notes = log, list[str]()
        self._labels: Bools | None = None
        self._nodes: Bools | None = None
        if filters.labels or filters.top_labels:
            self._choose_labels(filters)
        if filters.by_degree:
            self._choose_degrees(filters)
        if filters.ego:
            self._choose_neighbours(filters)

    def rows(self) -> Iterator[Rows]:
        for rows in self.log.slices():
            if self._labels is not None:
                rows = rows.where(self._labels[rows.label])
            if self._nodes is not None:
                rows = rows.where(np.flatnonzero(self._nodes.take(rows.source) & self._nodes.take(rows.target)))
            if len(rows.start):
                yield rows

    def _choose_labels(self, filters: Filters) -> None:
        names = self.log.labels
        if not self.log.has_labels:
            raise InputError("The edges have no labels to choose from. Name their column with --label.")
        chosen = names.known(filters.labels, "--labels")
        if filters.top_labels:
            events = np.zeros(names.count, np.int64)
            for rows in self.rows():
                np.add.at(events, rows.label, 1)  # type: ignore[arg-type]
            ranked = pl.DataFrame({"label": self.log.label_names(), "events": events}).with_row_index().drop_nulls()
            ranked = ranked.sort("events", "label", descending=[True, False])
            chosen = ranked["index"].head(filters.top_labels).to_numpy()
        self._labels = np.zeros(names.count, bool)
        self._labels[chosen] = True
        more = [counted(len(chosen) - 10, "other")] if len(chosen) > 10 else []
        self.notes.append(f"labelled {listed([*names.strings(chosen[:10]), *more])}")

    def _choose_degrees(self, filters: Filters) -> None:
        tally = Tally(Counting(self.log.nodes, LANDMARK))
        tally.add(self.rows(), Frames(np.array([BEFORE_ALL]), np.array([AFTER_ALL]), pl.DataFrame()))
        degrees, low, high = tally.degrees(), filters.min_degree or 0, filters.max_degree
        self._nodes = (degrees >= low) & (high is None or degrees <= high)
        self.notes.append(f"between nodes with {low:,} {'or more' if high is None else f'to {high:,}'} neighbours")

    def _choose_neighbours(self, filters: Filters) -> None:
        egos = self.log.nodes.known(filters.ego, "--ego")
        near = (self._search if filters.radius > _MOST_PASSES else self._widen)(egos, filters.radius)
        self._nodes = near if self._nodes is None else near & self._nodes
        self.notes.append(f"among the nodes within {counted(filters.radius, 'hop')} of {listed(filters.ego)}")

    def _widen(self, egos: Ints, hops: int) -> Bools:
        near = np.zeros(self.log.nodes.count, bool)
        near[egos] = True
        for _ in range(hops):
            before = near.copy()
            for rows in self.rows():
                near[rows.target[before.take(rows.source)]] = True
                near[rows.source[before.take(rows.target)]] = True
        return near

    def _search(self, egos: Ints, hops: int) -> Bools:
        from scipy.sparse import csgraph, csr_matrix

        pairs, count = Sums("source", "target"), self.log.nodes.count
        for rows in self.rows():
            pairs.add(rows.source, rows.target)
        source, target, events = (column.to_numpy() for column in pairs.frame())
        graph = csr_matrix((events, (source, target)), (count, count))
        distances = csgraph.dijkstra(graph, directed=False, indices=egos, unweighted=True, min_only=True)
        return np.asarray(distances <= min(hops, count))
