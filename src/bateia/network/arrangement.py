"""Which nodes are drawn, in what order, and where."""

from itertools import product
from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.network.activity import activity
from bateia.network.static import core_numbers
from bateia.network.temporal import TemporalNetwork

_DRAWN_WHOLE = 250
_CORE_SIZE = 120


class Core(NamedTuple):
    """The nodes that are drawn, ordered so that frequent neighbours are adjacent."""

    nodes: Ints
    place: Ints
    """For each node of the network, its position in `nodes`, or -1."""
    positions: Floats
    """Coordinates between -1 and 1, the same for all times."""


def core_of(net: TemporalNetwork) -> Core:
    """Every node of a small network; of a large one, the most active nodes of its innermost k-cores."""
    nodes = np.arange(net.node_count)
    if net.node_count > _DRAWN_WHOLE:
        nodes = np.lexsort((-activity(net), -core_numbers(net)))[:_CORE_SIZE]
    place = np.full(net.node_count, -1)
    place[nodes] = np.arange(len(nodes))
    affinity = _affinity(place[net.events.source], place[net.events.target], len(nodes))
    order = _neighbourly_order(affinity)
    place[nodes[order]] = np.arange(len(nodes))
    return Core(nodes[order], place, _spread_out(affinity[np.ix_(order, order)]))


def _affinity(sources: Ints, targets: Ints, size: int) -> Floats:
    """The events of each pair over the geometric mean of both nodes' events, so that hubs do not attract all."""
    among = (sources >= 0) & (targets >= 0) & (sources != targets)
    counts = np.bincount(sources[among] * size + targets[among], minlength=size * size).reshape(size, size)
    counts = counts + counts.T
    strength = np.sqrt(np.maximum(counts.sum(axis=1), 1))
    return np.asarray(counts / np.outer(strength, strength))


def _neighbourly_order(affinity: Floats) -> Ints:
    """Join the two runs of nodes that are closest on average, at their closest ends, until one run is left."""
    closeness = np.sqrt(affinity)
    runs, between = [[node] for node in range(len(affinity))], closeness.copy()
    np.fill_diagonal(between, -np.inf)
    for _ in runs[1:]:
        kept, gone = sorted(np.unravel_index(between.argmax(), between.shape))
        sizes = len(runs[kept]), len(runs[gone])
        between[kept] = between[:, kept] = np.average(between[[kept, gone]], axis=0, weights=sizes)
        between[gone] = between[:, gone] = -np.inf
        turns = product((runs[kept], runs[kept][::-1]), (runs[gone], runs[gone][::-1]))
        left, right = max(turns, key=lambda pair: closeness[pair[0][-1], pair[1][0]])
        runs[kept] = left + right
    return np.array(runs[0])


def _spread_out(affinity: Floats, rounds: int = 150) -> Floats:
    """A force layout that starts from a circle in the given order, so it needs no random numbers."""
    size = len(affinity)
    points = np.exp(2j * np.pi * np.arange(size) / size).astype(np.complex64)
    springs = (4 * affinity).astype(np.float32)
    for step in np.linspace(0.15, 0.002, rounds, dtype=np.float32):
        apart = points[:, None] - points
        squared = apart.real**2 + apart.imag**2 + np.float32(1e-6)
        # Every pair repels, neighbours attract, and a pull to the centre keeps loose parts in view.
        force = (apart * (1 / (size * squared) - springs * np.sqrt(squared))).sum(axis=1) - points
        points += force * np.minimum(np.float32(0.1), step / (np.abs(force) + np.float32(1e-9)))
    plane = np.c_[points.real, points.imag].astype(float)
    return np.asarray(2 * (plane - plane.min(axis=0)) / np.maximum(np.ptp(plane, axis=0), 0.5) - 1)
