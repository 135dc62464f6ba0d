"""Best paths from one node, with the route itself."""

import numpy as np
import polars as pl

from bateia.core.arrays import Ints
from bateia.core.errors import InputError, require_choice
from bateia.core.kernel import kernel
from bateia.network.arcs import arcs_of, spells_of
from bateia.network.circuit import Circuit, first_arrivals
from bateia.network.clock import MAX_TICKS
from bateia.network.courses import Course, course_of, is_searched
from bateia.network.detours import search_edges
from bateia.network.intervals import PATH_KINDS, IntervalIndex, Labels, PathKind, labels_from, search
from bateia.network.schedule import Schedule, chain_keys, sorting_order
from bateia.network.temporal import Node, TemporalNetwork
from bateia.network.waiting import USUAL, Waiting

MAX_LISTED_NODES = 50_000_000
_BY_DEPARTURE = ("fastest", "latest")


def paths(
    net: TemporalNetwork,
    source: Node,
    target: Node | None = None,
    kind: PathKind = "fastest",
    *,
    waiting: Waiting | None = None,
) -> pl.DataFrame:
    """The best path from `source` to each node that it reaches, or to `target` alone, best first.

    `fastest` has the least duration, `foremost` the earliest arrival, `latest` the latest departure and
    `shortest` the fewest hops. Ties go to fewer hops, earliest arrival, latest departure, then node names.
    The columns are `target, departure, arrival, duration, hops, path`, the last a list of nodes.

    Examples
    --------
    >>> net = TemporalNetwork.from_frame(pl.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "time": [1, 3]}))
    >>> paths(net, "a", "c").rows()
    [('c', 1, 3, 2, 2, ['a', 'b', 'c'])]
    """
    labels, best, _ = _best_labels(net.under(waiting), source, target, kind)
    hops = labels.hops[best]
    if hops.sum() > MAX_LISTED_NODES:
        raise InputError(f"These routes would list over {MAX_LISTED_NODES:,} nodes in all. Choose one with --to.")
    ids, ends = net.nodes["node"], np.cumsum(hops + 1)
    stops = ids[labels.node[_trace(labels, best, ends)]]
    if len(best) == 1:
        lists = stops.implode()
    else:
        frame = pl.DataFrame({"route": np.repeat(np.arange(len(best)), hops + 1), "path": stops})
        lists = frame.set_sorted("route").group_by("route", maintain_order=True).agg("path")["path"]
    departure, arrival = labels.departure[best], labels.arrival[best]
    return pl.DataFrame(
        {
            "target": ids[labels.node[best]],
            "departure": net.clock.times(departure),
            "arrival": net.clock.times(arrival),
            "duration": net.clock.durations(arrival - departure),
            "hops": hops,
            "path": lists,
        }
    )


def legs(
    net: TemporalNetwork, source: Node, target: Node, kind: PathKind = "fastest", *, waiting: Waiting | None = None
) -> pl.DataFrame:
    """The timed edges of the path that `paths` gives; by the usual rule, each taken as early as it can be.

    The columns are `source, target, departure, arrival`. There are no rows if there is no path.
    """
    net = net.under(waiting)
    labels, best, left = _best_labels(net, source, target, kind)
    along = _trace(labels, best, np.cumsum(labels.hops[best] + 1))
    route = labels.node[along]
    if left is None:
        times = np.array(_timed(net, route, int(labels.departure[best].sum())), np.int64).reshape(-1, 2)
    else:
        times = np.c_[left[along[1:]], labels.arrival[along[1:]]]
    ids = net.nodes["node"]
    return pl.DataFrame(
        {
            "source": ids[route[:-1]],
            "target": ids[route[1:]],
            "departure": net.clock.times(times[:, 0]),
            "arrival": net.clock.times(times[:, 1]),
        }
    )


def earliest_arrivals(course: Course, source: int) -> tuple[Ints, Ints]:
    """The nodes that `source` reaches, soonest first, and the tick at which it does."""
    ticks = np.full(course.nodes + 1, MAX_TICKS)  # A circuit's merges lead to one node more.
    if isinstance(course, IntervalIndex):
        labels = search(course, source, "foremost")
        np.minimum.at(ticks, labels.node, labels.arrival * course.step)
    elif isinstance(course, Circuit):
        first_arrivals(course, source, ticks)
    else:
        _first_arrivals(course, source, ticks)
    ticks[source] = MAX_TICKS
    nodes = np.flatnonzero(ticks[:-1] < MAX_TICKS)
    nodes = nodes[sorting_order(ticks[nodes])]
    return nodes, ticks[nodes]


