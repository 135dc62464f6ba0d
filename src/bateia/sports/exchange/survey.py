"""What each market and each runner comes to, in a row."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from bateia.core.arrays import Bools, Floats
from bateia.sports.exchange.rows import TIME
from bateia.sports.exchange.timeline import Timeline

RUNNERS: dict[str, Any] = dict.fromkeys(("market", "runner", "result"), pl.String)
RUNNERS |= dict.fromkeys(("first", "at_off", "starting_price", "spread", "volume"), pl.Float64) | {"id": pl.Int64}
MARKETS: dict[str, Any] = {"market": pl.String, "name": pl.String, "start": TIME, "winner": pl.String}
MARKETS |= {"runners": pl.Int64, "removed": pl.Int64, "updates": pl.Int64, "suspensions": pl.Int64}
MARKETS |= dict.fromkeys(("volume", "volume_in_play", "overround"), pl.Float64) | {"ladders": pl.String}


def runner_rows(timeline: Timeline) -> Iterator[tuple[Any, ...]]:
    """`first` and `at_off` are traded prices, and `spread` is the one at the off."""
    before_off, traded = ~timeline.in_play & timeline.active, np.isfinite(timeline.last)
    first = _per_runner(timeline, timeline.last, traded, step=-1)
    at_off, spread = (_per_runner(timeline, values, before_off) for values in (timeline.last, timeline.spread))
    for runner, label, *prices, ticks in zip(timeline.runners, timeline.labels, first, at_off, spread, strict=True):
        volume = round(timeline.volumes.get(runner, 0), 2) if timeline.volumes else None
        if runner.status == "REMOVED":
            prices[1] = ticks = None
        result = None if runner.status == "ACTIVE" else runner.status.lower()
        yield timeline.market.id, label, result, *prices, runner.starting_price, ticks, volume, runner.id


def market_row(timeline: Timeline) -> tuple[Any, ...]:
    """The overround is that at the off: of the best back prices, or without ladders of the last traded ones."""
    market, statuses = timeline.market, [runner.status for runner in timeline.runners]
    winners = ", ".join(label for label, status in zip(timeline.labels, statuses, strict=True) if status == "WINNER")
    states = [definition.status for definition in market.definitions]
    suspensions = sum(pair == ("OPEN", "SUSPENDED") for pair in pairwise(states))
    volume = round(sum(timeline.volumes.values()), 2) if timeline.volumes else None
    in_play, overround = volume, None
    for off in np.flatnonzero(~timeline.in_play)[-1:]:
        overround = _or_none(timeline.overround(timeline.last if market.depth == "none" else timeline.back)[off])
        if volume is not None:
            in_play = round(volume - timeline.total(timeline.volume)[off], 2) if timeline.in_play.any() else 0.0
    counts = len(statuses), statuses.count("REMOVED"), len(market.times), suspensions
    return market.id, market.name, market.start, winners or None, *counts, volume, in_play, overround, market.depth


def _per_runner(timeline: Timeline, values: Floats, among: Bools, step: int = 1) -> list[float | None]:
    """Each runner's last value among some rows, or with a step of -1 its first."""
    found = dict(zip(timeline.runner[among][::step].tolist(), values[among][::step].tolist(), strict=True))
    return [_or_none(found.get(place, math.nan)) for place in range(len(timeline.runners))]


def _or_none(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
