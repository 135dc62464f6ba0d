"""The kernels that count windows, in one pass over the events.

Nothing is ever taken out. Every node, pair and link of the spanning forest knows the window `until` which it
lasts, and an event can only put that off. So a sliding or landmark window costs what a snapshot does.
"""

from typing import Any, NamedTuple

import numpy as np

from bateia.core.arrays import Bools, Ints
from bateia.core.kernel import kernel
from bateia.network.prefetching import prefetch
from bateia.network.streams.cells import MIXER
from bateia.network.streams.names import AHEAD, precedes

# `holds` is the window until which a node's link to its parent in the forest lasts.
NODE = np.dtype([("until", "i4"), ("degree", "i4"), ("parent", "u4"), ("holds", "i4")], align=True)
# A pair of nodes, the lower first, and until when it has an edge from the lower and one from the higher.
PAIR = np.dtype([("low", "u4"), ("high", "u4"), ("until", "i4", 2)], align=True)
# A pair that an event has made to last longer than it did before.
LINK = np.dtype([("low", "u4"), ("high", "u4"), ("before", "i4"), ("until", "i4")], align=True)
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
    links: Ints
    """Room for the links of the events that are taken at once."""


class Watch(NamedTuple):
    """What is noted of single nodes in each window. Leaders are numbered from 1, so that 0 is none."""

    best: Ints
    best_degrees: Ints
    """The open window's leaders, and behind them any reserves. No other node ranks above the last."""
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
    """Add events from `row` on to the open window `now` and to later ones, up to one that starts after it, or
    until `links` is full.

    Returns that row, and how many slots were taken. Short loops keep the processor busier than one long one.
    """
    (sources, targets, firsts, lasts), (starts, ends) = events, windows
    pairs, changes, expiring, following, links = (
        state.pairs,
        state.changes,
        state.expiring,
        state.following,
        state.links,
    )
    # Snapshots need no cleaning of the table: all its entries lapse together, and so count as free.
    lapsed, until, horizon = now if mode == SNAPSHOTS else 0, FOREVER if mode == LANDMARK else now + 1, len(changes) - 1
    taken, found, opens, closes = 0, np.uint64(0), starts[now], ends[now]
    while row < len(sources) and firsts[np.uint64(row)] < closes and found < len(links):
        coming = np.uint64(min(row + AHEAD, len(sources) - 1))
        slot = slot_of(min(sources[coming], targets[coming]), max(sources[coming], targets[coming]), shift)
        prefetch(pairs, slot)
        prefetch(pairs, slot + np.uint64(1))
        source, target, last = sources[np.uint64(row)], targets[np.uint64(row)], lasts[np.uint64(row)]
        row += 1
        if last < opens:
            continue
        if mode == SLIDING:
            until = _windows_begun(starts, last, until)
        low, high = min(source, target), max(source, target)
        slot = slot_of(low, high, shift)
        while (lasts_until(pairs[slot]) > lapsed) & ((pairs[slot]["low"] != low) | (pairs[slot]["high"] != high)):
            slot = (slot + np.uint64(1)) & np.uint64(len(pairs) - 1)
        pair, way = pairs[slot], np.uint64((source > target) & directed)
        linked, edge = lasts_until(pair), pair["until"][way]
        pair["low"], pair["high"], pair["until"][way] = low, high, max(edge, until)
        taken += linked <= lapsed
        ending = changes[np.uint64(min(until, horizon))]
        changes[np.uint64(now)]["events"] += 1
        ending["events"] -= 1
        changes[np.uint64(min(max(edge, now), horizon))]["edges"] += edge < until
        ending["edges"] -= edge < until
        link = links[found]
        link["low"], link["high"], link["before"], link["until"] = low, high, linked, until
        found += np.uint64(linked < until)
        if mode == SLIDING and linked <= now and low != high:
            following[slot], expiring[until] = expiring[until], slot + np.uint64(1)
    _count_nodes(links[:found], now, mode, state, watch)
    _join(links[:found], state.nodes, now, changes)
    return row, taken


@kernel
def lasts_until(pair: Ints) -> int:
    return max(pair["until"][0], pair["until"][1])  # type: ignore[no-any-return]


