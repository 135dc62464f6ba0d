"""The kernels that count windows, in one pass over the events.

Nothing is ever taken out. Every node, pair and link of the spanning forest knows the window `until` which it
lasts, and an event can only put that off. So a sliding or landmark window costs what a snapshot does.
"""

from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Bools, Ints
from bateia.core.kernel import kernel
from bateia.network.streams.cells import MIXER
from bateia.network.streams.machine import prefetch
from bateia.network.streams.names import AHEAD, precedes

# `holds` is the window until which a node's link to its parent in the forest lasts.
NODE = np.dtype([("until", "i4"), ("degree", "i4"), ("parent", "u4"), ("holds", "i4")], align=True)
# A pair of nodes, the lower first, and until when it has an edge up to the higher and one down from it.
PAIR = np.dtype([("low", "u4"), ("high", "u4"), ("up", "i4"), ("down", "i4")], align=True)
# The changes from one window to the next. Only `new` is a count of its own.
CHANGE = np.dtype([(name, "i8") for name in ("nodes", "edges", "events", "new", "links", "joins")], align=True)
FOREVER = 2**31 - 1

# Either all that a window holds ends with it, or nothing ever ends, or it varies.
SNAPSHOTS, LANDMARK, SLIDING = range(3)


class State(NamedTuple):
    nodes: Ints
    pairs: Ints
    changes: Ints
    expiring: Ints
    """For each window, a list of the pairs that may end there: the slot of the first, plus one."""
    following: Ints
    """For each slot, the next on its list, plus one."""
    linked: Ints
    """Their number, then all nodes that have a neighbour, and some that no longer do."""
    is_listed: Bools


class Watch(NamedTuple):
    """What is noted of single nodes in each window. Leaders are numbered from 1, so that 0 is none."""

    leaders: Ints
    leading_degrees: Ints
    watched: Ints
    watched_degrees: Ints
    records: Ints
    places: Ints


@kernel
def slot_of(low: int, high: int, shift: np.uint64) -> np.uint64:
    mixed = (np.uint64(low) << np.uint64(32) | np.uint64(high)) * MIXER
    return (mixed ^ (mixed >> np.uint64(32))) * MIXER >> shift


