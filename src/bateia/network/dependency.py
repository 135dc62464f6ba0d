"""The kernels of betweenness.

For each source, a forward sweep keeps at each node the best way to have reached it so far, and records only
the edges that tie or improve that. The records that lie on a best path are then counted forward, and the
targets are shared out among them backward. After Brunelli, Crescenzi and Viennot, KDD 2024.

Whether an edge is recorded cannot be predicted, so the loops over all edges or all records use arithmetic
where branches would be natural.
"""

import math
from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.core.kernel import kernel
from bateia.network.circuit import Circuit
from bateia.network.counts import TOO_MANY, add, share
from bateia.network.prefetching import AHEAD, CACHED_NODES, prefetch
from bateia.network.schedule import Schedule

# A key packs the rank of a path's departure above a count of hops that runs down, so higher is better.
NO_HOPS = 2**31 - 1
_INFINITE = 2**62


class Rule(NamedTuple):
    """What makes a path best: the least `arrival - departure`, then the fewest hops."""

    start_key: Ints
    """For each operation, the key of a path that begins with it."""
    departure: Ints
    """For each rank."""
    arrival: Ints
    """For each operation."""
    pooled: bool


class _Records(NamedTuple):
    """An entry per edge that tied or improved its head. Entry 0 is the source."""

    op: Ints
    key: Ints
    parent: Ints
    """The record that the edge extends."""
    tied: Ints
    """The record at the head that the edge tied with, or 0."""
    role: Ints
    """Bit 0: the edge ends a best path. Bit 1: it lies inside one."""
    useful: Ints
    """The records that have a role, last first."""
    paths: Floats
    """How many paths end in this edge or in one that it tied with."""
    flow: Floats


class _Rows(NamedTuple):
    key: Ints
    record: Ints
    cost: Ints
    hops: Ints
    paths: Floats
    """How many best paths there are; negative before the first is counted."""
    reached: Ints
    """A list of nodes, not a value per row."""


def follow(course: Schedule | Circuit, rule: Rule, sources: Ints) -> tuple[Floats, Floats, float]:
    """Follow the best paths from each source.

    Returns rows of totals per node: the paths through it and, if pooled, all paths between other nodes;
    each source's number of targets and its sums of hops and costs; and the logarithm of the totals' unit.
    """
    schedule, circuit = (course, None) if isinstance(course, Schedule) else (None, course)
    size, rows = len(course.tail) * (1 if circuit is None else 2) + 2, max(course.rows, course.nodes + 1)
    op, parent, tied, useful = np.empty((4, size), np.uint32)
    paths, flow = np.empty((2, size))
    records = _Records(op, np.empty(size, np.int64), parent, tied, np.empty(size, np.uint8), useful, paths, flow)
    key, hops = np.zeros((2, rows), np.int64)
    record, reached = np.zeros((2, rows), np.uint32)
    state = _Rows(key, record, np.full(rows, _INFINITE), hops, np.full(rows, -1.0), reached)
    state.cost[course.nodes] = -_INFINITE  # A circuit's merges lead here, and so never end a best path.
    totals, by_source = np.zeros((2, course.nodes + 1)), np.zeros((len(sources), 3))
    scale = _each_source(schedule, circuit, course.head, rule, sources, records, state, totals, by_source)
    return totals[: 1 + rule.pooled, :-1], by_source, scale


@kernel
def _each_source(
    schedule: Schedule | None,
    circuit: Circuit | None,
    heads: Ints,
    rule: Rule,
    sources: Ints,
    records: _Records,
    rows: _Rows,
    totals: Floats,
    by_source: Floats,
) -> float:
    """One of `schedule` and `circuit` is None, and Numba compiles only the branch of the other."""
    scale, size = 0.0, 0
    for number, source in enumerate(sources):
        if schedule is not None:
            size = _record(schedule, rule.start_key, source, records, rows)
        if circuit is not None:
            size = _record_walks(circuit, rule.start_key, source, records, rows)
        useful = _select(heads, rule, records, size, rows)
        logs = False
        while True:
            reached, most = _count(heads, records, useful, rows, logs)
            if logs or most < TOO_MANY:
                break
            logs = True
            for node in rows.reached[:reached]:
                rows.paths[node] = -1.0
        if rule.pooled:
            scale = _pool(source, rows, reached, logs, scale, totals)
        _share_out(heads, rule.pooled, records, useful, rows, logs, scale, totals[0])
        by_source[number, 0] = reached
        for node in rows.reached[:reached]:
            by_source[number, 1] += rows.hops[node]
            by_source[number, 2] += rows.cost[node]
            rows.key[node], rows.cost[node], rows.paths[node] = 0, _INFINITE, -1.0
    return scale


