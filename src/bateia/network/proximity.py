"""Closeness: how quickly a node reaches the others, and how fresh its news of them is."""

import math
from fractions import Fraction

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.chunks import map_chunks
from bateia.core.cluster import Portable
from bateia.core.kernel import kernel
from bateia.core.spans import Span
from bateia.network.clock import MAX_TICKS, Moment
from bateia.network.courses import Course, backward_course, batches, course_of, course_until, senders
from bateia.network.fastest import LANES, Block, fastest_from
from bateia.network.intervals import IntervalIndex
from bateia.network.sampling import Estimate, estimate_total, sample_nodes
from bateia.network.temporal import TemporalNetwork, ranked
from bateia.network.waiting import Waiting

# The default scale is exact up to this many pairs, and beyond it takes as many sources as make up that number.
_MEDIAN_PAIRS = 9_000_000
_MEDIAN_SEARCH_WORK = 10_000_000  # Sources times long intervals.


def closeness(net: TemporalNetwork, scale: Span | None = None, *, waiting: Waiting | None = None) -> pl.DataFrame:
    """The mean over all other nodes of `scale / (scale + d)`, where `d` is the fastest duration to each.

    A node never reached counts 0, so values lie between 0 and 1. `scale` is the delay that halves a node's
    worth; by default `default_scale(net)`. One pass over the edges serves 64 sources.

    Examples
    --------
    >>> net = TemporalNetwork.from_frame(pl.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "time": [1, 4]}))
    >>> closeness(net, scale=1).rows()
    [('a', 0.625), ('b', 0.5), ('c', 0.0)]
    """
    return ranked(net.per_node(closeness=closeness_and_scale(net.under(waiting), scale)[0]))


def default_scale(net: TemporalNetwork, *, waiting: Waiting | None = None) -> float:
    """The median positive fastest duration, in the file's unit, or 1 if there is none.

    Past 3,000 nodes, or fewer over many long intervals, it is the median from a fixed sample of sources.
    """
    return _median_scale(net, course_of(net.under(waiting)))[0] / net.clock.ticks_per_unit


def latency(net: TemporalNetwork, at: Moment | None = None, *, waiting: Waiting | None = None) -> pl.DataFrame:
    """Latency closeness: how recent, at time `at`, is the news that each node has of the others.

    With `r` nodes that have reached it, and `λ` the time since the latest departure before `at` from each
    that has arrived by `at`, a node scores `(r / (n - 1)) * (r / Σλ)`. `at` defaults to the end of the
    observation. After Pan and Saramäki, Physical Review E 84 (2011).
    """
    net = net.under(waiting)
    net.waiting.refuse_for("latency")
    return ranked(net.per_node(latency=latency_at(net, latency_moment(net, at))))


def closeness_and_scale(net: TemporalNetwork, scale: Span | None) -> tuple[Floats, float]:
    """Each node's closeness, and the scale in ticks."""
    course = course_of(net)
    worth, remaining = np.zeros(net.node_count), np.ones(net.node_count, bool)
    if scale is None:
        ticks, found = _median_scale(net, course)
    else:
        ticks, found = float(net.clock.span_ticks(scale, "--scale")), []
    for sources, sums in map_chunks(lambda pair: _add_up(*pair, ticks), found, "Closeness"):
        worth[sources], remaining[sources] = sums, False
    rest = batches(course, senders(course, np.flatnonzero(remaining)), LANES)
    for sources, sums in map_chunks(Portable(_worth_from, course, scale=ticks), rest, "Closeness"):
        worth[sources] = sums
    return worth / max(net.node_count - 1, 1), ticks


def estimate_closeness(net: TemporalNetwork, targets: Ints, scale: Span | None) -> tuple[Estimate, float]:
    """Every node's closeness from its durations to a random sample of targets, and the scale in ticks."""
    given = None if scale is None else float(net.clock.span_ticks(scale, "--scale"))
    ticks = given or _median_scale(net, course_of(net))[0]
    course, totals = backward_course(net), np.zeros((net.node_count, 2))
    chunks = batches(course, senders(course, targets), LANES)
    for nodes, sums in map_chunks(Portable(_worth_at_nodes, course, scale=ticks), chunks, "Closeness"):
        totals[nodes] += sums
    total, squares = totals.T
    others = net.node_count - 1
    return estimate_total(total / others, squares / others**2, len(targets), net.node_count), ticks


