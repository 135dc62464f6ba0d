"""The form in which a network is traversed: a schedule of timed edges, or an index of long intervals."""

import numpy as np

from bateia.core.arrays import Ints
from bateia.network.arcs import INSTANT_BUDGET, Arcs, Spells, arcs_of, expand, spells_of
from bateia.network.intervals import IntervalIndex, index_of
from bateia.network.schedule import Schedule, schedule_of
from bateia.network.temporal import TemporalNetwork, once_per_network

Course = Schedule | IntervalIndex

# Sweeps take many sources at once, so a row per instant is the quicker way over short intervals.
_SHORT_INTERVAL_STEPS = 256


@once_per_network
def course_of(net: TemporalNetwork) -> Course:
    return _of_spells(net, spells_of(net)) if net.kind == "intervals" else schedule_of(arcs_of(net), net.node_count)


@once_per_network
def counting_schedule(net: TemporalNetwork) -> Schedule:
    """The course of the measures that count paths, which need a schedule however long the intervals are."""
    course = course_of(net)
    return course if isinstance(course, Schedule) else schedule_of(arcs_of(net), net.node_count)


def course_until(net: TemporalNetwork, tick: int) -> Course:
    """The course of the edges that have arrived by `tick`."""
    if tick >= horizon(net):
        return course_of(net)
    if net.kind == "intervals":
        spells = spells_of(net)
        spells = spells._replace(last=np.minimum(spells.last, tick // net.step))
        return _of_spells(net, Spells(*(column[spells.first <= spells.last] for column in spells)))
    arcs = arcs_of(net)
    return schedule_of(Arcs(*(column[arcs.arrival <= tick] for column in arcs)), net.node_count)


@once_per_network
def backward_course(net: TemporalNetwork) -> Course:
    """Every edge turned round, with time read back from `horizon(net)`: from a node, it leads to its sources."""
    if net.kind == "intervals":
        tail, head, first, last = spells_of(net)
        end, order = horizon(net) // net.step, np.lexsort((-last, tail, head))
        return _of_spells(net, Spells(head[order], tail[order], end - last[order], end - first[order]))
    tail, head, departure, arrival = arcs_of(net)
    turned = Arcs(head, tail, horizon(net) - arrival, horizon(net) - departure)
    return schedule_of(turned, net.node_count, backward=True)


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


def _of_spells(net: TemporalNetwork, spells: Spells) -> Course:
    if spells.instants() > min(_SHORT_INTERVAL_STEPS * len(spells.first), INSTANT_BUDGET):
        return index_of(spells, net.node_count, net.step)
    return schedule_of(expand(spells, net.step), net.node_count)
