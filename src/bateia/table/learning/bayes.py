"""Tree-augmented naive Bayes (Friedman, Geiger and Goldszmidt, 1997).

Each variable depends on the class and on at most one other variable. Those links are the spanning tree with the most
mutual information given the class.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from bateia.core.arrays import Floats, Ints
from bateia.table.learning.stages import Network
from bateia.table.preparation import cut_points

MOST_VARIABLES = 50
_MOST_BINS = 12
# A table's row is drawn to the variable's chances in the class, as if by this many further rows, or one a state.
_SMOOTHING = 5.0


class Structure(NamedTuple):
    network: Network
    relevance: Floats
    """Each variable's mutual information with the class, in nats."""
    strengths: Floats
    """That with its parent, given the class."""


def fit_network(features: Floats, labels: Ints, variables: Ints) -> Structure:
    """`labels` count from 0. Features with one number in `variables` are the 0/1 states of one variable."""
    classes = int(labels.max()) + 1
    members = [np.flatnonzero(variables == variable) for variable in np.unique(variables)]
    bins = int(np.clip(0.8 * len(labels) ** (1 / 3), 3, _MOST_BINS))
    cuts = [np.arange(len(own)) + 0.5 if len(own) > 1 else _cuts(features[:, own[0]], bins) for own in members]
    states = [
        np.searchsorted(edges, features[:, own] @ np.arange(1.0, len(own) + 1)).astype(np.int32)
        for own, edges in zip(members, cuts, strict=True)
    ]
    relevance = np.array([_information(_counts(0, 1, labels, classes, s, s.max() + 1)) for s in states])
    kept = np.argsort(-relevance, kind="stable")[:MOST_VARIABLES]

    sizes = np.array([len(cuts[variable]) + 1 for variable in kept])
    mixing, padded = np.zeros((features.shape[1], len(kept))), np.zeros((len(kept), sizes.max() - 1))
    for place, variable in enumerate(kept):
        mixing[members[variable], place] = np.arange(1, len(members[variable]) + 1)
        padded[place, : sizes[place] - 1] = cuts[variable]
    states = [states[variable] for variable in kept]

    links = np.zeros((len(kept), len(kept)))
    for one, other in combinations(range(len(kept)), 2):
        counts = _counts(labels, classes, states[one], sizes[one], states[other], sizes[other])
        links[one, other] = links[other, one] = _information(counts)
    parents = _heaviest_tree(links)
    tables = [
        _log_chances(_counts(labels, classes, states[p] if p >= 0 else 0, sizes[p] if p >= 0 else 1, state, size))
        for state, size, p in zip(states, sizes, parents, strict=True)
    ]
    starts = np.cumsum([0, *map(len, tables[:-1])])
    prior = np.log(np.bincount(labels) / len(labels))
    network = Network(mixing, padded, sizes, parents, starts, np.concatenate(tables), prior)
    return Structure(network, relevance[kept].clip(0), links[np.arange(len(kept)), parents].clip(0) * (parents >= 0))


def _cuts(values: Floats, bins: int) -> Floats:
    """Halfway to the next value, so that rounding cannot move a value across."""
    distinct = np.unique(values)
    below = np.arange(len(distinct) - 1) if len(distinct) <= bins else distinct.searchsorted(cut_points(values, bins))
    return (distinct[below] + distinct[below + 1]) / 2


def _counts(given: Ints | int, layers: int, one: Ints | int, rows: int, other: Ints, columns: int) -> Floats:
    cells = (given * rows + one) * columns + other
    return np.bincount(cells, minlength=layers * rows * columns).reshape(layers, rows, columns).astype(float)


def _information(counts: Floats) -> float:
    """Between the last two axes given the first, less Akaike's charge for the size of the table."""
    rows, columns, layers = counts.sum(axis=2), counts.sum(axis=1), counts.sum(axis=(1, 2))
    gain = sum(sign * xlogy(part, part).sum() for sign, part in ((1, counts), (-1, rows), (-1, columns), (1, layers)))
    freedom = ((rows > 0).sum(axis=1) - 1) @ ((columns > 0).sum(axis=1) - 1)
    return float((gain - freedom) / layers.sum())


def _heaviest_tree(links: Floats) -> Ints:
    """Each variable's parent, by Prim's method from the first variable."""
    parents, is_outside = np.zeros(len(links), np.int64), np.arange(len(links)) > 0
    while is_outside.any():
        best = links[np.arange(len(links)), parents]
        joined = np.where(is_outside, best, -np.inf).argmax()
        is_outside[joined] = False
        parents[is_outside & (links[joined] > best)] = joined
    parents[0] = -1
    return parents


def _log_chances(counts: Floats) -> Floats:
    """A row for each state of the parent and then of the variable, and a column for each class."""
    # The chances in a class are drawn in turn to those in all classes, so that no state is impossible.
    overall = counts.sum(axis=(0, 1)) + 0.5
    weight = max(_SMOOTHING, len(overall))
    in_class = counts.sum(axis=1, keepdims=True) + weight * overall / overall.sum()
    smoothed = counts + weight * in_class / in_class.sum(axis=2, keepdims=True)
    return np.asarray(np.log(smoothed / smoothed.sum(axis=2, keepdims=True))).reshape(len(counts), -1).T
