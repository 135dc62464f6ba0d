"""How many nodes reach each node, estimated in a few dozen passes by group testing.

A bit stands for a pool of random nodes, and is set at a node that any of them reaches. If a share x of all
nodes reach it, a pool of g does so with chance 1 - (1 - x)^g. Pools of 1, 4, 16, ... nodes each suit one range
of x, and the largest cover every node, so that a small set is counted nearly exactly.
"""

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.core.chunks import map_chunks
from bateia.core.cluster import Portable
from bateia.network.bitsets import LANES, spread_bits
from bateia.network.circuit import Circuit
from bateia.network.sampling import Estimate
from bateia.network.schedule import Schedule

POOLS = 8 * LANES
"""Of each size. The standard error is at most about 1 / √POOLS of the count."""
_GROWTH = 4
_FULLEST = 0.9
_NODES_AT_ONCE = 20_000


def pooled_sources(course: Schedule | Circuit, shuffled: Ints, seed: int) -> Estimate:
    """For each node, the number of others that reach it. There must be more nodes than `POOLS`."""
    nodes, chance = course.nodes, np.random.default_rng(seed)
    pooled = [POOLS]
    while pooled[-1] < nodes:
        pooled.append(min(nodes, _GROWTH * pooled[-1]))
    passes = []
    for count in pooled:
        members = shuffled[chance.choice(nodes, count, replace=False)]
        pass_of, lane = np.divmod(np.arange(count) % POOLS, LANES)
        passes += [(members[pass_of == number], lane[pass_of == number]) for number in range(POOLS // LANES)]
    hits = np.zeros((len(pooled), nodes), np.int16)
    for number, found in enumerate(map_chunks(Portable(_pools_reaching, course), passes, "Estimating reach")):
        hits[number * LANES // POOLS] += found
    sizes = np.array(pooled)[:, None] / POOLS
    parts = [hits[:, first : first + _NODES_AT_ONCE] / POOLS for first in range(0, nodes, _NODES_AT_ONCE)]
    share, error = np.concatenate([_likeliest_share(part, sizes, nodes) for part in parts], axis=1)
    return Estimate(share * nodes - 1, error * nodes)  # A node sets its own pool's bit.


def _pools_reaching(course: Schedule | Circuit, pools: tuple[Ints, Ints]) -> Ints:
    return spread_bits(course, *pools)[1]


def _likeliest_share(filled: Floats, sizes: Floats, nodes: int) -> tuple[Floats, Floats]:
    """The share of nodes behind the `filled` share of the pools of each mean size, and its standard error.

    The largest pools that are not nearly all filled give a first guess. A step of Fisher scoring then weighs
    in every size.
    """
    usable = np.maximum(0, np.cumprod(filled < _FULLEST, axis=0).sum(axis=0) - 1)
    guess = 1 - (1 - filled[usable, np.arange(len(usable))]) ** (1 / sizes[usable, 0])
    guess = guess.clip(1 / nodes, 1 - 0.5 / POOLS)
    whole, extra = np.divmod(sizes, 1)  # The share `extra` of the pools has one node more.
    empty = (1 - guess) ** whole * (1 - extra * guess)
    slope = empty * (whole / (1 - guess) + extra / (1 - extra * guess))
    # The binomial variance, less the part that would come from the set's size, which is fixed.
    variance = np.maximum(empty * (1 - empty) / POOLS - slope**2 * guess * (1 - guess) / nodes, (0.02 / POOLS) ** 2)
    weight = slope / variance
    information = (weight * slope).sum(axis=0)
    return guess + (weight * (filled - 1 + empty)).sum(axis=0) / information, information**-0.5
