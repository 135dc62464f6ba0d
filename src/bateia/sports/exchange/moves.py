"""Moves of price or volume that stand far above those just before and after them."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from bateia.core.arrays import Floats, Ints
from bateia.sports.exchange.formats.reading import Paths, as_markets
from bateia.sports.exchange.market import Market
from bateia.sports.exchange.rows import TIME, Rows
from bateia.sports.exchange.timeline import Timeline, places_of

WINDOWS_MS = (2000, 10_000, 60_000, 600_000)
PRICE_TIMES = 4
VOLUME_TIMES = 10

SCHEMA = {"market": pl.String, "runner": pl.String, "kind": pl.String, "start": TIME, "end": TIME}
SCHEMA |= {"in_play": pl.Boolean} | dict.fromkeys(("before", "after", "size", "usual", "times"), pl.Float64)

_NEIGHBOURS = 20
_FEWEST_NEIGHBOURS = 10
_USUAL = 0.9
# Moves too small to matter: in ticks, in implied chance, in pounds, and as a share of what the market matched.
_FEWEST_TICKS = 5
_LEAST_CHANCE = 0.02
_LEAST_VOLUME = 200
_LEAST_SHARE = 0.02


class Move(NamedTuple):
    market: str
    runner: str
    kind: str
    start: int
    end: int
    in_play: bool
    before: float | None
    after: float | None
    size: float
    usual: float
    times: float


class Scan(NamedTuple):
    moves: list[Move]
    windows: int
    """How many windows had enough neighbours to be judged."""


def unusual_moves(markets: Paths | Market | Iterable[Market]) -> pl.DataFrame:
    """Windows of 2 seconds to 10 minutes in which a runner's price or volume did something unusual.

    A window's `size` is the ticks that the price moved beyond the spread, or the amount matched. The `usual` size
    is the 90th percentile of the 20 windows with any change on each side. A price move is unusual at 4 `times`
    that, and volume at 10. No window spans a suspension, the off or a removal. Those before the off come first.
    """
    rows = Rows(SCHEMA)
    for market in as_markets(markets):
        rows.extend(scan(Timeline(market)).moves)
    return ranked(rows)


def ranked(rows: Rows) -> pl.DataFrame:
    return rows.frame().sort(pl.col("in_play"), -pl.col("times"), maintain_order=True)


def scan(timeline: Timeline) -> Scan:
    rows = timeline.by_runner[(timeline.active & ~timeline.restated)[timeline.by_runner]]
    if not timeline.market.has_plain_odds or len(rows) <= _FEWEST_NEIGHBOURS:
        return Scan([], 0)
    first, last, series = _windows(timeline, rows)
    ladders = timeline.market.depth != "none"
    low, high = (timeline.back, timeline.lay) if ladders else (timeline.last, timeline.last)
    price = np.sqrt(low * high)
    low, high = places_of(low), places_of(high)
    # A thin market's best prices flicker, so only the gap between the old spread and the new one counts.
    ticks = np.nan_to_num(np.fmax(low[last] - high[first], low[first] - high[last]) + ladders).clip(0).round()
    usual_ticks = np.maximum(_usual(ticks, series), 1)
    chance = np.abs(1 / price[last] - 1 / price[first])
    flagged = (ticks >= np.maximum(PRICE_TIMES * usual_ticks, _FEWEST_TICKS)) & (chance >= _LEAST_CHANCE)
    kinds = [("price", ticks, usual_ticks, flagged)]
    if timeline.volumes:
        amount = (timeline.volume[last] - timeline.volume[first]).clip(0).round(2)
        usual = np.maximum(_usual(amount, series), 1)
        total = timeline.total(timeline.volume)
        before_off = total[~timeline.in_play].max(initial=0)
        least = _LEAST_SHARE * np.where(timeline.in_play[last], total.max() - before_off, before_off)
        kinds.append(("volume", amount, usual, amount >= np.maximum(VOLUME_TIMES * usual, least.clip(_LEAST_VOLUME))))

    def described(kind: str, window: np.intp, size: float, usual: float) -> Move:
        start, end = first[window], last[window]
        quotes: list[Any] = [None if np.isnan(p) else round(float(p), 2) for p in (price[start], price[end])]
        when = int(timeline.time[start]), int(timeline.time[end]), bool(timeline.in_play[end])
        label = timeline.labels[timeline.runner[end]]
        return Move(timeline.market.id, label, kind, *when, quotes[0], quotes[1], size, usual, round(size / usual, 1))

    found = (described(k, w, float(sizes[w]), float(us[w])) for k, sizes, us, on in kinds for w in np.flatnonzero(on))
    return Scan(list(_strongest(found)), int(np.isfinite(usual_ticks).sum()))


def _windows(timeline: Timeline, rows: Ints) -> tuple[Ints, Ints, Ints]:
    """The rows before and at the end of each window with a change, and the series in which it has its neighbours."""
    runner, in_play = timeline.runner[rows], timeline.in_play[rows]
    opens = (np.diff(runner, prepend=-1) != 0) | (np.diff(timeline.stretch[rows], prepend=-1) != 0)
    parts = []
    for scale, length in enumerate(WINDOWS_MS):
        ends = np.diff(timeline.time[rows] // length, append=-1) != 0
        marks = np.flatnonzero(opens | ends | np.roll(opens, -1))
        inside = ~opens[marks[1:]]
        first, last = marks[:-1][inside], marks[1:][inside]
        parts.append((rows[first], rows[last], (runner[last] * 2 + in_play[last]) * len(WINDOWS_MS) + scale))
    first, last, series = map(np.concatenate, zip(*parts, strict=True))
    return first, last, series


def _usual(sizes: Floats, series: Ints) -> Floats:
    """A percentile of each window's neighbours, without the two that a move may spill into. NaN with too few."""
    if not len(sizes):
        return sizes
    # Each series is laid out with a gap around it, so that one pass serves them all.
    places = np.arange(len(sizes)) + _NEIGHBOURS * (np.diff(series, prepend=-1) != 0).cumsum()
    padded = np.full(places[-1] + _NEIGHBOURS + 1, np.inf, np.float32)
    padded[places] = sizes
    around = sliding_window_view(padded, 2 * _NEIGHBOURS + 1)[places - _NEIGHBOURS]
    around[:, _NEIGHBOURS - 1 : _NEIGHBOURS + 2] = np.inf
    around.sort(axis=1)
    counts = np.isfinite(around).sum(axis=1)
    usual = around[np.arange(len(sizes)), np.ceil(_USUAL * (counts - 1)).astype(np.int64)].astype(np.float64)
    return np.where(counts >= _FEWEST_NEIGHBOURS, usual.round(2), np.nan)


def _strongest(moves: Iterable[Move]) -> Iterator[Move]:
    """One move of each run that overlap or touch, since windows of several lengths see the same."""
    run: list[Move] = []
    end = 0
    for move in sorted(moves):
        if run and (move[:3] != run[0][:3] or move.start > end):
            yield max(run, key=lambda each: each.times)
            run = []
        end = max(end, move.end) if run else move.end
        run.append(move)
    if run:
        yield max(run, key=lambda each: each.times)
