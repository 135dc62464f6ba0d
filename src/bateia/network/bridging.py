"""Betweenness: how many best paths pass through a node."""

import math
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.chunks import map_chunks
from bateia.core.cluster import Portable
from bateia.core.errors import InputError, require_choice
from bateia.network.arcs import warn_of_coarsening
from bateia.network.courses import Sweep, counting_course, senders, spans
from bateia.network.dependency import NO_HOPS, Rule, follow
from bateia.network.sampling import Estimate, estimate_total
from bateia.network.schedule import sorting_order
from bateia.network.temporal import TemporalNetwork, ranked
from bateia.network.waiting import Waiting

BestPaths = Literal["fastest", "shortest", "foremost"]

_OPERATIONS_PER_CHUNK = 2_000_000
_LEAST_SOURCES_PER_CHUNK = 2  # They share the cost of fresh memory.
_ERROR_BATCHES = 32


class Census(NamedTuple):
    """What the best paths from some sources add up to."""

    betweenness: Estimate
    targets: Floats
    """For each source, how many nodes it reaches."""
    hops: Floats
    """For each source, the hops of a best path to each of them, summed."""
    ticks: Floats
    """The same for durations, if the best paths are the fastest."""


def betweenness(
    net: TemporalNetwork,
    kind: BestPaths = "fastest",
    *,
    pooled: bool = False,
    normalized: bool = False,
    waiting: Waiting | None = None,
) -> pl.DataFrame:
    """Over ordered pairs of other nodes, the sum of the share of best paths that pass through each node.

    Best paths are the `fastest` or the `foremost`, then those with the fewest hops; or simply the `shortest`.
    `normalized` divides by `(n - 1)(n - 2)`. `pooled` gives instead the number of best paths through the node
    over the number of all best paths between other nodes. It costs a pass over the edges for each node.
    Under a waiting limit it counts best walks, and a node as often as a walk passes it.

    Examples
    --------
    >>> net = TemporalNetwork.from_frame(pl.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "time": [1, 3]}))
    >>> betweenness(net).rows()
    [('b', 1.0), ('a', 0.0), ('c', 0.0)]
    """
    if pooled and normalized:
        raise InputError("Pooled betweenness is a share already, so it cannot be normalised.")
    net = net.under(waiting)
    net.waiting.refuse_for("betweenness")
    warn_of_coarsening(net)
    values = betweenness_values(net, kind, pooled=pooled, normalized=normalized)
    return ranked(net.per_node(betweenness=values))


def betweenness_values(net: TemporalNetwork, kind: BestPaths, *, pooled: bool, normalized: bool = False) -> Floats:
    schedule = counting_course(net)
    if pooled:
        return _pooled(schedule, kind)
    return census(schedule, kind).betweenness.value / (other_pairs(net) if normalized else 1)


def other_pairs(net: TemporalNetwork) -> int:
    """How many ordered pairs a node can stand between, and at least 1 so that it can divide."""
    return max(1, (net.node_count - 1) * (net.node_count - 2))


def census(schedule: Sweep, kind: BestPaths, sample: Ints | None = None) -> Census:
    """Follow the best paths from every node, or from a random `sample` of them."""
    rule = _rule(schedule, kind, pooled=False)
    groups = [np.arange(schedule.nodes)] if sample is None else np.array_split(sample, _ERROR_BATCHES)
    chunks = [(number, chunk) for number, group in enumerate(groups) for chunk in _chunks(schedule, group)]
    through, sums = np.zeros((len(groups), schedule.nodes)), np.zeros((schedule.nodes, 3))
    results = map_chunks(Portable(follow, schedule, rule), [sources for _, sources in chunks], "Betweenness")
    for (number, sources), (totals, by_source, _) in zip(chunks, results, strict=False):
        through[number] += totals[0]
        sums[sources] = by_source
    if sample is None:
        return Census(Estimate(through[0]), *sums.T)
    # The spread among equal batches of the sample gives the error.
    batches = len(groups) * schedule.nodes / len(sample)
    estimate = estimate_total(through.sum(axis=0), (through**2).sum(axis=0), len(groups), batches)
    return Census(estimate, *sums[sample].T)


def _pooled(schedule: Sweep, kind: BestPaths) -> Floats:
    rule = _rule(schedule, kind, pooled=True)
    sums, scale = np.zeros((2, schedule.nodes)), 0.0
    chunks = _chunks(schedule, np.arange(schedule.nodes))
    for totals, _, own_scale in map_chunks(Portable(follow, schedule, rule), chunks, "Betweenness"):
        common = max(scale, own_scale)
        sums, scale = sums * math.exp(scale - common) + totals * math.exp(own_scale - common), common
    return np.asarray(np.divide(sums[0], sums[1], out=np.zeros(schedule.nodes), where=sums[1] > 0))


def _chunks(schedule: Sweep, among: Ints) -> list[Ints]:
    sources = senders(schedule, among)
    work = np.minimum(spans(schedule)[sources], _OPERATIONS_PER_CHUNK // _LEAST_SOURCES_PER_CHUNK).cumsum()
    return np.split(sources, np.flatnonzero(np.diff((work - 1) // _OPERATIONS_PER_CHUNK)) + 1) if len(sources) else []


def _rule(schedule: Sweep, kind: BestPaths, *, pooled: bool) -> Rule:
    """Only fastest paths care when they left, and shortest paths not even when they arrive."""
    require_choice(kind, ("fastest", "shortest", "foremost"), "--kind")
    ignored = np.zeros_like(schedule.departure)
    times = schedule.departure if kind == "fastest" else ignored
    order = sorting_order(times)
    is_new = np.diff(times[order], prepend=-1) > 0
    departures, ranks = times[order[is_new]], np.empty_like(times)
    ranks[order] = np.cumsum(is_new) - 1
    return Rule((ranks << 32) + NO_HOPS - 1, departures, ignored if kind == "shortest" else schedule.arrival, pooled)
