"""Paths over long intervals, at a cost that does not depend on their length.

A label `(hops, arrival, departure)` stands for one sequence of intervals: leaving at any step `d` up to
`departure`, it arrives at `max(arrival, d + (hops - 1) * pause)`. The search is breadth first and takes neighbours in
the order of their names, so a label matters only if no earlier one arrives as early and may leave as late.
Where the routes are not wanted, labels whose times overlap merge into one, which leaves far fewer.
A label goes no further once it costs as much as the dearest node that is sought.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple, get_args

import numpy as np

from bateia.core.arrays import Ints
from bateia.core.errors import InputError
from bateia.core.kernel import kernel
from bateia.network.arcs import Spells
from bateia.network.clock import MAX_TICKS

PathKind = Literal["fastest", "foremost", "latest", "shortest"]
PATH_KINDS = get_args(PathKind)

MAX_LABELS = 50_000_000
_LABELS_PER_SPELL = 16  # Room that is never touched costs nothing, and starting again does.
_NEVER_MERGE = -2 * MAX_TICKS


class IntervalIndex(NamedTuple):
    """Spells by tail and by link. Node u's links are `links[u]` to `links[u + 1]`, and so on for `spells`."""

    links: Ints
    head: Ints
    spells: Ints
    first: Ints
    last: Ints
    opens: Ints
    """For each link, its first step."""
    closes: Ints
    """For each link, its last step."""
    nodes: int
    step: int
    pause: int
    """The steps from one hop to the next: 1, or 0 where contacts chain at one instant."""


class Labels(NamedTuple):
    """Ways to reach nodes. `parent` is a label of the node before; label 0 is the source."""

    node: Ints
    parent: Ints
    hops: Ints
    departure: Ints
    arrival: Ints


def index_of(spells: Spells, nodes: int, step: int, pause: int) -> IntervalIndex:
    starts = np.flatnonzero(np.diff(spells.tail.astype(np.int64) * nodes + spells.head, prepend=-1))
    links = np.searchsorted(spells.tail[starts], np.arange(nodes + 1))
    bounds = np.append(starts, len(spells.first))
    extent = spells.first[starts], spells.last[bounds[1:] - 1]
    return IntervalIndex(links, spells.head[starts], bounds, spells.first, spells.last, *extent, nodes, step, pause)


def search(
    index: IntervalIndex,
    source: int,
    kind: PathKind,
    *,
    routes: bool = False,
    target: int | None = None,
    leave_by: int = MAX_TICKS,
) -> Labels:
    """Labels, in steps, among which are the best of `kind` from `source` to `target`, or to every node.

    Their parents are of use only with `routes`, which is much more work.
    """
    departs = routes or kind in ("fastest", "latest")
    # The least cost of each node that is sought, once found. Any other is done with from the start.
    best = np.full(index.nodes, -MAX_TICKS)
    if departs:
        reached = search(index, source, "shortest", target=target, leave_by=leave_by).node
        best[reached if target is None else reached[reached == target]] = MAX_TICKS
    else:
        best[index.head if target is None else target] = MAX_TICKS
    best[source] = -MAX_TICKS
    ends = int(source), leave_by, leave_by if departs else -MAX_TICKS
    return labels_from(
        lambda table: _search(index, *ends, not routes, PATH_KINDS.index(kind), best.copy(), table),
        min(_LABELS_PER_SPELL * len(index.first) + 2, MAX_LABELS),
    )


def labels_from(fill: Callable[[Ints], int], room: int) -> Labels:
    """The labels with which a kernel fills a table. It returns 0 for a table that is too small, and gets a larger."""
    while True:
        table = np.empty((len(Labels._fields), room), np.int64)
        if count := fill(table):
            return Labels(*table[:, :count])
        if room >= MAX_LABELS:
            raise InputError(
                f"Over {MAX_LABELS:,} routes from one node may be best, which is the limit. "
                "Narrow --start and --end or, for intervals, raise --step."
            )
        room = min(4 * room, MAX_LABELS)


