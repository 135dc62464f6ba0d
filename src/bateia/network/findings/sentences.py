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
    return [
        f"Most influential. Of the {counted(net.node_count - 1, 'other node')} that a message could reach, {widest}.",
        f"Fastest spreaders. By closeness, in which a node reached after {scale} counts half, "
        f"{ranking(net, found.nodes, 'closeness') or 'no node scores'}.",
    ]


def bridges(net: TemporalNetwork, found: Survey) -> list[str]:
    leading = ranking(net, found.nodes, "betweenness")
    if leading is None:
        return ["Bridges. There are none: no fastest path passes through a third node."]
    share = found.nodes["betweenness"].to_numpy().max() / found.nodes["influence"].to_numpy().sum()
    return [
        f"Bridges. By betweenness, {leading}. "
        f"First place means carrying the fastest path for {percent(share)} of connected pairs."
    ]


def static_errors(net: TemporalNetwork, found: Survey) -> list[str]:
    lost = found.comparison["share_lost_to_time"][1]
    (static_hops, _), (hops, _) = found.comparison["mean_path_length"]
    duration = found.comparison["mean_path_duration"][1][0]
    if lost[0] is None or static_hops is None or hops is None or duration is None:
        return []
    if lost[0]:
        opening = f"Of the pairs that it connects, {_share(lost)} have no path that runs forward in time."
    else:
        opening = "It is right about who can reach whom, but not about how."
    span = net.clock.describe_span(duration * net.clock.ticks_per_unit)
    sentence = (
        f"What a static view gets wrong. {opening} Its paths average {static_hops:.1f} hops; "
        f"the fastest real ones take {hops:.1f} hops and {span}."
    )
    return [" ".join([sentence, *_misranked(net, found.nodes)])]


def rhythm(net: TemporalNetwork, cycles: dict[str, Cycle]) -> list[str]:
    if not cycles:
        if net.clock.has_unit:
            return ["Rhythm. The data is too short or too coarse to show a daily or weekly rhythm."]
        return ["Rhythm. Times are plain numbers; --time-unit lets the report look for a daily or weekly rhythm."]
    condition = "" if net.clock.has_unit else ", if times are seconds"
    clear = [
        f"{name.capitalize()} rhythm{condition}. {_peak_and_trough(net, name, cycle)}"
        for name, cycle in cycles.items()
        if cycle.is_clear
    ]
    return clear or [f"Rhythm. No {' or '.join(cycles)} rhythm stands out from chance{condition}."]


def bursts(found: Survey) -> list[str]:
    # With few events the measure cannot come near 1, whatever their timing.
    values = found.nodes.filter(pl.col("activity") >= 10)["burstiness"].drop_nulls().to_numpy()
    if not len(values):
        return []
    median = float(np.median(values))
    verdict = "comes in bursts" if median > 0.15 else "is regular" if median < -0.25 else "is close to random in time"
    return [
        f"Activity {verdict}: nodes with ten events or more have a median burstiness of {median:.2f}, "
        "where -1 is clockwork, 0 is chance and 1 is the burstiest."
    ]


def groups(net: TemporalNetwork, matrix: pl.DataFrame) -> list[str]:
    one, other = pl.col("source_group"), pl.col("target_group")
    distinct = matrix if net.directed else matrix.filter(one <= other)
    across = distinct.filter(one != other).sort("events", descending=True, maintain_order=True)
    within = 1 - across["events"].to_numpy().sum() / distinct["events"].to_numpy().sum()
    sentence = (
        f"Groups. {percent(within).capitalize()} of contacts stay within one {net.group}, "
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
        in_static=pl.col("static_betweenness") > 0,
        in_temporal=pl.col("betweenness") > 0,
    )
    sentences = []
    for high, low, verb in (("static", "temporal", "overrates"), ("temporal", "static", "overlooks")):
        far = places.filter(f"in_{high}", pl.col(high) <= 10, pl.col(low) >= 2 * pl.col(high) + 5)
        for row in far.sort(pl.col(high) / pl.col(low), "node").head(1).rows(named=True):
            name = labels(net, pl.Series([row["node"]]))[0]
            sentences.append(
                f"As a bridge it {verb} {name}: rank {row['static']:,}, against {row['temporal']:,} in time."
            )
    return sentences


def _peak_and_trough(net: TemporalNetwork, name: str, cycle: Cycle) -> str:
    def when(phase: int) -> str:
        if net.clock.epoch is None:
            return f"in {'hour' if name == 'daily' else 'day'} {phase + 1}"
        return f"at {phase:02}:00" if name == "daily" else f"on {WEEKDAYS[phase]}"

    means = cycle.mean_events
    peak, trough = int(means.argmax()), int(means.argmin())
    if net.clock.epoch is None:
        counted_from = f" of each {'day' if name == 'daily' else 'week'}, counted from time zero,"
    else:
        zone = net.clock.timezone or ("UTC" if net.clock.date_order is None else "")
        counted_from = f" {zone}" * bool(zone and name == "daily")
    silent = int((means == 0).sum())
    unit = "hour" if name == "daily" else "day"
    low = (
        f"{counted(silent, unit)} of the {len(means)} have none"
        if silent > 1
        else (f"it is lowest {when(trough)}, with {rounded(round(means[trough], 1))}")
    )
    return f"Activity peaks {when(peak)}{counted_from} with {rounded(round(means[peak], 1))} events per {unit}; {low}."