@kernel
def _record(schedule: Schedule, start_key: Ints, source: int, records: _Records, rows: _Rows) -> int:
    """Record the edges that tie or improve their head. Returns the number of entries."""
    rows.key[source] = _INFINITE
    size = np.uint64(1)
    start, stop = schedule.first_use[source], schedule.stop[source]
    for op in range(np.uint64(start), np.uint64(stop)):
        soon = np.int64(op) + AHEAD
        if schedule.nodes > CACHED_NODES and soon < len(schedule.tail):
            for row in (schedule.read[soon], schedule.head[soon]):
                prefetch(rows.key, row)
                prefetch(rows.record, row)
        read, head, save = schedule.read[op], schedule.head[op], schedule.save[op]
        key, parent, held, holder = rows.key[read] - 1, rows.record[read], rows.key[head], rows.record[head]
        if save:
            rows.key[save], rows.record[save] = held, holder
        if schedule.tail[op] == source:
            key, parent = start_key[op], np.uint32(0)
        taken = np.uint64(key >= held)
        records.op[size], records.key[size], records.parent[size] = op, key, parent
        records.tied[size] = holder * np.uint32(key == held)
        rows.key[head], rows.record[head] = max(key, held), holder + taken * (size - holder)
        size += taken
    _clear(rows.key, schedule.nodes, schedule.rows, schedule.save[start:stop])
    rows.key[source] = 0
    return int(size)


@kernel
def _record_walks(circuit: Circuit, start_key: Ints, source: int, records: _Records, rows: _Rows) -> int:
    """Record the best walks that end in each edge. Where two inputs tie, a record of operation 0 joins them."""
    records.key[0] = 0
    size = np.uint32(1)
    start, stop = circuit.first_use[source], circuit.stop[source]
    for op in range(np.uint64(start), np.uint64(stop)):
        one, other, starts = rows.record[circuit.one[op]], rows.record[circuit.other[op]], circuit.tail[op] == source
        if not (one | other | starts) or circuit.head[op] == source:
            rows.record[circuit.write[op]] = 0
            continue
        key, best = max(records.key[one], records.key[other]), one if records.key[one] > records.key[other] else other
        if one and records.key[one] == records.key[other]:
            records.op[size], records.key[size], records.parent[size], records.tied[size] = 0, key, one, other
            best, size = size, np.uint32(size + 1)
        if circuit.head[op] != circuit.nodes:
            records.op[size], records.parent[size], records.tied[size] = op, best, 0
            records.key[size] = start_key[op] if starts else key - 1
            best, size = size, np.uint32(size + 1)
        rows.record[circuit.write[op]] = best
    _clear(rows.record, 0, circuit.rows, circuit.write[start:stop])
    return int(size)


@kernel
def _clear(values: Ints, first: int, end: int, written: Ints) -> None:
    """Zero the values from `first` to `end`, or only those `written` if they are fewer."""
    if len(written) < end - first:
        for row in written:
            values[row] = 0
    else:
        for row in range(first, end):
            values[row] = 0


