"""Paths over long intervals, at a cost that does not depend on their length.

A label `(hops, arrival, departure)` stands for one sequence of intervals: leaving at any step `d` up to
`departure`, it arrives at `max(arrival, d + hops - 1)`. The search is breadth first and takes neighbours in
the order of their names, so a label matters only if no earlier one arrives as early and may leave as late.
"""

from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Ints
from bateia.core.errors import InputError
from bateia.core.kernel import kernel
from bateia.network.arcs import Spells
from bateia.network.clock import MAX_TICKS

MAX_LABELS = 50_000_000


class IntervalIndex(NamedTuple):
    """Spells by tail and by link. Node u's links are `links[u]` to `links[u + 1]`, and so on for `spells`."""

    links: Ints
    head: Ints
    spells: Ints
    first: Ints
    last: Ints
    nodes: int
    step: int


class Labels(NamedTuple):
    """Ways to reach nodes. `parent` is a label of the node before; label 0 is the source."""

    node: Ints
    parent: Ints
    hops: Ints
    departure: Ints
    arrival: Ints


def index_of(spells: Spells, nodes: int, step: int) -> IntervalIndex:
    starts = np.flatnonzero(np.diff(spells.tail.astype(np.int64) * nodes + spells.head, prepend=-1))
    links = np.searchsorted(spells.tail[starts], np.arange(nodes + 1))
    bounds = np.append(starts, len(spells.first))
    return IntervalIndex(links, spells.head[starts], bounds, spells.first, spells.last, nodes, step)


def search(index: IntervalIndex, source: int, *, leave_by: int = MAX_TICKS, departures: bool = True) -> Labels:
    """Every label that some best path from `source` needs, in steps.

    Without `departures`, only arrivals are told apart, which is enough for reach and much less work.
    """
    room = 4 * (index.nodes + len(index.first))
    while True:
        table = np.empty((len(Labels._fields), room), np.int64)
        if count := _search(index, source, leave_by, leave_by if departures else -MAX_TICKS, table):
            return Labels(*table[:, :count])
        if room > MAX_LABELS:
            raise InputError(f"These intervals allow over {MAX_LABELS:,} best routes from one node. Raise --step.")
        room *= 4


@kernel
def _search(index: IntervalIndex, source: int, leave_by: int, latest: int, table: Ints) -> int:
    """Fill `table` with labels and return their number, or 0 if it is too small."""
    node, parent, hops, departure, arrival = table[0], table[1], table[2], table[3], table[4]
    # Each node's undominated (arrival, departure) pairs, both rising, in a block that doubles as it fills.
    stairs = np.empty((2 * len(node), 2), np.int64)
    blocks = np.zeros((index.nodes, 3), np.int64)
    node[0], parent[0], hops[0], departure[0], arrival[0] = source, 0, 0, latest, -1
    count, used, group = 1, 0, 0
    while group < count:
        # The labels of one sequence of nodes stand together, by rising arrival.
        group_end = group + 1
        while group_end < count and node[group_end] == node[group] and parent[group_end] == parent[group]:
            group_end += 1
        for link in range(index.links[node[group]], index.links[node[group] + 1]):
            head, spell, end, opened = index.head[link], index.spells[link], index.spells[link + 1], count
            if head == source:
                continue
            for label in range(group, group_end):
                spell = _first_above(index.last, spell, end, arrival[label])
                while spell < end and (group > 0 or index.first[spell] <= leave_by):
                    arrives = max(arrival[label] + 1, index.first[spell])
                    leaves = min(departure[label], index.last[spell] - hops[group])
                    if count == len(node) or used + 2 * blocks[head, 1] + 2 > len(stairs):
                        return 0
                    after = _climb(stairs, blocks, used, head, arrives, leaves)
                    if after >= 0:
                        used = after
                        if count > opened and arrival[count - 1] == arrives:
                            count -= 1
                        node[count], parent[count], hops[count] = head, group, hops[group] + 1
                        departure[count], arrival[count] = leaves, arrives
                        count += 1
                    if leaves == departure[label]:
                        break  # Later spells would arrive later and leave no later.
                    spell += 1
        group = group_end
    return count


@kernel
def _first_above(values: Ints, low: int, high: int, limit: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if values[middle] > limit:
            high = middle
        else:
            low = middle + 1
    return low


@kernel
def _climb(stairs: Ints, blocks: Ints, used: int, node: int, arrives: int, leaves: int) -> int:
    """Add a pair to a node's staircase. Returns how much of `stairs` is then in use, or -1 if it is dominated."""
    start, size, room = blocks[node, 0], blocks[node, 1], blocks[node, 2]
    low = _first_above(stairs[:, 0], start, start + size, arrives) - start
    if low and stairs[start + low - 1, 1] >= leaves:
        return -1
    high = low
    if low and stairs[start + low - 1, 0] == arrives:
        low -= 1
    while high < size and stairs[start + high, 1] <= leaves:
        high += 1
    if size == room:
        for entry in range(size):
            stairs[used + entry, 0], stairs[used + entry, 1] = (stairs[start + entry, 0], stairs[start + entry, 1])
        start, room = used, 2 * size + 2
        used += room
    shift = low + 1 - high
    for moved in range(size - high if shift else 0):
        entry = start + (size - 1 - moved if shift > 0 else high + moved)
        stairs[entry + shift, 0], stairs[entry + shift, 1] = stairs[entry, 0], stairs[entry, 1]
    stairs[start + low, 0], stairs[start + low, 1] = arrives, leaves
    blocks[node, 0], blocks[node, 1], blocks[node, 2] = start, size + shift, room
    return used
