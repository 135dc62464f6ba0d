"""Who reaches whom."""

import numpy as np
import polars as pl

from bateia.core.arrays import Ints
from bateia.core.chunks import map_chunks
from bateia.core.kernel import kernel
from bateia.network.courses import (
    Course,
    backward_course,
    batches,
    course_of,
    horizon,
    senders,
)
from bateia.network.intervals import IntervalIndex, search
from bateia.network.routes import earliest_arrivals
from bateia.network.schedule import Schedule
from bateia.network.temporal import Node, TemporalNetwork, ranked

_WORDS = 8
LANES = 64 * _WORDS


def reach(net: TemporalNetwork) -> pl.DataFrame:
    """How many other nodes each node reaches (`influence`) and is reached by (`sources`).

    One pass over the edges serves 512 sources, at a bit each.

    Examples
    --------
    >>> net = TemporalNetwork.from_frame(pl.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "time": [1, 3]}))
    >>> reach(net).rows()
    [('a', 2, 0), ('b', 1, 1), ('c', 0, 2)]
    """
    influence, sources = reach_counts(course_of(net))
    return ranked(net.per_node(influence=influence, sources=sources))


def influence_set(net: TemporalNetwork, source: Node) -> pl.DataFrame:
    """The nodes that `source` reaches, with the earliest `arrival` at each, soonest first."""
    nodes, ticks = earliest_arrivals(course_of(net), net.index(source, "--from"))
    return net.nodes[nodes].select("node", arrival=net.clock.times(ticks))


def source_set(net: TemporalNetwork, target: Node) -> pl.DataFrame:
    """The nodes that reach `target`, with the latest `departure` from each, latest first."""
    nodes, ticks = earliest_arrivals(backward_course(net), net.index(target, "--to"))
    return net.nodes[nodes].select("node", departure=net.clock.times(horizon(net) - ticks))


def reach_counts(course: Course, among: Ints | None = None) -> tuple[Ints, Ints]:
    """For each node, how many it reaches if it is `among` the sources, and how many of those reach it."""

    def count(sources: Ints) -> tuple[Ints, Ints]:
        if isinstance(course, Schedule):
            bits = _sweep(course, sources)
            return _count_lanes(bits)[: len(sources)], np.bitwise_count(bits).sum(axis=1, dtype=np.int64)
        return _count_by_search(course, sources)

    chunks = batches(course, senders(course, among), LANES)
    influence, reached_by = np.zeros((2, course.nodes), np.int64)
    for sources, (reaches, reached) in zip(chunks, map_chunks(count, chunks, "Reach"), strict=False):
        influence[sources] = reaches
        reached_by += reached
    return influence, reached_by


def _count_by_search(index: IntervalIndex, sources: Ints) -> tuple[Ints, Ints]:
    reached = np.zeros((len(sources), index.nodes), bool)
    for lane, source in enumerate(sources):
        reached[lane, search(index, source, "arrivals").node[1:]] = True
    return reached.sum(axis=1), reached.sum(axis=0)


@kernel
def _sweep(schedule: Schedule, sources: Ints) -> Ints:
    """For each node, a bit for each source that reaches it."""
    bits = np.zeros((schedule.rows, _WORDS), np.uint64)
    start = len(schedule.tail)
    for lane in range(len(sources)):
        bits[sources[lane], lane >> 6] = np.uint64(1) << np.uint64(lane & 63)
        start = min(start, schedule.first_use[sources[lane]])
    # From the very first operation, because a source's own bit must reach the spare rows too.
    for op in range(len(schedule.tail)):
        read, head, save = schedule.read[op], schedule.head[op], schedule.save[op]
        if save:
            for word in range(_WORDS):
                bits[save, word] = bits[head, word]
        if op >= start:
            for word in range(_WORDS):
                bits[head, word] |= bits[read, word]
    for lane in range(len(sources)):
        bits[sources[lane], lane >> 6] ^= np.uint64(1) << np.uint64(lane & 63)
    return bits[: schedule.nodes]


@kernel
def _count_lanes(bits: Ints) -> Ints:
    """How many rows have each bit set. Eight counters of a byte each are raised by one addition."""
    counts = np.zeros(LANES, np.int64)
    for first in range(0, len(bits), 255):
        partial = np.zeros((8, _WORDS), np.uint64)
        for row in range(first, min(first + 255, len(bits))):
            for shift in range(8):
                for word in range(_WORDS):
                    partial[shift, word] += (bits[row, word] >> np.uint64(shift)) & np.uint64(0x0101010101010101)
        for lane in range(LANES):
            counts[lane] += np.int64(partial[lane & 7, lane >> 6] >> np.uint64(lane & 56)) & 255
    return counts
