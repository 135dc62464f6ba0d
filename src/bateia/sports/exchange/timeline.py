"""Prices, spreads, volume and the overround over a market's life."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np
import polars as pl

from bateia.core.arrays import Floats
from bateia.sports.exchange.book import Runner
from bateia.sports.exchange.market import Market
from bateia.sports.exchange.rows import TIME
from bateia.sports.exchange.ticks import PRICES
from bateia.sports.margins import implied_probabilities

_LADDER = np.array(PRICES)


def places_of(prices: Floats) -> Floats:
    """Steps of the ladder above 1.01."""
    return np.asarray(np.interp(prices, _LADDER, np.arange(len(_LADDER))))


class Timeline:
    """Each change of a runner's best prices, last price or volume while its market was open, in order of time.

    Attributes
    ----------
    runners
        As they stood at the end. `runner` holds places in this list.
    stretch
        A number that grows at each break in trading: a suspension, the off, a removal, or a gap in the recording.
    restated
        Marks the rows that only repeat a runner's state after a break.
    """

    def __init__(self, market: Market) -> None:
        self.market = market
        book, state, is_open, stretch = market.empty_book(), None, False, 0
        rows: list[float] = []
        latest: dict[Runner, tuple[float, ...]] = {}
        places: dict[Runner, int] = {}
        self.volumes: dict[Runner, float] = {}
        """What was matched in all. Betfair clears the totals before it settles."""
        for time, change in zip(market.times, market.changes, strict=True):
            book.apply(time, change)
            broken = False
            if change.definition or change.img:
                definition = book.definition
                now = definition.status, definition.in_play, [runner.status for runner in book.runners.values()]
                broken, state, is_open = now != state or bool(change.img), now, definition.status == "OPEN"
                stretch += broken
            for runner in book.runners.values() if broken else book.changed:
                if runner.volume > 0.005:
                    self.volumes[runner] = runner.volume
                quote = runner.to_back.best or 0, runner.to_lay.best or 0, runner.last or 0, runner.volume
                restated = quote == latest.get(runner)
                if is_open and (broken or not restated):
                    latest[runner] = quote
                    place, active = places.setdefault(runner, len(places)), runner.status == "ACTIVE"
                    rows += time, place, stretch, book.definition.in_play, active, restated, *quote
        self.runners = [*places, *(runner for runner in book.runners.values() if runner not in places)]
        columns = np.array(rows, np.float64).reshape(-1, 10).T
        self.time, self.runner, self.stretch = columns[:3].astype(np.int64, order="C")
        self.in_play, self.active, self.restated = columns[3:6].astype(np.bool_, order="C")
        least = 1 if market.has_plain_odds else 0
        self.back, self.lay, self.last = np.where((columns[6:9] > least) & self.active, columns[6:9], math.nan)
        self.volume: Floats = columns[9].round(2)
        self.by_runner = np.argsort(self.runner, kind="stable")

    @cached_property
    def labels(self) -> list[str]:
        return [self.market.label(runner.key) for runner in self.runners]

    @cached_property
    def spread(self) -> Floats:
        """In ticks. Handicap and line markets have other ladders."""
        ticks = (places_of(self.lay) - places_of(self.back)).round()
        return ticks if self.market.has_plain_odds else np.full(len(ticks), math.nan)

    def total(self, values: Floats) -> Floats:
        """At each row, the sum over the runners of each one's latest value."""
        order = self.by_runner
        own = values[order]
        steps = np.empty(len(own))
        steps[order] = np.where(np.diff(self.runner[order], prepend=-1) > 0, own, np.diff(own, prepend=0))
        return steps.cumsum()

    def overround(self, prices: Floats) -> Floats:
        """At each row, the sum of the implied chances per winner, minus 1. NaN while a runner has no price."""
        winners = self.market.final.number_of_winners
        if not (winners and self.market.has_plain_odds):
            return np.full(len(prices), math.nan)
        missing = self.total((np.isnan(prices) & self.active).astype(np.float64))
        book = self.total(np.nan_to_num(implied_probabilities(prices)))
        return np.where(missing > 0.5, math.nan, book / winners - 1).round(10)

    def prices(self) -> pl.DataFrame:
        columns = {"back": self.back, "lay": self.lay, "spread": self.spread, "last": self.last, "volume": self.volume}
        frame = self._frame({"runner": pl.Series(self.labels, dtype=pl.String).gather(self.runner)} | columns)
        return frame.filter(self.active)

    def totals(self) -> pl.DataFrame:
        overrounds = {f"{name}_overround": self.overround(getattr(self, name)) for name in ("back", "lay", "last")}
        frame = self._frame({"volume": self.total(self.volume).round(2)} | overrounds)
        return frame.filter(np.diff(self.time, append=-1) != 0)

    def _frame(self, columns: Mapping[str, Floats | pl.Series]) -> pl.DataFrame:
        frame = pl.DataFrame({"time": self.time, "in_play": self.in_play, **columns}, nan_to_null=True)
        return frame.select(pl.lit(self.market.id).alias("market"), pl.col("time").cast(TIME), pl.exclude("time"))


def prices(market: Market) -> pl.DataFrame:
    """A row for each change of a runner's best `back` and `lay` price, `last` traded price or `volume` so far."""
    return Timeline(market).prices()


def totals(market: Market) -> pl.DataFrame:
    """The market's volume so far, and its overround at the back, lay and last traded prices, at each change."""
    return Timeline(market).totals()
