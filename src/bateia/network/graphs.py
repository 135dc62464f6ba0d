"""Snapshots to and from NetworkX, which is imported only here."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date, timedelta
from numbers import Number
from typing import Any

import numpy as np
import polars as pl

from bateia.core.errors import InputError
from bateia.core.spans import Span
from bateia.network.formats.edges import read
from bateia.network.temporal import Events, TemporalNetwork

_CELLS = (str, Number, date, timedelta, np.generic)


def to_networkx(net: TemporalNetwork) -> Any:
    """The static view as a NetworkX graph, directed if the network is. For one period, pass `net.window(...)`.

    Nodes keep their attributes, and an edge's `weight` is its number of events.
    """
    return _graph(net, net.events)


def snapshots(
    net: TemporalNetwork, every: Span, *, width: Span | None = None, landmark: bool = False
) -> Iterator[tuple[Any, Any]]:
    """The start and the NetworkX graph of each window of `network.windows`. A graph also has `start` and `end`.

    Landmark windows all have one start, so each comes with its end instead.
    """
    from bateia.network.streams.frames import Framing, frames_of

    frames = frames_of(net, Framing(every, width, landmark))
    events = net.events

    def snapshot(low: int, high: int, start: Any, end: Any) -> tuple[Any, Any]:
        first, stop = np.searchsorted(events.start, (low, high))
        rows = np.flatnonzero(events.end[:stop] >= low) if net.kind == "intervals" else slice(first, stop)
        return end if landmark else start, _graph(
            net, Events(*(column[rows] for column in events)), start=start, end=end
        )

    return map(snapshot, frames.starts, frames.ends, frames.table["start"], frames.table["end"])


def from_networkx(graphs: Any, **options: Any) -> TemporalNetwork:
    """A network from NetworkX. Nodes keep their attributes, and `options` are those of `network.read`.

    Parameters
    ----------
    graphs
        Snapshots, each edge of which becomes a contact: a mapping from times to graphs, pairs of a time and a
        graph, or a list of graphs at times 0, 1, 2 and so on. Or one graph or multigraph, whose edges' attributes
        are read as the columns of a table; `spells`, as NetworkX reads them from GEXF, give a row each.
    """
    timed = [(None, graphs)] if hasattr(graphs, "is_directed") else _timed(graphs)
    directions = {graph.is_directed() for _, graph in timed}
    if len(directions) > 1:
        raise InputError("Some of the graphs are directed and some are not. Convert them to one kind.")
    if any(len(set(map(str, graph))) < len(graph) for _, graph in timed):
        raise InputError("Node ids are text, and some of these nodes differ only in type, as 1 and '1'. Relabel them.")
    rows = [
        row | {"source": str(source), "target": str(target)}
        for time, graph in timed
        for source, target, data in graph.edges(data=True)
        for row in _rows(data, time)
    ]
    if not rows:
        raise InputError("The graphs have no edges.")
    attributes: dict[str, dict[str, str]] = {}
    for _, graph in timed:
        for node, data in graph.nodes(data=True):
            attributes.setdefault(str(node), {}).update({str(k): str(v) for k, v in data.items() if v is not None})
    usual: dict[str, Any] = {"source": "source", "target": "target", "directed": directions.pop()}
    if any(attributes.values()):
        usual["nodes"] = _frame([data | {"node": node} for node, data in attributes.items()])
    if timed[0][0] is not None:
        usual |= {"time": "time"} | ({} if {"arrival", "time_end"} & options.keys() else {"duration": "none"})
    return read(_frame(rows), **usual | options)


def _timed(graphs: Iterable[Any]) -> list[tuple[Any, Any]]:
    items = graphs.items() if isinstance(graphs, Mapping) else graphs if isinstance(graphs, Iterable) else [graphs]
    timed = [item if isinstance(item, tuple) else (position, item) for position, item in enumerate(items)]
    if not all(len(item) == 2 and hasattr(item[1], "is_directed") for item in timed):
        raise InputError("from_networkx takes a NetworkX graph, a list of them, or a mapping from times to them.")
    return timed


def _rows(data: dict[Any, Any], time: Any) -> list[dict[str, Any]]:
    """An edge's rows, with the attributes that a table can hold."""
    cells = {str(name): value for name, value in data.items() if isinstance(value, _CELLS)}
    if time is not None:
        return [cells | {"time": time}]
    return [cells | {"start": start, "end": end} for start, end in data.get("spells", ())] or [cells]


def _frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(rows, infer_schema_length=None, strict=False)


def _graph(net: TemporalNetwork, events: Events, **attributes: Any) -> Any:
    try:
        import networkx
    except ImportError:
        raise InputError("This needs NetworkX. Install it with: pip install networkx") from None
    graph = (networkx.DiGraph if net.directed else networkx.Graph)(**attributes)
    for row in net.nodes[np.union1d(events.source, events.target)].iter_rows(named=True):
        graph.add_nodes_from([(row.pop("node"), {name: value for name, value in row.items() if value is not None})])
    keys, weights = np.unique(events.source.astype(np.int64) * net.node_count + events.target, return_counts=True)
    sources, targets = (net.nodes["node"][side].to_list() for side in np.divmod(keys, net.node_count))
    graph.add_weighted_edges_from(zip(sources, targets, weights.tolist(), strict=True))
    return graph
