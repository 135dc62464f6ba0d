"""Communities from window to window: which are the same, and which are born, grow, split, merge or go."""

from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Ints
from bateia.core.chunks import map_chunks
from bateia.core.errors import InputError, quoted, require_choice, require_seed
from bateia.core.spans import Span
from bateia.network.clock import Moment
from bateia.network.dynamics.partitions import Method, partition
from bateia.network.streams.frames import Framing, frames_of
from bateia.network.temporal import TemporalNetwork

MAX_WINDOWS = 20_000
_NOTABLE_CHANGE = 1.2
_EVENTS = {"window": pl.Int64, "community": pl.Int64, "size": pl.Int64, "event": pl.String, "related": pl.String}


class History(NamedTuple):
    """Tables whose rows are keyed by the number of their `window`."""

    windows: pl.DataFrame
    members: pl.DataFrame
    events: pl.DataFrame
    flows: pl.DataFrame
    """The `nodes` that pass from the community `before`, in the last window that had events, to `after`."""

    def dated(self, frame: pl.DataFrame) -> pl.DataFrame:
        return self.windows.select("start", "end")[frame["window"]].hstack(frame.drop("window"))


def communities(
    net: TemporalNetwork, every: Span | None = None, *, per: Literal["node", "community"] = "node", **options: Any
) -> pl.DataFrame:
    """Each node's community in each window, as `start, end, node, community`. A community keeps its number.

    With `per="community"` the columns are `start, end, community, size, event, related`. The event is one of
    `present` (in the first window), `born`, `continued`, `grown`, `shrunk`, `split`, `merged`, `regrouped`
    (both), `gone` and `returned`; `related` numbers the communities that a split or a merger came from.

    Parameters
    ----------
    every, width, landmark, start, end
        The windows, as in `network.windows`.
    method, resolution, seed
        `leiden` (Traag, Waltman and van Eck, 2019) or `louvain`, on the undirected pairs weighted by their
        events. A resolution above 1 gives smaller communities.
    min_size
        The nodes of a smaller group have no community. By default 3.
    overlap
        Communities of successive windows are related if they share more than this much of the smaller one.
        By default a half.

    Examples
    --------
    >>> frame = pl.DataFrame({"from": list("abcxyz"), "to": list("bcayzx"), "time": [0, 1, 2, 10, 11, 12]})
    >>> communities(TemporalNetwork.from_frame(frame), 10, per="community").drop("related").rows()
    [(0, 10, 1, 3, 'present'), (10, 20, 1, 0, 'gone'), (10, 20, 2, 3, 'born')]
    """
    require_choice(per, ("node", "community"), "--per")
    history = track(net, every, **options)
    return history.dated(history.members if per == "node" else history.events)


def track(
    net: TemporalNetwork,
    every: Span | None,
    *,
    width: Span | None = None,
    landmark: bool = False,
    start: Moment | None = None,
    end: Moment | None = None,
    method: Method = "leiden",
    resolution: float = 1.0,
    min_size: int = 3,
    overlap: float = 0.5,
    seed: int = 0,
) -> History:
    _check(method, resolution, min_size, overlap, seed)
    frames = frames_of(net, Framing(every, width, landmark, start, end))
    count = len(frames.starts)
    if count > MAX_WINDOWS:
        raise InputError(f"--every {quoted(every)} makes {count:,} windows. Communities take {MAX_WINDOWS:,} at most.")
    tracker, members = _Tracker(net.node_count, overlap), []
    summary: list[tuple[int, int, float | None]] = []
    bounds = list(zip(frames.starts, frames.ends, strict=True))
    partitions = map_chunks(lambda ticks: partition(net, *ticks, method, resolution, seed), bounds, "Communities")
    for window, found in enumerate(partitions):
        if found is None:
            summary.append((0, 0, None))
            continue
        sizes = np.bincount(found.part)
        sizes = sizes[sizes >= min_size]
        inside = found.part < len(sizes)
        numbers = np.zeros(len(found.nodes), np.int64)
        numbers[inside] = tracker.advance(window, found.nodes[inside], found.part[inside], sizes)
        members.append(np.stack([np.full(len(numbers), window), found.nodes, numbers]))
        summary.append((len(found.nodes), len(sizes), found.modularity))
    if not members:
        raise InputError(f"No window holds an event between two nodes of {net.name}.")
    window_of, nodes, numbers = np.hstack(members)
    schema = {"nodes": pl.Int64, "communities": pl.Int64, "modularity": pl.Float64}
    return History(
        frames.table.hstack(pl.DataFrame(summary, schema, orient="row")),
        pl.DataFrame(
            {"window": window_of, "node": net.nodes["node"][nodes], "community": pl.Series(numbers).replace(0, None)}
        ),
        pl.DataFrame(tracker.events, _EVENTS, orient="row").sort("window", "community"),
        pl.DataFrame(np.hstack(tracker.flows).T, ["window", "before", "after", "nodes"], orient="row"),
    )


