"""The plain findings with which a report opens."""

import numpy as np
import polars as pl

from bateia.core.words import counted, percent, rounded
from bateia.network.findings.naming import labels, ranking
from bateia.network.groups import share_within_by_chance
from bateia.network.rhythm import Cycle
from bateia.network.survey import Mean, Survey
from bateia.network.temporal import TemporalNetwork

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def spreaders(net: TemporalNetwork, found: Survey) -> list[str]:
    widest = ranking(net, found.nodes, "influence")
    if widest is None:
        return ["No node reaches another: no edge between two nodes can be crossed."]
    scale = net.clock.describe_span(found.settings["scale"] * net.clock.ticks_per_unit)
    quickest = ranking(net, found.nodes, "closeness") or "no node scores"
    return [
        f"Most influential: by the number of other nodes reached (at most {net.node_count - 1:,}), {widest}.",
        f"Fastest spreaders: by closeness, in which a node reached after {scale} counts half, {quickest}.",
    ]


def bridges(net: TemporalNetwork, found: Survey) -> list[str]:
    leading = ranking(net, found.nodes, "betweenness")
    if leading is None:
        return ["Bridges: there are none, since no fastest path passes through a third node."]
    share = found.nodes["betweenness"].to_numpy().max() / found.nodes["influence"].to_numpy().sum()
    return [
        f"Bridges: by betweenness, {leading}. "
        f"First place means carrying the fastest path for {percent(share)} of connected pairs."
    ]


def static_errors(net: TemporalNetwork, found: Survey) -> list[str]:
    lost = found.comparison["share_lost_to_time"][1]
    (static_hops, _), (hops, _) = found.comparison["mean_path_length"]
    duration = found.comparison["mean_path_duration"][1][0]
    if lost[0] is None or static_hops is None or hops is None or duration is None:
        return []
    if lost[0]:
        opening = f"of the pairs that it connects, {_share(lost)} have no path that runs forward in time."
    else:
        opening = "it does connect the right pairs, but it knows nothing of delay."
    span = net.clock.describe_span(duration * net.clock.ticks_per_unit)
    sentence = (
        f"What a static view gets wrong: {opening} Its paths average {static_hops:.1f} hops; "
        f"the fastest real ones take {hops:.1f} hops and {span}."
    )
    return [" ".join([sentence, *_misranked(net, found.nodes)])]


def rhythm(net: TemporalNetwork, cycles: dict[str, Cycle]) -> list[str]:
    if not cycles:
        if net.clock.has_unit:
            return ["Rhythm: the data is too short or too coarse to show a daily or weekly rhythm."]
        return ["Rhythm: times are plain numbers; --time-unit lets the report look for a daily or weekly rhythm."]
    condition = "" if net.clock.has_unit else ", if times are seconds"
    clear = [
        f"{name.capitalize()} rhythm{condition}: {_peak_and_trough(net, name, cycle)}"
        for name, cycle in cycles.items()
        if cycle.is_clear
    ]
    return clear or [f"Rhythm: no {' or '.join(cycles)} rhythm stands out from chance{condition}."]


def bursts(net: TemporalNetwork, found: Survey) -> list[str]:
    # With few events the measure cannot come near 1, and where they fill most instants it nears -1.
    instants = np.count_nonzero(np.diff(net.events.start)) + 1
    busy = found.nodes.filter(pl.col("activity") >= 10)
    values = busy["burstiness"].drop_nulls().to_numpy()
    if not len(values) or (np.median(values) <= 0.15 and np.median(busy["activity"].to_numpy()) > instants / 5):
        return []
    median = float(np.median(values))
    verdict = "comes in bursts" if median > 0.15 else "is regular" if median < -0.25 else "is close to random in time"
    return [
        f"Timing: activity {verdict}. Nodes with ten events or more have a median burstiness of {median:.2f}, "
        "where -1 is clockwork, 0 is chance and 1 is the burstiest."
    ]


def groups(net: TemporalNetwork, matrix: pl.DataFrame) -> list[str]:
    one, other = pl.col("source_group"), pl.col("target_group")
    distinct = matrix if net.directed else matrix.filter(one <= other)
    across = distinct.filter(one != other).sort("events", descending=True, maintain_order=True)
    within = 1 - across["events"].to_numpy().sum() / distinct["events"].to_numpy().sum()
    topic = "Groups" if net.group == "group" else f"Groups by {net.group}"
    sentence = (
        f"{topic}: {percent(within)} of contacts stay within one group, "
        f"against {percent(share_within_by_chance(net))} if nodes mixed at random."
    )
    for source, target, events, _ in across.head(1).rows():
        link = f"from {source} to {target}" if net.directed else f"between {source} and {target}"
        sentence += f" The busiest link across is {link}, with {counted(events, 'event')}."
    return [sentence]


def _share(mean: Mean) -> str:
    return percent(mean[0] or 0) + (f" ± {percent(mean[1])}" if mean[1] else "")


def _misranked(net: TemporalNetwork, nodes: pl.DataFrame) -> list[str]:
    """The leading bridge that each view ranks furthest above the other's rank, if that is far."""
    places = nodes.select(
        "node",
        static=pl.col("static_betweenness").round_sig_figs(6).rank("min", descending=True),
        temporal=pl.col("betweenness").round_sig_figs(6).rank("min", descending=True),
        in_static=_is_beyond_chance("static_betweenness"),
        in_temporal=_is_beyond_chance("betweenness"),
    )
    sentences = []
    for high, low, verb in (("static", "temporal", "overrates"), ("temporal", "static", "overlooks")):
        far = places.filter(f"in_{high}", pl.col(high) <= 10, pl.col(low) >= 2 * pl.col(high) + 5)
        for row in far.sort(pl.col(high) / pl.col(low), "node").head(1).rows(named=True):
            name = labels(net, pl.Series([row["node"]]))[0]
            sentences.append(
                f"As a bridge it {verb} {name}: static rank {row['static']:,}, temporal rank {row['temporal']:,}."
            )
    return sentences


def _is_beyond_chance(measure: str) -> pl.Expr:
    """In a sample, a node may rank high only because a source or two happened to lie beside it."""
    return pl.col(measure) > 5 * pl.coalesce(pl.col(f"^{measure}_error$"), 0)


def _peak_and_trough(net: TemporalNetwork, name: str, cycle: Cycle) -> str:
    slot, whole = ("hour", "day") if name == "daily" else ("day", "week")

    def when(phase: int) -> str:
        if net.clock.epoch is None:
            return f"in {slot} {phase + 1} of the {whole}"
        return f"at {phase:02}:00 {net.clock.zone_shown or ''}".strip() if name == "daily" else f"on {WEEKDAYS[phase]}"

    means = cycle.mean_events.round(1)
    sentence = f"activity peaks {when(int(means.argmax()))}, with {rounded(means.max())} events per {slot}, and "
    if (silent := int((cycle.mean_events == 0).sum())) > 1:
        sentence += f"stops for {counted(silent, slot)} of the {whole}."
    else:
        sentence += f"is lowest {when(int(means.argmin()))}, with {rounded(means.min())}."
    return sentence if net.clock.epoch is not None else f"{sentence} Each {whole} is counted from time zero."
