"""What is asked of each window, and the tables that answer it."""

import unicodedata
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from bateia.core.arrays import Ints
from bateia.core.errors import InputError
from bateia.core.lists import items_of
from bateia.core.spans import Span
from bateia.network.streams.cells import Cells
from bateia.network.streams.feed import Feed
from bateia.network.streams.frames import Frames, Framing, Grid
from bateia.network.streams.log import Log
from bateia.network.streams.sweep import LANDMARK, SLIDING, SNAPSHOTS
from bateia.network.streams.tally import Counting, in_lists
from bateia.network.streams.topics import Topics
from bateia.network.temporal import Node

if TYPE_CHECKING:
    from bateia.network.streams.measuring import Measures

Nodes = Node | Iterable[Node]

SECONDS_NOTE = "Times are taken as seconds. See --time-unit, and --origin to give them a date."

_SETTINGS = ("scale", "kind", "normalized", "damping", "attenuation", "waiting", "seed")
_MOST_LEADERS = 100


class Tables(NamedTuple):
    windows: pl.DataFrame
    centrality: pl.DataFrame | None
    """Each node's measures in each window."""
    topics: pl.DataFrame | None


class Request:
    """The arguments of `network.windows`, checked, with the log that they apply to."""

    def __init__(
        self,
        every: Span | None,
        *,
        width: Span | None = None,
        landmark: bool = False,
        measures: str | Iterable[str] | None = None,
        top: int = 3,
        watch: Nodes = (),
        keeps_travel: bool = False,
        **options: Any,
    ) -> None:
        if not 1 <= top <= _MOST_LEADERS:
            raise InputError(f"--top cannot be {top}. Give a number from 1 to {_MOST_LEADERS}.")
        self.framing = Framing(every, width, landmark, options.get("start"), options.get("end"))
        self.top, self.watched = top, node_ids(watch)
        settings = {name: options.pop(name) for name in _SETTINGS if name in options}
        self.measures: Measures | None = None
        if measures:
            from bateia.network.streams import measuring

            self.measures = measuring.Measures.asked(measures, top, self.watched, **settings)
        self.feed = Feed(options, needs_travel=keeps_travel or bool(self.measures and self.measures.of_nodes))
        self.log = Log(self.framing.start, self.framing.end)

    def watched_numbers(self) -> Ints:
        return self.log.nodes.number(Cells.of(pl.Series(self.watched, dtype=pl.String)))

    def counting(self, grid: Grid, watched: Ints) -> Counting:
        overlaps = grid.width > grid.every or self.log.kind == "intervals"
        mode = LANDMARK if self.framing.landmark else SLIDING if overlaps else SNAPSHOTS
        return Counting(self.log.nodes, mode, self.top, watched, self.feed.directed, self.log.kind == "intervals")

    def topics(self) -> Topics | None:
        return Topics(self.log, self.top, landmark=self.framing.landmark) if self.log.has_labels else None

    def tables(self, frames: Frames, first: int, counts: pl.DataFrame, topics: Topics | None) -> Tables:
        """The tables of the windows from `first` on that have these counts."""

        def dated(frame: pl.DataFrame) -> pl.DataFrame:
            return frames.table[frame["window"]].hstack(frame.drop("window"))

        table = frames.table.slice(first, counts.height).hstack(counts)
        centrality = leading = None
        if topics is not None:
            leading = topics.leading(range(first, first + counts.height))
            rows = leading["window"].to_numpy() - first
            table, leading = (
                table.with_columns(top_labels=in_lists(leading["label"], rows, table.height)),
                dated(leading),
            )
        if self.measures:
            summary, nodes = self.measures.tables(self.log, self.feed, frames, first, counts)
            table = table.with_columns(**summary)
            centrality = dated(nodes) if self.measures.of_nodes and nodes.height else None
        return Tables(table, centrality, leading)


def flattened(table: pl.DataFrame) -> pl.DataFrame:
    """Lists of leaders as text, for CSV."""
    return table.with_columns(pl.col(pl.List(pl.String)).list.join(", ").replace("", None))


def node_ids(nodes: Nodes) -> list[str]:
    """One node, several, or several in a string with commas between them."""
    listed = items_of(nodes) if isinstance(nodes, str | int) else map(str, nodes)
    return [*dict.fromkeys(unicodedata.normalize("NFC", node.strip()) for node in listed)]