def latency_moment(net: TemporalNetwork, at: Moment | None) -> Fraction:
    if at is not None:
        return max(Fraction(-MAX_TICKS), min(Fraction(MAX_TICKS), net.clock.moment_ticks(at, "--at")))
    return Fraction(int(net.events.end.max()) if net.window_end is None else net.window_end)


def latency_at(net: TemporalNetwork, at: Fraction) -> Floats:
    course = course_until(net, math.floor(at))
    totals = np.zeros((net.node_count, 2))
    for nodes, sums in map_chunks(Portable(_ages, course, at=at), batches(course, senders(course), LANES), "Latency"):
        totals[nodes] += sums
    heard, age = totals.T
    weighted_age = age / net.clock.ticks_per_unit * (net.node_count - 1)
    return np.divide(heard**2, weighted_age, out=np.zeros(net.node_count), where=heard > 0)


def _durations_from(course: Course, sources: Ints) -> tuple[Ints, Block]:
    # Without the departures, whose memory the next pass can then reuse.
    return sources, fastest_from(course, sources)._replace(latest=np.empty(0))


def _worth_from(course: Course, sources: Ints, scale: float) -> tuple[Ints, Floats]:
    return _add_up(sources, fastest_from(course, sources), scale)


def _add_up(sources: Ints, block: Block, scale: float) -> tuple[Ints, Floats]:
    return sources, _worth_by_source(block.duration, block.never, scale)[: len(sources)]


def _worth_at_nodes(course: Course, sources: Ints, scale: float) -> tuple[Ints, Floats]:
    block = fastest_from(course, sources)
    return block.nodes, _worth_by_row(block.duration, block.never, scale)


def _ages(course: Course, sources: Ints, at: Fraction) -> tuple[Ints, Floats]:
    leave_by = math.ceil(at) - 1
    block = fastest_from(course, sources, "latest", leave_by)
    return block.nodes, _count_and_age(block.latest, leave_by, float(at - leave_by))


def _median_scale(net: TemporalNetwork, course: Course) -> tuple[float, list[tuple[Ints, Block]]]:
    """The default scale in ticks, and the blocks that it came from, which closeness need not sweep again."""
    count = _MEDIAN_PAIRS // net.node_count
    if isinstance(course, IntervalIndex):
        count = min(count, _MEDIAN_SEARCH_WORK // len(course.first))
    sample = sample_nodes(net, max(LANES, count))
    chunks = batches(course, senders(course, sample), LANES)
    found = list(map_chunks(Portable(_durations_from, course), chunks, "Closeness"))
    width = found[0][1].duration.dtype if found else int
    durations, count = np.empty(sum(block.duration.size for _, block in found), width), 0
    for _, block in found:
        count += _copy_positive(block.duration.ravel(), block.never, durations[count:])
    if not count:
        return float(net.clock.ticks_per_unit), found
    durations = durations[:count]
    middle = len(durations) // 2
    durations.partition(middle)
    below = durations[middle] if len(durations) % 2 else durations[:middle].max()
    return (int(below) + int(durations[middle])) / 2, found


@kernel
def _copy_positive(durations: Ints, never: int, kept: Ints) -> int:
    count = np.uint64(0)
    for value in durations:
        kept[count] = value
        count += np.uint64((value > 0) & (value < never))
    return int(count)


@kernel
def _worth_by_source(duration: Ints, never: int, scale: float) -> Floats:
    worth = np.zeros(duration.shape[1])
    for row in range(len(duration)):
        for lane in range(len(worth)):
            worth[lane] += (scale if duration[row, lane] < never else 0.0) / (scale + duration[row, lane])
    return worth


@kernel
def _worth_by_row(duration: Ints, never: int, scale: float) -> Floats:
    """For each row, the sum of the worths and of their squares."""
    sums = np.empty((len(duration), 2))
    for row in range(len(duration)):
        total = squares = 0.0
        for lane in range(duration.shape[1]):
            worth = (scale if duration[row, lane] < never else 0.0) / (scale + duration[row, lane])
            total, squares = total + worth, squares + worth * worth
        sums[row, 0], sums[row, 1] = total, squares
    return sums


@kernel
def _count_and_age(latest: Ints, leave_by: int, since: float) -> Floats:
    """For each row, how many sources have reached it and the sum of the ages of their departures."""
    sums = np.empty((len(latest), 2))
    for row in range(len(latest)):
        count, age = 0, 0.0
        for lane in range(latest.shape[1]):
            count += latest[row, lane] >= 0
            age += leave_by - latest[row, lane] if latest[row, lane] >= 0 else 0
        sums[row, 0], sums[row, 1] = count, age + count * since
    return sums
