"""The communities of one window. NetworKit finds them, on one thread a window so that each run finds the same."""

from typing import Literal, NamedTuple

import networkit
import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.core.memo import remembered
from bateia.network.ordering import numbered
from bateia.network.temporal import TemporalNetwork

Method = Literal["leiden", "louvain"]


class Partition(NamedTuple):
    nodes: Ints
    """Those with an event in the window, other than a self-loop."""
    part: Ints
    """The community of each, numbered by falling size."""
    modularity: float


def partition(
    net: TemporalNetwork, start: int, end: int, method: Method, resolution: float, seed: int
) -> Partition | None:
    """Of the ticks from `start` to `end`, or None if no two nodes meet in them."""
    pairs, weights = _weighted_pairs(net, start, end)
    if not len(pairs):
        return None
    nodes, ends = numbered(np.concatenate(np.divmod(pairs, net.node_count)))
    # The search takes the nodes in order. NetworKit could shuffle them itself, but all threads share its seed.
    place = np.random.default_rng(seed).permutation(len(nodes))
    low, high = ends.reshape(2, -1)
    graph = networkit.Graph(len(nodes), weighted=True)
    graph.addEdges((weights, (place[low].astype(np.uint64), place[high].astype(np.uint64))))
    threads = networkit.getMaxNumberOfThreads()
    networkit.setNumberOfThreads(1)
    try:
        if method == "leiden":
            search = networkit.community.ParallelLeiden(graph, randomize=False, gamma=resolution)
        else:
            search = networkit.community.PLM(graph, refine=True, gamma=resolution, par="none")
        found = np.array(search.run().getPartition().getVector())[place]
    finally:
        networkit.setNumberOfThreads(threads)
    _, first, part, sizes = np.unique(found, return_index=True, return_inverse=True, return_counts=True)
    part = np.argsort(np.lexsort((first, -sizes)))[part]
    shares = weights / weights.sum()
    volumes = np.bincount(np.r_[part[low], part[high]], np.r_[shares, shares] / 2)
    return Partition(nodes, part, float(shares[part[low] == part[high]].sum() - volumes @ volumes))


def _weighted_pairs(net: TemporalNetwork, start: int, end: int) -> tuple[Ints, Floats]:
    """A pair weighs as much as it has events in the window, or steps of its intervals."""
    rows = slice(np.searchsorted(_latest(net), start), np.searchsorted(net.events.start, end))
    source, target, begins, ends = (column[rows] for column in net.events)
    weights = (source != target).astype(float)
    if net.kind == "intervals":
        weights *= np.maximum(0, (np.minimum(ends, end - 1) - np.maximum(begins, start)) // net.step + 1)
    keys = np.minimum(source, target).astype(np.int64) * net.node_count + np.maximum(source, target)
    pairs, pair = numbered(keys[weights > 0])
    return pairs, np.bincount(pair, weights[weights > 0]).astype(float)


@remembered
def _latest(net: TemporalNetwork) -> Ints:
    """For each event, the last tick at which it or an earlier one is under way."""
    return np.maximum.accumulate(net.events.end) if net.kind == "intervals" else net.events.start