@kernel
def _select(heads: Ints, rule: Rule, records: _Records, size: int, rows: _Rows) -> int:
    """Find each node's best cost and hops, and list the records on best paths. Returns their number."""
    is_large = len(rows.cost) > CACHED_NODES
    for record in range(np.uint64(1), np.uint64(size)):
        if is_large and np.int64(record) + AHEAD < size:
            soon = heads[records.op[np.int64(record) + AHEAD]]
            prefetch(rows.cost, soon)
            prefetch(rows.hops, soon)
        op, key = records.op[record], records.key[record]
        head, hops = heads[op], NO_HOPS - (key & NO_HOPS)
        cost = rule.arrival[op] - rule.departure[np.uint64(key >> 32)]
        best_cost, best_hops = rows.cost[head], rows.hops[head]
        better = (cost < best_cost) | ((cost == best_cost) & (hops < best_hops))
        rows.cost[head], rows.hops[head] = min(cost, best_cost), best_hops + better * (hops - best_hops)
        records.role[record] = 0
    useful = np.uint64(0)
    for back in range(1, size):
        ahead = np.int64(size - back) - AHEAD
        if is_large and ahead > 0:
            soon = heads[records.op[ahead]]
            prefetch(rows.cost, soon)
            prefetch(rows.hops, soon)
            prefetch(records.role, records.parent[ahead])
        entry = np.uint64(size - back)
        op, key = records.op[entry], records.key[entry]
        cost = rule.arrival[op] - rule.departure[np.uint64(key >> 32)]
        ends = (cost == rows.cost[heads[op]]) & (NO_HOPS - (key & NO_HOPS) == rows.hops[heads[op]])
        inside = records.role[entry]
        records.role[entry] = inside | ends
        records.role[records.parent[entry]] |= inside | 2 * ends
        records.role[records.tied[entry]] |= inside
        records.useful[useful] = entry
        useful += np.uint64((inside | ends) > 0)
    return int(useful)


@kernel
def _count(heads: Ints, records: _Records, useful: int, rows: _Rows, logs: bool) -> tuple[int, float]:
    """Count the paths to each useful record and the best to each node. Returns the nodes reached and the top count."""
    records.paths[0] = most = 0.0 if logs else 1.0
    reached = 0
    for back in range(useful):
        record = records.useful[useful - 1 - back]
        paths, tied = records.paths[records.parent[record]], records.tied[record]
        records.flow[record] = 0.0
        if records.role[record] & 2:
            records.paths[record] = add(paths, records.paths[tied], logs) if tied else paths
            most = max(most, records.paths[record])
        if records.role[record] & 1:
            head = heads[records.op[record]]
            if rows.paths[head] < 0:
                rows.reached[reached], rows.paths[head] = head, paths
                reached += 1
            else:
                rows.paths[head] = add(paths, rows.paths[head], logs)
    return reached, most


@kernel
def _share_out(
    heads: Ints, pooled: bool, records: _Records, useful: int, rows: _Rows, logs: bool, scale: float, through: Floats
) -> None:
    """Send each target's weight back along its best paths, and credit the nodes that it passes."""
    unit = scale if logs else math.exp(scale)
    for record in records.useful[:useful]:
        head, parent, tied = heads[records.op[record]], records.parent[record], records.tied[record]
        flow = records.flow[record]
        if tied and records.role[record] & 2:
            records.flow[tied] += flow * share(records.paths[tied], records.paths[record], logs)
            flow *= share(records.paths[parent], records.paths[record], logs)
        through[head] += flow
        if records.role[record] & 1:
            flow += share(records.paths[parent], unit if pooled else rows.paths[head], logs)
        records.flow[parent] += flow


@kernel
def _pool(source: int, rows: _Rows, reached: int, logs: bool, scale: float, totals: Floats) -> float:
    """Add to each node the source's best paths to all other nodes. Returns the log of the unit of `totals`."""
    before = scale
    for node in rows.reached[: reached if logs else 0]:
        scale = max(scale, rows.paths[node])
    unit, shrink, nodes = scale if logs else math.exp(scale), math.exp(before - scale), totals.shape[1]
    for node in range(nodes if scale > before else 0):
        totals[0, node] *= shrink
        totals[1, node] *= shrink
    # Sums from the left and from the right: subtracting a node's own count would cancel every digit.
    for first, direction in ((0, 1), (nodes - 1, -1)):
        others = 0.0
        for node in range(first, first + direction * nodes, direction):
            totals[1, node] += others if node != source else 0.0
            others += share(rows.paths[node], unit, logs) if rows.paths[node] >= 0 else 0.0
    return scale
