"""The verbs that answer one question: `centrality`, `reach` and `paths`."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from bateia.core import progress
from bateia.core.errors import InputError
from bateia.core.words import counted, percent
from bateia.network import reachability, routes
from bateia.network.findings.naming import labels, ranking, title_of, with_attributes
from bateia.network.intervals import PathKind
from bateia.network.measures import Measurer
from bateia.network.temporal import Node, TemporalNetwork, ranked
from bateia.network.waiting import Waiting
from bateia.report import Findings, Listing, Section

_HOPS_IN_WORDS = 20
_SLOW_REACH = 2e12  # Nodes times events.
_SORT_HINT = "Click a heading to sort."


def centrality(
    net: TemporalNetwork, measures: str | Iterable[str] | None = None, *, waiting: Waiting | None = None, **options: Any
) -> Findings:
    """The nodes ranked by exact measures. The arguments are those of `network.centrality`."""
    net = net.under(waiting)
    measurer = Measurer(net, **options)
    table = ranked(measurer.table(measures or None))
    sentences = [
        f"{measure.replace('_', ' ').capitalize()}: {ranking(net, table, measure) or 'no node scores'}."
        for measure in table.columns[1:]
    ]
    return _answer(net, "Centrality", sentences, {"centrality": table}, measurer.settings, measurer.notes)


def reach(
    net: TemporalNetwork,
    source: Node | None = None,
    target: Node | None = None,
    *,
    waiting: Waiting | None = None,
    estimate: bool = False,
    seed: int = 0,
) -> Findings:
    """Every node's influence and sources; or the nodes that `source` reaches, or those that reach `target`."""
    net, others = net.under(waiting), counted(net.node_count - 1, "other node")
    if estimate and (source is not None or target is not None):
        raise InputError("--estimate is for the counts of all nodes. With --from or --to, reach is quick and exact.")
    if source is not None and target is not None:
        raise InputError("reach takes --from or --to. For the way from one node to another, use paths.")
    if source is not None:
        table = reachability.influence_set(net, source)
        sentence = f"{_label(net, source)} reaches {table.height:,} of the {others}."
        return _answer(net, "Influence set", [sentence], {"reach": table}, {"influence": table.height})
    if target is not None:
        table = reachability.source_set(net, target)
        sentence = f"{_label(net, target)} is reached by {table.height:,} of the {others}."
        return _answer(net, "Source set", [sentence], {"reach": table}, {"sources": table.height})
    if not estimate and net.node_count * net.event_count > _SLOW_REACH:
        progress.say(
            "Exact counts take a while on a network this large. --estimate gives them within about 1%, sooner."
        )
    table = reachability.reach(net, estimate=estimate, seed=seed)
    pairs = int(table["influence"].sum())
    share = percent(pairs / max(1, net.node_count * (net.node_count - 1)))
    about = "about " if estimate and table["influence_error"].sum() else ""
    sentences = [f"Time-respecting paths connect {about}{counted(pairs, 'ordered pair')} of nodes, {share} of all."]
    sentences += [f"{m.capitalize()}: {ranking(net, table, m)}." for m in ("influence", "sources") if pairs]
    figures: dict[str, float] = {"connected_pairs": pairs}
    if about:
        figures["mean_relative_error"] = error = (
            table.select(
                (pl.col("influence_error") / pl.col("influence")).filter(pl.col("influence") > 0).mean()
            ).item()
            or 0
        )
        sentences.append(
            f"The counts are estimates. The standard error of an influence averages {percent(error)} of it."
        )
    elif estimate:
        sentences.append("The counts are exact, since on this network an estimate would save no time.")
    return _answer(net, "Reach", sentences, {"reach": table}, figures)


def paths(
    net: TemporalNetwork,
    source: Node,
    target: Node | None = None,
    kind: PathKind = "fastest",
    *,
    waiting: Waiting | None = None,
) -> Findings:
    """The best paths from `source`. With a `target`, the one path and a table of its hops."""
    net = net.under(waiting)
    table = routes.paths(net, source, target, kind).with_columns(pl.col("path").list.join(" → "))
    tables, start = {"paths": table}, _label(net, source)
    if target is None:
        sentences = [f"{start} reaches {table.height:,} of the {counted(net.node_count - 1, 'other node')}."]
    elif table.is_empty():
        sentences = [f"No time-respecting path leads from {start} to {_label(net, target)}."]
    else:
        tables["legs"] = routes.legs(net, source, target, kind)
        span = net.clock.describe_span(float(table["duration"][0]) * net.clock.ticks_per_unit)
        hops = counted(table["hops"][0], "hop")
        sentences = [f"The {kind} path from {start} to {_label(net, target)} takes {span} and {hops}."]
        for tail, head, departure, arrival in tables["legs"].head(_HOPS_IN_WORDS).rows():
            ending = "" if arrival == departure else f", arriving at {arrival}"
            sentences.append(f"{tail} → {head} at {departure}{ending}.")
    unit = net.clock.describe_span(net.clock.ticks_per_unit)
    notes = [f"Durations are in units of {unit}."] if net.clock.has_unit else []
    return _answer(net, f"{kind.capitalize()} paths", sentences, tables, {"targets": table.height}, notes)


def _label(net: TemporalNetwork, node: Node) -> str:
    return labels(net, net.nodes["node"].gather(net.index(node)))[0]


def _answer(
    net: TemporalNetwork,
    subject: str,
    sentences: list[str],
    tables: dict[str, pl.DataFrame],
    figures: dict[str, float],
    notes: Iterable[str] = (),
) -> Findings:
    sections: list[Section] = [
        Listing(name.capitalize(), _SORT_HINT, with_attributes(net, frame) if "node" in frame else frame)
        for name, frame in tables.items()
    ]
    return Findings(
        title=title_of(net, subject),
        sentences=sentences,
        tables=tables,
        figures={"nodes": net.node_count, "events": net.event_count, "directed": net.directed, **figures},
        sections=sections,
        assumptions=[*net.notes, *notes],
    )
