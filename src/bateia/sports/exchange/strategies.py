"""Four classic ways to trade, as simple examples of their kinds. Each is called with a `Desk` at every update."""

import math
from collections import deque
from dataclasses import dataclass
from typing import ClassVar

from bateia.core.errors import InputError
from bateia.core.spans import Span, parse_span
from bateia.sports import checks, wagers
from bateia.sports.exchange.book import Runner
from bateia.sports.exchange.desk import Desk
from bateia.sports.exchange.orders import Order
from bateia.sports.exchange.ticks import PRICES, shifted, ticks_between


@dataclass(kw_only=True)
class _Trader:
    """
    Parameters
    ----------
    stake
        The stake of a trade, or of all the bets of a book.
    begin
        How long before the scheduled start it begins.
    hedge_out
        How long before the scheduled start it stops and hedges what is open.
    stop_loss
        It hedges when the price has moved so many ticks against it.
    """

    needs_ladders: ClassVar[bool] = True

    stake: float = 10
    begin: Span = "10m"
    hedge_out: Span | None = "10s"
    stop_loss: int | None = None

    def __post_init__(self) -> None:
        checks.money(self.stake, "--stake", least=1)
        if self.stop_loss is not None:
            checks.within(self.stop_loss, 1, len(PRICES), "--stop-loss")
        self._begin = float(parse_span(self.begin, "--begin"))
        self._end = -math.inf if self.hedge_out is None else float(parse_span(self.hedge_out, "--hedge-out"))
        if self._end >= self._begin:
            raise InputError(
                f"{type(self).__name__} would hedge out {self.hedge_out} before the start, but begins only "
                f"{self.begin} before it. Give a longer --begin or a shorter --hedge-out."
            )

    def _is_late(self, market: Desk) -> bool:
        return market.in_play or market.seconds_to_start <= self._end

    def _is_stopped(self, market: Desk, runner: Runner) -> bool:
        position = market.position(runner)
        now = runner.to_lay.best if position.side == "back" else runner.to_back.best
        if not (self.stop_loss and position.price and now):
            return False
        return ticks_between(position.price, now) * (1 if position.side == "back" else -1) >= self.stop_loss


@dataclass(kw_only=True)
class _RoundTrips(_Trader):
    """One trade at a time, on the favourite: open it, offer the hedge `target` ticks better, and wait.

    With `in_play`, it goes on to the end of a market that turns in play, instead of hedging out.
    """

    target: int
    longest: Span
    in_play: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.within(self.target, 1, len(PRICES), "--target")
        self._longest = float(parse_span(self.longest, "longest"))
        self._entry: Order | None = None
        self._leaving = False

    def __call__(self, market: Desk) -> None:
        late = not (self.in_play and market.turns_in_play) and self._is_late(market)
        if self._entry is not None:
            self._manage(market, self._entry, late)
        elif not late and (market.in_play or market.seconds_to_start <= self._begin):
            for runner in market.by_price()[:1]:
                if (back := runner.to_back.best) and (lay := runner.to_lay.best):
                    self._entry, self._leaving = self._open(market, runner, shifted(back), shifted(lay)), False

    def _open(self, market: Desk, runner: Runner, back: float, lay: float) -> Order | None:
        raise NotImplementedError

    def _manage(self, market: Desk, entry: Order, late: bool) -> None:
        runner, position = entry.runner, market.position(entry.runner)
        busy, overdue = bool(market.open_orders(runner)), market.time - entry.sent / 1000 > self._longest
        if not busy and position.price is None:
            if entry.status != "refused" or overdue:
                self._entry = None
        elif self._leaving or late or overdue or self._is_stopped(market, runner):
            self._leaving = True
            market.close(runner)
        elif entry.open and entry.fills:
            market.cancel(entry)
        elif not busy and position.price:
            goal = shifted(position.price, -self.target if position.side == "back" else self.target)
            hedge = market.hedge(runner, goal)
            self._leaving = hedge is None or not hedge.open


