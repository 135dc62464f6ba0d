"""What each node does, whatever becomes of it: degree, activity and burstiness."""

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.kernel import kernel
from bateia.network.temporal import Events, TemporalNetwork, ranked


def degree(net: TemporalNetwork) -> pl.DataFrame:
    """Each node's distinct neighbours (`degree`, `in_degree`, `out_degree`) and its events (`activity`).

    Self-loops and repeated rows count as activity only.
    """
    return ranked(net.per_node(**degrees(net), activity=activity(net)))


def burstiness(net: TemporalNetwork) -> pl.DataFrame:
    """`(σ - μ) / (σ + μ)` of the gaps between the distinct times at which each node's events begin.

    It is -1 for clockwork, about 0 for chance and near 1 for bursts; null for a node with under three such
    times. After Goh and Barabási, EPL 81 (2008).
    """
    return ranked(net.per_node(burstiness=burstiness_values(net)))


def degrees(net: TemporalNetwork) -> dict[str, Ints]:
    tails, heads = net.pairs
    ends = {"degree": np.concatenate(net.links), "in_degree": heads, "out_degree": tails}
    return {name: np.bincount(column, minlength=net.node_count) for name, column in ends.items()}


def activity(net: TemporalNetwork) -> Ints:
    source, target, *_ = net.events
    return np.bincount(np.r_[source, target[source != target]], minlength=net.node_count)


def burstiness_values(net: TemporalNetwork) -> pl.Series:
    gaps, mean, squares = _gap_moments(net.events, net.node_count).T
    with np.errstate(invalid="ignore"):
        spread = np.sqrt(squares / gaps)
        return pl.Series(np.where(gaps > 1, (spread - mean) / (spread + mean), np.nan), nan_to_null=True)


@kernel
def _gap_moments(events: Events, nodes: int) -> Floats:
    """For each node, the number of gaps, their mean and their sum of squared deviations, by Welford's update."""
    moments = np.zeros((nodes, 3))
    after_last = np.zeros(nodes, np.int64)
    for row, time in enumerate(events.start):
        for node in (events.source[row], events.target[row]):
            if 0 < after_last[node] <= time:
                gap = time + 1 - after_last[node]
                deviation = gap - moments[node, 1]
                moments[node, 0] += 1
                moments[node, 1] += deviation / moments[node, 0]
                moments[node, 2] += deviation * (gap - moments[node, 1])
            after_last[node] = time + 1
    return moments
