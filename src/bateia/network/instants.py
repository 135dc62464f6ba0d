"""Chaining at one instant: an order of the contacts in which a single pass follows every chain."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from bateia.core.arrays import Ints
from bateia.core.kernel import kernel
from bateia.network.arcs import Arcs


def in_chaining_order(arcs: Arcs, nodes: int) -> Arcs:
    """Edges that join the same nodes at the same times as `arcs`, if each may follow only those before it.

    The nodes of a strong component of one instant all tell one of them, which then tells all. Components
    follow in topological order, and edges with travel time leave last. Hops are not preserved.
    """
    is_contact = arcs.departure == arcs.arrival
    tail, head, time, _ = (column[is_contact] for column in arcs)
    instants, instant = np.unique(time, return_inverse=True)
    visits, ends = np.unique(np.r_[instant * nodes + tail, instant * nodes + head], return_inverse=True)
    when, node = instants[visits // nodes], (visits % nodes).astype(np.uint32)
    count, component = connected_components(_graph(*ends.reshape(2, -1), len(visits)), connection="strong")
    leaving, entering = component[ends].reshape(2, -1)
    across = leaving != entering
    condensed = _graph(leaving[across], entering[across], count)
    rank = _topological_ranks(condensed.indptr, condensed.indices, np.bincount(condensed.indices, minlength=count))
    hub = np.empty(count, np.uint32)
    hub[component] = node
    in_cycle = np.bincount(component)[component] > 1
    member, own, at = node[in_cycle], component[in_cycle], when[in_cycle]
    travel = Arcs(*(column[~is_contact] for column in arcs))
    stages = [
        (Arcs(member, hub[own], at, at), rank[own]),
        (Arcs(hub[own], member, at, at), rank[own]),
        (Arcs(tail[across], head[across], time[across], time[across]), rank[leaving[across]]),
        (travel, np.full(len(travel.tail), count)),
    ]
    frame = pl.concat(pl.DataFrame({**stage._asdict(), "rank": ranks}) for stage, ranks in stages)
    frame = frame.sort("departure", "rank", maintain_order=True)
    return Arcs(*(frame[name].to_numpy(writable=True) for name in Arcs._fields))


def _graph(tails: Ints, heads: Ints, size: int) -> "csr_array[np.float64]":
    return csr_array((np.ones(len(tails)), (tails, heads)), shape=(size, size))


@kernel
def _topological_ranks(bounds: Ints, heads: Ints, unmet: Ints) -> Ints:
    """Each vertex's place in an order in which all edges lead forward. `unmet` counts the edges into each."""
    rank, queue = np.empty(len(unmet), np.int64), np.empty(len(unmet), np.int64)
    size = 0
    for vertex in range(len(unmet)):
        queue[size] = vertex
        size += unmet[vertex] == 0
    for place in range(len(unmet)):
        rank[queue[place]] = place
        for head in heads[bounds[queue[place]] : bounds[queue[place] + 1]]:
            unmet[head] -= 1
            if not unmet[head]:
                queue[size] = head
                size += 1
    return rank
