"""Best routes under a waiting rule other than the usual one: a breadth-first search from edge to edge.

An edge fixes the arrival, so only the best walk that ends in it matters. Walks are tried from best to worst,
and each edge goes to the first that can take it.
"""

import numpy as np

from bateia.core.arrays import Ints
from bateia.core.kernel import kernel
from bateia.network.arcs import Arcs
from bateia.network.circuit import by_node
from bateia.network.intervals import Labels, first_above
from bateia.network.schedule import chain_keys


def search_edges(
    arcs: Arcs, nodes: int, source: int, limit: int, *, same_instant: bool, latest_first: bool
) -> tuple[Labels, Ints]:
    """A label for each edge that `source` can take, and the tick at which that edge leaves.

    Best is the latest departure and then the fewest hops if `latest_first`, else the other way round; then names.
    """
    order, bounds = by_node(arcs.tail, arcs.departure, nodes)
    arcs = Arcs(*(column[order] for column in arcs))
    leaves, ready = chain_keys(arcs, same_instant=same_instant)
    table = np.zeros((4, len(order) + 1), np.int64)
    count = _search(arcs, leaves, ready, bounds, source, limit, latest_first, table)
    arc, parent, hops, departure = table[:, :count]
    node, arrival, left = (np.r_[source, column[arc[1:]]] for column in (arcs.head, arcs.arrival, arcs.departure))
    return Labels(node, parent, hops, departure, arrival), left


@kernel
def _search(
    arcs: Arcs, leaves: Ints, ready: Ints, bounds: Ints, source: int, limit: int, latest_first: bool, table: Ints
) -> int:
    """Fill `table` with each label's edge, parent, hops and departure. Label 0 is the source."""
    arc, parent, hops, departure = table[0], table[1], table[2], table[3]
    rank = np.zeros(len(arc), np.int64)  # Within a level, labels with the same departure and nodes rank alike.
    untaken = np.arange(len(arc))  # Leads from an edge to the next that no walk has taken.
    count, seed = 1, bounds[source + 1] - 1
    while seed >= bounds[source]:
        level = count
        while seed >= bounds[source]:
            same = count > level and arcs.departure[seed] == departure[count - 1]
            if latest_first and count > level and not same:
                break
            arc[count], hops[count], departure[count] = seed, 1, arcs.departure[seed]
            rank[count] = rank[count - 1] if same else count
            count, seed = count + 1, seed - 1
        while level < count:
            _sort_level(table, rank, level, count, arcs.head)
            level, labels = count, range(level, count)
            for label in labels:
                node = arcs.head[arc[label]]
                end = bounds[node + 1] if node != source else bounds[node]
                edge = _next_untaken(untaken, first_above(leaves, bounds[node], end, ready[arc[label]] - 1))
                while edge < end and arcs.departure[edge] - arcs.arrival[arc[label]] <= limit:
                    arc[count], parent[count], hops[count] = edge, label, hops[label] + 1
                    departure[count], rank[count] = departure[label], rank[label]
                    count += 1
                    untaken[edge] = edge + 1
                    edge = _next_untaken(untaken, edge)
    return count


@kernel
def _sort_level(table: Ints, rank: Ints, first: int, end: int, heads: Ints) -> None:
    """Order a level by its parents' ranks and then by node, and rank it afresh."""
    if end - first > 1:
        keys = np.empty(end - first, np.int64)
        for label in range(first, end):
            keys[label - first] = (rank[label] << 32) + heads[table[0, label]]
        order, before = np.argsort(keys, kind="mergesort"), table[:, first:end].copy()
        for place in range(len(order)):
            for field in range(len(table)):
                table[field, first + place] = before[field, order[place]]
            is_tied = place > 0 and keys[order[place]] == keys[order[place - 1]]
            rank[first + place] = rank[first + place - 1] if is_tied else first + place


@kernel
def _next_untaken(untaken: Ints, edge: int) -> int:
    while untaken[edge] != edge:
        untaken[edge] = untaken[untaken[edge]]
        edge = untaken[edge]
    return edge
