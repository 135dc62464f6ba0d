"""The `communities` verb."""

from typing import Any, Literal

import polars as pl

from bateia.core.errors import require_choice
from bateia.core.spans import Span
from bateia.core.words import counted, listed, percent
from bateia.network.dynamics.tracking import History, track
from bateia.network.findings.flows import flow_chart
from bateia.network.findings.naming import title_of
from bateia.network.findings.scales import axes
from bateia.network.groups import groups_of
from bateia.network.temporal import TemporalNetwork
from bateia.report import Chart, Findings, Listing, Section

_QUIET = ("present", "continued")
_NAMED_CHANGES = 4
_UNSTEADY = 0.6


def communities(
    net: TemporalNetwork, every: Span | None = None, *, per: Literal["node", "community"] = "node", **options: Any
) -> Findings:
    """How communities come, change and go. The arguments are those of `network.communities`."""
    require_choice(per, ("node", "community"), "--per")
    history = track(net, every, **options)
    events, windows = history.events, history.windows
    tables = {"members": history.dated(history.members), "communities": history.dated(events)}
    tables = dict(reversed(tables.items())) if per == "community" else tables
    active, lives = windows.filter(pl.col("nodes") > 0), _lives(net, history)
    changes = events.filter(~pl.col("event").is_in(_QUIET))
    counts = dict(changes["event"].value_counts().sort("count", "event", descending=[True, False]).iter_rows())
    typical, modularity = active.select(pl.median("communities", "modularity")).row(0)
    sentences = [
        f"Communities: {lives.height:,} in all, and {typical:g} in the median of {counted(active.height, 'window')} "
        f"with events. The median modularity is {modularity:.2f}.",
        *_steadiness(history),
    ]
    if counts:
        sentences += [f"Changes: {listed([f'{n:,} {event}' for event, n in counts.items()])}.", *_largest(history)]
    sections: list[Section] = [_modularity_chart(windows)]
    if lives.height:
        note = "Related are the communities that a split or a merger came from."
        sections = [
            flow_chart(history),
            *sections,
            Listing("Communities", "Each keeps its number for as long as it lasts.", lives),
            Listing("Changes", note, history.dated(changes).drop("end")),
        ]
    notes = [
        f"Communities are found by {options.get('method', 'leiden').capitalize()} in each window on its own, with "
        "pairs undirected and weighted by their events. Even random contacts give some, but those do not last.",
        "A window without events is skipped when they are matched.",
    ]
    if alone := history.members["community"].null_count():
        notes.append(
            f"In {counted(alone, 'row')} of the members a node has no community: its group is under --min-size."
        )
    return Findings(
        title=title_of(net, "Communities"),
        sentences=sentences,
        tables=tables | {"windows": windows, "flows": history.dated(history.flows)},
        figures={"nodes": net.node_count, "events": net.event_count, "windows": windows.height}
        | {"communities": lives.height, "median_modularity": modularity, **counts},
        highlights={
            "Windows": f"{windows.height:,}",
            "Communities": f"{lives.height:,}",
            "Modularity": f"{modularity:.2f}",
        },
        sections=sections,
        assumptions=[*net.notes, *notes],
    )


def _steadiness(history: History) -> list[str]:
    flows = history.flows
    if flows.is_empty():
        return []
    share = float(flows.filter(pl.col("before") == pl.col("after"))["nodes"].sum()) / float(flows["nodes"].sum())
    warning = " So few that many changes may be noise; longer windows give steadier communities." * (share < _UNSTEADY)
    return [f"Steadiness: of the members seen in two windows running, {percent(share)} keep their community.{warning}"]


def _largest(history: History) -> list[str]:
    """The splits and mergers that involve the most nodes, in order of time."""
    moves = history.events.filter(pl.col("event").is_in(["split", "merged"]))
    moves = moves.group_by("window", "event", "related", maintain_order=True).agg("community", pl.sum("size"))
    top = moves.sort("size", descending=True, maintain_order=True).head(_NAMED_CHANGES).sort("window", "related")
    sentences = []
    for window, event, related, numbers, _ in top.iter_rows():
        start = history.windows["start"][window]
        when = f"time {start}" if history.windows["start"].dtype.is_numeric() else str(start).removesuffix(" 00:00:00")
        if event == "merged":
            sentences.append(f"From {when}, communities {listed(related.split(' + '))} are merged as {numbers[0]}.")
        elif len(numbers) > 1:
            sentences.append(f"From {when}, community {related} is split into {listed(list(map(str, numbers)))}.")
    return sentences


def _lives(net: TemporalNetwork, history: History) -> pl.DataFrame:
    """A row per community, the most lasting first."""
    seen = history.dated(history.events).filter(pl.col("size") > 0)
    lives = seen.group_by("community").agg(pl.min("start"), pl.max("end"), windows=pl.len(), largest=pl.max("size"))
    if net.group:
        members = history.members.join(net.nodes.select("node", group=groups_of(net)), on="node")
        counts = members.group_by("community", "group").len().sort("len", "group", descending=[True, False])
        mostly = counts.group_by("community").agg(mostly=pl.first("group"), share=pl.first("len") / pl.sum("len"))
        lives = lives.join(mostly, on="community")
    return lives.sort("windows", "largest", "community", descending=[True, True, False])


def _modularity_chart(windows: pl.DataFrame) -> Chart:
    starts = windows["start"].cast(pl.Float64) if windows["start"].dtype.is_decimal() else windows["start"]
    line = {"type": "scatter", "mode": "lines+markers", "x": starts, "y": windows["modularity"].round(4)}
    note = "The share of events within communities, less what chance would put there."
    return Chart("Modularity", note, [line], axes("start of the window", "", rangemode="tozero"), height=240)
