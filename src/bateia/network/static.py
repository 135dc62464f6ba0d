"""The static view, in which every link that ever existed always does. NetworKit does the work."""

from typing import Any, NamedTuple

import networkit
import numpy as np

from bateia.core import progress
from bateia.core.arrays import Floats, Ints
from bateia.core.chunks import thread_count
from bateia.network.sampling import Estimate
from bateia.network.temporal import TemporalNetwork

_DISTANCES_AT_ONCE = 4_000_000
_ESTIMATE_BATCHES = 8


class StaticPaths(NamedTuple):
    """For each source: how many nodes it reaches, and the sums of their distances and of the inverses."""

    targets: Floats
    hops: Floats
    nearness: Floats


def static_paths(net: TemporalNetwork, sources: Ints) -> StaticPaths:
    graph = graph_of(net.node_count, *net.pairs)
    size = max(thread_count(), _DISTANCES_AT_ONCE // net.node_count)
    sums = []
    for start in range(0, len(sources), size):
        progress.update("Static paths", start, len(sources))
        search = networkit.distance.SPSP(graph, sources[start : start + size].tolist()).run()
        distances = search.getDistances(asarray=True)
        reached = (distances > 0) & (distances < net.node_count)
        distances *= reached
        nearness = np.divide(reached, np.maximum(distances, 1)).sum(axis=1)
        sums.append([reached.sum(axis=1), distances.sum(axis=1), nearness])
    return StaticPaths(*np.concatenate(sums, axis=1))


def static_betweenness(net: TemporalNetwork, samples: int, seed: int) -> Estimate:
    """Betweenness over ordered pairs: exact if `samples` covers every node, else estimated from that many."""
    progress.update("Static betweenness")
    tails, heads = net.pairs
    graph = graph_of(net.node_count, tails, heads)
    if samples >= net.node_count:
        return Estimate(scores_of(networkit.centrality.Betweenness(graph)))
    # The estimator favours nodes far from the source, so it is unbiased only if half its searches run backward.
    both_ways = graph, graph_of(net.node_count, heads, tails)
    networkit.setSeed(seed, False)
    each = max(1, samples // (2 * _ESTIMATE_BATCHES))
    batches = []
    for batch in range(_ESTIMATE_BATCHES):
        progress.update("Static betweenness", batch, _ESTIMATE_BATCHES)
        halves = [scores_of(networkit.centrality.EstimateBetweenness(way, each, False, True)) for way in both_ways]
        # NetworKit draws one source more than it is asked for, and does not divide by it.
        batches.append(np.mean(halves, axis=0) * each / (each + 1))
    return Estimate(np.mean(batches, axis=0), np.std(batches, axis=0, ddof=1) / np.sqrt(len(batches)))


def core_numbers(net: TemporalNetwork) -> Floats:
    """The largest k such that a node belongs to a part in which all have k links or more."""
    # Undirected, because NetworKit writes out of bounds when links in and out together outnumber the nodes.
    graph = graph_of(net.node_count, *net.links, directed=False)
    return scores_of(networkit.centrality.CoreDecomposition(graph, enforceBucketQueueAlgorithm=True))


def graph_of(nodes: int, tails: Ints, heads: Ints, *, directed: bool = True) -> Any:
    networkit.setNumberOfThreads(thread_count())
    graph = networkit.Graph(nodes, directed=directed)
    graph.addEdges((tails.astype(np.uint64), heads.astype(np.uint64)))
    return graph


def scores_of(algorithm: Any) -> Floats:
    # Threads add up in no fixed order. Single precision hides that, so that each run gives the same output.
    return np.array(algorithm.run().scores(), np.float32).astype(np.float64)
