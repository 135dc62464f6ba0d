"""Betweenness: how many best paths pass through a node.

For each source, a forward sweep keeps at each node the best way to have reached it so far, and records only
the edges that tie or improve that. A backward sweep over the records shares the targets out among them.
After Brunelli, Crescenzi and Viennot, KDD 2024.
"""

import math
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.chunks import map_chunks
from bateia.core.errors import InputError, require_choice
from bateia.core.kernel import kernel
from bateia.network.arcs import arcs_of
from bateia.network.counts import TOO_MANY, add, share
from bateia.network.courses import senders
from bateia.network.sampling import Estimate, estimate_total
from bateia.network.schedule import Schedule, schedule_of
from bateia.network.temporal import TemporalNetwork, ranked

BestPaths = Literal["fastest", "shortest", "foremost"]

_OPERATIONS_PER_CHUNK = 2_000_000
_ERROR_BATCHES = 32
# A node's key packs the rank of its departure above a count of hops that runs down, so higher is better.
_NO_HOPS = 2**31 - 1
_SEALED = 2**62


class Census(NamedTuple):
    """What the best paths from some sources add up to."""

    betweenness: Estimate
    targets: Floats
    """For each source, how many nodes it reaches."""
    hops: Floats
    """For each source, the hops of a best path to each of them, summed."""
    ticks: Floats
    """The same for durations, if the best paths are the fastest."""


class _Rule(NamedTuple):
    start_key: Ints
    """For each operation, the key of a path that begins with it."""
    departures: Ints
    """The time of each rank in a key."""
    by_arrival: bool
    pooled: bool


class _Records(NamedTuple):
    """An entry per edge that tied or improved its head. Entry 0 is the source."""

    op: Ints
    key: Ints
    parent: Ints
    """The record that the edge extends."""
    tied: Ints
    """The record at the head that the edge tied with, or 0."""
    paths: Floats
    """The paths that end in this edge or in one that it tied with."""
    flow: Floats


class _Targets(NamedTuple):
    """For each node, the cost and the hops of its best paths and their number. `nodes` lists those reached."""

    cost: Ints
    hops: Ints
    paths: Floats
    nodes: Ints


def betweenness(
    net: TemporalNetwork, kind: BestPaths = "fastest", *, pooled: bool = False, normalized: bool = False
) -> pl.DataFrame:
    """Over ordered pairs of other nodes, the sum of the share of best paths that pass through each node.

    Best paths are the `fastest` or the `foremost`, then those with the fewest hops; or simply the `shortest`.
    `normalized` divides by `(n - 1)(n - 2)`. `pooled` gives instead the number of best paths through the node
    over the number of all best paths between other nodes. It costs a pass over the edges for each node.

    Examples
    --------
    >>> net = TemporalNetwork.from_frame(pl.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "time": [1, 3]}))
    >>> betweenness(net).rows()
    [('b', 1.0), ('a', 0.0), ('c', 0.0)]
    """
    if pooled and normalized:
        raise InputError("Pooled betweenness is a share already, so it cannot be normalised.")
    values = betweenness_values(net, kind, pooled=pooled, normalized=normalized)
    return ranked(net.per_node(betweenness=values))


def betweenness_values(net: TemporalNetwork, kind: BestPaths, *, pooled: bool, normalized: bool = False) -> Floats:
    schedule = schedule_of(arcs_of(net), net.node_count)
    if pooled:
        return _pooled(schedule, kind)
    return census(schedule, kind).betweenness.value / (other_pairs(net) if normalized else 1)


def other_pairs(net: TemporalNetwork) -> int:
    """How many ordered pairs a node can stand between, and at least 1 so that it can divide."""
    return max(1, (net.node_count - 1) * (net.node_count - 2))


