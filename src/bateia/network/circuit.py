"""The list of operations that sweeps follow under a waiting rule other than the usual one.

A node then has no one state: a departure carries what arrived there within the limit. Those arrivals form a
sliding window, which is kept as two stacks, so each departure joins two values and each arrival is merged at
most twice. Nothing is subtracted and nothing is joined twice, which lets the same circuit count walks.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Ints
from bateia.core.kernel import kernel
from bateia.network.arcs import Arcs
from bateia.network.schedule import chain_keys, sorting_order


class Circuit(NamedTuple):
    """Operations that each join rows `one` and `other` into row `write`. Row 0 is always blank.

    An operation whose tail and head are `nodes` only merges, as the first does. Any other crosses an edge.
    """

    tail: Ints
    head: Ints
    one: Ints
    other: Ints
    write: Ints
    departure: Ints
    arrival: Ints
    first_use: Ints
    """For each node, the first operation that leaves it, or the number of operations if none does."""
    stop: Ints
    """For each node, the operation after the last that any walk from it can take."""
    nodes: int
    rows: int
    horizon: int
    """The last arrival."""


def circuit_of(arcs: Arcs, nodes: int, limit: int, *, same_instant: bool, backward: bool = False) -> Circuit:
    """The circuit in which paths wait at most `limit` ticks. `backward` is as for `schedule_of`."""
    if same_instant:
        from bateia.network.instants import in_chaining_order

        arcs = in_chaining_order(arcs, nodes)
    else:
        order = sorting_order(chain_keys(arcs, backward=backward)[0])
        arcs = Arcs(*(column[order] for column in arcs))
    leaves, ready = chain_keys(arcs, backward=backward, same_instant=same_instant)
    arrivals, bounds = by_node(arcs.head, ready, nodes)
    wires = np.zeros((3, 3 * len(leaves) + 1), np.uint32)
    size = _wire(arcs, leaves, ready, arrivals, bounds, limit, wires)
    one, other, crossed = wires[:, :size]
    write, rows = _assign_rows(one, other)
    blanks = nodes, nodes, 0, 0
    tail, head, departure, arrival = (np.insert(c, 0, blank)[crossed] for c, blank in zip(arcs, blanks, strict=True))
    first_use = np.full(nodes + 1, size)
    np.minimum.at(first_use, tail, np.arange(size))
    operations = tail, head, write[one], write[other], write, departure, arrival
    return Circuit(*operations, first_use[:nodes], _stops(tail, one, other, nodes), nodes, rows, int(arrival.max()))


def by_node(node: Ints, key: Ints, nodes: int) -> tuple[Ints, Ints]:
    """Positions in order of node, key and position, and where each node's begin."""
    frame = pl.DataFrame({"node": node, "key": key})
    order = frame.select(pl.arg_sort_by("node", "key", maintain_order=True)).to_series().to_numpy(writable=True)
    return order, np.r_[0, np.cumsum(np.bincount(node, minlength=nodes))]


@kernel
def first_arrivals(circuit: Circuit, source: int, earliest: Ints) -> None:
    """Lower each node's entry of `earliest` to the first tick at which `source` reaches it."""
    live = np.zeros(circuit.rows, np.uint8)
    for op in range(circuit.first_use[source], circuit.stop[source]):
        live[circuit.write[op]] = live[circuit.one[op]] | live[circuit.other[op]] | (circuit.tail[op] == source)
        if live[circuit.write[op]]:
            earliest[circuit.head[op]] = min(earliest[circuit.head[op]], circuit.arrival[op])


@kernel
def _wire(arcs: Arcs, leaves: Ints, ready: Ints, arrivals: Ints, bounds: Ints, limit: int, wires: Ints) -> int:
    """Fill `wires` with each operation's two inputs, as operations, and its arc from 1. Returns their number.

    A node's window is `arrivals[low:high]`. Before `split`, `onward[i]` joins the arrivals from i up to it;
    `recent` joins those from it on.
    """
    low, high, split = bounds.copy(), bounds.copy(), bounds.copy()
    recent = np.zeros(len(bounds), np.int64)
    op_of, onward = np.zeros(len(leaves), np.int64), np.zeros(len(leaves), np.int64)
    size = 1
    for arc in range(len(leaves)):
        node = arcs.tail[arc]
        first, end = low[node], high[node]
        while end < bounds[node + 1] and arrivals[end] < arc and ready[arrivals[end]] <= leaves[arc]:
            end += 1
        while first < end and arcs.departure[arc] - arcs.arrival[arrivals[first]] > limit:
            first += 1
        if first > split[node]:
            joined = 0
            for place in range(end - 1, first - 1, -1):
                joined, size = _merge(wires, size, op_of[arrivals[place]], joined)
                onward[place] = joined
            split[node], recent[node] = end, 0
        else:
            for place in range(high[node], end):
                recent[node], size = _merge(wires, size, op_of[arrivals[place]], recent[node])
        low[node], high[node], op_of[arc] = first, end, size
        wires[0, size] = onward[first] if first < split[node] else 0
        wires[1, size], wires[2, size] = recent[node], arc + 1
        size += 1
    return size


@kernel
def _merge(wires: Ints, size: int, one: int, other: int) -> tuple[int, int]:
    """The operation that joins two others, and the new number of operations."""
    if not other:
        return one, size
    wires[0, size], wires[1, size] = one, other
    return size, size + 1


@kernel
def _stops(tail: Ints, one: Ints, other: Ints, nodes: int) -> Ints:
    stop, needed = np.zeros(nodes + 1, np.uint32), np.zeros(len(tail), np.uint32)
    for op in range(len(tail) - 1, 0, -1):
        end = max(np.uint32(op + 1), needed[op])
        needed[one[op]], needed[other[op]] = max(needed[one[op]], end), max(needed[other[op]], end)
        stop[tail[op]] = max(stop[tail[op]], end)
    return stop[:nodes]


@kernel
def _assign_rows(one: Ints, other: Ints) -> tuple[Ints, int]:
    """A row for each operation's value, which is its own until its last reader. Row 1 takes those never read."""
    row, free_rows = np.ones(len(one), np.uint32), np.empty(len(one), np.uint32)
    row[0] = 0
    rows, free = 2, 0
    # From the end, a value is first met at its last reader, and gives up its row where it is made.
    for op in range(len(one) - 1, 0, -1):
        for read in (one[op], other[op]):
            if row[read] == 1:
                row[read] = free_rows[free - 1] if free else rows
                rows, free = rows + (free == 0), max(0, free - 1)
        if row[op] > 1:
            free_rows[free] = row[op]
            free += 1
    return row, rows
