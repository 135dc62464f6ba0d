"""Three-edge temporal motifs, beside their counts in time-shuffled networks."""

import math
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Ints
from bateia.core.chunks import map_chunks
from bateia.core.errors import InputError
from bateia.core.spans import Span
from bateia.network.dynamics import timelines
from bateia.network.dynamics.shuffling import require_shuffles, shuffled_order
from bateia.network.dynamics.timelines import PAIR, SHAPE, TRIANGLE, Links, Timelines
from bateia.network.ordering import numbered, stable_order
from bateia.network.temporal import TemporalNetwork

_TYPICAL_GAPS = 10
_EVENTS_PER_CHUNK = 20_000
_MOST_CHUNKS = 200
_SIDES = ((0, 1), (0, 2), (1, 2))

Edges = list[tuple[int, int]]


class Census(NamedTuple):
    table: pl.DataFrame
    span: int
    """In ticks."""


def motifs(net: TemporalNetwork, within: Span | None = None, *, shuffles: int = 20, seed: int = 0) -> pl.DataFrame:
    """How often each sequence of three edges on two or three nodes occurs, from first to last `within` a span.

    These are the 36 motifs of Paranjape, Benson and Leskovec (WSDM 2017), or 5 if the network is undirected.
    The three times must differ, so the order of rows does not matter. By default the span is ten times the
    median gap between a node's successive events.

    The columns are `motif, shape, count` and, unless `shuffles` is 0, the `shuffled_mean` and `shuffled_sd`
    over that many time-shuffled networks, the `ratio` to that mean, and the `z` score.

    Examples
    --------
    >>> frame = pl.DataFrame({"from": ["x", "y", "z"], "to": ["y", "z", "x"], "time": [1, 3, 4]})
    >>> motifs(TemporalNetwork.from_frame(frame), within=3, shuffles=0).row(0)
    ('a→b b→c c→a', 'triangle', 1)
    """
    return census(net, within, shuffles, seed).table


def census(net: TemporalNetwork, within: Span | None, shuffles: int, seed: int) -> Census:
    require_shuffles(shuffles, seed)
    events = net.events._replace(end=net.events.start)
    source, target, times, _ = events.where((events.source != events.target) & ~events.repeats())
    links, codes = _links(source, target, net.node_count)
    ticks = _usual_span(links, times, codes) if within is None else net.clock.span_ticks(within, "--within")
    span = min(math.floor(ticks), int(net.events.start[-1]))
    _require_countable(links, times, span)
    labels, weights = _classes(net.directed)
    chunks = _chunks(links)

    def count(shuffle: int) -> Ints:
        lines = _timelines(links, times, codes[shuffled_order(len(codes), seed, shuffle)], span)

        def count_some(nodes: tuple[int, int]) -> Ints:
            counts = np.zeros(SHAPE, np.int64)
            timelines.count_from(lines, links, span, *nodes, counts)
            return counts

        return np.asarray(weights @ np.sum(list(map_chunks(count_some, chunks, "Motifs")), axis=0).ravel())

    real, *nulls = map_chunks(count, range(1 + shuffles), "Motifs") if shuffles else [count(0)]
    table = labels.with_columns(count=real)
    if nulls:
        spread = pl.Series(np.std(nulls, axis=0, ddof=1)) if shuffles > 1 else pl.lit(None, pl.Float64)
        mean, deviation = pl.col("shuffled_mean"), pl.col("shuffled_sd")
        table = table.with_columns(shuffled_mean=np.mean(nulls, axis=0), shuffled_sd=spread).with_columns(
            ratio=pl.col("count") / mean.replace(0, None), z=(pl.col("count") - mean) / deviation.replace(0, None)
        )
    return Census(table.sort("count", descending=True, maintain_order=True), math.floor(ticks))


def _links(source: Ints, target: Ints, nodes: int) -> tuple[Links, Ints]:
    """The links, and for each event twice its link plus its direction."""
    keys = np.minimum(source, target).astype(np.int64) * nodes + np.maximum(source, target)
    keys, link = numbered(keys)
    ends = np.stack(np.divmod(keys, nodes))
    rank = np.empty(nodes, np.int64)
    rank[np.argsort(np.bincount(ends.ravel(), minlength=nodes))] = np.arange(nodes)
    low, high = rank[ends].min(axis=0), rank[ends].max(axis=0)
    order = stable_order(low * nodes + high)
    place = np.empty(len(order), np.int64)
    place[order] = np.arange(len(order))
    low, high, link = low[order], high[order], place[link]
    sizes = np.bincount(link, minlength=len(order))
    busy = np.bincount(low, sizes, nodes) + np.bincount(high, sizes, nodes)
    offsets = np.cumsum(np.r_[0, sizes, busy.astype(np.int64)])
    links = Links(low, high, np.searchsorted(low, np.arange(nodes + 1)), offsets)
    return links, 2 * link + (rank[source] < rank[target])


