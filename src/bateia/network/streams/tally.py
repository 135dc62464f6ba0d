"""The counts of consecutive windows, kept up as events come."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Ints
from bateia.network.streams.frames import Frames
from bateia.network.streams.names import Names, shift_for, with_room
from bateia.network.streams.runs import Rows
from bateia.network.streams.sweep import CHANGE, LINK, NODE, PAIR, SLIDING, State, Watch, rehash, sweep

_NO_ROWS = Rows(np.empty(0, np.uint32), np.empty(0, np.uint32), np.empty(0, np.int64))
_ROWS_AT_ONCE = 1 << 17
# Few enough that their nodes stay in the cache from one loop to the next.
_LINKS_AT_ONCE = 1024
# Those next in rank, who step in as the leaders of sliding windows fall.
_RESERVES = 16


class Counting(NamedTuple):
    """What to count, and the nodes to count it of."""

    names: Names
    mode: int
    top: int = 1
    watched: Ints = np.empty(0, np.uint32)
    directed: bool = False
    intervals: bool = False


class Tally:
    """Memory grows with the nodes, the pairs of one window and the number of windows, but not with the events."""

    def __init__(self, counting: Counting) -> None:
        self.names, self.mode, top, watched, self.directed, self.intervals = counting
        self.now = 0
        """The window that is open."""
        self._taken = 0
        lists = np.zeros(0, np.uint32), np.zeros(64, np.uint32), np.zeros(1, np.uint32)
        tables = np.zeros(0, NODE), np.zeros(64, PAIR), np.zeros(0, CHANGE)
        self._state = State(*tables, *lists, np.zeros(0, bool), np.zeros(_LINKS_AT_ONCE, LINK))
        ranked = top + _RESERVES * (self.mode == SLIDING)
        self._watch = Watch(
            np.zeros(ranked, np.uint32),
            np.zeros(ranked, np.int32),
            np.zeros((0, top), np.uint32),
            np.zeros((0, top), np.int32),
            watched,
            np.zeros((0, len(watched)), np.int32),
            self.names.records,
            self.names.places,
        )

    @property
    def is_used(self) -> bool:
        return len(self._state.changes) > 0

    def add(self, pieces: Iterable[Rows], frames: Frames, opened: int = 0) -> None:
        """Take events in the order of windows, then go on to the window `opened` if they did not get there."""
        self._make_room(len(frames.starts))
        for piece in pieces:
            for start in range(0, len(piece.start), _ROWS_AT_ONCE):
                self._sweep(piece.where(slice(start, start + _ROWS_AT_ONCE)), frames, 0)
        self._sweep(_NO_ROWS, frames, opened)

    def table(self, windows: range) -> pl.DataFrame:
        """The counts of some windows, up to the open one."""
        changes, rows = self._state.changes[: windows.stop], slice(windows.start, windows.stop)
        nodes, edges, events, links, joins = (
            np.cumsum(changes[name]) for name in ("nodes", "edges", "events", "links", "joins")
        )
        counts = {
            "nodes": nodes,
            "edges": edges,
            "events": events,
            "new_nodes": changes["new"],
            "lost_nodes": changes["new"] - changes["nodes"],
            "mean_degree": 2 * links / np.maximum(nodes, 1),
            "components": nodes - joins,
        }
        counts["max_degree"] = self._watch.leading_degrees[: windows.stop, 0].astype(np.int64)
        leaders = self._watch.leaders[rows]
        distinct, positions = np.unique(leaders[leaders > 0], return_inverse=True)
        names = self.names.strings(np.r_[self._watch.watched, distinct - 1])
        degrees = self._watch.watched_degrees[rows].T.astype(np.int64)
        columns = [pl.Series(name, np.array(column[rows])) for name, column in counts.items()]
        columns.append(
            in_lists(names[len(degrees) + positions], np.nonzero(leaders)[0], len(windows)).alias("top_nodes")
        )
        return pl.DataFrame(columns + [pl.Series(f"degree_of_{names[at]}", own) for at, own in enumerate(degrees)])

    def degrees(self) -> Ints:
        """Each node's neighbours in the open window."""
        nodes = self._state.nodes[: self.names.count]
        return np.where(nodes["until"] > self.now, nodes["degree"], 0)

    def _sweep(self, rows: Rows, frames: Frames, least: int) -> None:
        if 5 * (self._taken + len(rows.start)) > 3 * len(self._state.pairs):
            self._renew_pairs(len(rows.start))
        events = rows.source, rows.target, rows.start, rows.last if self.intervals else rows.start
        settings = self.mode, self.directed, self._state, shift_for(self._state.pairs), self._watch
        self.now, self._taken = sweep(events, (frames.starts, frames.ends), self.now, least, *settings, self._taken)

    def _renew_pairs(self, more: int) -> None:
        old = self._state.pairs
        if self.mode == SLIDING:
            self._taken = int(np.count_nonzero(old["until"].max(axis=1) > self.now))
        # Sliding windows leave dead pairs behind, so they get room for as many again.
        needed = (self._taken + more) * (3 if self.mode == SLIDING else 2)
        pairs = np.zeros(max(64, 1 << needed.bit_length()), PAIR)
        self._state = self._state._replace(pairs=pairs)
        if self.mode == SLIDING:
            self._state = self._state._replace(following=np.zeros(len(pairs), np.uint32))
            self._state.expiring[self.now :] = 0
        rehash(old, self.now, self.mode, self._state, shift_for(pairs))

    def _make_room(self, windows: int) -> None:
        state, watch, names = self._state, self._watch, self.names
        if len(state.changes):
            state.changes[-1] = 0  # What never ends was counted here, beyond all windows.
        listed = names.count if self.mode == SLIDING else 0
        self._state = state._replace(
            nodes=with_room(state.nodes, names.count),
            changes=with_room(state.changes, windows + 2),
            expiring=with_room(state.expiring, windows + 1),
            linked=with_room(state.linked, listed + 2),
            is_listed=with_room(state.is_listed, listed),
        )
        by_window = ("leaders", "leading_degrees", "watched_degrees")
        grown = {name: with_room(getattr(watch, name), windows) for name in by_window}
        self._watch = watch._replace(**grown, records=names.records, places=names.places)


def in_lists(values: pl.Series, rows: Ints, count: int) -> pl.Series:
    """A list for each of `count` rows, of the values that belong to it. `rows` is sorted."""
    if count == 1:  # As a stream asks after each batch.
        return pl.Series([values])
    sizes = np.bincount(rows, minlength=count)
    frame = pl.DataFrame({"first": np.cumsum(sizes) - sizes, "size": sizes})
    return frame.select(pl.lit(values.implode()).first().list.slice("first", "size")).to_series()