def census(schedule: Schedule, kind: BestPaths, sample: Ints | None = None) -> Census:
    """Follow the best paths from every node, or from a random `sample` of them."""
    rule = _rule(schedule, kind, pooled=False)
    groups = [np.arange(schedule.nodes)] if sample is None else np.array_split(sample, _ERROR_BATCHES)
    chunks = [(number, chunk) for number, group in enumerate(groups) for chunk in _chunks(schedule, group)]
    through, sums = np.zeros((len(groups), schedule.nodes)), np.zeros((schedule.nodes, 3))
    results = map_chunks(lambda chunk: _follow(schedule, rule, chunk[1]), chunks, "Betweenness")
    for (number, sources), (totals, by_source, _) in zip(chunks, results, strict=False):
        through[number] += totals[0]
        sums[sources] = by_source
    if sample is None:
        return Census(Estimate(through[0]), *sums.T)
    # The spread among equal batches of the sample gives the error.
    batches = len(groups) * schedule.nodes / len(sample)
    estimate = estimate_total(through.sum(axis=0), (through**2).sum(axis=0), len(groups), batches)
    return Census(estimate, *sums[sample].T)


def _pooled(schedule: Schedule, kind: BestPaths) -> Floats:
    rule = _rule(schedule, kind, pooled=True)
    sums, scale = np.zeros((2, schedule.nodes)), 0.0
    chunks = _chunks(schedule, np.arange(schedule.nodes))
    for totals, _, own_scale in map_chunks(lambda sources: _follow(schedule, rule, sources), chunks, "Betweenness"):
        common = max(scale, own_scale)
        sums, scale = sums * math.exp(scale - common) + totals * math.exp(own_scale - common), common
    return np.asarray(np.divide(sums[0], sums[1], out=np.zeros(schedule.nodes), where=sums[1] > 0))