def _timelines(links: Links, times: Ints, codes: Ints, span: int) -> Timelines:
    entries = links.offsets[-1]
    lines = Timelines(np.empty(entries, np.int64), np.zeros(entries + 1, np.int32), np.zeros_like(links.low))
    timelines.fill(lines, links, times, codes, span)
    return lines


def _chunks(links: Links) -> list[tuple[int, int]]:
    """Ranges of nodes with about as many events on their links up."""
    before = links.offsets[links.first]
    cuts = np.searchsorted(before, np.linspace(0, before[-1], 2 + min(_MOST_CHUNKS, before[-1] // _EVENTS_PER_CHUNK)))
    return list(zip(cuts[:-1].tolist(), cuts[1:].tolist(), strict=True))


def _usual_span(links: Links, times: Ints, codes: Ints) -> int:
    starts = links.offsets[len(links.low) :]
    gaps = np.diff(_timelines(links, times, codes, 0).time, prepend=0)
    gaps[starts[starts < len(gaps)]] = 0
    gaps = gaps[starts[0] :]
    return math.ceil(_TYPICAL_GAPS * np.median(gaps[gaps > 0])) if gaps.any() else 1


def _require_countable(links: Links, times: Ints, span: int) -> None:
    """Partial sums may wrap around, which does no harm so long as the totals fit in 64 bits."""
    if len(times) * (2 * float(np.diff(links.offsets).max())) ** 2 < 2**63:
        return
    followers = np.searchsorted(times, times + span, "right") - np.arange(len(times))
    if np.sum(np.minimum(followers, 2 * np.diff(links.offsets).max()).astype(float) ** 2) >= 2**63:
        raise InputError("So many events fall within one span that the counts could pass 10^18. Lower --within.")


@cache
def _classes(directed: bool) -> tuple[pl.DataFrame, Ints]:
    """The motifs, and the weight in each of every raw count."""
    terms: list[tuple[str, str, int, int]] = []
    for raw, (kind, place, *ups) in enumerate(product(*map(range, SHAPE))):
        if kind == PAIR:
            # Every triple on one link is found thrice as a pair, and each time among the stars of both ends too.
            if place == timelines.AFTER:
                terms.append((_name([(0, 1)] * 3, ups, place, directed), "pair", raw, 1))
            terms.append((_name([(0, 1), (0, 1), (0, 2)], ups, place, directed), "star", raw, -1))
            terms.append((_name([(0, 1), (0, 1), (2, 1)], ups, place, directed), "star", raw, -1))
        elif kind < TRIANGLE:
            terms.append((_name([(0, 1), (0, 1), (kind - 1, 2)], ups, place, directed), "star", raw, 1))
        else:
            third, swapped = divmod(kind - TRIANGLE, 2)
            sides = sorted(set(_SIDES) - {_SIDES[third]}, reverse=bool(swapped))
            terms.append((_name([*sides, _SIDES[third]], ups, place, directed), "triangle", raw, 1))
    shapes = dict(sorted({term[:2] for term in terms}))
    rows = {name: row for row, name in enumerate(shapes)}
    weights = np.zeros((len(shapes), math.prod(SHAPE)), np.int64)
    for name, _, raw, weight in terms:
        weights[rows[name], raw] += weight
    return pl.DataFrame({"motif": list(shapes), "shape": list(shapes.values())}), weights


def _name(links: Edges, ups: list[int], place: int, directed: bool) -> str:
    """The edges of x, y and the third in order of time, with the nodes lettered as they first appear."""
    edges = [link if up else link[::-1] for link, up in zip(links, ups, strict=True)]
    edges.insert(place, edges.pop())
    (a, b), names = edges[0], []
    for letters in [{a: "a", b: "b"}] if directed else [{a: "a", b: "b"}, {a: "b", b: "a"}]:
        ends = [[letters.get(node, "c") for node in edge] for edge in edges]
        names.append(" ".join("→".join(pair) if directed else "–".join(sorted(pair)) for pair in ends))
    return min(names)
