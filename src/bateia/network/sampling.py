"""Samples of nodes, and estimates with their standard errors."""

from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import require_seed
from bateia.network.temporal import TemporalNetwork


class Estimate(NamedTuple):
    """A value per node. The error is None where it is exact."""

    value: Floats
    error: Floats | None = None


def sample_nodes(net: TemporalNetwork, count: int, seed: int = 0, *, shuffled: bool = False) -> Ints:
    """Up to `count` nodes at random. Which are drawn depends on their events, and not on their names.

    If that is all of them, they come in order unless `shuffled`.
    """
    require_seed(seed)
    if count >= net.node_count and not shuffled:
        return np.arange(net.node_count)
    source, target, start, end = net.events
    when = _scrambled(start.view(np.uint64) + _scrambled(end.view(np.uint64)))
    marks = np.zeros(net.node_count, np.uint64)
    for _ in range(2):  # A node's own times, then also its neighbours'.
        outgoing, incoming = _scrambled(when + marks[target]), _scrambled(when + marks[source] + net.directed)
        np.add.at(marks, source, outgoing)
        np.add.at(marks, target, incoming)
    drawn = np.random.default_rng(seed).permutation(net.node_count)[:count]
    return np.argsort(marks, kind="stable")[drawn]


def estimate_total(total: Floats, squares: Floats, drawn: int, population: float) -> Estimate:
    """A population's total, from the sum and the sum of squares of `drawn` members taken without replacement."""
    variance = np.maximum(squares - total**2 / drawn, 0) / max(drawn - 1, 1)
    return Estimate(total * population / drawn, np.sqrt(variance * population * (population - drawn) / drawn))


def estimate_ratio(above: Floats, below: Floats, population: int) -> tuple[float | None, float | None]:
    """The ratio of two totals, and its standard error, from a sample of each member's part in both."""
    if not below.sum():
        return None, None
    ratio = float(above.sum() / below.sum())
    if len(above) >= population:
        return ratio, None
    residuals = above - ratio * below
    _, error = estimate_total(np.zeros(1), np.array([residuals @ residuals]), len(above), population)
    assert error is not None
    return ratio, float(error[0] / (below.mean() * population))


def _scrambled(values: Ints) -> Ints:
    mixed = values + np.uint64(1)
    mixed *= np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(29)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    return mixed
