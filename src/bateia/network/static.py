"""The static view, in which every link that ever existed always does."""

from typing import Any, NamedTuple

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.core.chunks import map_chunks, thread_count
from bateia.core.cluster import Portable
from bateia.network.sampling import Estimate, estimate_total
from bateia.network.shortest import Adjacency, adjacency_of, peel, search_from
from bateia.network.temporal import TemporalNetwork

_LINKS_PER_CHUNK = 4_000_000
_ERROR_BATCHES = 16


class StaticCensus(NamedTuple):
    """What the shortest paths from some sources add up to."""

    betweenness: Estimate
    """Over ordered pairs."""
    targets: Floats
    """For each source, how many nodes it reaches."""
    hops: Floats
    """For each source, the sum of their distances."""
    nearness: Floats
    """For each source, the sum of the inverses."""


def static_census(net: TemporalNetwork, sample: Ints | None = None) -> StaticCensus:
    """Follow the shortest paths from every node, or from a random `sample` of them.

    In a sample, a path credits a node by how far along it lies, and half the sample is also searched backward.
    That is unbiased, and does not overrate the sample's neighbours (Geisberger, Sanders and Schultes, 2008).
    """
    tails, heads = net.pairs
    forward = adjacency_of(tails, heads, net.node_count)
    if sample is None:
        through, sums = _search(forward, [np.arange(net.node_count)], by_distance=False)
        return StaticCensus(Estimate(through[0]), *sums.T)
    groups = np.array_split(sample, _ERROR_BATCHES)
    through, sums = _search(forward, groups, by_distance=True)
    if net.directed:
        backward = adjacency_of(heads, tails, net.node_count)
        through += 2 * _search(backward, [group[::2] for group in groups], by_distance=True)[0]
    else:
        through *= 2
    batches = len(groups) * net.node_count / len(sample)
    estimate = estimate_total(through.sum(axis=0), np.einsum("ij,ij->j", through, through), len(groups), batches)
    return StaticCensus(estimate, *sums.T)


def core_numbers(net: TemporalNetwork) -> Ints:
    """The largest k such that a node belongs to a part in which all have k links or more."""
    low, high = net.links
    return peel(adjacency_of(np.r_[low, high], np.r_[high, low], net.node_count))


def graph_of(nodes: int, tails: Ints, heads: Ints, *, directed: bool = True) -> Any:
    """A NetworKit graph, for the static measures that a report does not need."""
    import networkit

    networkit.setNumberOfThreads(thread_count())
    graph = networkit.Graph(nodes, directed=directed)
    graph.addEdges((tails.astype(np.uint64), heads.astype(np.uint64)))
    return graph


def scores_of(algorithm: Any) -> Floats:
    # Threads add up in no fixed order. Single precision hides that, so that each run gives the same output.
    return np.array(algorithm.run().scores(), np.float32).astype(np.float64)


def _search(graph: Adjacency, groups: list[Ints], *, by_distance: bool) -> tuple[Floats, Floats]:
    """The paths through each node from each group of sources, and each source's own sums."""
    nodes = len(graph.bounds) - 1
    size = max(4, _LINKS_PER_CHUNK // (len(graph.heads) + nodes))
    chunks = [
        (n, group[first : first + size]) for n, group in enumerate(groups) for first in range(0, len(group), size)
    ]
    through, sums = np.zeros((len(groups), nodes)), []
    work = Portable(search_from, graph, by_distance=by_distance)
    results = map_chunks(work, [sources for _, sources in chunks], "Static paths")
    for (number, _), (totals, by_source) in zip(chunks, results, strict=False):
        through[number] += totals
        sums.append(by_source)
    return through, np.concatenate(sums)