def _chunks(schedule: Schedule, among: Ints) -> list[Ints]:
    sources = senders(schedule, among)
    size = max(1, _OPERATIONS_PER_CHUNK // (1 + len(schedule.tail)))
    return [sources[start : start + size] for start in range(0, len(sources), size)]


def _rule(schedule: Schedule, kind: BestPaths, *, pooled: bool) -> _Rule:
    """Only fastest paths care when they left; for the other kinds every departure has one rank and time 0."""
    require_choice(kind, ("fastest", "shortest", "foremost"), "--kind")
    times = schedule.departure if kind == "fastest" else np.zeros_like(schedule.departure)
    departures, ranks = np.unique(times, return_inverse=True)
    return _Rule((ranks << 32) + _NO_HOPS - 1, departures, kind != "shortest", pooled)


def _follow(schedule: Schedule, rule: _Rule, sources: Ints) -> tuple[Floats, Floats, float]:
    """The paths through each node and, if pooled, between others; sums by source; the log of the unit."""
    size, nodes = len(schedule.tail) + 1, schedule.nodes
    op, parent, tied = np.empty((3, size), np.uint32)
    records = _Records(op, np.empty(size, np.int64), parent, tied, np.empty(size), np.empty(size))
    targets = _Targets(*np.zeros((2, nodes), np.int64), np.zeros(nodes), np.empty(nodes, np.uint32))  # type: ignore[call-arg]
    keys, latest = np.zeros(schedule.rows, np.int64), np.zeros(schedule.rows, np.uint32)
    totals, by_source = np.zeros((2, nodes)), np.zeros((len(sources), 3))
    scale = _each_source(schedule, rule, sources, records, targets, keys, latest, totals, by_source)
    return totals, by_source, scale


@kernel
def _each_source(
    schedule: Schedule,
    rule: _Rule,
    sources: Ints,
    records: _Records,
    targets: _Targets,
    keys: Ints,
    latest: Ints,
    totals: Floats,
    by_source: Floats,
) -> float:
    scale = 0.0
    for number, source in enumerate(sources):
        size = _record(schedule, rule, source, records, keys, latest)
        logs = False
        while True:
            reached, most = _count(schedule, rule, records, size, targets, logs)
            if logs or most < TOO_MANY:
                break
            logs = True
            for node in targets.nodes[:reached]:
                targets.hops[node] = 0
        if rule.pooled:
            scale = _pool(source, targets, reached, logs, scale, totals)
        _share_out(schedule, rule, records, size, targets, logs, scale, totals[0])
        by_source[number, 0] = reached
        for node in targets.nodes[:reached]:
            by_source[number, 1] += targets.hops[node]
            by_source[number, 2] += targets.cost[node]
            targets.hops[node] = keys[node] = 0
        for row in range(schedule.nodes, schedule.rows):
            keys[row] = 0
        keys[source] = 0
    return scale


@kernel
def _record(schedule: Schedule, rule: _Rule, source: int, records: _Records, keys: Ints, latest: Ints) -> int:
    """Record the edges that tie or improve their head. `latest` is each row's last record. Returns their number."""
    keys[source] = _SEALED
    size = np.uint32(1)
    for op in range(np.uint64(schedule.first_use[source]), np.uint64(len(schedule.tail))):
        read, head, save = schedule.read[op], schedule.head[op], schedule.save[op]
        key, parent, held = keys[read] - 1, latest[read], keys[head]
        if save:
            keys[save], latest[save] = held, latest[head]
        if schedule.tail[op] == source:
            key, parent = rule.start_key[op], np.uint32(0)
        if key >= held:
            records.op[size], records.key[size], records.parent[size] = op, key, parent
            records.tied[size] = latest[head] if key == held else 0
            keys[head], latest[head] = key, size
            size = np.uint32(size + 1)
    return int(size)


@kernel
def _cost(arrival: int, departure: int, by_arrival: bool) -> int:
    return arrival - departure if by_arrival else 0


@kernel
def _count(
    schedule: Schedule, rule: _Rule, records: _Records, size: int, targets: _Targets, logs: bool
) -> tuple[int, float]:
    """Count the paths to each record and the best ones to each node. Returns the nodes reached and the top count."""
    records.paths[0] = most = 0.0 if logs else 1.0
    reached = 0
    for record in range(np.uint64(1), np.uint64(size)):
        op, key, tied = records.op[record], records.key[record], records.tied[record]
        paths = records.paths[records.parent[record]]
        records.paths[record] = add(paths, records.paths[tied], logs) if tied else paths
        records.flow[record] = 0.0
        most = max(most, records.paths[record])
        head, hops = schedule.head[op], _NO_HOPS - (key & _NO_HOPS)
        cost = _cost(schedule.arrival[op], rule.departures[key >> 32], rule.by_arrival)
        if targets.hops[head] == 0:
            targets.nodes[reached] = head
            reached += 1
        elif cost == targets.cost[head] and hops == targets.hops[head]:
            paths = add(paths, targets.paths[head], logs)
        elif cost > targets.cost[head] or (cost == targets.cost[head] and hops > targets.hops[head]):
            continue
        targets.cost[head], targets.hops[head], targets.paths[head] = cost, hops, paths
    return reached, most


@kernel
def _share_out(
    schedule: Schedule,
    rule: _Rule,
    records: _Records,
    size: int,
    targets: _Targets,
    logs: bool,
    scale: float,
    through: Floats,
) -> None:
    """Send each target's weight back along its best paths, and credit the nodes that it passes."""
    unit = scale if logs else math.exp(scale)
    for record in range(size - 1, 0, -1):
        op, key, parent = records.op[record], records.key[record], records.parent[record]
        head, tied = schedule.head[op], records.tied[record]
        flow = records.flow[record]
        if flow > 0:
            if tied:
                records.flow[tied] += flow * share(records.paths[tied], records.paths[record], logs)
                flow *= share(records.paths[parent], records.paths[record], logs)
            through[head] += flow
        cost = _cost(schedule.arrival[op], rule.departures[key >> 32], rule.by_arrival)
        if cost == targets.cost[head] and _NO_HOPS - (key & _NO_HOPS) == targets.hops[head]:
            flow += share(records.paths[parent], unit if rule.pooled else targets.paths[head], logs)
        records.flow[parent] += flow


@kernel
def _pool(source: int, targets: _Targets, reached: int, logs: bool, scale: float, totals: Floats) -> float:
    """Add to each node the source's best paths to all other nodes. Returns the log of the unit of `totals`."""
    before = scale
    for node in targets.nodes[: reached if logs else 0]:
        scale = max(scale, targets.paths[node])
    unit, shrink, nodes = scale if logs else math.exp(scale), math.exp(before - scale), totals.shape[1]
    for node in range(nodes if scale > before else 0):
        totals[0, node] *= shrink
        totals[1, node] *= shrink
    # Sums from the left and from the right: subtracting a node's own count would cancel every digit.
    for first, direction in ((0, 1), (nodes - 1, -1)):
        others = 0.0
        for node in range(first, first + direction * nodes, direction):
            totals[1, node] += others if node != source else 0.0
            others += share(targets.paths[node], unit, logs) if targets.hops[node] else 0.0
    return scale
