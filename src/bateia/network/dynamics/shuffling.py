"""The null model: the same edges and the same times, paired at random."""

import numpy as np

from bateia.core.arrays import Ints
from bateia.core.errors import InputError, require_seed

MAX_SHUFFLES = 10_000
DESCRIPTION = (
    "Shuffling deals the same times out to the same edges at random. It keeps who meets whom, how often, and the "
    "overall rhythm; it destroys bursts, the order of events, and when each node comes and goes."
)


def require_shuffles(shuffles: int, seed: int) -> None:
    require_seed(seed)
    if not 0 <= shuffles <= MAX_SHUFFLES:
        raise InputError(f"--shuffles cannot be {shuffles}. Give a whole number from 0 to {MAX_SHUFFLES:,}.")


def shuffled_order(count: int, seed: int, shuffle: int) -> Ints:
    """For each of `count` times, the edge that gets it in shuffle number `shuffle`. Number 0 changes nothing."""
    return np.random.default_rng([seed, shuffle]).permutation(count) if shuffle else np.arange(count)
