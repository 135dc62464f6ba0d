"""Outbreaks, one infection at a time.

Each new case goes once through its own later contacts, and jumps from one that transmits to the next by a
geometric draw. So a run costs in proportion to its transmissions, however long the intervals are. Times are
the doubled keys of `chain_keys`, which makes an outbreak follow the same rule as a path.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Bools, Floats, Ints
from bateia.core.kernel import kernel
from bateia.network.arcs import Arcs, arcs_of, spells_of
from bateia.network.dynamics.searching import first_from
from bateia.network.dynamics.shuffling import shuffled_order
from bateia.network.ordering import stable_order
from bateia.network.schedule import chain_keys
from bateia.network.temporal import TemporalNetwork

NEVER = 2**63 - 1
_LONGEST = 2.0**62
_USUAL_SHARE = 0.95


class Edges(NamedTuple):
    """Each usable edge once, in order of time. An interval departs at its first instant and arrives at its last."""

    tail: Ints
    head: Ints
    departure: Ints
    arrival: Ints
    dose: Floats
    """How many contacts each instant of an interval is worth. Empty for other edges, which are one each."""


class Ways(NamedTuple):
    """The edges by tail: node u's are `offsets[u]` to `offsets[u + 1]`, in order of departure."""

    offsets: Ints
    head: Ints
    leaves: Ints
    until: Ints
    """When the head may pass it on; for an interval, its last instant."""
    dose: Floats
    stride: int
    """From one instant of an interval to the next, or 0 where edges are not intervals."""


class Disease(NamedTuple):
    hazard: float
    """Minus the logarithm of the chance that a contact does not transmit."""
    recovery: float
    """The mean infectious time in ticks, which may be infinite."""


