"""Fastest durations and latest departures from many sources at once."""

from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Ints
from bateia.core.kernel import kernel
from bateia.network.circuit import Circuit
from bateia.network.clock import MAX_TICKS
from bateia.network.courses import Course
from bateia.network.intervals import IntervalIndex, PathKind, search
from bateia.network.prefetching import AHEAD, CACHED_NODES, prefetch
from bateia.network.schedule import Schedule

LANES = 64


class Block(NamedTuple):
    """A row for each node that the sources touch, and a column for each source. A source does not reach itself."""

    nodes: Ints
    latest: Ints
    """The latest departure that reaches the node; negative if none does."""
    duration: Ints
    """The fastest duration; `never` if there is no path."""
    never: int


def fastest_from(course: Course, sources: Ints, kind: PathKind = "fastest", leave_by: int = MAX_TICKS) -> Block:
    """The block of up to `LANES` sources, over paths that leave no later than `leave_by`.

    Its durations are the best if `kind` is `fastest`, and its departures if it is `latest`.
    """
    if isinstance(course, IntervalIndex):
        return _search_each(course, sources, kind, leave_by)
    # Twice as many 32-bit times fit in a vector register.
    last = course.arrival[-1] if isinstance(course, Schedule) else course.horizon
    width, never = (np.int32, 2**30) if last < 2**30 else (np.int64, MAX_TICKS)
    lanes, typed_never = -(-len(sources) // 32) * 32, np.array([never], width)
    if isinstance(course, Schedule):
        latest, duration = (np.empty((course.rows + 1, lanes), width) for _ in range(2))
        nodes = _sweep(course, sources, leave_by, latest, duration, typed_never)
    else:
        latest, duration, carried = (np.empty((rows, lanes), width) for rows in (*[course.nodes] * 2, course.rows))
        nodes = _sweep_circuit(course, sources, leave_by, latest, duration, carried, typed_never)
    return Block(nodes, latest[: len(nodes)], duration[: len(nodes)], never)


def _search_each(index: IntervalIndex, sources: Ints, kind: PathKind, leave_by: int) -> Block:
    latest, duration = (np.full((len(sources), index.nodes), -1), np.full((len(sources), index.nodes), MAX_TICKS))
    for lane, source in enumerate(sources):
        labels = search(index, source, kind, leave_by=leave_by // index.step)
        node, _, hops, departure, arrival = (column[1:] for column in labels)
        np.maximum.at(latest[lane], node, departure * index.step)
        np.minimum.at(duration[lane], node, np.maximum((hops - 1) * index.pause, arrival - departure) * index.step)
    return Block(np.arange(index.nodes), latest.T.copy(), duration.T.copy(), MAX_TICKS)


@kernel
def _sweep(schedule: Schedule, sources: Ints, leave_by: int, latest: Ints, duration: Ints, never: Ints) -> Ints:
    """Fill the top of `latest` and `duration` with a row per node touched, and return those nodes.

    Rows are handed out as nodes are first touched, so untouched ones cost nothing. Spare rows count up from
    the bottom.
    """
    time, lanes = latest.dtype.type, latest.shape[1]
    lane_of = np.zeros(schedule.nodes, np.uint32)  # From 1; 0 is no source.
    place_of = np.zeros(schedule.rows, np.uint32)  # From 1; 0 is untouched.
    nodes = np.empty(schedule.nodes, np.int64)
    touched, start, stop = 0, len(schedule.tail), 0
    for lane in range(len(sources)):
        lane_of[sources[lane]] = lane + 1
        start, stop = min(start, schedule.first_use[sources[lane]]), max(stop, schedule.stop[sources[lane]])
    blank = np.uint32(schedule.rows)
    for lane in range(lanes):
        latest[blank, lane] = -never[0]
    for op in range(np.uint64(start), np.uint64(stop)):
        soon = np.int64(op) + AHEAD // 2
        if schedule.nodes > CACHED_NODES and soon + AHEAD < len(schedule.tail):
            prefetch(place_of, schedule.read[soon + AHEAD])
            prefetch(place_of, schedule.head[soon + AHEAD])
            prefetch(lane_of, schedule.tail[soon + AHEAD])
            for lane in range(-lanes, 0 if place_of[schedule.read[soon]] else -lanes, 64 // latest.itemsize):
                prefetch(latest, place_of[schedule.read[soon]] * lanes + lane)
                prefetch(latest, place_of[schedule.head[soon]] * lanes + lane)
                prefetch(duration, place_of[schedule.head[soon]] * lanes + lane)
        head, save, own_lane = schedule.head[op], schedule.save[op], lane_of[schedule.tail[op]]
        place = place_of[schedule.read[op]]
        if save:
            place_of[save] = save + 1 if place_of[head] else 0
            if place_of[head]:
                into = np.uint32(place_of[head] - 1)
                for lane in range(lanes):
                    latest[save, lane] = latest[into, lane]
        if not (place or own_lane):
            continue
        if not place_of[head]:
            for lane in range(lanes):
                latest[touched, lane], duration[touched, lane] = -never[0], never[0]
            nodes[touched] = head
            touched += 1
            place_of[head] = touched
        origin, into = np.uint32(place - 1) if place else blank, np.uint32(place_of[head] - 1)
        arrival = time(schedule.arrival[op])
        if own_lane:
            latest[origin, own_lane - 1] = schedule.departure[op] if schedule.departure[op] <= leave_by else -never[0]
        for lane in range(lanes):
            departure = latest[origin, lane]
            latest[into, lane] = max(latest[into, lane], departure)
            duration[into, lane] = min(duration[into, lane], time(arrival - departure))
        if own_lane:
            latest[origin, own_lane - 1] = -never[0]
    _forget_returns(sources, place_of, latest, duration, never)
    return nodes[:touched]


@kernel
def _sweep_circuit(
    circuit: Circuit, sources: Ints, leave_by: int, latest: Ints, duration: Ints, carried: Ints, never: Ints
) -> Ints:
    """As `_sweep`. `carried` holds the circuit's rows, of which only those that are `live` are filled in."""
    time, lanes = latest.dtype.type, latest.shape[1]
    lane_of, place_of = np.zeros(circuit.nodes + 1, np.uint32), np.zeros(circuit.nodes, np.uint32)
    live, nodes = np.zeros(circuit.rows, np.uint32), np.empty(circuit.nodes, np.int64)  # A live row's own number.
    touched, start, stop = 0, len(circuit.tail), 0
    for lane in range(len(sources)):
        lane_of[sources[lane]] = lane + 1
        start, stop = min(start, circuit.first_use[sources[lane]]), max(stop, circuit.stop[sources[lane]])
    for lane in range(lanes):
        carried[0, lane] = -never[0]
    for op in range(np.uint64(start), np.uint64(stop)):
        one, other, own_lane = live[circuit.one[op]], live[circuit.other[op]], lane_of[circuit.tail[op]]
        write, head = circuit.write[op], circuit.head[op]
        live[write] = write if one | other | own_lane else 0
        if not live[write]:
            continue
        for lane in range(lanes):
            carried[write, lane] = max(carried[one, lane], carried[other, lane])
        if own_lane:
            carried[write, own_lane - 1] = circuit.departure[op] if circuit.departure[op] <= leave_by else -never[0]
        if head == circuit.nodes:
            continue
        if not place_of[head]:
            for lane in range(lanes):
                latest[touched, lane], duration[touched, lane] = -never[0], never[0]
            nodes[touched] = head
            touched += 1
            place_of[head] = touched
        into, arrival = np.uint32(place_of[head] - 1), time(circuit.arrival[op])
        for lane in range(lanes):
            latest[into, lane] = max(latest[into, lane], carried[write, lane])
            duration[into, lane] = min(duration[into, lane], time(arrival - carried[write, lane]))
    _forget_returns(sources, place_of, latest, duration, never)
    return nodes[:touched]


@kernel
def _forget_returns(sources: Ints, place_of: Ints, latest: Ints, duration: Ints, never: Ints) -> None:
    for lane in range(len(sources)):
        if place_of[sources[lane]]:
            row = place_of[sources[lane]] - 1
            latest[row, lane], duration[row, lane] = -never[0], never[0]
