"""A part of a log that is small enough to look at."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

import polars as pl

from bateia.core.errors import InputError, require_choice, require_seed
from bateia.core.spans import Span, parse_span
from bateia.network.formats.edges import MAX_EVENTS
from bateia.network.streams.batches import Batch
from bateia.network.streams.feed import Feed, Inputs
from bateia.network.streams.log import AFTER_ALL, BEFORE_ALL, Log
from bateia.network.streams.request import Nodes, node_ids
from bateia.network.streams.runs import joined
from bateia.network.streams.samplers import HeavyHitters, reservoir
from bateia.network.streams.selection import Filters, Selection

Method = Literal["reservoir", "forgetting", "heavy"]

DEFAULT_SIZE = 10_000


class Sample(NamedTuple):
    table: pl.DataFrame
    method: Method | None
    """None where all that passed the filters is kept."""
    feed: Feed
    events: int
    """How many were observed."""
    passed: int
    filters: list[str]
    """In words."""
    floor: int
    """The most events that a pair can have which heavy hitters have not counted."""
    notes: list[str]


def sample(
    log: Inputs,
    size: int | None = None,
    *,
    method: Method | None = None,
    half_life: Span | None = None,
    labels: str | Iterable[str] = (),
    top_labels: int | None = None,
    min_degree: int | None = None,
    max_degree: int | None = None,
    ego: Nodes = (),
    radius: int = 1,
    seed: int = 0,
    **options: Any,
) -> pl.DataFrame:
    """Some of a log's events in the order of time, as a table that `network.read` takes; or its heaviest pairs.

    Parameters
    ----------
    log
        A file, `-` for standard input, a frame, a list of those, or a network.
    size
        How many events or pairs: by default 10,000, or all that pass a filter if no method is given.
    method, half_life
        In a `reservoir` all events are equally likely. With `forgetting`, an event's weight halves with each
        `half_life` of age. `heavy` gives the pairs with most events, as `source, target, events, error`.
    labels, top_labels
        Keep the events with these labels, or with so many of the commonest.
    min_degree, max_degree
        Then keep those between nodes with so many distinct neighbours.
    ego, radius
        Then keep those among these nodes and all that are within so many hops of them, either way.
    **options
        Those of `network.read`. `start` and `end` filter by time.

    Examples
    --------
    >>> calls = pl.DataFrame({"from": ["a", "b", "a", "c"], "to": ["b", "c", "b", "d"], "time": [1, 2, 3, 4]})
    >>> sample(calls, ego="d").rows(), sample(calls, 1, method="heavy").rows()
    ([('c', 'd', 4)], [('a', 'b', 2, 0)])
    """
    options |= {"labels": labels, "top_labels": top_labels, "min_degree": min_degree, "max_degree": max_degree}
    return draw(log, size, method=method, half_life=half_life, seed=seed, ego=ego, radius=radius, **options).table


def draw(
    inputs: Inputs,
    size: int | None = None,
    *,
    method: Method | None = None,
    half_life: Span | None = None,
    seed: int = 0,
    **options: Any,
) -> Sample:
    filters = Filters(
        node_ids(options.pop("labels", ())),
        *(options.pop(name, None) for name in ("top_labels", "min_degree", "max_degree")),
        node_ids(options.pop("ego", ())),
        options.pop("radius", 1),
    )  # type: ignore[call-arg]
    observation = options.get("start"), options.get("end")
    is_filtered = bool(filters) or observation != (None, None)
    method = _method(method, half_life, seed, size, is_filtered)
    feed, log, words = Feed(options, needs_travel=method != "heavy"), Log(*observation), []
    passed = 0

    def passing() -> Iterator[Batch]:
        nonlocal passed
        for batch in batches:
            if len(batch.start):
                passed += len(batch.start)
                yield batch

    if filters:
        for batch in feed.all_batches(inputs):
            log.add(batch)
        feed.require_events(log)
        selection = Selection(log, filters)
        batches, words = map(log.batch_of, selection.rows()), selection.notes
    else:
        batches = map(log.observed, feed.all_batches(inputs))
    floor = 0
    if method == "heavy":
        hitters = HeavyHitters(size or DEFAULT_SIZE)
        for batch in passing():
            hitters.add(batch, directed=feed.directed)
        table, floor = hitters.table(directed=feed.directed) if passed else pl.DataFrame(), hitters.floor
    else:
        table = _table(reservoir(passing(), size or DEFAULT_SIZE, seed, half_life) if method else passing())
    if not passed:
        raise InputError(f"{feed.name} has no event {' and '.join(words) or 'between --start and --end'}.")
    return Sample(table, method, feed, log.count or passed, passed, words, floor, feed.notes(log))


def _method(
    method: Method | None, half_life: Span | None, seed: int, size: int | None, is_filtered: bool
) -> Method | None:
    require_seed(seed)
    if size is not None and not 1 <= size <= MAX_EVENTS:
        raise InputError(f"--size cannot be {size}. Give a number from 1 to {MAX_EVENTS:,}.")
    if half_life is not None:
        parse_span(half_life, "--half-life")
    if method is None and half_life is None:
        return None if is_filtered and size is None else "reservoir"
    require_choice(method := method or "forgetting", ("reservoir", "forgetting", "heavy"), "--method")
    if (method == "forgetting") != (half_life is not None):
        raise InputError(
            "--method forgetting goes with --half-life, the age at which an event weighs half, such as 1d."
        )
    return method


def _table(batches: Iterable[Batch]) -> pl.DataFrame:
    log = Log()
    for batch in batches:
        log.add(batch)
        if log.count > MAX_EVENTS:
            raise InputError(f"Over {MAX_EVENTS:,} events pass the filters. Give a --size, or narrow them.")
    if not log.count:
        return pl.DataFrame()
    rows, names = joined(list(log.slices(BEFORE_ALL, AFTER_ALL))), log.nodes.strings()
    columns = {
        "source": names.gather(rows.source),
        "target": names.gather(rows.target),
        "time": log.clock.times(rows.start),
    }
    if log.kind == "intervals":
        columns["end"] = log.clock.times(rows.last)
    elif log.kind == "travel":
        columns["duration"] = log.clock.durations(rows.last - rows.start)
    if rows.label is not None:
        columns["label"] = log.label_names().gather(rows.label)
    return pl.DataFrame(columns).sort("time", pl.exclude("time"))