@kernel
def _search(
    index: IntervalIndex, source: int, leave_by: int, latest: int, merging: bool, kind: int, best: Ints, table: Ints
) -> int:
    """Fill `table` with labels and return their number, or 0 if it is too small."""
    node, parent, hops, departure, arrival = table[0], table[1], table[2], table[3], table[4]
    # Each node's undominated arrivals and departures, both rising, in a block that doubles as it fills.
    early, late = np.empty(2 * len(node), np.int64), np.empty(2 * len(node), np.int64)
    blocks = np.zeros((index.nodes, 3), np.int64)
    node[0], parent[0], hops[0], departure[0], arrival[0] = source, 0, 0, latest, -1
    until = np.empty(len(node), np.int64)  # The last step at which a spell may open and still be worth taking.
    until[0] = leave_by
    count, used, group, round_end = 1, 0, 0, 1
    bound, unreached, checked = MAX_TICKS, 0, 0
    while group < count:
        # The labels of one sequence of nodes stand together, by rising arrival.
        tail, group_end, last_opening = node[group], group + 1, until[group]
        while not merging and group_end < count and node[group_end] == tail and parent[group_end] == parent[group]:
            last_opening = max(last_opening, until[group_end])
            group_end += 1
        taken = hops[group] * index.pause
        overlap = taken + 1 if merging else _NEVER_MERGE
        for link in range(index.links[tail], index.links[tail + 1] if last_opening >= 0 else 0):
            if (index.closes[link] < arrival[group]) | (index.opens[link] > last_opening):
                continue
            head, spell, end, opened = index.head[link], index.spells[link], index.spells[link + 1], count
            for label in range(group, group_end if head != source else group):
                spell = first_above(index.last, spell, end, arrival[label] + index.pause - 1)
                while spell < end and index.first[spell] <= until[label]:
                    arrives = max(arrival[label] + index.pause, index.first[spell])
                    leaves = min(departure[label], index.last[spell] - taken)
                    start, size = blocks[head, 0], blocks[head, 1]
                    place = first_above(early, start, start + size, arrives)
                    if place == start or late[place - 1] < leaves:
                        if count == len(node) or used + 2 * size + 2 > len(early):
                            return 0
                        used, place = _climb(early, late, blocks[head], used, place - start, arrives, leaves, overlap)
                        if count > opened and arrival[count - 1] == early[place]:
                            count -= 1
                        node[count], parent[count], hops[count] = head, group, hops[group] + 1
                        departure[count], arrival[count] = late[place], early[place]
                        count += 1
                    if leaves == departure[label]:
                        break  # Later spells would arrive later and leave no later.
                    spell += 1
        group = group_end
        if group == round_end:
            count = round_end = _drop_superseded(table, group, count, early, late, blocks) if merging else count
            for label in range(group, count):
                best[node[label]] = min(best[node[label]], _cost(table, label, kind, index.pause))
            while unreached < len(best) and best[unreached] < MAX_TICKS:
                unreached += 1
            if unreached == len(best) and count - checked >= len(best) // 16:  # Not at each round of a long chain.
                bound, checked = best.max(), count
            # A spell that opens after a later departure has arrived is better taken by that one.
            for label in range(group, count):
                start, end = blocks[node[label], 0], blocks[node[label], 0] + blocks[node[label], 1]
                later = first_above(late, start, end, departure[label])
                until[label] = max(early[later], departure[label] + hops[label]) if later < end else MAX_TICKS
                if _cost(table, label, kind, index.pause) >= bound:
                    until[label] = -1
    return count


@kernel
def _cost(table: Ints, label: int, kind: int, pause: int) -> int:
    """What paths of each of `PATH_KINDS` make least. It never falls as a path goes on."""
    hops, departure, arrival = table[2, label], table[3, label], table[4, label]
    return int((max(arrival - departure, (hops - 1) * pause), arrival, -departure, hops)[kind])


@kernel
def _drop_superseded(table: Ints, first: int, end: int, early: Ints, late: Ints, blocks: Ints) -> int:
    """Of the labels from `first` to `end`, keep those still on their node's staircase. Returns the new end."""
    kept = first
    for label in range(first, end):
        node, departure, arrival = table[0, label], table[3, label], table[4, label]
        place = first_above(early, blocks[node, 0], blocks[node, 0] + blocks[node, 1], arrival) - 1
        if early[place] == arrival and late[place] == departure:
            for field in range(len(table)):
                table[field, kept] = table[field, label]
            kept += 1
    return kept


@kernel
def first_above(values: Ints, low: int, high: int, limit: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if values[middle] > limit:
            high = middle
        else:
            low = middle + 1
    return low


@kernel
def _climb(
    early: Ints, late: Ints, block: Ints, used: int, low: int, arrives: int, leaves: int, overlap: int
) -> tuple[int, int]:
    """Put an undominated label on a staircase after its first `low` steps, in place of those it beats or overlaps.

    `block` is the staircase's start, size and room. Returns how much of the arrays is in use, and the label's place.
    """
    start, size, room = block[0], block[1], block[2]
    high = low
    while low and (early[start + low - 1] == arrives or arrives <= late[start + low - 1] + overlap):
        low -= 1
        arrives = early[start + low]
    while high < size and (late[start + high] <= leaves or early[start + high] <= leaves + overlap):
        leaves = max(leaves, late[start + high])
        high += 1
    if size == room:
        for entry in range(size):
            early[used + entry], late[used + entry] = early[start + entry], late[start + entry]
        start, room = used, 2 * size + 2
        used += room
    shift = low + 1 - high
    for moved in range(size - high if shift else 0):
        entry = start + (size - 1 - moved if shift > 0 else high + moved)
        early[entry + shift], late[entry + shift] = early[entry], late[entry]
    early[start + low], late[start + low] = arrives, leaves
    block[0], block[1], block[2] = start, size + shift, room
    return used, start + low
