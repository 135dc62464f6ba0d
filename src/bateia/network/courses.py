"""The form in which a network is traversed: a schedule of timed edges, or an index of long intervals."""

import numpy as np

from bateia.core.arrays import Ints
from bateia.network.arcs import INSTANT_BUDGET, Arcs, Spells, arcs_of, expand, spells_of
from bateia.network.intervals import IntervalIndex, index_of
from bateia.network.schedule import Schedule, schedule_of
from bateia.network.temporal import TemporalNetwork

Course = Schedule | IntervalIndex

# Sweeps take many sources at once, so a row per instant is the quicker way over short intervals.
_SHORT_INTERVAL_STEPS = 256


def course_of(net: TemporalNetwork, *, backward: bool = False, arrive_by: int | None = None) -> Course:
    """The network's edges that arrive by a given tick.

    `backward` turns every edge round and reads time back from `horizon(net)`, so that a search from a node
    finds those that reach it.
    """
    if net.kind == "intervals":
        spells = _narrowed(spells_of(net), net, backward, arrive_by)
        if spells.instants() > min(_SHORT_INTERVAL_STEPS * len(spells.first), INSTANT_BUDGET):
            return index_of(spells, net.node_count, net.step)
        return schedule_of(expand(spells, net.step), net.node_count)
    arcs = arcs_of(net)
    if arrive_by is not None:
        arcs = Arcs(*(column[arcs.arrival <= arrive_by] for column in arcs))
    if backward:
        arcs = Arcs(arcs.head, arcs.tail, horizon(net) - arcs.arrival, horizon(net) - arcs.departure)
    return schedule_of(arcs, net.node_count, backward=backward)


def horizon(net: TemporalNetwork) -> int:
    """The last tick at which a path can arrive."""
    return int(net.events.end.max()) // net.step * net.step


def senders(course: Course, among: Ints | None = None) -> Ints:
    """The nodes that any edge leaves. Those that start together stand together, so a pass can skip ahead."""
    nodes = np.arange(course.nodes) if among is None else among
    if isinstance(course, IntervalIndex):
        return nodes[np.diff(course.links)[nodes] > 0]
    nodes = nodes[course.first_use[nodes] < len(course.tail)]
    return nodes[np.argsort(course.first_use[nodes])]


def batches(course: Course, sources: Ints, lanes: int) -> list[Ints]:
    """`sources` in chunks of work: `lanes` to a sweep, or a few to be searched one by one."""
    size = lanes if isinstance(course, Schedule) else max(1, min(lanes, 100_000 // (1 + len(course.first))))
    return [sources[start : start + size] for start in range(0, len(sources), size)]


def _narrowed(spells: Spells, net: TemporalNetwork, backward: bool, arrive_by: int | None) -> Spells:
    if arrive_by is not None:
        spells = spells._replace(last=np.minimum(spells.last, arrive_by // net.step))
        spells = Spells(*(column[spells.first <= spells.last] for column in spells))
    if backward:
        end = horizon(net) // net.step
        spells = Spells(spells.head, spells.tail, end - spells.last, end - spells.first)
        order = np.lexsort((spells.first, spells.head, spells.tail))
        spells = Spells(*(column[order] for column in spells))
    return spells
