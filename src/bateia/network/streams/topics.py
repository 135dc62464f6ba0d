"""Labels on edges: the leading topics of each window, and each user's favourite and role."""

from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np
import polars as pl

from bateia.core.arrays import Ints
from bateia.network.streams.frames import Frames
from bateia.network.streams.log import Log
from bateia.network.streams.names import with_room
from bateia.network.streams.runs import Rows

# The share of its events on one side from which a user is a producer, or a consumer.
ONE_SIDED = 0.8
ROLES = ("producer", "consumer", "both")

_FEWEST_TO_MERGE = 1 << 20
# Labels next in rank are followed too, so that all labels seldom need a look.
_RESERVES = 64


class Sums:
    """Totals of `events` by the other columns, in memory that grows only with their distinct values."""

    def __init__(self, *keys: str) -> None:
        self._keys, self._parts = keys, [pl.DataFrame(schema=dict.fromkeys((*keys, "events"), pl.Int64))]

    def add(self, *columns: Ints, events: int = 1) -> None:
        part = pl.DataFrame(dict(zip(self._keys, columns, strict=True))).cast(pl.Int64)
        self._parts.append(part.with_columns(events=pl.lit(events, pl.Int64)))
        if sum(part.height for part in self._parts[1:]) > max(_FEWEST_TO_MERGE, self._parts[0].height):
            self._parts = [self.frame()]

    def frame(self) -> pl.DataFrame:
        return pl.concat(self._parts).group_by(self._keys).sum()

    def take(self, chosen: pl.Expr) -> pl.DataFrame:
        """Remove some totals, and return them."""
        frame = self.frame()
        self._parts = [frame.filter(~chosen)]
        return frame.filter(chosen)


class Topics:
    """Keeps the events of each label in the open window, and the changes that later windows bring."""

    def __init__(self, log: Log, top: int, *, landmark: bool) -> None:
        self.log, self.top, self.landmark = log, top, landmark
        self._changes = Sums("window", "label")
        self._events, self._present = np.zeros(0, np.int64), np.zeros(0, np.int64)

    def add(self, pieces: Iterable[Rows], frames: Frames, now: int = 0) -> None:
        for rows in pieces:
            assert rows.label is not None
            first = np.maximum(now, np.searchsorted(frames.ends, rows.start, "right"))
            until = np.searchsorted(frames.starts, rows.last if self.log.kind == "intervals" else rows.start, "right")
            seen = until > first
            self._changes.add(first[seen], rows.label[seen])
            if not self.landmark:
                self._changes.add(until[seen], rows.label[seen], events=-1)

    def leading(self, windows: range) -> pl.DataFrame:
        """`window, rank, label, events, share` for windows from the last that was asked for on."""
        names = self.log.label_names().fill_null("")
        order, is_named = names.rank("ordinal").to_numpy(), (names != "").to_numpy()
        self._events = with_room(self._events, len(names))
        changes = self._changes.take(pl.col("window") < windows.stop).sort("window")
        window, label, events = (column.to_numpy() for column in changes.filter(is_named[changes["label"].to_numpy()]))
        changed = np.unique(np.r_[windows.start, window])
        bounds = np.r_[np.searchsorted(window, changed), len(window)]
        leaders, counts = np.zeros((2, len(changed), self.top), np.int64)
        totals = self._events.sum() + np.r_[0, np.cumsum(events)][bounds[1:]]

        def key(labels: Ints) -> Ints:
            """Lowest for the leader, and negative for all that have events."""
            return np.asarray(order[labels] - self._events[labels] * (len(names) + 1))

        near, bar, seen = self._present, 0, 0
        for index, (low, high) in enumerate(pairwise(bounds)):
            self._events[label[low:high]] += events[low:high]
            near = _among(near, label[low:high], key, bar)
            if bar and len(near) < self.top:
                near = self._present = _among(self._present, label[seen:high], key, bar := 0)
                seen = high
            near = near[np.argsort(key(near))[: self.top + _RESERVES]]
            if len(near) == self.top + _RESERVES:
                bar = int(key(near)[-1])
            best = near[: self.top]
            leaders[index, : len(best)], counts[index, : len(best)] = best, self._events[best]
        self._present = _among(self._present, label[seen:], key, 0)
        state = np.searchsorted(changed, np.arange(windows.start, windows.stop), "right") - 1
        row, rank = np.nonzero(counts[state])
        at = state[row], rank
        found = {"window": row + windows.start, "rank": rank + 1, "label": names.gather(leaders[at])}
        return pl.DataFrame(found | {"events": counts[at], "share": counts[at] / totals[state[row]]})


def _among(labels: Ints, others: Ints, key: Callable[[Ints], Ints], bar: int) -> Ints:
    """Each label once whose key is at most `bar`."""
    both = np.concatenate([labels, others])
    both = np.sort(both[key(both) <= bar])
    return np.asarray(both[np.diff(both, prepend=-1) > 0])


def users(log: Log, *, directed: bool) -> pl.DataFrame:
    """Each node's role and favourite label, the most active first. Edges lead from producer to consumer."""
    produced, consumed, events = np.zeros((3, log.nodes.count), np.int64)
    sums = Sums("node", "label")
    for rows in log.slices():
        assert rows.label is not None
        others = rows.where(rows.source != rows.target)
        np.add.at(produced, others.source, 1)
        np.add.at(consumed, others.target, 1)
        np.add.at(events, np.r_[rows.source, others.target], 1)
        sums.add(np.r_[rows.source, others.target], np.r_[rows.label, others.label])
    names = log.label_names().fill_null("")
    labelled = sums.frame()
    labelled = labelled.filter((names != "").gather(labelled["label"]))
    node, label, count = (column.to_numpy() for column in labelled)
    # The highest count wins, and then the first name.
    by_name, best = names.arg_sort(descending=True).to_numpy(), np.zeros(log.nodes.count, np.int64)
    np.maximum.at(best, node, count * len(names) + np.argsort(by_name)[label])
    most, favourite = np.divmod(best, len(names))
    table = pl.DataFrame({"node": log.nodes.strings(), "events": events, "produced": produced, "consumed": consumed})
    sides = pl.col("produced") + pl.col("consumed")
    role = (
        pl.when(sides == 0)
        .then(None)
        .when(pl.col("produced") / sides >= ONE_SIDED)
        .then(pl.lit("producer"))
        .when(pl.col("consumed") / sides >= ONE_SIDED)
        .then(pl.lit("consumer"))
        .otherwise(pl.lit("both"))
    )
    has_any = pl.Series(most > 0)
    return table.select(
        "node",
        *([role.alias("role"), "events", "produced", "consumed"] if directed else ["events"]),
        favourite=pl.when(has_any).then(names.gather(by_name[favourite])),
        favourite_share=pl.when(has_any).then(pl.Series(most / np.bincount(node, count, len(most)).clip(1))),
    ).sort("events", "node", descending=[True, False])
