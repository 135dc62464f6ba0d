"""All that a strategy is given: the market as it stands, and the means to send orders."""

import math
from typing import Any

from bateia.core.errors import InputError
from bateia.sports import wagers
from bateia.sports.exchange import settlement
from bateia.sports.exchange.book import Runner
from bateia.sports.exchange.matching import Matcher
from bateia.sports.exchange.orders import Order, Position, Side
from bateia.sports.exchange.ticks import PLACES, shifted, ticks_between

MOST_OPEN_ORDERS = 1000

_WIDEST_SPREAD_TO_CLOSE = 10


class Desk:
    """A market at the moment of an update. Nothing that it holds knows a later one.

    Attributes
    ----------
    runners
        Those still in the market.
    seconds_to_start
        Until the scheduled start; negative after it. Events often start late, and sometimes early.
    notes
        Empty in each new market, for a strategy's own use.
    """

    def __init__(self, matcher: Matcher, bankroll: float) -> None:
        self._matcher, self._book, self._bankroll = matcher, matcher.book, bankroll
        self._start = math.inf
        self._closing: dict[Runner, Order | None] = {}
        self.id, self.has_ladders = self._book.id, self._book.depth != "none"
        self.runners: tuple[Runner, ...] = ()
        self.time, self.seconds_to_start, self.in_play = 0.0, math.inf, False
        self.notes: dict[Any, Any] = {}

    @property
    def kind(self) -> str | None:
        """Such as WIN, PLACE or MATCH_ODDS."""
        return self._book.definition.market_type

    @property
    def winners(self) -> int:
        """How many runners will win."""
        return self._book.definition.number_of_winners

    @property
    def turns_in_play(self) -> bool:
        """False where trading is to end at the off, as for greyhounds."""
        return self.in_play or self._book.definition.turn_in_play_enabled

    @property
    def trades(self) -> dict[Runner, list[tuple[float, float]]]:
        """What this update matched: by runner, each price with its amount."""
        return self._book.trades

    def by_price(self) -> list[Runner]:
        """The runners that have traded, the favourite first."""
        return sorted([runner for runner in self.runners if runner.last], key=lambda runner: runner.last or 0)

    def position(self, runner: Runner) -> Position:
        return self._matcher.positions[runner]

    def open_orders(self, runner: Runner) -> list[Order]:
        return list(self._matcher.open.get(runner, ()))

    def back(self, runner: Runner, price: float, stake: float, *, keep: bool = False) -> Order:
        """Back at `price` or higher. What stays unmatched lapses at a suspension or the off, unless it is kept."""
        return self._send(runner, "back", self._on_ladder(price), stake, keep)

    def lay(self, runner: Runner, price: float, stake: float, *, keep: bool = False) -> Order:
        """Accept a backer's `stake` at `price` or lower."""
        return self._send(runner, "lay", self._on_ladder(price), stake, keep)

    def back_at_start(self, runner: Runner, stake: float) -> Order:
        """Back at the starting price, which needs no ladders. It cannot be cancelled."""
        return self._send(runner, "back", None, stake, keep=True)

    def lay_at_start(self, runner: Runner, liability: float) -> Order:
        return self._send(runner, "lay", None, liability, keep=True)

    def cancel(self, order: Order) -> None:
        """The order may still be matched while the instruction travels."""
        self._matcher.cancel(order)

    def hedge(self, runner: Runner, price: float) -> Order | None:
        """Send the order at `price` that would make the runner's result not matter. None if it does not now."""
        position = self.position(runner)
        if position.price is None:
            return None
        price = self._on_ladder(price)
        stake = float(wagers.hedge(position.stake, max(position.price, 1.01), price).stakes)
        side: Side = "lay" if position.side == "back" else "back"
        return self._send(runner, side, price, stake, keep=False) if stake > 0.005 else None

    def close(self, runner: Runner) -> None:
        """Cancel the runner's orders, then hedge at the best price on offer, update after update, until level.

        It waits while the spread is over 10 ticks, as after a suspension. A new order on the runner calls it off.
        """
        self._closing.setdefault(runner, None)

    def redefine(self) -> None:
        definition = self._book.definition
        self.runners = tuple(runner for runner in self._book.runners.values() if runner.status == "ACTIVE")
        self.in_play = definition.in_play
        self._start = definition.market_time.timestamp() if definition.market_time else math.inf

    def consult(self, strategy: Any) -> None:
        self.time = self._book.time / 1000
        self.seconds_to_start = self._start - self.time
        strategy(self)
        if self._closing:
            for runner, hedge in list(self._closing.items()):
                self._go_on_closing(runner, hedge)

    def worst_case(self, *, with_unmatched: bool = False) -> float:
        """The profit, before commission, on the worst result; and if only the orders that hurt it are matched."""
        profits = {runner: [each.if_wins, each.if_loses] for runner, each in self._matcher.positions.items()}
        for runner, orders in self._matcher.open.items() if with_unmatched else ():
            for order in orders:
                profits.setdefault(runner, [0.0, 0.0])[order.side == "back"] -= order.liability
        return self._least(profits)

    def best_case(self) -> float:
        return -self._least(
            {runner: [-each.if_wins, -each.if_loses] for runner, each in self._matcher.positions.items()}
        )

    def _least(self, profits: dict[Runner, list[float]]) -> float:
        pairs = [(wins, loses) for runner, (wins, loses) in profits.items() if runner.status != "REMOVED"]
        runners = sum(runner.status != "REMOVED" for runner in self._book.runners.values())
        return settlement.worst_case(pairs, runners, self._book.definition)

    def _go_on_closing(self, runner: Runner, hedge: Order | None) -> None:
        side, back, lay = self.position(runner).side, runner.to_back.best, runner.to_lay.best
        price = lay if side == "back" else back
        if orders := self._matcher.open.get(runner):
            for order in orders:
                if order is not hedge or order.status == "waiting":
                    self.cancel(order)
        elif side is None or runner.status != "ACTIVE":
            del self._closing[runner]
        elif price and not (back and lay and ticks_between(back, lay) > _WIDEST_SPREAD_TO_CLOSE):
            if (hedge := self.hedge(runner, shifted(price))) and hedge.open:
                self._closing[runner] = hedge
            else:
                self._closing.pop(runner, None)

    def _on_ladder(self, price: float) -> float:
        if not self.has_ladders:
            raise InputError("an order at a price needs ladders, and the file has last traded prices only")
        if price in PLACES:
            return price
        if price is None or not math.isfinite(price):
            raise InputError(f"an order's price cannot be {price}. A side without offers has None as its best price")
        if not math.isclose(price, shifted(price)):
            raise InputError(
                f"{price} is not a price of the ladder. The nearest, which `shifted` gives, is {shifted(price)}"
            )
        return shifted(price)

    def _send(self, runner: Runner, side: Side, price: float | None, stake: float, keep: bool) -> Order:
        if self._book.runners.get(getattr(runner, "key", (0, 0))) is not runner:
            raise InputError(f"{runner!r} is not one of market.runners")
        if not 0.005 < stake < math.inf:
            raise InputError(f"a stake cannot be {stake}. Give an amount from 0.01")
        if sum(map(len, self._matcher.open.values())) >= MOST_OPEN_ORDERS:
            raise InputError(
                f"{MOST_OPEN_ORDERS:,} orders are open, the limit. Cancel some, or check market.open_orders"
            )
        self._closing.pop(runner, None)
        definition, now, stake = self._book.definition, self._book.time, round(float(stake), 2)
        arrives = now + self._matcher.latency_ms + 1000 * definition.bet_delay
        order = Order(runner, side, price, stake, keep, now, arrives, unmatched=stake)
        before = self.worst_case(with_unmatched=True)
        self._matcher.send(order)
        no_starting_price = price is None and (self.in_play or runner.starting_price or not definition.bsp_market)
        if no_starting_price or self.worst_case(with_unmatched=True) < min(before, -self._bankroll) - 0.005:
            self._matcher.refuse(order)
        return order
