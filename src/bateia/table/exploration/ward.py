"""Ward's linkage from the clusters' centres. SciPy's keeps every distance, and waits on memory when rows are many."""

import math

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.core.kernel import kernel


def ward_merges(points: Floats) -> Floats:
    """SciPy's linkage matrix, by the nearest-neighbour chain (Murtagh, 1983)."""
    count = len(points)
    merges = np.zeros((count - 1, 4))
    _merge(points.T.copy(), np.ones(count), np.arange(count), np.empty(count, np.int64), np.empty(count), merges)
    order = np.argsort(merges[:, 2], kind="stable")
    numbers = np.append(np.arange(count), count + np.argsort(order))
    merges[:, :2] = np.sort(numbers[merges[:, :2].astype(np.int64)])
    return merges[order]


@kernel
def _merge(centres: Floats, sizes: Floats, nodes: Ints, chain: Ints, costs: Floats, merges: Floats) -> None:
    """The clusters that are left fill the first columns of `centres`. Each in `chain` is nearest to the one before."""
    count, length = len(sizes), 0
    for step in range(count - 1):
        left = count - step
        if not length:
            chain[0], length = 0, 1
        while True:
            top = chain[length - 1]
            _fill_costs(centres, sizes, top, left, costs)
            other = chain[length - 2] if length > 1 else top
            least = costs[other] if length > 1 else math.inf
            for link in range(length):  # So that rounding cannot close a loop.
                costs[chain[link]] = math.inf
            for place in range(left):
                if costs[place] < least:
                    other, least = place, costs[place]
            if length > 1 and other == chain[length - 2]:
                break
            chain[length] = other
            length += 1
        length -= 2
        kept, freed, size, height = min(top, other), max(top, other), sizes[top] + sizes[other], math.sqrt(2 * least)
        for side, node in enumerate((nodes[kept], nodes[freed])):
            merges[step, side] = node
            if node >= count:
                height = max(height, merges[node - count, 2])
        merges[step, 2], merges[step, 3] = height, size
        for axis in range(len(centres)):
            centres[axis, kept] += (centres[axis, freed] - centres[axis, kept]) * (sizes[freed] / size)
            centres[axis, freed] = centres[axis, left - 1]
        sizes[kept], nodes[kept] = size, count + step
        sizes[freed], nodes[freed] = sizes[left - 1], nodes[left - 1]
        for link in range(length):
            if chain[link] == left - 1:
                chain[link] = freed


@kernel
def _fill_costs(centres: Floats, sizes: Floats, own: int, left: int, costs: Floats) -> None:
    """What merging each cluster with `own` would add to the sum of squares."""
    for place in range(left):
        costs[place] = 0
    for axis in range(len(centres)):
        centre = centres[axis, own]
        for place in range(left):
            gap = centres[axis, place] - centre
            costs[place] += gap * gap
    size = sizes[own]
    for place in range(left):
        costs[place] *= size * sizes[place] / (size + sizes[place])