@dataclass(kw_only=True)
class Scalping(_RoundTrips):
    """Where the spread is one tick, join the shorter queue, in the hope of earning that tick."""

    target: int = 1
    stop_loss: int | None = 3
    longest: Span = "1m"

    def _open(self, market: Desk, runner: Runner, back: float, lay: float) -> Order | None:
        if ticks_between(back, lay) != 1:
            return None
        if runner.to_lay.sizes.get(lay, 0) <= runner.to_back.sizes.get(back, 0):
            return market.back(runner, lay, self.stake)
        return market.lay(runner, back, self.stake)


@dataclass(kw_only=True)
class Swing(_RoundTrips):
    """Follow a price that has moved `trigger` ticks within `lookback`: back one that shortens, lay one that drifts."""

    target: int = 5
    stop_loss: int | None = 5
    longest: Span = "5m"
    trigger: int = 3
    lookback: Span = "1m"

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.within(self.trigger, 1, len(PRICES), "trigger")
        self._lookback = float(parse_span(self.lookback, "lookback"))
        self._watched: Runner | None = None
        self._quotes: deque[tuple[float, float, float]] = deque()

    def _open(self, market: Desk, runner: Runner, back: float, lay: float) -> Order | None:
        if ticks_between(back, lay) > 2:
            return None
        quotes = self._quotes
        if runner is not self._watched:
            self._watched = runner
            quotes.clear()
        quotes.append((market.time, back, lay))
        while quotes[0][0] < market.time - self._lookback:
            quotes.popleft()
        moved = (ticks_between(quotes[0][1], back) + ticks_between(quotes[0][2], lay)) / 2
        if abs(moved) < self.trigger:
            return None
        self._watched = None
        return market.back(runner, back, self.stake) if moved < 0 else market.lay(runner, lay, self.stake)


@dataclass(kw_only=True)
class _Cover(_Trader):
    """One set of bets over several runners. A stop-loss on any of them closes them all."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._orders: list[Order] = []
        self._finished = False

    def __call__(self, market: Desk) -> None:
        if self._finished:
            return
        if not self._orders:
            if market.seconds_to_start <= self._begin and not self._is_late(market):
                self._orders = self._open(market)
        elif not market.has_ladders or self._is_whole(market):
            self._finished = True
        elif (self.hedge_out and self._is_late(market)) or any(
            self._is_stopped(market, o.runner) for o in self._orders
        ):
            self._finished = True
            for order in self._orders:
                market.close(order.runner)

    def _open(self, market: Desk) -> list[Order]:
        raise NotImplementedError

    def _is_whole(self, market: Desk) -> bool:
        """Matched in full on every runner, it gives the same on any result, and hedging could only cost."""
        return len(self._orders) == len(market.runners) and all(order.status == "matched" for order in self._orders)


@dataclass(kw_only=True)
class Dutching(_Cover):
    """Back the first `runners` of the betting, but never all, so that each would return the same.

    Without ladders, the stakes follow the last traded prices and are matched at the starting price.
    """

    needs_ladders: ClassVar[bool] = False

    begin: Span = "2m"
    hedge_out: Span | None = None
    runners: int = 3

    def _open(self, market: Desk) -> list[Order]:
        chosen = market.by_price()[: min(self.runners, len(market.runners) - 1)]
        prices = [shifted(price) for r in chosen if (price := r.to_back.best if market.has_ladders else r.last)]
        if not chosen or len(prices) < len(chosen):
            return []
        stakes = wagers.dutch(prices, self.stake).stakes.clip(0.01).tolist() if len(chosen) > 1 else [self.stake]
        if market.has_ladders:
            return list(map(market.back, chosen, prices, stakes))
        return list(map(market.back_at_start, chosen, stakes))


@dataclass(kw_only=True)
class Bookmaking(_Cover):
    """Offer to lay every runner at its best back price, with stakes that earn the overround on any result."""

    stop_loss: int | None = 10

    def _open(self, market: Desk) -> list[Order]:
        prices = [shifted(runner.to_back.best) for runner in market.runners if runner.to_back.best]
        if len(prices) < max(2, len(market.runners)) or market.winners != 1:
            return []
        stakes, profit = wagers.balanced_book(prices, self.stake)
        return list(map(market.lay, market.runners, prices, stakes.clip(0.01).tolist())) if profit > 0 else []


BUILT_IN = {"scalping": Scalping, "swing": Swing, "dutching": Dutching, "bookmaking": Bookmaking}
