"""The report's pictures of individual nodes: the timeline, and the network with its time slider."""

from typing import Any

import numpy as np
import polars as pl

from bateia.core.arrays import Ints
from bateia.network.arrangement import Core
from bateia.network.binning import Periods, periods_of
from bateia.network.findings.naming import labels
from bateia.network.groups import groups_of
from bateia.network.temporal import TemporalNetwork
from bateia.report import NEUTRAL, PALETTE, SEQUENTIAL, Chart

_TIMELINE_PERIODS = 180
_SLIDER_PERIODS = 40
_DRAWN_LINKS = 700


def timeline(net: TemporalNetwork, core: Core) -> Chart:
    periods = periods_of(net, _TIMELINE_PERIODS)
    counts = _events_by_node(net, core, periods)
    size = len(core.nodes)
    marks = 10 ** np.arange(len(str(counts.max())))
    heat = {
        "type": "heatmap",
        "x": periods.starts,
        "y": _distinct(labels(net, net.nodes["node"][core.nodes], in_sentence=False)),
        "z": np.where(counts > 0, np.log10(2 * np.maximum(counts, 1)).round(2), np.nan),
        "customdata": counts,
        "zmin": 0,
        "colorscale": SEQUENTIAL,
        "hoverongaps": False,
        "colorbar": {
            "thickness": 10,
            "len": 200,
            "lenmode": "pixels",
            "y": 1,
            "yanchor": "top",
            "outlinewidth": 0,
            "tickvals": np.log10(2 * marks),
            "ticktext": marks,
        },
        "hovertemplate": "%{y}<br>%{x}: %{customdata:,} events<extra></extra>",
    }
    layout = {
        "xaxis": {"title": {"text": periods.axis_title}, "showgrid": False},
        "yaxis": {"type": "category", "autorange": "reversed", "showgrid": False, "tickfont": {"size": 9}},
    }
    note = (
        f"Each node's events per {periods.width}, with frequent neighbours next to each other.{_filter_note(net, core)}"
    )
    return Chart("Timeline", note, [heat], layout, height=min(1000, max(260, 90 + 12 * size)))


def drawing(net: TemporalNetwork, core: Core) -> Chart:
    periods = periods_of(net, _SLIDER_PERIODS)
    ends, link_counts = _events_by_link(net, core, periods)
    node_counts = _events_by_node(net, core, periods)
    groups = _coloured_groups(net, core)
    positions = core.positions.round(3)

    def moment(links: Ints, nodes: Ints, busiest: int) -> list[dict[str, Any]]:
        """What changes as the slider moves: the links, and the size of the nodes."""
        drawn = np.argsort(-links, kind="stable")[: min(_DRAWN_LINKS, np.count_nonzero(links))]
        x, y = (np.c_[positions[ends[drawn], axis], np.full(len(drawn), np.nan)].ravel() for axis in (0, 1))
        sizes = (5 + 14 * np.sqrt(nodes / max(1, busiest))).round(1)
        return [
            {"x": x, "y": y},
            *(
                {
                    "customdata": nodes[members],
                    "marker": {"size": sizes[members], "opacity": np.where(nodes[members], 1, 0.25)},
                }
                for _, _, members in groups
            ),
        ]

    whole = moment(link_counts.sum(axis=1), node_counts.sum(axis=1), node_counts.sum(axis=1).max())
    parts = [moment(links, nodes, node_counts.max()) for links, nodes in zip(link_counts.T, node_counts.T, strict=True)]
    frames = [{"name": str(number), "data": data} for number, data in enumerate([whole, *parts])]
    names = np.array(labels(net, net.nodes["node"][core.nodes]), object)
    traces = [
        whole[0]
        | {
            "type": "scatter",
            "mode": "lines",
            "hoverinfo": "skip",
            "showlegend": False,
            "line": {"color": "rgba(139,146,156,0.35)", "width": 0.8},
        }
    ]
    traces += [
        part
        | {
            "type": "scatter",
            "mode": "markers+text" if len(names) <= 30 else "markers",
            "name": name,
            "x": positions[members, 0],
            "y": positions[members, 1],
            "text": names[members],
            "textposition": "top center",
            "marker": part["marker"] | {"color": colour, "line": {"width": 0}},
            "hovertemplate": "%{text}: %{customdata:,} events<extra></extra>",
        }
        for (name, colour, members), part in zip(groups, whole[1:], strict=True)
    ]
    hidden = {"visible": False, "range": [-1.12, 1.12]}
    layout = {"xaxis": hidden, "yaxis": hidden, "showlegend": len(groups) > 1, **_time_controls(periods)}
    note = f"Move the slider through periods of {periods.width}. Nodes keep their place, and grow with their events."
    note += f" At most the {_DRAWN_LINKS} busiest links of a period are drawn." * (len(ends) > _DRAWN_LINKS)
    return Chart("The network over time", note + _filter_note(net, core), traces, layout, frames, height=680)


def _time_controls(periods: Periods) -> dict[str, Any]:
    def animation(milliseconds: int) -> dict[str, Any]:
        return {"mode": "immediate", "frame": {"duration": milliseconds, "redraw": True}, "transition": {"duration": 0}}

    steps = [
        {"label": label, "method": "animate", "args": [[str(number)], animation(0)]}
        for number, label in enumerate(["all", *periods.labels()])
    ]
    buttons = [
        {"label": "Play", "method": "animate", "args": [None, animation(500) | {"fromcurrent": True}]},
        {"label": "Pause", "method": "animate", "args": [[None], animation(0)]},
    ]
    unit = f" {periods.axis_title}".removesuffix(" time").rstrip()
    return {
        "margin": {"b": 110, "l": 30, "r": 50},
        "sliders": [
            {
                "steps": steps,
                "y": 0,
                "pad": {"t": 14},
                "currentvalue": {"prefix": f"Period{f' ({unit.strip()})' * bool(unit)}: ", "xanchor": "right"},
            }
        ],
        "updatemenus": [
            {
                "type": "buttons",
                "direction": "left",
                "buttons": buttons,
                "x": 0,
                "xanchor": "left",
                "y": 0,
                "yanchor": "top",
            }
        ],
    }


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


def _coloured_groups(net: TemporalNetwork, core: Core) -> list[tuple[str, str, Ints]]:
    """The name, colour and members of each group. Those beyond the palette share grey."""
    groups = groups_of(net)[core.nodes] if net.group else pl.Series("group", ["nodes"] * len(core.nodes))
    largest = groups.value_counts().sort("count", "group", descending=[True, False])["group"].head(len(PALETTE)).sort()
    coloured = [
        (name, colour, (groups == name).arg_true().to_numpy()) for name, colour in zip(largest, PALETTE, strict=False)
    ]
    rest = (~groups.is_in(largest.implode())).arg_true().to_numpy()
    return coloured + [("other groups", NEUTRAL, rest)] * bool(len(rest))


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