def _check(method: str, resolution: float, min_size: int, overlap: float, seed: int) -> None:
    require_seed(seed)
    require_choice(method, ("leiden", "louvain"), "--method")
    if not 0 < resolution < np.inf:
        raise InputError(f"--resolution cannot be {resolution}. Give a number above 0.")
    if min_size < 1:
        raise InputError(f"--min-size cannot be {min_size}. Give a whole number from 1.")
    if not 0 <= overlap < 1:
        raise InputError(f"--overlap cannot be {overlap}. Give a share from 0 to under 1.")


class _Tracker:
    """Numbers the communities of each window from 1, given those before."""

    def __init__(self, nodes: int, overlap: float) -> None:
        self.overlap = overlap
        self.last_community, self.last_window = np.zeros(nodes, np.int64), np.full(nodes, -1)
        self.last_gone = np.zeros(nodes, np.int64)
        self.members = self.last_gone[:0]
        self.window: int | None = None
        self.alive: dict[int, int] = {}
        self.gone: dict[int, int] = {}
        self.numbered = 0
        self.events: list[tuple[int, int, int, str, str | None]] = []
        self.flows: list[Ints] = []

    def advance(self, window: int, nodes: Ints, part: Ints, sizes: Ints) -> Ints:
        """The lasting number of each node's community."""
        earlier, stayed = self.last_community[nodes], self.last_window[nodes] == self.window
        flows = _shared(earlier[stayed], part[stayed], len(sizes))
        parents: list[list[int]] = [[] for _ in sizes]
        children, numbers = dict.fromkeys(self.alive, 0), [0] * len(sizes)
        heirless = set(self.alive)
        old_sizes = np.array([self.alive[old] for old in flows[0].tolist()], np.int64)
        is_related = flows[2] > self.overlap * np.minimum(old_sizes, sizes[flows[1]])
        # A number passes to the successor that is most like its community.
        order = np.argsort(-flows[2] / (old_sizes + sizes[flows[1]]), kind="stable")
        for old, new, _ in flows.T[order[is_related[order]]].tolist():
            parents[new].append(old)
            children[old] += 1
            if old in heirless and not numbers[new]:
                numbers[new] = old
                heirless.remove(old)
        former = _shared(self.last_gone[nodes], part, len(sizes))
        for old, new, shared in former.T[former[2] > self.overlap * sizes[former[1]]].tolist():
            is_back = old in self.gone and shared > self.overlap * self.gone[old]
            if is_back and not parents[new] and not numbers[new]:
                numbers[new] = old
                del self.gone[old]
        for new, size in enumerate(sizes.tolist()):
            event = self._event(size, numbers[new], parents[new], children)
            if not numbers[new]:
                numbers[new] = self.numbered = self.numbered + 1
            related = " + ".join(map(str, sorted(parents[new]))) if event in ("split", "merged", "regrouped") else None
            self.events.append((window, numbers[new], size, event, related))
        gone = {old: self.alive[old] for old, count in children.items() if not count}
        self.events += [(window, old, 0, "gone", None) for old in gone]
        self.gone |= gone
        leavers = self.members[np.isin(self.last_community[self.members], list(gone))]
        self.last_gone[leavers] = self.last_community[leavers]
        lasting = np.array(numbers, np.int64)
        self.flows.append(np.stack([np.full(flows.shape[1], window), flows[0], lasting[flows[1]], flows[2]]))
        self.alive, self.members, self.window = dict(zip(numbers, sizes.tolist(), strict=True)), nodes, window
        self.last_community[nodes], self.last_window[nodes] = lasting[part], window
        return np.asarray(lasting[part])

    def _event(self, size: int, number: int, parents: list[int], children: dict[int, int]) -> str:
        if not parents:
            return "present" if self.window is None else "returned" if number else "born"
        is_piece = any(children[old] > 1 for old in parents)
        if len(parents) > 1:
            return "regrouped" if is_piece else "merged"
        change = size / self.alive[parents[0]]
        if is_piece:
            return "split"
        return "grown" if change >= _NOTABLE_CHANGE else "shrunk" if 1 / change >= _NOTABLE_CHANGE else "continued"


def _shared(old: Ints, new: Ints, count: int) -> Ints:
    """Three rows: each old and new community that have nodes in common, and how many."""
    keys, shared = np.unique(old * count + new, return_counts=True)
    return np.stack([*np.divmod(keys, max(1, count)), shared])
