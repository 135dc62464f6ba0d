"""The rule by which edges chain, turned into a list of operations that every sweep follows.

A sweep keeps a row of state per node, and an edge carries what its tail knew on departure to its head on
arrival. Edges are applied one by one in order of arrival. Where a node is about to change while edges that
left it are still under way, its row is first saved to a spare row, and those edges read that instead. So
sweeps need no code for ties or travel times.
"""

from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Ints
from bateia.core.kernel import kernel
from bateia.network.arcs import Arcs
from bateia.network.ordering import stable_order
from bateia.network.prefetching import AHEAD, CACHED_NODES, prefetch


class Schedule(NamedTuple):
    """An operation per edge, in order of arrival. Rows below `nodes` are nodes; the rest are spare."""

    tail: Ints
    head: Ints
    read: Ints
    """The row that holds the tail's state at departure."""
    save: Ints
    """The row to which the head is copied before it changes, or 0 for none."""
    departure: Ints
    arrival: Ints
    first_use: Ints
    """For each node, the first operation that leaves it, or the number of operations if none does."""
    stop: Ints
    """For each node, the operation after the last that any path from it can take. Its sweep ends there."""
    nodes: int
    rows: int


def chain_keys(arcs: Arcs, *, backward: bool = False, same_instant: bool = False) -> tuple[Ints, Ints]:
    """Keys `leaves` and `ready`, such that edge f can follow edge e exactly if `ready[e] <= leaves[f]`.

    What arrives after travel may leave at once; what arrives by a contact must wait for a later instant,
    unless `same_instant` lifts that.
    """
    if same_instant:
        return arcs.departure, arcs.arrival
    is_contact = arcs.departure == arcs.arrival
    leaves, ready = 2 * arcs.departure, 2 * arcs.arrival
    return (leaves - is_contact, ready) if backward else (leaves, ready + is_contact)


def sorting_order(keys: Ints) -> Ints:
    if (keys[1:] >= keys[:-1]).all():
        return np.arange(len(keys), dtype=np.uint32)
    return stable_order(keys).astype(np.uint32)


def schedule_of(arcs: Arcs, nodes: int, *, backward: bool = False) -> Schedule:
    """The schedule of `arcs`. `backward` says that they are a network's edges with time reversed."""
    leaves, ready = chain_keys(arcs, backward=backward)
    by_arrival = sorting_order(ready)
    tail, head, read, save, departure, arrival, first_use, rows = _plan(
        arcs, leaves, ready, sorting_order(leaves), by_arrival, nodes
    )
    stop = _stops(tail, head, read, save, nodes, rows)
    return Schedule(tail, head, read, save, departure, arrival, first_use, stop, nodes, rows)


@kernel
def _stops(tail: Ints, head: Ints, read: Ints, save: Ints, nodes: int, rows: int) -> Ints:
    """Run the schedule backward, carrying to each row the end of the operations that its state goes on to."""
    stop, needed = np.zeros(nodes, np.uint32), np.zeros(rows, np.uint32)
    for op in range(len(tail) - 1, -1, -1):
        end = max(np.uint32(op + 1), needed[head[op]])
        stop[tail[op]], needed[read[op]] = max(stop[tail[op]], end), max(needed[read[op]], end)
        if save[op]:
            needed[head[op]], needed[save[op]] = max(needed[head[op]], needed[save[op]]), 0
    return stop


@kernel
def _plan(
    arcs: Arcs, leaves: Ints, ready: Ints, by_departure: Ints, by_arrival: Ints, nodes: int
) -> tuple[Ints, Ints, Ints, Ints, Ints, Ints, Ints, int]:
    count = len(leaves)
    tail, head = np.empty(count, np.uint32), np.empty(count, np.uint32)
    read, save = np.empty(count, np.uint32), np.empty(count, np.uint32)
    departure, arrival = np.empty(count, np.int64), np.empty(count, np.int64)
    first_use = np.empty(nodes, np.int64)
    # A version is one state of a node. It lives in the node's row until it is saved to a spare one.
    version_of_node, version_of_arc = np.empty(nodes, np.uint32), np.empty(count, np.uint32)
    row_of, readers = np.empty(nodes + count, np.uint32), np.empty(nodes + count, np.uint32)
    free_rows = np.empty(count, np.uint32)
    for node in range(nodes):
        version_of_node[node], row_of[node], readers[node], first_use[node] = node, node, 0, count
    versions, rows, free, departed = nodes, nodes, 0, 0
    for op in range(count):
        if nodes > CACHED_NODES and op + AHEAD < count:
            for node in (arcs.tail[by_arrival[op + AHEAD]], arcs.head[by_arrival[op + AHEAD]]):
                prefetch(version_of_node, node)
                prefetch(readers, node)
                prefetch(row_of, node)
            prefetch(first_use, arcs.tail[by_arrival[op + AHEAD]])
        arc = by_arrival[op]
        while departed < count and leaves[by_departure[departed]] < ready[arc]:
            version = version_of_node[arcs.tail[by_departure[departed]]]
            version_of_arc[by_departure[departed]] = version
            readers[version] += 1
            departed += 1
        u, v, version = arcs.tail[arc], arcs.head[arc], version_of_arc[arc]
        tail[op], head[op], read[op], save[op] = u, v, row_of[version], 0
        departure[op], arrival[op] = arcs.departure[arc], arcs.arrival[arc]
        first_use[u] = min(first_use[u], op)
        if readers[version_of_node[v]]:
            if free:
                free -= 1
                save[op] = free_rows[free]
            else:
                save[op] = rows
                rows += 1
            row_of[version_of_node[v]] = save[op]
            version_of_node[v], row_of[versions], readers[versions] = versions, v, 0
            versions += 1
        readers[version] -= 1
        if readers[version] == 0 and row_of[version] >= nodes:
            free_rows[free] = row_of[version]
            free += 1
    return tail, head, read, save, departure, arrival, first_use, rows
