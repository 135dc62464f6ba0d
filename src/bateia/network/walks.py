"""Measures that follow every time-respecting walk: PageRank and Katz."""

import math

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError
from bateia.core.kernel import kernel
from bateia.core.memo import remembered
from bateia.network.arcs import Arcs, arcs_of, warn_of_coarsening
from bateia.network.counts import TOO_MANY, add
from bateia.network.courses import counting_schedule
from bateia.network.schedule import Schedule, chain_keys, sorting_order
from bateia.network.temporal import TemporalNetwork, ranked


def pagerank(net: TemporalNetwork, damping: float = 0.85) -> pl.DataFrame:
    """The share of all visits that walkers pay to each node. The values sum to 1.

    Each edge starts a walker at its tail. A walker goes on with probability `damping`, along the next edge
    that leaves its node, choosing evenly among simultaneous ones. This is the temporal PageRank of
    Rozenshtein and Gionis (ECML PKDD 2016), made independent of the order of rows. It costs one pass.
    """
    warn_of_coarsening(net)
    return ranked(net.per_node(pagerank=pagerank_values(net, damping)))


def katz(net: TemporalNetwork, attenuation: float | None = None) -> pl.DataFrame:
    """The time-respecting walks that end at each node, each weighted `attenuation ** hops`. The values sum to 1.

    By default `attenuation` is one over the mean number of edges that leave an edge's head, and at most 0.5,
    so that neither single edges nor the longest walks decide alone. After Béres, Pálovics, Oláh and
    Benczúr, Applied Network Science 3 (2018), without decay. It costs one pass.
    """
    warn_of_coarsening(net)
    return ranked(net.per_node(katz=katz_and_attenuation(net, attenuation)[0]))


def pagerank_values(net: TemporalNetwork, damping: float) -> Floats:
    if not 0 < damping < 1:
        raise InputError(f"--damping cannot be {damping}. Give a number between 0 and 1.")
    return _as_shares(_visits(arcs_of(net), _arrival_order(net), net.node_count, float(damping)))


@remembered
def _arrival_order(net: TemporalNetwork) -> Ints:
    return sorting_order(chain_keys(arcs_of(net))[1])


def katz_and_attenuation(net: TemporalNetwork, attenuation: float | None) -> tuple[Floats, float]:
    arcs = arcs_of(net)
    if attenuation is None:
        onward = np.bincount(arcs.tail, minlength=net.node_count)[arcs.head].sum()
        attenuation = min(0.5, len(arcs.tail) / onward) if onward else 0.5
    if not 0 < attenuation <= 1:
        raise InputError(f"--attenuation cannot be {attenuation}. Give a number above 0 and at most 1.")
    schedule = counting_schedule(net)
    weights = _weigh_walks(schedule, float(attenuation), False)
    if not weights.max() < TOO_MANY:
        logs = _weigh_walks(schedule, float(attenuation), True)
        weights = np.exp(logs - logs.max())
    return _as_shares(weights), float(attenuation)


def _as_shares(values: Floats) -> Floats:
    return values / (values.sum() or 1)


@kernel
def _visits(arcs: Arcs, by_arrival: Ints, nodes: int, damping: float) -> Floats:
    visits, waiting, carried = np.zeros(nodes), np.zeros(nodes), np.empty(len(by_arrival))
    first, count, one = np.uint64(0), np.uint64(len(by_arrival)), np.uint64(1)
    for arriving in by_arrival:
        left_by = max(arcs.departure[arriving], arcs.arrival[arriving] - 1)
        while first < count and arcs.departure[first] <= left_by:
            tail, end = arcs.tail[first], first + one
            while end < count and (arcs.tail[end] == tail) & (arcs.departure[end] == arcs.departure[first]):
                end += one
            visits[tail] += end - first
            each = damping * (1 + (waiting[tail] if end == first + one else waiting[tail] / (end - first)))
            waiting[tail] = 0
            while first < end:
                carried[first] = each
                first += one
        visits[arcs.head[arriving]] += carried[arriving]
        waiting[arcs.head[arriving]] += carried[arriving]
    return visits


@kernel
def _weigh_walks(schedule: Schedule, attenuation: float, logs: bool) -> Floats:
    weights = np.zeros(schedule.rows)
    for row in range(schedule.rows if logs else 0):
        weights[row] = -math.inf
    for op in range(len(schedule.tail)):
        head = schedule.head[op]
        if schedule.save[op]:
            weights[schedule.save[op]] = weights[head]
        walks = add(weights[schedule.read[op]], 0.0 if logs else 1.0, logs)
        weights[head] = add(weights[head], walks + math.log(attenuation) if logs else walks * attenuation, logs)
    return weights[: schedule.nodes]