def edges_of(net: TemporalNetwork) -> Edges:
    if net.kind != "intervals":
        return Edges(*arcs_of(replace(net, directed=True)), np.empty(0))
    # In half ticks, intervals merge only where they share an instant, so the pauses between them add no time.
    halves = net.events._replace(start=2 * net.events.start, end=2 * net.events.end)
    tail, head, start, end = spells_of(replace(net, events=halves, step=1, directed=True))
    first, last = -(-start // 2 // net.step), end // 2 // net.step
    order = np.flatnonzero(first <= last)
    order = order[stable_order(first[order])]
    dose = np.maximum(1, (end - start)[order] / 2 / recorded_step(net)) / (last - first + 1)[order]
    return Edges(tail[order], head[order], first[order] * net.step, last[order] * net.step, dose)


def recorded_step(net: TemporalNetwork) -> int:
    """The ticks of an interval that count as one contact.

    One stray time makes the default grid many times finer, and must not multiply the chances of infection.
    """
    starts, ends = net.events.start, net.events.end
    if net.kind != "intervals" or net.step != np.gcd.reduce(np.r_[starts, ends]):
        return net.step
    lengths, counts = np.unique((ends - starts)[ends > starts], return_counts=True)
    order = np.argsort(-counts, kind="stable")
    usual = order[np.cumsum(counts[order]) - counts[order] < _USUAL_SHARE * counts.sum()]
    step = max(net.step, int(np.gcd.reduce(lengths[usual])))
    on_one_grid = np.unique(starts % step, return_counts=True)[1].max()
    return step if on_one_grid >= _USUAL_SHARE * len(starts) else net.step


def shuffled(edges: Edges, net: TemporalNetwork, seed: int, shuffle: int) -> Edges:
    """Each edge keeps its travel time or its length. An interval that would outlast the data begins earlier."""
    order = shuffled_order(len(edges.tail), seed, shuffle)
    extent, departure, dose = (edges.arrival - edges.departure)[order], edges.departure, edges.dose
    if net.kind == "intervals":
        departure = np.minimum(departure, edges.arrival.max() - extent)
        by_time = stable_order(departure)
        order, extent, departure = order[by_time], extent[by_time], departure[by_time]
        dose = dose[order]
    return Edges(edges.tail[order], edges.head[order], departure, departure + extent, dose)


def ways_of(edges: Edges, net: TemporalNetwork) -> Ways:
    stride = 2 * net.step if net.kind == "intervals" else 0
    leaves, until = (2 * edges.departure, 2 * edges.arrival) if stride else chain_keys(Arcs(*edges[:4]))
    degrees = np.bincount(edges.tail, minlength=net.node_count)
    if not net.directed:
        degrees += np.bincount(edges.head, minlength=net.node_count)
    offsets = np.r_[0, np.cumsum(degrees)]
    keys, dose = np.empty((2, offsets[-1]), np.int64), np.empty(offsets[-1] if stride else 0)
    ways = Ways(offsets, np.empty(offsets[-1], np.uint32), keys[0], keys[1], dose, stride)
    _group(ways, offsets.copy(), edges._replace(departure=leaves, arrival=until), net.directed)
    return ways


@kernel
def _group(ways: Ways, free: Ints, keyed: Edges, directed: bool) -> None:
    for edge in range(len(keyed.tail)):
        tail, head = keyed.tail[edge], keyed.head[edge]
        for _ in range(1 if directed else 2):
            way = free[tail]
            ways.head[way], ways.leaves[way], ways.until[way] = head, keyed.departure[edge], keyed.arrival[edge]
            if ways.stride:
                ways.dose[way] = keyed.dose[edge]
            free[tail] += 1
            tail, head = head, tail


@kernel
def simulate(
    ways: Ways,
    disease: Disease,
    firsts: Ints,
    starts: Ints,
    immune: Bools,
    grid: Ints,
    rng: np.random.Generator,
    totals: Floats,
    curves: Ints,
) -> None:
    """One outbreak for each first case and start.

    Adds each node's infections and their delays to the two rows of `totals`. In `curves`, counts each run's
    infections and recoveries at the first point of `grid` that their delay does not exceed.
    """
    nodes = len(immune)
    # When each node is due to catch it. An immune node has always had it.
    due, cases = np.empty(nodes, np.int64), np.empty(nodes, np.int64)
    heap, place = np.empty(nodes, np.int64), np.empty(nodes, np.int64)
    for node in range(nodes):
        due[node] = -NEVER if immune[node] else NEVER
    for run in range(len(firsts)):
        heap[0], due[firsts[run]] = firsts[run], 2 * starts[run]
        waiting, count, point = 1, 0, 0
        while waiting:
            node = cases[count] = heap[0]
            count, waiting = count + 1, waiting - 1
            _sink(heap, place, due, waiting)
            ready, recovers = due[node], NEVER
            delay = (ready >> 1) - starts[run]
            while grid[point] < delay:
                point += 1
            totals[0, node] += 1
            totals[1, node] += delay
            curves[0, run, point] += 1
            if disease.recovery < np.inf:
                lasts = np.int64(min(rng.standard_exponential() * disease.recovery, _LONGEST / 4))
                recovers = 2 * ((ready >> 1) + lasts)
                curves[1, run, first_from(grid, 0, len(grid), delay + lasts + 1)] += 1
            way, end, caught = ways.offsets[node], ways.offsets[node + 1], 0
            if not ways.stride:
                way = first_from(ways.leaves, way, end, ready)
            while way < end:
                misses = min(rng.standard_exponential() / disease.hazard, _LONGEST)
                if ways.stride:
                    way, caught = _next_instant(ways, way, end, ready, recovers, misses)
                else:
                    way += min(int(misses), end - way)
                if way == end or ways.leaves[way] > recovers:
                    break
                head, caught = ways.head[way], caught + 1 if ways.stride else ways.until[way]
                if caught < due[head]:
                    if due[head] == NEVER:
                        place[head] = waiting
                        waiting += 1
                    due[head] = caught
                    _rise(heap, place, due, int(head))
                way += 1
        for case in range(count):
            due[cases[case]] = NEVER


@kernel
def _next_instant(ways: Ways, way: int, end: int, ready: int, recovers: int, misses: float) -> tuple[int, int]:
    """The interval and the instant that follow the worth of `misses` contacts, from `ready` to `recovers`."""
    while way < end and ways.leaves[way] <= recovers:
        if ways.until[way] >= ready:
            first = max(ways.leaves[way], -(-ready // ways.stride) * ways.stride)
            instants = (min(ways.until[way], recovers) - first) // ways.stride + 1
            if misses < instants * ways.dose[way]:
                return way, first + min(int(misses / ways.dose[way]), instants - 1) * ways.stride
            misses -= instants * ways.dose[way]
        way += 1
    return end, 0


@kernel
def _rise(heap: Ints, place: Ints, due: Ints, node: int) -> None:
    spot = place[node]
    while spot and due[heap[(spot - 1) >> 1]] > due[node]:
        heap[spot] = heap[(spot - 1) >> 1]
        place[heap[spot]] = spot
        spot = (spot - 1) >> 1
    heap[spot], place[node] = node, spot


@kernel
def _sink(heap: Ints, place: Ints, due: Ints, size: int) -> None:
    """Fill the top of a heap that has just shrunk to `size`."""
    node, spot, child = heap[size], 0, 1
    while child < size:
        child += child + 1 < size and due[heap[child + 1]] < due[heap[child]]
        if due[heap[child]] >= due[node]:
            break
        heap[spot], place[heap[child]] = heap[child], spot
        spot, child = child, 2 * child + 1
    heap[spot], place[node] = node, spot