@kernel
def count_events(
    events: tuple[Ints, Ints, Ints, Ints],
    row: int,
    windows: tuple[Ints, Ints],
    now: int,
    mode: int,
    directed: bool,
    state: State,
    shift: np.uint64,
    watch: Watch,
) -> tuple[int, int]:
    """Add events from `row` on to the open window `now` and to later ones, up to one that starts after it.

    Returns that row, and how many slots were taken.
    """
    (sources, targets, firsts, lasts), (starts, ends) = events, windows
    nodes, pairs, changes, expiring, following, linked, is_listed = state
    leaders, degrees = watch.leaders[now], watch.leading_degrees[now]
    # Snapshots need no cleaning of the table: all its entries lapse together, and so count as free.
    lapsed, taken, until, horizon = now if mode == SNAPSHOTS else 0, 0, now + 1, len(changes) - 1
    while row < len(sources) and firsts[np.uint64(row)] < ends[now]:
        coming = np.uint64(min(row + AHEAD, len(sources) - 1))
        prefetch(pairs, slot_of(min(sources[coming], targets[coming]), max(sources[coming], targets[coming]), shift))
        prefetch(nodes, sources[coming])
        prefetch(nodes, targets[coming])
        coming = np.uint64(min(row + AHEAD // 2, len(sources) - 1))
        prefetch(nodes, nodes[sources[coming]]["parent"])
        prefetch(nodes, nodes[targets[coming]]["parent"])
        source, target, last = sources[np.uint64(row)], targets[np.uint64(row)], lasts[np.uint64(row)]
        row += 1
        if last < starts[now]:
            continue
        if mode == LANDMARK:
            until = FOREVER
        elif mode == SLIDING:
            until = _windows_begun(starts, last, until)
        this, that = changes[now], changes[np.uint64(min(until, horizon))]
        this["events"] += 1
        that["events"] -= 1

        low, high = min(source, target), max(source, target)
        slot = slot_of(low, high, shift)
        while max(pairs[slot]["up"], pairs[slot]["down"]) > lapsed and (
            (pairs[slot]["low"] != low) | (pairs[slot]["high"] != high)
        ):
            slot = (slot + np.uint64(1)) & np.uint64(len(pairs) - 1)
        pair, is_up = pairs[slot], (source == low) | (not directed)
        linked_until, edge_until = max(pair["up"], pair["down"]), pair["up"] if is_up else pair["down"]
        if edge_until >= until:
            continue
        taken += linked_until <= lapsed
        pair["low"], pair["high"] = low, high
        pair["up"], pair["down"] = until if is_up else pair["up"], pair["down"] if is_up else until
        changes[np.uint64(max(edge_until, now))]["edges"] += 1
        that["edges"] -= 1
        if linked_until >= until:
            continue

        is_new_link = (linked_until <= now) & (low != high)
        for end in (low, high):
            node = nodes[end]
            lasted = node["until"]
            this["new"] += lasted < max(now, 1)
            changes[np.uint64(min(max(lasted, now), horizon))]["nodes"] += lasted < until
            that["nodes"] -= lasted < until
            node["until"], node["degree"] = max(lasted, until), node["degree"] * (lasted > now) + is_new_link
            if is_new_link and node["degree"] >= degrees[-1]:
                offer(end, node["degree"], leaders, degrees, watch.records, watch.places)
        if low == high:
            continue
        changes[np.uint64(max(linked_until, now))]["links"] += 1
        that["links"] -= 1
        if mode == SLIDING and is_new_link:
            following[slot], expiring[until] = expiring[until], slot + np.uint64(1)
            for end in (low, high):
                if not is_listed[end]:
                    linked[0] += 1
                    linked[linked[0]], is_listed[end] = end, True
        _join(nodes, low, high, until, now, changes)
    return row, taken


@kernel
def _windows_begun(starts: Ints, tick: int, guess: int) -> int:
    if starts[guess - 1] <= tick and (guess == len(starts) or tick < starts[guess]):
        return guess
    low, high = 0, len(starts)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if starts[middle] <= tick else (low, middle)
    return low


@kernel
def _join(nodes: Ints, one: np.uint32, other: np.uint32, until: int, now: int, changes: Ints) -> None:
    """Link two nodes in the forest, which in every window to come has the components that the network has.

    It is union-find with random linking, in which a link that lasts longer displaces one that ends sooner.
    """
    while until > now:
        one, other = _climb(nodes, one, until), _climb(nodes, other, until)
        if one == other:
            break
        if np.uint64(one) * MIXER < np.uint64(other) * MIXER:
            one, other = other, one
        node = nodes[other]
        changes[np.uint64(max(node["holds"], now))]["joins"] += 1
        changes[np.uint64(min(until, len(changes) - 1))]["joins"] -= 1
        node["parent"], node["holds"], other, until = one, until, node["parent"], np.int64(node["holds"])


@kernel
def _climb(nodes: Ints, node: np.uint32, until: int) -> np.uint32:
    while nodes[node]["holds"] >= until:
        parent = nodes[node]["parent"]
        while nodes[parent]["holds"] >= nodes[node]["holds"]:
            parent = nodes[parent]["parent"]
        nodes[node]["parent"], node = parent, parent
    return node


@kernel
def offer(node: int, degree: int, leaders: Ints, degrees: Ints, records: Ints, places: Ints) -> None:
    """Give a node whose degree has risen its place among the leaders, if it has one. Ties go by name."""
    place = 0
    while place < len(leaders) and leaders[place] != node + 1:
        place += 1
    while place and (
        degree > degrees[place - 1]
        or (degree == degrees[place - 1] and precedes(records, places[node], places[leaders[place - 1] - 1]))
    ):
        if place < len(leaders):
            leaders[place], degrees[place] = leaders[place - 1], degrees[place - 1]
        place -= 1
    if place < len(leaders):
        leaders[place], degrees[place] = node + 1, degree


@kernel
def open_next(now: int, mode: int, state: State, watch: Watch) -> None:
    """Go on from window `now`: end the links that end with it, and carry its leaders over."""
    nodes, pairs, _, expiring, following, linked, is_listed = state
    now += 1
    if mode == SNAPSHOTS:
        return
    entry = expiring[now]
    while entry:
        slot, entry = entry - 1, following[entry - 1]
        pair = pairs[slot]
        until = max(pair["up"], pair["down"])
        if until > now:
            following[slot], expiring[until] = expiring[until], slot + 1
        else:
            nodes[pair["low"]]["degree"] -= 1
            nodes[pair["high"]]["degree"] -= 1
    leaders, degrees, has_fallen = watch.leaders[now], watch.leading_degrees[now], False
    for place in range(len(leaders)):
        leaders[place], degrees[place] = watch.leaders[now - 1, place], watch.leading_degrees[now - 1, place]
        has_fallen |= leaders[place] > 0 and nodes[leaders[place] - 1]["degree"] < degrees[place]
    if has_fallen:
        leaders[:], degrees[:], kept = 0, 0, 0
        for index in range(1, linked[0] + 1):
            node = linked[index]
            degree = nodes[node]["degree"]
            is_listed[node], linked[kept + 1], kept = degree > 0, node, kept + (degree > 0)
            if degree >= max(1, degrees[-1]):
                offer(node, degree, leaders, degrees, watch.records, watch.places)
        linked[0] = kept


@kernel
def sweep(
    events: tuple[Ints, Ints, Ints, Ints],
    windows: tuple[Ints, Ints],
    now: int,
    least: int,
    mode: int,
    directed: bool,
    state: State,
    shift: np.uint64,
    watch: Watch,
    taken: int,
) -> tuple[int, int]:
    """Add all the events, closing windows as they pass and up to `least`. Returns the open one, and the slots taken."""
    row = np.int64(0)
    while True:
        row, more = count_events(events, row, windows, now, mode, directed, state, shift, watch)
        taken += more
        for column, node in enumerate(watch.watched):
            watch.watched_degrees[now, column] = state.nodes[node]["degree"] * (state.nodes[node]["until"] > now)
        if (row == len(events[0]) and now >= least) or now == len(windows[0]) - 1:
            return now, taken
        open_next(now, mode, state, watch)
        now, taken = now + 1, 0 if mode == SNAPSHOTS else taken


@kernel
def rehash(old: Ints, now: int, mode: int, state: State, shift: np.uint64) -> None:
    """Move the pairs that still last into the state's empty table, and onto its empty lists."""
    pairs, expiring, following = state.pairs, state.expiring, state.following
    for pair in old:
        until = max(pair["up"], pair["down"])
        if until > now:
            slot = slot_of(pair["low"], pair["high"], shift)
            while pairs[slot]["up"] | pairs[slot]["down"]:
                slot = (slot + np.uint64(1)) & np.uint64(len(pairs) - 1)
            pairs[slot] = pair
            if mode == SLIDING and pair["low"] != pair["high"]:
                following[slot], expiring[until] = expiring[until], slot + np.uint64(1)
