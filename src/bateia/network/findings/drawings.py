"""The report's pictures of individual nodes: the timeline, and the network with its time slider."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.network.arrangement import Core
from bateia.network.binning import Periods, periods_of
from bateia.network.findings.naming import labels
from bateia.network.groups import groups_of, largest_groups
from bateia.network.temporal import TemporalNetwork
from bateia.report import NEUTRAL, PALETTE, SEQUENTIAL, Chart, time_controls

_TIMELINE_PERIODS = 180
_SLIDER_PERIODS = 40
_DRAWN_LINKS = 700
_LABELLED_NODES = 30


class _Group(NamedTuple):
    name: str
    colour: str
    members: Ints


def timeline(net: TemporalNetwork, core: Core) -> Chart:
    periods = periods_of(net, _TIMELINE_PERIODS)
    counts = _events_by_node(net, core, periods)
    marks = 10 ** np.arange(len(str(counts.max())))
    # Shades are logarithmic, and start high enough for a single event to show.
    shades = np.where(counts > 0, np.log10(3 * np.maximum(counts, 1)).round(2), np.nan)
    colour_bar = {"thickness": 10, "len": 180, "lenmode": "pixels", "y": 1, "yanchor": "top", "outlinewidth": 0}
    heat = {
        "type": "heatmap",
        "x": periods.bounds,
        "y": _distinct(_names(net, core)),
        "z": shades,
        "customdata": counts,
        "zmin": 0,
        "zmax": np.log10(3 * counts.max()),
        "colorscale": SEQUENTIAL,
        "colorbar": colour_bar | {"tickvals": np.log10(3 * marks), "ticktext": marks},
        "hoverongaps": False,
        "hovertemplate": "%{y}<br>around %{x}: %{customdata:,} events<extra></extra>",
    }
    layout = {
        "xaxis": {"title": {"text": periods.axis_title}, "showgrid": False},
        "yaxis": {"type": "category", "autorange": "reversed", "showgrid": False, "tickfont": {"size": 9}},
    }
    note = f"Each node's events per {periods.width}, with frequent neighbours next to each other."
    height = min(1000, max(260, 90 + 12 * len(core.nodes)))
    return Chart("Timeline", note + _filter_note(net, core), [heat], layout, height=height)


def drawing(net: TemporalNetwork, core: Core) -> Chart:
    periods = periods_of(net, _SLIDER_PERIODS)
    ends, by_link = _events_by_link(net, core, periods)
    by_node = _events_by_node(net, core, periods)
    groups = _coloured_groups(net, core)
    positions = core.positions.round(3)
    totals = by_node.sum(axis=1)
    moments = [[_links(positions[ends], by_link.sum(axis=1)), *_markers(groups, totals, totals.max())]]
    for links, nodes in zip(by_link.T, by_node.T, strict=True):
        moments.append([_links(positions[ends], links), *_markers(groups, nodes, by_node.max())])

    line = {"color": "rgba(139,146,156,0.35)", "width": 0.8}
    traces = [{**moments[0][0], "mode": "lines", "line": line, "hoverinfo": "skip", "showlegend": False}]
    names = pl.Series(_names(net, core))
    for group, markers in zip(groups, moments[0][1:], strict=True):
        fixed = {
            "mode": "markers+text" if len(names) <= _LABELLED_NODES else "markers",
            "name": group.name,
            "x": positions[group.members, 0],
            "y": positions[group.members, 1],
            "text": names[group.members],
            "textposition": "top center",
            "hovertemplate": "%{text}: %{customdata:,} events<extra></extra>",
        }
        traces.append(fixed | markers)
    hidden = {"visible": False, "range": [-1.12, 1.12]}
    layout = {
        "xaxis": hidden,
        "yaxis": hidden,
        "showlegend": len(groups) > 1,
        **time_controls(["all", *periods.labels()], periods.axis_title, 500),
    }
    frames = [{"name": str(number), "data": moment} for number, moment in enumerate(moments)]
    note = f"Move the slider through periods of {periods.width}. Nodes keep their place, and grow with their events."
    if len(ends) > _DRAWN_LINKS:
        note += f" At most the {_DRAWN_LINKS} busiest links of a period are drawn."
    return Chart("The network over time", note + _filter_note(net, core), traces, layout, frames, height=680)


def _links(segments: Floats, events: Ints) -> dict[str, Any]:
    """The busiest links as one line, broken between them."""
    drawn = np.argsort(-events, kind="stable")[: min(_DRAWN_LINKS, int(np.count_nonzero(events)))]
    x, y = np.concatenate([segments[drawn], np.full((len(drawn), 1, 2), np.nan)], axis=1).reshape(-1, 2).T
    return {"x": x, "y": y}


def _markers(groups: list[_Group], events: Ints, busiest: int) -> list[dict[str, Any]]:
    sizes = (5 + 14 * np.sqrt(events / max(1, busiest))).round(1)
    opacity = np.where(events, 1, 0.25)
    return [
        {
            "customdata": events[members],
            "marker": {"color": colour, "size": sizes[members], "opacity": opacity[members], "line": {"width": 0}},
        }
        for _, colour, members in groups
    ]


def _names(net: TemporalNetwork, core: Core) -> list[str]:
    return labels(net, net.nodes["node"][core.nodes], in_sentence=False)


def _events_by_node(net: TemporalNetwork, core: Core, periods: Periods) -> Ints:
    sources, targets = core.place[net.events.source], core.place[net.events.target]
    sides = ((sources, sources >= 0), (targets, (targets >= 0) & (targets != sources)))
    sent, received = (periods.counts(places[kept], len(core.nodes), kept) for places, kept in sides)
    return np.asarray(sent + received)


def _events_by_link(net: TemporalNetwork, core: Core, periods: Periods) -> tuple[Ints, Ints]:
    """The two ends of each link within the core, whichever way it goes, and its events in each period."""
    sources, targets = core.place[net.events.source], core.place[net.events.target]
    low, high = np.minimum(sources, targets), np.maximum(sources, targets)
    among = (low >= 0) & (low != high)
    keys, links = np.unique(low[among] * len(core.nodes) + high[among], return_inverse=True)
    return np.c_[np.divmod(keys, len(core.nodes))], periods.counts(links, len(keys), among)


def _coloured_groups(net: TemporalNetwork, core: Core) -> list[_Group]:
    """The largest groups each get a colour. Those beyond the palette share grey."""
    if not net.group:
        return [_Group("nodes", PALETTE[0], np.arange(len(core.nodes)))]
    groups = groups_of(net)[core.nodes]
    names = largest_groups(groups, len(PALETTE))
    coloured = [_Group(name, PALETTE[i], np.flatnonzero(groups == name)) for i, name in enumerate(names)]
    rest = np.flatnonzero(~groups.is_in(names))
    return [*coloured, _Group("other groups", NEUTRAL, rest)] if len(rest) else coloured


def _distinct(names: list[str]) -> list[str]:
    """Namesakes would otherwise share one row."""
    return [f"{name} [{names[: i + 1].count(name)}]" if names.count(name) > 1 else name for i, name in enumerate(names)]


def _filter_note(net: TemporalNetwork, core: Core) -> str:
    if len(core.nodes) == net.node_count:
        return ""
    return (
        f" The network is filtered to its core for drawing: {len(core.nodes)} of {net.node_count:,} nodes, the most "
        "active of its densest part. All measures use every node."
    )
