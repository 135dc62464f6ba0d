"""Who reaches whom."""

import numpy as np
import polars as pl

from bateia.core.arrays import Ints
from bateia.core.chunks import map_chunks
from bateia.core.cluster import Portable
from bateia.network import pooling
from bateia.network.bitsets import LANES, count_lanes, spread_bits
from bateia.network.courses import Course, backward_course, batches, course_of, horizon, senders
from bateia.network.intervals import IntervalIndex, search
from bateia.network.routes import earliest_arrivals
from bateia.network.sampling import Estimate, estimate_total, sample_nodes
from bateia.network.temporal import Node, TemporalNetwork, ranked
from bateia.network.waiting import Waiting

# An estimate takes about as many passes as this many sources would.
_SOURCES_WORTH_ESTIMATING = 8 * pooling.POOLS
_SEARCHED_SAMPLE = 1024


def reach(
    net: TemporalNetwork, *, waiting: Waiting | None = None, estimate: bool = False, seed: int = 0
) -> pl.DataFrame:
    """How many other nodes each node reaches (`influence`) and is reached by (`sources`).

    One pass over the edges serves 512 sources, at a bit each. With `estimate`, some dozens of passes serve all,
    and `influence_error` and `sources_error` give standard errors: 0 where exact counts cost no more.

    Examples
    --------
    >>> net = TemporalNetwork.from_frame(pl.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "time": [1, 3]}))
    >>> reach(net).rows()
    [('a', 2, 0), ('b', 1, 1), ('c', 0, 2)]
    """
    net = net.under(waiting)
    shuffled = sample_nodes(net, net.node_count, seed, shuffled=True) if estimate else None
    if shuffled is not None and is_worth_estimating(course_of(net)):
        influence, sources = estimate_reach(net, shuffled, _SEARCHED_SAMPLE, seed)
    else:
        influence, sources = (Estimate(counts, np.zeros(net.node_count)) for counts in reach_counts(course_of(net)))
    errors = {"influence_error": influence.error, "sources_error": sources.error} if estimate else {}
    return ranked(net.per_node(influence=influence.value, sources=sources.value, **errors))


def influence_set(net: TemporalNetwork, source: Node, *, waiting: Waiting | None = None) -> pl.DataFrame:
    """The nodes that `source` reaches, with the earliest `arrival` at each, soonest first."""
    nodes, ticks = earliest_arrivals(course_of(net.under(waiting)), net.index(source, "--from"))
    return pl.DataFrame({"node": net.nodes["node"][nodes], "arrival": net.clock.times(ticks)})


def source_set(net: TemporalNetwork, target: Node, *, waiting: Waiting | None = None) -> pl.DataFrame:
    """The nodes that reach `target`, with the latest `departure` from each, latest first."""
    nodes, ticks = earliest_arrivals(backward_course(net.under(waiting)), net.index(target, "--to"))
    return pl.DataFrame({"node": net.nodes["node"][nodes], "departure": net.clock.times(horizon(net) - ticks)})


def reach_counts(course: Course, among: Ints | None = None) -> tuple[Ints, Ints]:
    """For each node, how many it reaches if it is `among` the sources, and how many of those reach it."""
    chunks = batches(course, senders(course, among), LANES)
    influence, reached_by = np.zeros((2, course.nodes), np.int64)
    results = map_chunks(Portable(_count, course), chunks, "Reach")
    for sources, (reaches, reached) in zip(chunks, results, strict=False):
        influence[sources] = reaches
        reached_by += reached
    return influence, reached_by


def is_worth_estimating(course: Course) -> bool:
    return len(senders(course)) > (
        2 * _SEARCHED_SAMPLE if isinstance(course, IntervalIndex) else _SOURCES_WORTH_ESTIMATING
    )


def estimate_reach(net: TemporalNetwork, shuffled: Ints, searches: int, seed: int) -> tuple[Estimate, Estimate]:
    """Every node's influence and sources, from the nodes in random order.

    Long intervals are searched a source at a time, so there the first `searches` nodes stand for all.
    """

    def reached_by(course: Course) -> Estimate:
        if isinstance(course, IntervalIndex):
            hits = reach_counts(course, shuffled[:searches])[1].astype(float)
            value, error = estimate_total(hits, hits, searches, net.node_count)
        else:
            value, error = pooling.pooled_sources(course, shuffled, seed)
        return Estimate(np.rint(value.clip(0, net.node_count - 1)).astype(np.int64), error)

    return reached_by(backward_course(net)), reached_by(course_of(net))


def _count(course: Course, sources: Ints) -> tuple[Ints, Ints]:
    """How many nodes each of `sources` reaches, and how many of them reach each node."""
    if isinstance(course, IntervalIndex):
        reached = np.zeros((len(sources), course.nodes), bool)
        for lane, source in enumerate(sources):
            reached[lane, search(course, source, "shortest").node[1:]] = True
        return reached.sum(axis=1), reached.sum(axis=0)
    bits, reached_by = spread_bits(course, sources, np.arange(len(sources)))
    reached_by[sources] -= 1
    return count_lanes(bits)[: len(sources)] - 1, reached_by
