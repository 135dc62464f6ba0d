"""The `report` verb: everything that a first look at a network should show."""

import numpy as np
import polars as pl

from bateia.core import progress
from bateia.core.spans import Span
from bateia.core.words import percent, rounded
from bateia.network.arrangement import core_of
from bateia.network.binning import periods_of
from bateia.network.findings import charts, drawings, sentences
from bateia.network.findings.naming import title_of, with_attributes
from bateia.network.groups import contact_matrix
from bateia.network.rhythm import cycles
from bateia.network.survey import Mean, Survey, survey
from bateia.network.temporal import TemporalNetwork, ranked
from bateia.report import Findings, Listing, Section

_ACTIVITY_PERIODS = 220
_LEADERS_PER_MEASURE = 100
_LISTED_WHOLE = 500
_COMPARED = {
    "nodes": "Nodes",
    "edges": "Edges (static: linked pairs; temporal: events)",
    "mean_degree": "Mean degree (static: neighbours; temporal: events)",
    "connected_share": "Ordered pairs that a path connects",
    "share_lost_to_time": "Statically connected pairs that time does not connect",
    "mean_path_length": "Mean path length in hops (static: shortest; temporal: fastest)",
    "mean_path_duration": "Mean duration of fastest paths",
    "mean_closeness": "Mean closeness (static: by hops; temporal: by delay)",
    "mean_betweenness": "Mean betweenness, per pair of other nodes",
}


def report(net: TemporalNetwork, *, scale: Span | None = None, exact: bool = False, seed: int = 0) -> Findings:
    """Who spreads information, who bridges, and what a static view of the network gets wrong.

    On a large network the costly measures come from samples drawn with `seed`, with their standard errors,
    unless `exact` is set. `scale` is that of `network.closeness`.
    """
    found = survey(net, scale, exact=exact, seed=seed)
    progress.update("Drawing")
    rhythms, periods, core = cycles(net), periods_of(net, _ACTIVITY_PERIODS), core_of(net)
    events = pl.Series("events", periods.counts(np.zeros(net.event_count, np.int64), 1)[0])
    tables = {
        "summary": _summary(found),
        "nodes": with_attributes(net, ranked(found.nodes)),
        "activity": pl.DataFrame([pl.Series("start", periods.starts), events]),
    }
    words = [
        *sentences.spreaders(net, found),
        *sentences.bridges(net, found),
        *sentences.static_errors(net, found),
        *sentences.rhythm(net, rhythms),
        *sentences.bursts(net, found),
    ]
    sections: list[Section] = [charts.activity_chart(net, periods, events)]
    if any(cycle.is_clear for cycle in rhythms.values()):
        sections.append(charts.rhythm_chart(net, rhythms))
    sections += [charts.degree_chart(found.nodes), _rankings(net, found), _side_by_side(net, found)]
    if found.nodes["betweenness"].sum() and found.nodes["static_betweenness"].sum():
        sections.append(charts.bridges_chart(net, found.nodes))
    if net.group and (matrix := contact_matrix(net)).height:
        tables["contact_matrix"] = matrix
        words += sentences.groups(net, matrix)
        sections.append(charts.matrix_chart(net, matrix))
    sections += [drawings.timeline(net, core), drawings.drawing(net, core)]
    first, last = int(net.events.start[0]), int(net.events.end.max())
    observed = f"The events run from {net.clock.describe_moment(first)} to {net.clock.describe_moment(last)}."
    return Findings(
        title=title_of(net, "Temporal network"),
        sentences=words,
        tables=tables,
        figures=_figures(net, found) | {f"{name}_rhythm": cycle.is_clear for name, cycle in rhythms.items()},
        highlights={
            "Nodes": f"{net.node_count:,}",
            "Intervals" if net.kind == "intervals" else "Events": f"{net.event_count:,}",
            "Observed for": net.clock.describe_span(last - first),
            "Edges": "directed" if net.directed else "undirected",
            "Pairs connected": percent(found.comparison["connected_share"][1][0] or 0),
        },
        sections=sections,
        assumptions=[*net.notes, observed, *found.notes],
    )


def _summary(found: Survey) -> pl.DataFrame:
    rows = [(name, *found.comparison[name][0], *found.comparison[name][1]) for name in _COMPARED]
    schema = {"measure": pl.String} | dict.fromkeys(
        ("static", "static_error", "temporal", "temporal_error"), pl.Float64
    )
    frame = pl.DataFrame(rows, schema=schema, orient="row")
    errors = [name for name in ("static_error", "temporal_error") if frame[name].count()]
    return frame.select("measure", "static", "temporal", *errors)


def _figures(net: TemporalNetwork, found: Survey) -> dict[str, float | int | str | bool | None]:
    means = {
        prefix + name: None if value is None else float(value)
        for name in list(_COMPARED)[2:]
        for prefix, (value, _) in zip(("static_", ""), found.comparison[name], strict=True)
        if value is not None or not prefix
    }
    sizes = {"nodes": net.node_count, "events": net.event_count, "kind": net.kind, "directed": net.directed}
    return {**sizes, **found.settings, **means}


def _side_by_side(net: TemporalNetwork, found: Survey) -> Listing:
    def worded(name: str, mean: Mean) -> str:
        if name == "mean_path_duration":
            parts = [net.clock.describe_span(part * net.clock.ticks_per_unit) for part in mean if part is not None]
        else:
            parts = [(percent if "share" in name else rounded)(part) for part in mean if part is not None]
        return " ± ".join(parts) or "–"

    rows = [(label, *(worded(name, mean) for mean in found.comparison[name])) for name, label in _COMPARED.items()]
    note = "The static view lets every link that ever existed be used at any time, in any order."
    return Listing("Static and temporal", note, pl.DataFrame(rows, ["measure", "static", "temporal"], orient="row"))


def _rankings(net: TemporalNetwork, found: Survey) -> Listing:
    nodes = found.nodes.sort("influence", "closeness", descending=True, maintain_order=True)
    note = (
        "Click a heading to sort. Influence and sources count the nodes that each one reaches and is reached by; "
        "closeness says how soon it reaches them, and betweenness how many fastest paths it carries."
    )
    if nodes.height > _LISTED_WHOLE:
        places = pl.exclude("node", "^.*_error$").rank("ordinal", descending=True)
        nodes = nodes.filter(pl.any_horizontal(places <= _LEADERS_PER_MEASURE))
        note += f" Listed are the top {_LEADERS_PER_MEASURE} by each measure; the folder's nodes table has them all."
    return Listing("Rankings", note, with_attributes(net, nodes))
