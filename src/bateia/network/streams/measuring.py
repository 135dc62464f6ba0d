"""The measures that are taken of each window on request, on threads or on a cluster."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bateia.core import cluster, progress
from bateia.core.chunks import map_chunks
from bateia.core.errors import InputError, require_choice, require_seed
from bateia.core.lists import items_of
from bateia.core.spans import Span
from bateia.network.bridging import BestPaths
from bateia.network.formats.edges import MAX_EVENTS
from bateia.network.measures import MEASURES, Measurer
from bateia.network.ordering import numbered
from bateia.network.streams.feed import Feed
from bateia.network.streams.frames import Frames
from bateia.network.streams.lazy import Lazy
from bateia.network.streams.log import AFTER_ALL, Log
from bateia.network.streams.runs import MARK_ROWS
from bateia.network.temporal import Events, TemporalNetwork
from bateia.network.waiting import Waiting

OF_NETWORK = ("clustering", "modularity", "density", "largest_component")
STATIC = ("static_closeness", "static_betweenness", "static_pagerank", "core")

# Past this many rows, the table of each node in each window keeps only the leaders.
_MOST_ROWS = 5_000_000
_PILOT_EVENTS = 1_000_000
# A window this large has the threads to itself, so that several are not held at once.
_LARGE_EVENTS = 500_000


@dataclass(frozen=True)
class Settings:
    """Those of `network.centrality`, and the seed of modularity."""

    scale: Span | None = None
    kind: BestPaths = "fastest"
    normalized: bool = False
    damping: float = 0.85
    attenuation: float | None = None
    waiting: Waiting | None = None
    seed: int = 0

    def measurer(self, net: TemporalNetwork) -> Measurer:
        return Measurer(net, self.scale, None, self.kind, self.normalized, self.damping, self.attenuation)


class Measured(NamedTuple):
    summary: dict[str, Any]
    nodes: pl.DataFrame


@dataclass
class Measures:
    names: list[str]
    settings: Settings
    top: int
    watched: list[str]
    notes: list[str] = field(default_factory=list)
    figures: dict[str, float] = field(default_factory=dict)
    is_settled: bool = False

    @classmethod
    def asked(cls, names: str | Iterable[str], top: int, watched: list[str], **settings: Any) -> "Measures":
        asked = dict.fromkeys(name.lower().replace("-", "_") for name in items_of(names))
        measures = cls([*asked], Settings(**settings), top, watched)
        require_seed(measures.settings.seed)
        for name in measures.names:
            require_choice(name, (*OF_NETWORK, *MEASURES, *STATIC), "--measure")
            (measures.settings.waiting or Waiting()).refuse_for(name)
        return measures

    @property
    def of_nodes(self) -> list[str]:
        return [name for name in self.names if name not in OF_NETWORK]

    def tables(self, log: Log, feed: Feed, frames: Frames, first: int, counts: pl.DataFrame) -> Measured:
        """For the windows from `first` on that have these counts: columns for their rows, and a table of nodes."""
        events = counts["events"].to_numpy()
        filled = np.flatnonzero(events)
        if events.max() > MAX_EVENTS:
            raise InputError(
                f"--measure takes windows of up to {MAX_EVENTS:,} events. Give a shorter --every or --width."
            )
        if len(filled) and not self.is_settled:
            self._settle(log, feed)
        kept = None
        if self.of_nodes and counts["nodes"].sum() > _MOST_ROWS:
            kept = max(self.top, _MOST_ROWS // (len(filled) * len(self.of_nodes)))
            self.notes.append(f"The centrality table keeps each window's top {kept:,} nodes by each measure.")
        starts, ends = (bounds[first + filled].tolist() for bounds in (frames.starts, frames.ends))
        nets = Lazy(lambda index: network_of(log, feed, starts[index], ends[index]), len(filled))
        work = cluster.Portable(_measure, replace(self), kept=kept)
        alone = events.max() > _LARGE_EVENTS and cluster.current.get() is None
        found = list(_in_turn(work, nets) if alone else map_chunks(work, nets, "Measuring windows"))
        schema = self._schema()
        rows: list[dict[str, Any]] = [{name: [] for name in schema if name.startswith("top_")}] * len(events)
        for row, measured in zip(filled, found, strict=True):
            rows[row] = measured.summary
        summary = {name: pl.Series([row.get(name) for row in rows], dtype=dtype) for name, dtype in schema.items()}
        nodes = [
            each.nodes.with_columns(window=pl.lit(first + row, pl.Int64))
            for row, each in zip(filled, found, strict=True)
        ]
        return Measured(summary, pl.concat(nodes, how="vertical_relaxed") if nodes else pl.DataFrame())

    def _schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {}
        for name in self.names:
            schema[name] = pl.Int64 if name == "largest_component" else pl.Float64
            if name not in OF_NETWORK:
                schema[f"top_{name}"] = pl.List(pl.String)
                schema |= {f"{name}_of_{node}": pl.Float64 for node in self.watched if name != "degree"}
        return schema

    def _settle(self, log: Log, feed: Feed) -> None:
        """Windows can be compared only under one scale and one attenuation, so defaults come from the log."""
        self.is_settled = True
        if not (temporal := [name for name in self.names if name in MEASURES]):
            return
        from bateia.network.proximity import default_scale
        from bateia.network.walks import katz_and_attenuation

        marks, settings, origin = log.marks(), self.settings, "the whole log"
        end = AFTER_ALL
        if len(marks) > _PILOT_EVENTS // MARK_ROWS:
            end, origin = int(marks[_PILOT_EVENTS // MARK_ROWS]) + 1, "the log's first million events"
        needs_scale = "closeness" in temporal and settings.scale is None
        needs_attenuation = "katz" in temporal and settings.attenuation is None
        if needs_scale or needs_attenuation:
            pilot = network_of(log, feed, log.first, end).under(settings.waiting)
            self.settings = settings = replace(
                settings,
                scale=default_scale(pilot) if needs_scale else settings.scale,
                attenuation=katz_and_attenuation(pilot, None)[1] if needs_attenuation else settings.attenuation,
            )
            self.notes.append(f"Defaults that depend on the data come from {origin}, and hold for all windows.")
        # One event is enough to check the settings, and to have them described.
        first = min(entry.first for entry in log.entries)
        sample = network_of(log, feed, first, first + 1)
        sample = sample.keeping(np.arange(sample.event_count) == 0, "").under(settings.waiting)
        measurer = settings.measurer(sample)
        measurer.table(temporal)
        self.notes += [*sample.notes[1:], *(note for note in measurer.notes if "--at" not in note)]
        self.notes += ["Latency closeness is taken at the end of each window."] * ("latency" in temporal)
        self.figures = measurer.settings


def network_of(log: Log, feed: Feed, start: int, end: int) -> TemporalNetwork:
    """The network of the ticks from `start` to `end`, as `network.read` would give it with those limits."""
    rows = log.window(start, end)
    if rows is None:
        raise InputError("The window has no events.")
    numbers, ends = numbered(np.r_[rows.source, rows.target])
    ids = log.nodes.strings(numbers).alias("node")
    order = ids.arg_sort().to_numpy()
    place = np.empty(len(order), np.uint32)
    place[order] = np.arange(len(order))
    labels = None if rows.label is None else log.label_names(rows.label)
    source, target = place[ends].reshape(2, -1)
    events, labels = Events(source, target, rows.start, rows.last).sorted_with(labels, directed=feed.directed)
    nodes, step = ids.gather(order).to_frame(), feed.step(log) if log.kind == "intervals" else 1
    net = TemporalNetwork(nodes, events, log.clock, log.kind, feed.directed, feed.name, step=step, labels=labels)
    return replace(net, window_end=None if end == AFTER_ALL else end)


def _in_turn(work: cluster.Portable[Measured], nets: Sequence[TemporalNetwork]) -> Iterator[Measured]:
    for done, net in enumerate(nets):
        progress.update("Measuring windows", done, len(nets))
        yield work(net)


def _measure(measures: Measures, net: TemporalNetwork, *, kept: int | None) -> Measured:
    settings, summary, columns = measures.settings, dict[str, Any](), {}
    if temporal := [name for name in measures.names if name in MEASURES]:
        columns = settings.measurer(net.under(settings.waiting)).table(temporal).to_dict()
    for name in measures.names:
        if name in MEASURES:
            continue
        from bateia.network.streams import structure

        if name in OF_NETWORK:
            summary[name] = structure.of_network(net, name, settings.seed)
        else:
            values = structure.of_nodes(net, name, normalized=settings.normalized, damping=settings.damping)
            columns[name] = pl.Series(values)
    ids = net.nodes["node"]
    places = {node: place for node in measures.watched if (place := ids.index_of(node)) is not None}
    is_kept = np.zeros(len(ids), bool)
    is_kept[list(places.values())] = True
    for name in measures.of_nodes:
        values = columns[name].to_numpy().astype(float)
        # Sums of floats differ in their last digits even where they are equal. Ties go by name.
        order = np.argsort(-values.astype(np.float32), kind="stable")
        leaders = [place for place in order[: measures.top] if np.nan_to_num(values[place])]
        summary[name], summary[f"top_{name}"] = columns[name].mean(), [ids[int(place)] for place in leaders]
        summary |= {f"{name}_of_{node}": columns[name][place] for node, place in places.items()}
        is_kept[order[:kept]] = True
    nodes = net.per_node(**{name: columns[name] for name in measures.of_nodes})
    return Measured(summary, nodes.filter(is_kept))
