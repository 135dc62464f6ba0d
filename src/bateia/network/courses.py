"""The form in which a network is traversed: a schedule or a circuit of timed edges, or an index of long intervals."""

import numpy as np

from bateia.core.arrays import Ints
from bateia.core.memo import remembered
from bateia.network.arcs import INSTANT_BUDGET, Arcs, Spells, arcs_of, expand, spells_of
from bateia.network.circuit import Circuit, circuit_of
from bateia.network.intervals import IntervalIndex, index_of
from bateia.network.schedule import Schedule, schedule_of
from bateia.network.temporal import TemporalNetwork
from bateia.network.waiting import USUAL

Sweep = Schedule | Circuit
Course = Sweep | IntervalIndex

# Sweeps take many sources at once, so a row per instant is the quicker way over short intervals.
_SHORT_INTERVAL_STEPS = 256


@remembered
def course_of(net: TemporalNetwork) -> Course:
    return _of_spells(net, spells_of(net)) if _keeps_spells(net) else _of_arcs(net, arcs_of(net))


@remembered
def counting_course(net: TemporalNetwork) -> Sweep:
    """The course of the measures that count paths, which need a sweep however long the intervals are."""
    course = course_of(net)
    return _of_arcs(net, arcs_of(net)) if isinstance(course, IntervalIndex) else course


def counting_schedule(net: TemporalNetwork) -> Schedule:
    """The same, for work that knows only the usual waiting rule."""
    course = counting_course(net)
    assert isinstance(course, Schedule)
    return course


def is_searched(net: TemporalNetwork) -> bool:
    """Whether the course is an index of long intervals."""
    return _keeps_spells(net) and _are_long(spells_of(net))


def course_until(net: TemporalNetwork, tick: int) -> Course:
    """The course of the edges that have arrived by `tick`."""
    if tick >= horizon(net):
        return course_of(net)
    if _keeps_spells(net):
        spells = spells_of(net)
        spells = spells._replace(last=np.minimum(spells.last, tick // net.step))
        return _of_spells(net, Spells(*(column[spells.first <= spells.last] for column in spells)))
    arcs = arcs_of(net)
    return _of_arcs(net, Arcs(*(column[arcs.arrival <= tick] for column in arcs)))


@remembered
def backward_course(net: TemporalNetwork) -> Course:
    """Every edge turned round, with time read back from `horizon(net)`: from a node, it leads to its sources."""
    if _keeps_spells(net):
        tail, head, first, last = spells_of(net)
        end, order = horizon(net) // net.step, np.lexsort((-last, tail, head))
        return _of_spells(net, Spells(head[order], tail[order], end - last[order], end - first[order]))
    tail, head, departure, arrival = (column[::-1].copy() for column in arcs_of(net))  # Contacts then need no sort.
    turned = Arcs(head, tail, horizon(net) - arrival, horizon(net) - departure)
    return _of_arcs(net, turned, backward=True)


@remembered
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


def spans(sweep: Sweep) -> Ints:
    """How many operations the sweep from each node runs through."""
    return np.asarray(np.maximum(sweep.stop - sweep.first_use, 0))


def batches(course: Course, sources: Ints, lanes: int) -> list[Ints]:
    """`sources` in chunks of work: `lanes` to a sweep, or a few to be searched one by one."""
    size = lanes if isinstance(course, Sweep) else max(1, min(lanes, 100_000 // (1 + len(course.first))))
    return [sources[start : start + size] for start in range(0, len(sources), size)]


def _keeps_spells(net: TemporalNetwork) -> bool:
    return net.kind == "intervals" and net.waiting.limit is None


def _of_spells(net: TemporalNetwork, spells: Spells) -> Course:
    if _are_long(spells):
        return index_of(spells, net.node_count, net.step, 0 if net.waiting.same_instant else 1)
    return _of_arcs(net, expand(spells, net.step))


def _are_long(spells: Spells) -> bool:
    return spells.instants() > min(_SHORT_INTERVAL_STEPS * len(spells.first), INSTANT_BUDGET)


def _of_arcs(net: TemporalNetwork, arcs: Arcs, *, backward: bool = False) -> Sweep:
    if net.waiting == USUAL:
        return schedule_of(arcs, net.node_count, backward=backward)
    limit = net.waiting.ticks(net.clock)
    return circuit_of(arcs, net.node_count, limit, same_instant=net.waiting.same_instant, backward=backward)
