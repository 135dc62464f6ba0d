"""Charts of the windows of a log."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from bateia.network.findings.window_sentences import profile
from bateia.network.streams.changes import Changes
from bateia.network.streams.evolving import Evolution
from bateia.report import NEUTRAL, PALETTE, Chart

_MOST_POINTS = 2000
_MOST_BANDS = 40
_MOST_LINES = 5
_MOST_TOPICS = 8
_LEGEND = {"orientation": "h", "y": 1.02, "yanchor": "bottom"}


class _Axis:
    """Windows by their start, or landmark windows by their end. Past some thousands, neighbours are averaged."""

    def __init__(self, found: Evolution) -> None:
        clock, is_landmark = found.request.log.clock, found.request.framing.landmark
        ticks = found.frames.ends if is_landmark else found.frames.starts
        self.times = clock.times(ticks) if clock.epoch is None else clock.datetimes(ticks)
        self.times = self.times.cast(pl.Float64) if self.times.dtype.is_decimal() else self.times
        self.size = -(-len(ticks) // _MOST_POINTS)
        zone = f" ({clock.zone_shown})" if clock.zone_shown else ""
        self.title = {"title": {"text": f"{'end' if is_landmark else 'start'} of the window{zone}"}}
        self.note = f" Each point is the mean of {self.size:,} windows." if self.size > 1 else ""

    def line(self, name: str, values: pl.Series, **style: Any) -> dict[str, Any]:
        groups = values.to_frame("y").group_by(pl.int_range(pl.len()) // self.size, maintain_order=True)
        y = groups.agg(pl.col("y").mean().round_sig_figs(6))["y"]
        mode = "lines+markers" if len(y) <= 60 else "lines"
        trace = {"type": "scatter", "mode": mode, "name": name, "x": self.times.gather_every(self.size), "y": y}
        return trace | {"marker": {"size": 5}, "line": {"width": 1.6}} | style

    def chart(self, title: str, note: str, traces: list[dict[str, Any]], **layout: Any) -> Chart:
        common = {"xaxis": self.title, "yaxis": {"rangemode": "tozero"}, "hovermode": "x unified", "legend": _LEGEND}
        return Chart(title, note + self.note, traces, common | {"showlegend": len(traces) > 1} | layout, height=300)


def over_time(found: Evolution, changed: Changes) -> Iterator[Chart]:
    axis, (table, centrality, _), request = _Axis(found), found.tables, found.request

    def lines(*columns: str) -> list[dict[str, Any]]:
        return [axis.line(name.replace("_", " "), table[name]) for name in columns]

    runs = changed.unusual.filter(pl.col("node").is_null()).select("first", "last").unique(maintain_order=True)
    marked = np.unique(np.concatenate([[], *(range(a, b + 1) for a, b in runs.head(_MOST_BANDS).rows())])).astype(int)
    rings = {"size": 13, "color": "rgba(0,0,0,0)", "line": {"width": 2, "color": PALETTE[3]}}
    marks = {"type": "scatter", "mode": "markers", "name": "unusual", "marker": rings, "hoverinfo": "skip"}
    marks |= {"x": axis.times[marked], "y": table["events"][marked]}
    note = "Edges are distinct pairs. Drag to zoom."
    yield axis.chart("Size", note, lines("events", "edges", "nodes") + [marks] * bool(len(marked)))
    later = table.select(pl.when(pl.int_range(pl.len()) > 0).then(pl.col("new_nodes", "lost_nodes")).name.keep())
    turnover = [axis.line(column.name.replace("_", " "), column) for column in later]
    yield axis.chart("Turnover", "Nodes that were not in the window before, and those that are gone since.", turnover)
    yield axis.chart("Components", "The parts with no edge between them.", lines("components"))
    watched = [axis.line(node, table[f"degree_of_{node}"]) for node in request.watched]
    yield axis.chart("Degree", "The mean number of distinct neighbours.", lines("mean_degree") + watched)
    for name in request.measures.names if request.measures else []:
        title, traces, note = name.replace("_", " ").capitalize(), lines(name), "Of each window's whole network."
        if centrality is not None and name in centrality.columns:
            totals = centrality.group_by("node").agg(pl.col(name).sum()).sort(name, "node", descending=[True, False])
            note, traces = (
                "The leading nodes, and the mean.",
                [axis.line("mean", table[name], line={"color": NEUTRAL, "dash": "dot"}, mode="lines")],
            )
            for node in dict.fromkeys([*request.watched, *totals["node"].head(_MOST_LINES)]):
                own = table.select("end").join(
                    centrality.filter(node=node).unique("end"), "end", "left", maintain_order="left"
                )
                traces.insert(-1, axis.line(node[:40], own[name].fill_null(0)))
        yield axis.chart(title, note, traces)


def rhythms(found: Evolution, changed: Changes) -> Iterator[Chart]:
    for period in changed.periods:
        names, means = profile(found, period)
        step = -(-len(names) // _MOST_POINTS)
        bars = {
            "type": "bar",
            "x": names[::step],
            "y": means[::step].round(2),
            "hovertemplate": "%{x}: %{y:,}<extra></extra>",
        }
        title = "Rhythm" if period.name == "other" else f"{period.name.capitalize()} rhythm"
        yield Chart(title, "Mean events per window.", [bars], {"xaxis": {"type": "category"}}, height=260)


def topics(found: Evolution) -> Iterator[Chart]:
    leading, axis = found.tables.topics, _Axis(found)
    if leading is None or leading.is_empty():
        return
    totals = leading.group_by("label").agg(pl.col("share").sum()).sort("share", "label", descending=[True, False])
    traces = []
    for label in totals["label"].head(_MOST_TOPICS):
        own = found.frames.table.join(leading.filter(label=label), ["start", "end"], "left", maintain_order="left")
        line = axis.line(label[:40], own["share"].fill_null(0))
        traces.append({"type": "bar", "name": line["name"], "x": line["x"], "y": line["y"]})
    note = f"The share of labelled events, for the {found.request.top} leading labels of each window (--top)."
    yield axis.chart("Topics", note, traces, barmode="stack", bargap=0.1, showlegend=True, yaxis={"tickformat": ".0%"})
