"""The checked, sorted form of a temporal network, which every analysis takes."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np
import polars as pl

from bateia import files
from bateia.core.arrays import Bools, Ints
from bateia.core.errors import InputError, quoted, suggest
from bateia.core.words import counted, listed
from bateia.network.clock import Clock, Moment
from bateia.network.waiting import USUAL, Waiting

if TYPE_CHECKING:
    from bateia.files import Source

Node = str | int
Kind = Literal["contacts", "travel", "intervals"]


class Events(NamedTuple):
    """Every row, sorted by start, source, target and end. Undirected rows have the lower node first.

    `end` is the arrival of an edge or the end of an interval; for a contact it equals `start`.
    """

    source: Ints
    target: Ints
    start: Ints
    end: Ints

    @classmethod
    def sort(cls, source: Ints, target: Ints, start: Ints, end: Ints, *, directed: bool) -> Self:
        return cls(source, target, start, end).sorted_with(None, directed=directed)[0]

    def sorted_with(self, labels: pl.Series | None, *, directed: bool) -> tuple[Self, pl.Series | None]:
        """These rows in order, and their labels in the same order."""
        source, target, start, end = self
        if not directed:
            source, target = np.minimum(source, target), np.maximum(source, target)
        bits = int(max(source.max(initial=0), target.max(initial=0))).bit_length()
        fits = 0 <= start.min(initial=0) <= start.max(initial=0) < 1 << max(0, 63 - 2 * bits)
        if fits and labels is None and np.array_equal(start, end):  # One key sorts several times faster than four.
            keys, mask = (start.astype(np.int64) << bits | source) << bits | target, (1 << bits) - 1
            keys.sort()
            start = keys >> 2 * bits
            return type(self)(
                (keys >> bits & mask).astype(source.dtype), (keys & mask).astype(target.dtype), start, start
            ), None
        columns = {"start": start, "source": source, "target": target, "end": end}
        frame = pl.DataFrame(columns if labels is None else {**columns, "label": labels}).sort(pl.all())
        events = type(self)(*(frame[name].to_numpy(writable=True) for name in self._fields))
        return events, frame.get_column("label", default=None)

    def where(self, keep: Bools) -> Self:
        return type(self)(*(column[keep] for column in self))

    def repeats(self) -> Bools:
        """Which rows equal the one before."""
        repeated = np.arange(len(self.start)) > 0
        for column in self:
            repeated[1:] &= column[1:] == column[:-1]
        return repeated


@dataclass(frozen=True, eq=False, repr=False)
class TemporalNetwork:
    """Who contacted whom, and when. Make one with `network.read` or `TemporalNetwork.from_frame`.

    Attributes
    ----------
    nodes
        A row per node, in the order of its text id `node`, with any attributes.
    kind
        `contacts`, edges with `travel` time, or `intervals`.
    directed
        Whether an edge can be crossed only from its source.
    notes
        What was assumed about the input, and what was left out.
    """

    nodes: pl.DataFrame
    events: Events
    clock: Clock
    kind: Kind
    directed: bool
    name: str = "The frame"
    notes: tuple[str, ...] = ()
    step: int = 1
    """The ticks between the instants at which an interval can be crossed."""
    group: str | None = None
    """The attribute that colours nodes."""
    window_end: int | None = None
    labels: pl.Series | None = None
    """The topic of each event, as text and in the order of `events`; null where it has none."""
    waiting: Waiting = USUAL
    """The rule that courses follow. Measures set it from their own argument, with `under`."""

    @classmethod
    def from_frame(cls, frame: "Source", **options: Any) -> "TemporalNetwork":
        """A network from a Polars or pandas frame. The options are those of `network.read`."""
        from bateia.network.formats.edges import read

        return read(frame, **options)

    @property
    def node_count(self) -> int:
        return self.nodes.height

    @property
    def event_count(self) -> int:
        return len(self.events.start)

    @cached_property
    def links(self) -> tuple[Ints, Ints]:
        """The lower and the higher node of each pair that has any event, in either direction."""
        source, target, *_ = self.events
        return self._distinct(np.minimum(source, target), np.maximum(source, target))

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        """The static view: the tails and heads of distinct edges, both ways if undirected."""
        if self.directed:
            return self._distinct(self.events.source, self.events.target)
        low, high = self.links
        return np.r_[low, high], np.r_[high, low]

    def _distinct(self, one: Ints, other: Ints) -> tuple[Ints, Ints]:
        keys = (one.astype(np.int64) << 32 | other)[one != other]
        keys.sort()
        keys = keys[np.diff(keys, prepend=-1) > 0]
        return keys >> 32, keys & 0xFFFFFFFF

    def index(self, node: Node, option: str = "--from") -> int:
        """The position of a node that a user gave by its id or its name."""
        wanted = unicodedata.normalize("NFC", str(node))
        labels = [self.nodes[name] for name in ("node", "name") if name in self.nodes]
        for column in labels:
            found = (column == wanted).arg_true()
            if len(found) == 1:
                return int(found[0])
            if len(found):
                raise InputError(f"{len(found)} nodes are named {quoted(node)}. Give {option} an id instead.")
        near = suggest(wanted, (label for column in labels for label in column.drop_nulls().head(50_000)))
        raise InputError(f"{option}: no event read from {self.name} involves a node {quoted(node)}.{near}")

    def per_node(self, **columns: Any) -> pl.DataFrame:
        """A result with a row per node, in the order of `nodes`."""
        return pl.DataFrame([self.nodes["node"], *(pl.Series(*column) for column in columns.items())])

    def window(self, start: Moment | None = None, end: Moment | None = None) -> "TemporalNetwork":
        """The events that begin in `[start, end)`, and the parts of intervals that lie in it."""
        if start is None and end is None:
            return self
        low, high = self.clock.window_ticks(start, end)
        events, labels = self.events, self.labels
        if self.kind == "intervals":
            clipped = events._replace(start=np.maximum(events.start, low), end=np.minimum(events.end, high - 1))
            events, labels = clipped.sorted_with(labels, directed=True)
        inside = (events.start >= low) & (events.start < high) & (events.start <= events.end)
        if not inside.any():
            first, last = map(self.clock.describe_moment, (self.events.start[0], self.events.end.max()))
            raise InputError(f"{self.name} has no event between --start and --end. It runs from {first} to {last}.")
        window_end = self.window_end if end is None else min(high, self.window_end or high)
        return replace(self, events=events, labels=labels, window_end=window_end).keeping(inside, "outside the window")

    def only(self, values: str | Iterable[str], attribute: str | None = None) -> "TemporalNetwork":
        """The events among nodes whose `attribute`, by default their group, has one of `values`."""
        spellings = {files.folded(name): name for name in self.nodes.columns}
        attribute = spellings.get(files.folded(attribute)) if attribute else self.group
        if attribute is None:
            raise InputError(
                f"--only needs a node attribute, and {self.name} has {listed(self.nodes.columns[1:]) or 'none'}. "
                "Add attributes with --nodes, and choose one as in --only role=nurse."
            )
        wanted = [values] if isinstance(values, str) else [str(value) for value in values]
        known = self.nodes[attribute].drop_nulls().unique().sort()
        if unknown := [value for value in wanted if value not in known]:
            raise InputError(
                f"--only: no node has the {attribute} {quoted(unknown[0])}. "
                f"There are {', '.join(map(quoted, known.head(20)))}."
            )
        chosen = self.nodes[attribute].is_in(wanted).fill_null(False).to_numpy()
        among = chosen[self.events.source] & chosen[self.events.target]
        if not among.any():
            raise InputError(f"--only leaves no events: none joins two nodes of {listed(wanted)}.")
        return self.keeping(among, f"with a node outside {listed(wanted)}")

    def under(self, waiting: Waiting | None) -> "TemporalNetwork":
        """This network with another waiting rule, and a note that says so."""
        if waiting is None or waiting == self.waiting:
            return self
        return replace(self, waiting=waiting, notes=(*self.notes, *waiting.describe(self.clock)))

    def keeping(self, kept: Bools, reason: str) -> "TemporalNetwork":
        """The network of the events that `kept` marks, without the nodes that have none. `reason` ends a note."""
        events, labels = self.events.where(kept), None if self.labels is None else self.labels.filter(kept)
        active = np.zeros(self.node_count, bool)
        active[events.source] = active[events.target] = True
        renumbered = (np.cumsum(active) - 1).astype(np.uint32)
        events = events._replace(source=renumbered[events.source], target=renumbered[events.target])
        note = f"Left out: {counted(self.event_count - len(events.start), 'event')} {reason}."
        return replace(self, nodes=self.nodes.filter(active), events=events, labels=labels, notes=(*self.notes, note))

    def __repr__(self) -> str:
        direction = "directed" if self.directed else "undirected"
        sizes = f"{counted(self.node_count, 'node')}, {counted(self.event_count, 'event')}"
        return f"<TemporalNetwork: {sizes}, {self.kind}, {direction}>"


def ranked(frame: pl.DataFrame) -> pl.DataFrame:
    """A per-node result with the highest value of its first measure on top, and ties in the order of ids."""
    return frame.sort(frame.columns[1], descending=True, nulls_last=True, maintain_order=True)
