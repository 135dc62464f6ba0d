"""The kernels of the static view: shortest paths with Brandes's betweenness, and k-cores."""

from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.core.kernel import kernel
from bateia.network.counts import TOO_MANY, add, share
from bateia.network.prefetching import prefetch


class Adjacency(NamedTuple):
    """Node u leads to `heads[bounds[u] : bounds[u + 1]]`."""

    bounds: Ints
    heads: Ints


class _Search(NamedTuple):
    """All but `place` are in the order in which nodes were found, from 1, which keeps most reads together."""

    place: Ints
    node: Ints
    distance: Ints
    steps_end: Ints
    steps: Ints
    """The places to which shortest paths go on; those of place p end at `steps_end[p]`."""
    paths: Floats
    flow: Floats


def adjacency_of(tails: Ints, heads: Ints, nodes: int) -> Adjacency:
    keys = tails.astype(np.int64) << 32 | heads
    keys.sort()
    return Adjacency(np.searchsorted(keys, np.arange(nodes + 1) << 32), keys.astype(np.uint32))


def search_from(graph: Adjacency, sources: Ints, *, by_distance: bool) -> tuple[Floats, Floats]:
    """The shares of shortest paths through each node; and each source's targets, hops and inverse hops.

    `by_distance` weighs each share by the part of the path that lies before the node.
    """
    size = len(graph.bounds) + 1
    place, node, distance, steps_end = np.zeros((4, size), np.uint32)
    search = _Search(place, node, distance, steps_end, np.empty(len(graph.heads) + 1, np.uint32), *np.empty((2, size)))
    through, by_source = np.zeros(size - 2), np.zeros((len(sources), 3))
    _each_source(graph, sources, by_distance, search, through, by_source)
    return through, by_source


@kernel
def _each_source(
    graph: Adjacency, sources: Ints, by_distance: bool, search: _Search, through: Floats, by_source: Floats
) -> None:
    for number, source in enumerate(sources):
        end = _explore(graph, source, search)
        logs = False
        while _count(search, end, logs) >= TOO_MANY:
            logs = True
        hops = nearness = 0.0
        for place in range(end - 1, 1, -1):
            flow, distance = 0.0, search.distance[place]
            for step in range(search.steps_end[place - 1], search.steps_end[place]):
                onward = search.steps[step]
                flow += search.flow[onward] * share(search.paths[place], search.paths[onward], logs)
            through[search.node[place]] += flow * distance if by_distance else flow
            search.flow[place] = flow + (1 / distance if by_distance else 1.0)
            search.place[search.node[place]] = 0
            hops, nearness = hops + distance, nearness + 1 / distance
        search.place[source] = 0
        by_source[number, 0], by_source[number, 1], by_source[number, 2] = end - 2, hops, nearness


@kernel
def _explore(graph: Adjacency, source: int, search: _Search) -> int:
    """Search breadth first, with arithmetic where branches could not be predicted. Returns the first free place."""
    search.place[source], search.node[1] = 1, source
    place, end, level_end, steps = np.uint64(1), np.uint64(2), np.uint64(2), np.uint64(0)
    distance = 0
    while place < end:
        if place == level_end:
            level_end, distance = end, distance + 1
        if place + np.uint64(8) < end:
            prefetch(graph.bounds, search.node[place + np.uint64(8)])
            prefetch(graph.heads, graph.bounds[search.node[place + np.uint64(4)]])
        tail = search.node[place]
        for link in range(np.uint64(graph.bounds[tail]), np.uint64(graph.bounds[tail + np.uint32(1)])):
            head = graph.heads[link]
            is_new = np.uint64(search.place[head] == 0)
            found = search.place[head] + is_new * end
            search.place[head], search.node[end], search.steps[steps] = found, head, found
            end += is_new
            steps += np.uint64(found >= level_end)
        search.distance[place], search.steps_end[place] = distance, steps
        place += np.uint64(1)
    return int(end)


@kernel
def _count(search: _Search, end: int, logs: bool) -> float:
    """Count the shortest paths to each place. Returns the highest count."""
    for place in range(end):
        search.paths[place] = -np.inf if logs else 0.0
    search.paths[1] = most = 0.0 if logs else 1.0
    for place in range(1, end):
        most = max(most, search.paths[place])
        for step in range(search.steps_end[place - 1], search.steps_end[place]):
            search.paths[search.steps[step]] = add(search.paths[search.steps[step]], search.paths[place], logs)
    return most


@kernel
def peel(graph: Adjacency) -> Ints:
    """The core number of each node of a symmetric graph: its links left when those with no more are removed."""
    nodes = len(graph.bounds) - 1
    links, left, queue = np.empty(nodes, np.int32), np.arange(nodes), np.empty(nodes, np.int64)
    for node in range(nodes):
        links[node] = graph.bounds[node + 1] - graph.bounds[node]
    core = 0
    while nodes:  # A node takes part in as many rounds as it has links, at most.
        kept = size = done = 0
        for node in left[:nodes]:
            left[kept], queue[size] = node, node
            kept, size = kept + (links[node] > core), size + (links[node] == core)
        while done < size:
            for head in graph.heads[graph.bounds[queue[done]] : graph.bounds[queue[done] + 1]]:
                if links[head] > core:
                    links[head] -= 1
                    queue[size] = head
                    size += links[head] == core
            done += 1
        nodes, core = kept, core + 1
    return links