@kernel
def _count_nodes(links: Ints, now: int, mode: int, state: State, watch: Watch) -> None:
    nodes, changes, linked, is_listed = state.nodes, state.changes, state.linked, state.is_listed
    leaders, degrees, new, horizon = watch.best, watch.best_degrees, 0, len(changes) - 1
    least = max(1, degrees[-1])
    for index, link in enumerate(links):
        coming = links[np.uint64(min(index + AHEAD // 2, len(links) - 1))]
        prefetch(nodes, coming["low"])
        prefetch(nodes, coming["high"])
        until, is_link = link["until"], link["low"] != link["high"]
        ending, is_new = changes[np.uint64(min(until, horizon))], is_link & (link["before"] <= now)
        changes[np.uint64(max(link["before"], now))]["links"] += is_link
        ending["links"] -= is_link
        for end in (link["low"], link["high"]):
            node = nodes[end]
            lasted = node["until"]
            new += lasted < max(now, 1)
            changes[np.uint64(min(max(lasted, now), horizon))]["nodes"] += lasted < until
            ending["nodes"] -= lasted < until
            degree = (node["degree"] & -np.int32(lasted > now)) + is_new
            node["until"], node["degree"] = max(lasted, until), degree
            if degree * is_new >= least:
                offer(end, degree, leaders, degrees, watch.records, watch.places)
                least = max(1, degrees[-1])
            if mode == SLIDING and not is_listed[end]:
                linked[0] += 1
                linked[linked[0]], is_listed[end] = end, True
    changes[now]["new"] += new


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
def _join(links: Ints, nodes: Ints, now: int, changes: Ints) -> None:
    """Add links to the forest, which in every window to come has the components that the network has.

    It is union-find with random linking, in which a link that lasts longer displaces one that ends sooner.
    """
    for index, link in enumerate(links):
        coming = links[np.uint64(min(index + AHEAD // 2, len(links) - 1))]
        prefetch(nodes, nodes[coming["low"]]["parent"])
        prefetch(nodes, nodes[coming["high"]]["parent"])
        one, other, until = link["low"], link["high"], link["until"]
        while until > now:
            one, other = _climb(nodes, one, until), _climb(nodes, other, until)
            if one == other:
                break
            swap = (one ^ other) * (np.uint64(one) * MIXER < np.uint64(other) * MIXER)
            one, node = np.uint32(one ^ swap), nodes[other ^ swap]
            changes[np.uint64(max(node["holds"], now))]["joins"] += 1
            changes[np.uint64(min(until, len(changes) - 1))]["joins"] -= 1
            node["parent"], node["holds"], other, until = one, until, node["parent"], node["holds"]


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
    """Go on from window `now`, and end the links that end with it."""
    nodes, pairs, _, expiring, following, _, _, _ = state
    now += 1
    if mode == SNAPSHOTS:
        watch.best[:], watch.best_degrees[:] = 0, 0
    entry = expiring[now]
    while entry:
        slot, entry = entry - 1, following[entry - 1]
        pair = pairs[slot]
        until = lasts_until(pair)
        if until > now:
            following[slot], expiring[until] = expiring[until], slot + 1
        else:
            nodes[pair["low"]]["degree"] -= 1
            nodes[pair["high"]]["degree"] -= 1
    for place, leader in enumerate(watch.best):
        if leader and nodes[leader - 1]["degree"] < watch.best_degrees[place]:
            _rank_again(state, watch)
            break


@kernel
def _rank_again(state: State, watch: Watch) -> None:
    """After degrees have fallen. Only if the reserves run out are all nodes looked at."""
    nodes, linked, best, degrees = state.nodes, state.linked, watch.best, watch.best_degrees
    # Copies of the last entry as it was fill the places of those who drop below it.
    listed, last, least, top = best.copy(), best[-1], degrees[-1], watch.leaders.shape[1] - 1
    best[:], degrees[:] = last, least
    for leader in listed:
        if leader and nodes[leader - 1]["degree"] >= max(1, least):
            node: Any = np.uint32(leader - 1)
            offer(node, nodes[node]["degree"], best, degrees, watch.records, watch.places)
    if least and best[top] == last and degrees[top] == least:
        best[:], degrees[:], kept = 0, 0, 0
        for index in range(1, linked[0] + 1):
            node = linked[index]
            degree = nodes[node]["degree"]
            state.is_listed[node], linked[kept + 1], kept = degree > 0, node, kept + (degree > 0)
            if degree >= max(1, degrees[-1]):
                offer(node, degree, best, degrees, watch.records, watch.places)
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
    row = now - now  # A literal 0 would be a type of its own, and double what is compiled.
    while True:
        row, more = count_events(events, row, windows, now, mode, directed, state, shift, watch)
        taken += more
        if row < len(events[0]) and events[2][row] < windows[1][now]:
            continue
        for place in range(watch.leaders.shape[1]):
            watch.leaders[now, place], watch.leading_degrees[now, place] = watch.best[place], watch.best_degrees[place]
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
        until = lasts_until(pair)
        if until > now:
            slot = slot_of(pair["low"], pair["high"], shift)
            while lasts_until(pairs[slot]):
                slot = (slot + np.uint64(1)) & np.uint64(len(pairs) - 1)
            pairs[slot] = pair
            if mode == SLIDING and pair["low"] != pair["high"]:
                following[slot], expiring[until] = expiring[until], slot + np.uint64(1)
