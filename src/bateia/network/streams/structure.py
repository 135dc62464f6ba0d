"""Static measures of one window, in which the order of its events plays no part."""

from collections.abc import Callable

import numpy as np

from bateia.core.arrays import Floats
from bateia.core.memo import remembered
from bateia.network import static
from bateia.network.temporal import TemporalNetwork


def of_nodes(net: TemporalNetwork, measure: str, *, normalized: bool, damping: float) -> Floats:
    others = max(1, net.node_count - 1)
    pairs = max(1, others * (others - 1)) if normalized else 1
    recipes: dict[str, Callable[[], Floats]] = {
        "static_closeness": lambda: _census(net).nearness / others,
        "static_betweenness": lambda: _census(net).betweenness.value / pairs,
        "static_pagerank": lambda: _pagerank(net, damping),
        "core": lambda: static.core_numbers(net),
    }
    return recipes[measure]()


def of_network(net: TemporalNetwork, measure: str, seed: int) -> float | None:
    if measure == "density":
        return len(net.pairs[0]) / max(1, net.node_count * (net.node_count - 1))
    if measure == "modularity":
        from bateia.network.dynamics.partitions import partition

        found = partition(net, int(net.events.start[0]), int(net.events.end.max()) + 1, "leiden", 1.0, seed)
        return found and found.modularity
    import networkit

    graph = static.graph_of(net.node_count, *net.links, directed=False)
    if measure == "clustering":
        return float(np.mean(networkit.centrality.LocalClusteringCoefficient(graph, True).run().scores()))
    return int(max(networkit.components.ConnectedComponents(graph).run().getComponentSizes().values()))


@remembered
def _census(net: TemporalNetwork) -> static.StaticCensus:
    """One search from every node serves both closeness and betweenness."""
    return static.static_census(net)


def _pagerank(net: TemporalNetwork, damping: float) -> Floats:
    import networkit

    graph = static.graph_of(net.node_count, *net.pairs)
    sinks = networkit.centrality.SinkHandling.DistributeSinks
    return static.scores_of(networkit.centrality.PageRank(graph, damping, 1e-12, False, sinks))