def _best_labels(
    net: TemporalNetwork, source: Node, target: Node | None, kind: PathKind
) -> tuple[Labels, Ints, Ints | None]:
    """Labels, the best for each target and, if labels stand for single edges, when those leave."""
    require_choice(kind, PATH_KINDS, "--kind")
    origin, goal = net.index(source, "--from"), None if target is None else net.index(target, "--to")
    if origin == goal:
        raise InputError("--from and --to name the same node.")
    if net.waiting == USUAL or is_searched(net):
        course = course_of(net)
        assert not isinstance(course, Circuit)
        labels, left = _labels(course, origin, kind, goal), None
    else:
        rule = {"same_instant": net.waiting.same_instant, "latest_first": kind in _BY_DEPARTURE}
        labels, left = search_edges(arcs_of(net), net.node_count, origin, net.waiting.ticks(net.clock), **rule)
    _, _, hops, departure, arrival = labels
    first = {"fastest": arrival - departure, "foremost": arrival, "latest": -departure, "shortest": hops}[kind]
    # Among equals, the searches find the route with the first names first, and the sweep finds it last.
    by_names = np.arange(len(hops)) * (-1 if left is None and not is_searched(net) else 1)
    return (
        labels,
        _least_per_node(labels.node, [first, hops, arrival, -departure, by_names], net.node_count, goal),
        left,
    )


def _labels(course: Schedule | IntervalIndex, source: int, kind: PathKind, goal: int | None) -> Labels:
    """Every path from `source` that may be best, with its times in ticks."""
    if isinstance(course, IntervalIndex):
        node, parent, hops, departure, arrival = search(course, source, kind, routes=True, target=goal)
        least = (hops - 1) * course.pause
        if kind == "latest":
            arrival = np.maximum(arrival, departure + least)
        departure = np.minimum(departure, arrival - least)
        return Labels(node, parent, hops, departure * course.step, arrival * course.step)
    start, stop = int(course.first_use[source]), int(course.stop[source])
    if goal is not None:
        earliest, stop = _extent_of_best(course, source, goal, kind in _BY_DEPARTURE, kind in ("fastest", "foremost"))
        start = max(start, int(np.searchsorted(course.arrival, earliest)))
    return labels_from(lambda table: _sweep(course, source, start, stop, table), 2 * len(course.tail) + 2)


def _least_per_node(node: Ints, keys: list[Ints], nodes: int, only: int | None = None) -> Ints:
    """For each node but the source, the label that is least by `keys`; in order of the first key."""
    if only is not None:
        kept = np.flatnonzero(node == only)
        return kept[np.lexsort([key[kept] for key in reversed(keys)])[:1]]
    kept = np.flatnonzero(node != node[0])
    for key in keys:
        least = np.full(nodes, np.iinfo(np.int64).max)
        np.minimum.at(least, node[kept], key[kept])
        kept = kept[key[kept] == least[node[kept]]]
    kept = kept[np.unique(node[kept], return_index=True)[1]]
    return kept[np.argsort(keys[0][kept], kind="stable")]


def _timed(net: TemporalNetwork, route: Ints, departure: int) -> list[tuple[int, int]]:
    """The departure and arrival of each hop along `route`, leaving at `departure`."""
    times = []
    if net.kind == "intervals":
        spells, instant = spells_of(net), departure // net.step
        for choices in _edges_along(route, spells.tail, spells.head, net.node_count):
            instant = min(max(instant, spells.first[spell]) for spell in choices if spells.last[spell] >= instant)
            times.append((instant * net.step, instant * net.step))
            instant += not net.waiting.same_instant
        return times
    arcs, now = arcs_of(net), 2 * departure
    leaves, ready = chain_keys(arcs)
    for choices in _edges_along(route, arcs.tail, arcs.head, net.node_count):
        now, arc = min((ready[arc], arc) for arc in choices if leaves[arc] >= now)
        times.append((arcs.departure[arc], arcs.arrival[arc]))
    return times


def _edges_along(route: Ints, tails: Ints, heads: Ints, nodes: int) -> list[list[int]]:
    """For each hop of `route`, the edges that make it."""
    following = np.full(nodes, -1)
    following[route[:-1]] = route[1:]
    leaving: dict[int, list[int]] = {node: [] for node in route[:-1]}
    for edge in np.flatnonzero(following[tails] == heads).tolist():
        leaving[tails[edge]].append(edge)
    return list(leaving.values())


