"""The report's charts of totals."""

import numpy as np
import polars as pl

from bateia.network.binning import Periods
from bateia.network.findings.naming import labels
from bateia.network.findings.sentences import WEEKDAYS
from bateia.network.groups import groups_of, largest_groups
from bateia.network.rhythm import Cycle
from bateia.network.temporal import TemporalNetwork
from bateia.report import NEUTRAL, PALETTE, SEQUENTIAL, Chart

_MATRIX_GROUPS = 40
_SCATTERED_NODES = 300
_LABELLED_BRIDGES = 3


def activity_chart(net: TemporalNetwork, periods: Periods, events: pl.Series) -> Chart:
    what = "Intervals under way in" if net.kind == "intervals" else "Events in"
    bars = {
        "type": "bar",
        "x": periods.starts,
        "y": events,
        "offset": 0,
        "hovertemplate": "%{x}: %{y:,}<extra></extra>",
    }
    layout = {"bargap": 0, "xaxis": {"title": {"text": periods.axis_title}}, "yaxis": {"title": {"text": "events"}}}
    return Chart(
        "Activity over time", f"{what} each period of {periods.width}. Drag to zoom.", [bars], layout, height=300
    )


def rhythm_chart(net: TemporalNetwork, cycles: dict[str, Cycle]) -> Chart:
    dated = net.clock.epoch is not None
    slots = {
        "daily": ("hour of the day", range(24) if dated else range(1, 25)),
        "weekly": ("day of the week", [day[:3] for day in WEEKDAYS] if dated else range(1, 8)),
    }
    traces, layout = ([], {"showlegend": False, "grid": {"rows": 1, "columns": len(cycles), "pattern": "independent"}})
    for suffix, (name, cycle) in zip(("", "2"), cycles.items(), strict=False):
        title, ticks = slots[name]
        traces.append(
            {
                "type": "bar",
                "x": ticks,
                "y": cycle.mean_events.round(2),
                "xaxis": f"x{suffix}",
                "yaxis": f"y{suffix}",
                "marker": {"color": PALETTE[0] if cycle.is_clear else NEUTRAL},
                "hovertemplate": "%{x}: %{y:,}<extra></extra>",
            }
        )
        layout[f"xaxis{suffix}"] = {"title": {"text": title}}
    note = "Mean events per hour or day." if dated else "Mean events per hour or day, counted from time zero."
    if not all(cycle.is_clear for cycle in cycles.values()):
        note += " The grey pattern is too weak to tell from chance."
    return Chart("Rhythm", note, traces, layout, height=260)


def degree_chart(nodes: pl.DataFrame) -> Chart:
    degrees = nodes["degree"].to_numpy()
    values, counts = np.unique(degrees, return_counts=True)
    if values[-1] > 10 * max(3, np.median(degrees)):
        linked = values > 0
        at_least = np.cumsum(counts[::-1])[::-1]
        trace = {"type": "scatter", "mode": "markers", "x": values[linked], "y": at_least[linked]}
        scale, height, note = "log", "nodes with at least as many", " A few hubs have far more than the rest."
    else:
        width = -(-(values[-1] - values[0] + 1) // 30)
        bars = np.bincount((degrees - values[0]) // width)
        trace = {"type": "bar", "x": values[0] + width * np.arange(len(bars)) + (width - 1) / 2, "y": bars}
        scale, height, note = "linear", "nodes", ""
    ticks = {"type": scale} | ({"dtick": 1} if scale == "log" else {})
    layout = {
        "bargap": 0.05,
        "xaxis": {**ticks, "title": {"text": "distinct neighbours"}},
        "yaxis": {**ticks, "title": {"text": height}},
    }
    note = f"The median node has {np.median(degrees):,.0f} neighbours, and the best connected {values[-1]:,}.{note}"
    return Chart(
        "Degree distribution", note, [trace | {"hovertemplate": "%{x}: %{y:,}<extra></extra>"}], layout, height=300
    )


def bridges_chart(net: TemporalNetwork, nodes: pl.DataFrame) -> Chart:
    shares = [pl.col(name) / pl.col(name).sum() for name in ("static_betweenness", "betweenness")]
    either = pl.max_horizontal("static_betweenness", "betweenness")
    shown = nodes.select("node", *shares).sort(either, descending=True, maintain_order=True).head(_SCATTERED_NODES)
    top = shown.select(either.max()).item()
    traces = [
        {
            "type": "scatter",
            "mode": "lines",
            "x": [0, top],
            "y": [0, top],
            "hoverinfo": "skip",
            "line": {"color": NEUTRAL, "dash": "dot", "width": 1},
        },
        {
            "type": "scatter",
            "mode": "markers",
            "x": shown["static_betweenness"],
            "y": shown["betweenness"],
            "text": labels(net, shown["node"], in_sentence=False),
            "marker": {"color": PALETTE[0], "size": 8, "opacity": 0.75},
            "hovertemplate": "%{text}<br>static %{x:.2%}, temporal %{y:.2%}<extra></extra>",
        },
    ]
    furthest = shown.top_k(_LABELLED_BRIDGES, by=(pl.col("betweenness") - pl.col("static_betweenness")).abs())
    captions = [
        {"x": static, "y": temporal, "text": name, "showarrow": False, "yshift": 13}
        for name, (_, static, temporal) in zip(labels(net, furthest["node"]), furthest.rows(), strict=True)
    ]
    layout = {
        "showlegend": False,
        "annotations": captions,
        "xaxis": {"title": {"text": "share of static betweenness"}, "tickformat": "~%"},
        "yaxis": {"title": {"text": "share of temporal betweenness"}, "tickformat": "~%"},
    }
    note = "A static view overrates the bridges below the line and overlooks those above it. Point at one for its name."
    return Chart("Bridges, static and temporal", note, traces, layout, height=380)


def matrix_chart(net: TemporalNetwork, matrix: pl.DataFrame) -> Chart:
    groups = groups_of(net)
    names = largest_groups(groups, _MATRIX_GROUPS)
    cells = {(one, other): (events, rate) for one, other, events, rate in matrix.rows()}
    events, rates = np.moveaxis(np.array([[cells.get((one, other), (0, 0)) for other in names] for one in names]), 2, 0)
    heat = {
        "type": "heatmap",
        "x": names,
        "y": names,
        "z": rates.round(3),
        "customdata": events,
        "colorscale": SEQUENTIAL,
        "zmin": 0,
        "zmax": rates.max() or 1,
        "xgap": 2,
        "ygap": 2,
        "texttemplate": "%{z:,.1f}" if len(names) <= 12 else "",
        "colorbar": {"thickness": 10, "outlinewidth": 0},
        "hovertemplate": "%{y} → %{x}<br>%{customdata:,} events, %{z} per pair<extra></extra>",
    }
    axis = {"type": "category", "showgrid": False}
    note = f"Events per pair of nodes, by {net.group}" + (", from each row to each column." if net.directed else ".")
    if groups.n_unique() > len(names):
        note += f" Only the {len(names)} largest of {groups.n_unique():,} groups are drawn."
    layout = {"xaxis": axis, "yaxis": axis | {"autorange": "reversed"}}
    return Chart("Contacts between groups", note, [heat], layout, height=min(700, 200 + 30 * len(names)))
