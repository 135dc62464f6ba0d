"""The windows of a whole log, in whatever order its events are."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bateia.core import cluster
from bateia.core.chunks import map_chunks, thread_count
from bateia.core.errors import InputError
from bateia.core.spans import Span
from bateia.network.streams.feed import Inputs
from bateia.network.streams.frames import Frames, Grid
from bateia.network.streams.lazy import Lazy
from bateia.network.streams.log import BEFORE_ALL
from bateia.network.streams.request import Nodes, Request, Tables
from bateia.network.streams.runs import MARK_ROWS, Rows
from bateia.network.streams.tally import Counting, Tally

_FEWEST_EVENTS_PER_LANE = 200_000
_FEWEST_TASKS, _EVENTS_PER_TASK = 16, 2_000_000
# What the threads' counts may take together, at so much for each event of a window and for each node.
_LANES_BYTES, _EVENT_BYTES, _NODE_BYTES = 2_500_000_000, 64, 16


class Evolution(NamedTuple):
    request: Request
    grid: Grid
    frames: Frames
    tables: Tables


def windows(
    log: Inputs,
    every: Span,
    *,
    width: Span | None = None,
    landmark: bool = False,
    measures: str | Iterable[str] | None = None,
    top: int = 3,
    watch: Nodes = (),
    **options: Any,
) -> pl.DataFrame:
    """A row for each window of a log, which is read once, in any order, and never held whole in memory.

    The columns are `start, end, nodes, edges, events, new_nodes, lost_nodes, mean_degree, components,
    max_degree, top_nodes`, then those asked for. `network.findings.windows` gives further tables.

    Parameters
    ----------
    log
        A file, `-` for standard input, a frame, a list of those, or a network.
    every, width, landmark
        The time from one window to the next, and their length if that differs. Landmark windows all reach back
        to the start.
    measures
        Any of `clustering`, `modularity`, `density` and `largest_component`; those of `network.centrality`;
        and `static_closeness`, `static_betweenness`, `static_pagerank` and `core`. A measure of nodes gives
        their mean, and the leaders in `top_MEASURE`.
    top
        How many leading nodes and labels to list.
    watch
        Nodes that get columns of their own, such as `degree_of_NODE`.
    **options
        Those of `network.read` and `network.centrality`, and the `seed` of modularity.

    Examples
    --------
    >>> calls = pl.DataFrame({"from": ["a", "b", "a", "a"], "to": ["b", "c", "b", "b"], "time": [12, 3, 1, 15]})
    >>> windows(calls, 10).select("start", "end", "nodes", "edges", "events", "lost_nodes").rows()
    [(0, 10, 3, 2, 2, 0), (10, 20, 2, 1, 2, 1)]
    """
    request = Request(every, width=width, landmark=landmark, measures=measures, top=top, watch=watch, **options)
    return evolution(log, request).tables.windows


def evolution(inputs: Inputs, request: Request) -> Evolution:
    log, feed = request.log, request.feed
    checked = 0
    for batch in feed.all_batches(inputs):
        if log.add(batch) and log.last - log.first >= checked:  # Too many windows are refused without reading on.
            Grid(request.framing, log.clock, log.first).count(log.clock, log.last)
            checked = (log.last - log.first) * 9 // 8
    feed.require_events(log)
    if request.framing.has_unit and not log.clock.has_unit:
        _take_as_seconds(request)
    grid = Grid(request.framing, log.clock, log.first)
    frames = grid.frames(log.clock, range(grid.count(log.clock, log.last)))
    watched = log.nodes.known(request.watched, "--watch")
    log.nodes.finish()
    lanes = _lanes(request, frames)
    is_remote = cluster.current.get() is not None and len(lanes) > 1

    def lane(index: int) -> _Lane:
        # The window before is counted too, for the new and the lost nodes.
        rows = slice(max(0, lanes[index].start - 1), lanes[index].stop)
        own = Frames(frames.starts[rows], frames.ends[rows], frames.table.clear())
        low = BEFORE_ALL if log.kind == "intervals" else int(own.starts[0])
        pieces = log.in_order(low, int(own.ends[-1]), own.ends)
        return _Lane(own, lanes[index].start - rows.start, list(pieces) if is_remote else pieces)

    work = (cluster.Portable if is_remote else partial)(_count, request.counting(grid, watched))
    counts = pl.concat(list(map_chunks(work, Lazy(lane, len(lanes)), "Counting windows")))
    if topics := request.topics():
        topics.add(log.slices(), frames)
    return Evolution(request, grid, frames, request.tables(frames, 0, counts, topics))


def _take_as_seconds(request: Request) -> None:
    """Plain numbers beside a span such as 1d. Days or years, taken as seconds, would all fall in one window."""
    log = request.log
    if log.last - log.first < log.clock.span_ticks(request.framing.every or 1, "--every"):
        raise InputError(
            f"The times of {request.feed.name} are plain numbers, which as seconds span less than --every. Give their "
            "--time-unit; for spreadsheet dates, --time-unit d --origin 1899-12-30."
        )
    log.clock = replace(log.clock, has_unit=True)
    request.feed.take_notes(["Times are taken as seconds. See --time-unit, and --origin to give them a date."])


class _Lane(NamedTuple):
    frames: Frames
    skipped: int
    pieces: Iterable[Rows]


def _count(counting: Counting, lane: _Lane) -> pl.DataFrame:
    tally, windows = Tally(counting), len(lane.frames.starts)
    tally.add(lane.pieces, lane.frames, windows - 1)
    return tally.table(range(lane.skipped, windows))


def _lanes(request: Request, frames: Frames) -> list[range]:
    """Stretches of windows with about as many events each, for a thread or a task each, where they overlap little."""
    log, marks = request.log, request.log.marks()
    heaviest = MARK_ROWS * int((np.searchsorted(marks, frames.ends) - np.searchsorted(marks, frames.starts)).max() + 1)
    affordable = _LANES_BYTES // (_EVENT_BYTES * heaviest + _NODE_BYTES * log.nodes.count)
    count = min(thread_count(), affordable, log.count // max(_FEWEST_EVENTS_PER_LANE, 2 * heaviest))
    if cluster.current.get():
        count = min(log.count // (2 * heaviest), max(_FEWEST_TASKS, log.count // _EVENTS_PER_TASK))
    if count < 2 or log.kind == "intervals":
        return [range(len(frames.starts))]
    # Every lane but the first begins by filling a window.
    filling = heaviest // MARK_ROWS
    shares = filling + np.arange(1, count) * (len(marks) - filling) // count
    cuts = np.unique(np.r_[0, np.searchsorted(frames.ends, marks[shares]), len(frames.starts)])
    return [range(*bounds) for bounds in pairwise(cuts.tolist())]