@kernel
def _trace(labels: Labels, chosen: Ints, ends: Ints) -> Ints:
    """The labels along each chosen label's route, one route after another; `ends` says where each stops."""
    stops = np.empty(ends[-1] if len(ends) else 0, np.int64)
    for number, label in enumerate(chosen):
        for back in range(labels.hops[label] + 1):
            stops[ends[number] - 1 - back] = label
            label = labels.parent[label]
    return stops


@kernel
def _first_arrivals(schedule: Schedule, source: int, earliest: Ints) -> None:
    live = np.zeros(schedule.rows, np.uint8)
    for op in range(np.uint64(schedule.first_use[source]), np.uint64(schedule.stop[source])):
        head, save = schedule.head[op], schedule.save[op]
        if save:
            live[save] = live[head]
        if (live[schedule.read[op]] | (schedule.tail[op] == source)) > live[head]:
            live[head], earliest[head] = 1, schedule.arrival[op]


@kernel
def _extent_of_best(
    schedule: Schedule, source: int, goal: int, by_departure: bool, by_arrival: bool
) -> tuple[int, int]:
    """A tick before which no best path to `goal` leaves, and the operation after the last in which one ends.

    This carries one number for each node, and so is many times quicker than the sweep that it narrows.
    """
    after_latest = np.zeros(schedule.rows, np.int64)  # The latest departure plus 1, or 0 for none.
    least, earliest, stop = 2 * MAX_TICKS, 0, np.int64(0)
    for op in range(np.uint64(schedule.first_use[source]), np.uint64(schedule.stop[source])):
        head, save = schedule.head[op], schedule.save[op]
        left = schedule.departure[op] + 1 if schedule.tail[op] == source else after_latest[schedule.read[op]]
        if save:
            after_latest[save] = after_latest[head]
        after_latest[head] = max(after_latest[head], left)
        if head == goal and left:
            cost, departure = by_arrival * schedule.arrival[op] - by_departure * left, by_departure * (left - 1)
            if cost <= least:
                least, earliest, stop = cost, departure if cost < least else min(earliest, departure), np.int64(op) + 1
    return earliest, int(stop)


@kernel
def _sweep(schedule: Schedule, source: int, start: int, stop: int, table: Ints) -> int:
    """Fill `table` with labels and return their number, or 0 if it is too small.

    Each row holds its front: the labels so far that no other beats in both hops and departure, by rising
    hops. A front is never changed in place, so saving a row copies only its bounds.
    """
    node, parent, hops, departure, arrival = table[0], table[1], table[2], table[3], table[4]
    fronts = np.empty(4 * len(node), np.int64)
    bounds = np.zeros((schedule.rows, 2), np.int64)
    node[0] = source
    parent[0] = hops[0] = departure[0] = arrival[0] = fronts[0] = 0
    count = used = 1
    for op in range(start, stop):
        head, save = schedule.head[op], schedule.save[op]
        new, new_end = bounds[schedule.read[op], 0], bounds[schedule.read[op], 1]
        old, old_end = bounds[head, 0], bounds[head, 1]
        if save:
            bounds[save, 0], bounds[save, 1] = old, old_end
        if schedule.tail[op] == source:
            new, new_end, departure[0] = 0, 1, schedule.departure[op]
        if new == new_end or head == source:
            continue
        if count + new_end - new > len(node) or used + new_end - new + old_end - old > len(fronts):
            return 0
        end, before, latest = used, count, -1
        while new < new_end or old < old_end:
            offered = hops[fronts[new]] + 1 if new < new_end else len(node)
            held = hops[fronts[old]] if old < old_end else len(node)
            extends = offered < held
            if offered == held:
                gain = departure[fronts[new]] - departure[fronts[old]]
                extends = gain > 0 or (gain == 0 and _names_first(node, parent, fronts[new], parent[fronts[old]]))
            label = fronts[new] if extends else fronts[old]
            new, old = new + (offered <= held), old + (held <= offered)
            if departure[label] > latest:
                latest = departure[label]
                if extends:
                    node[count], parent[count], hops[count] = head, label, offered
                    departure[count], arrival[count] = latest, schedule.arrival[op]
                    label = count
                    count += 1
                fronts[end] = label
                end += 1
        if count > before:
            bounds[head, 0], bounds[head, 1], used = used, end, end
    return count


@kernel
def _names_first(node: Ints, parent: Ints, one: int, other: int) -> bool:
    """Whether one label's route comes before another's of equal length, by node names from the source on."""
    first = False
    while one != other:
        if node[one] != node[other]:
            first = node[one] < node[other]
        one, other = parent[one], parent[other]
    return first
