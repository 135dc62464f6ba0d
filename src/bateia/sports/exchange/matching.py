"""What the exchange would have done with a strategy's orders. Where the file cannot tell, they fare the worse."""

import heapq
import math
from collections import defaultdict
from itertools import count

from bateia.sports.exchange import settlement
from bateia.sports.exchange.book import Book, Ladder, Runner
from bateia.sports.exchange.orders import Fill, How, Order, Position, Status


class Matcher:
    def __init__(self, book: Book, latency_ms: int) -> None:
        self.book, self.latency_ms = book, latency_ms
        self.orders: list[Order] = []
        self.open: dict[Runner, list[Order]] = {}
        self.positions: defaultdict[Runner, Position] = defaultdict(Position)
        self.travelling: list[tuple[int, int, bool, Order]] = []
        """A heap of instructions on their way: arrival, sequence, whether it cancels, and its order."""
        self.taken: dict[Runner, dict[tuple[str, float], float]] = {}
        """What the strategy has had of offers that the file goes on showing, by side and price."""
        self._best_prices: dict[Order, float] = {}
        self._sequence = count()
        self._removed: set[Runner] = set()
        self._state = ("INACTIVE", False)

    def send(self, order: Order) -> None:
        self.orders.append(order)
        self.open.setdefault(order.runner, []).append(order)
        heapq.heappush(self.travelling, (order.arrives, next(self._sequence), False, order))

    def refuse(self, order: Order) -> None:
        self._end(order, "refused")

    def cancel(self, order: Order) -> None:
        if order.open and not order.cancelling and order.price is not None:
            order.cancelling = True
            arrives = max(self.book.time + self.latency_ms, order.arrives)
            heapq.heappush(self.travelling, (arrives, next(self._sequence), True, order))

    def approach(self, update: int, step_ms: int) -> None:
        """Carry out the instructions that arrive before the changes that the next update gathers.

        Those that arrive among them are left until after it, or any latency under the file's step would be none.
        Such an order gets no better price than it would have had before the update.
        """
        self.deliver(before=min(update, update - step_ms + 1))
        if self.travelling and self.travelling[0][0] < update:
            for arrives, _, cancels, order in self.travelling:
                if arrives < update and not cancels and order.price:
                    best = _offers_for(order.runner, order.side).best or order.price
                    self._best_prices[order] = (max if order.side == "back" else min)(best, order.price)

    def deliver(self, before: int) -> None:
        """Carry out the instructions that arrive before a time, on the book as it stands."""
        while self.travelling and self.travelling[0][0] < before:
            _, _, cancels, order = heapq.heappop(self.travelling)
            accepted = self.book.definition.status == "OPEN" and order.runner.status == "ACTIVE"
            if cancels:
                order.cancelling = False
                if order.open and accepted:
                    self._end(order, "cancelled")
            elif order.open and accepted:
                self._arrive(order)
            elif order.open:
                self._end(order, "lapsed")

    def follow_prices(self) -> None:
        trading = "OPEN" in (self._state[0], self.book.definition.status)
        for runner in self.book.changed:
            if trading and runner in self.open:
                self._match_waiting(runner)
            if taken := self.taken.get(runner):
                for (side, price), stake in list(taken.items()):
                    offers = _offers_for(runner, side)
                    if standing := offers.sizes.get(price):
                        taken[side, price] = min(stake, standing)
                    elif self._shows(offers, price):
                        del taken[side, price]

    def follow_definition(self) -> None:
        definition = self.book.definition
        for runner in self.book.runners.values():
            if runner.status != "REMOVED":
                self._removed.discard(runner)
            elif runner not in self._removed:
                self._remove(runner)
        (status, in_play), self._state = self._state, (definition.status, definition.in_play)
        stopped = (status == "OPEN" and definition.status != "OPEN") or in_play != definition.in_play
        over = definition.status == "CLOSED"
        for order in self._open_orders():
            if order.price is not None:
                if over or (stopped and not (order.keep and order.status == "waiting")):
                    self._end(order, "lapsed")
            elif (price := order.runner.starting_price) and order.status == "waiting":
                stake = order.unmatched if order.side == "back" else round(order.unmatched / (price - 1), 2)
                self._fill(order, self.book.time, price, stake, "starting price")
            elif over or price or (definition.in_play and order.status == "sent"):
                self._end(order, "lapsed")

    def _arrive(self, order: Order) -> None:
        order.status = "waiting"
        if order.price is None:
            return
        self._take(order, order.price, arriving=True)
        order.queue = self._queue_at(order, order.price)

    def _queue_at(self, order: Order, price: float) -> float:
        """Endless for as long as a file with the best few prices does not show this one."""
        rivals = order.runner.to_lay if order.side == "back" else order.runner.to_back
        return rivals.sizes.get(price, 0.0) if self._shows(rivals, price) else math.inf

    def _shows(self, ladder: Ladder, price: float) -> bool:
        return self.book.depth == "full" or not ladder.ends_before(price)

    def _take(self, order: Order, limit: float, *, arriving: bool) -> None:
        """Meet the offers at `limit` or better. A waiting order is the one that is taken, so it gets its own price."""
        ladder, sign = _offers_for(order.runner, order.side), 1 if order.side == "back" else -1
        if ladder.best is None or sign * (ladder.best - limit) < 0:
            return
        taken = self.taken.setdefault(order.runner, {})
        for price, size in ladder.offers():
            if not order.open or sign * (price - limit) < 0:
                break
            had = taken.get((order.side, price), 0.0)
            if (stake := round(min(order.unmatched, size - had), 2)) > 0:
                taken[order.side, price] = had + stake
                if arriving:
                    paid = sign * min(sign * price, sign * self._best_prices.get(order, price))
                    self._fill(order, max(order.arrives, self.book.time), paid, stake, "took an offer")
                else:
                    self._fill(order, self.book.time, limit, stake, "passed by the market")

    def _match_waiting(self, runner: Runner) -> None:
        waiting = [(order, order.price) for order in self.open[runner] if order.status == "waiting" and order.price]
        if len(waiting) > 1:
            waiting.sort(key=lambda pair: pair[1] if pair[0].side == "back" else -pair[1])
        taken = self.taken.get(runner, {})
        # Half of a traded amount is the backers' stakes. Each pound of it serves one order only.
        for traded_at, amount in sorted(self.book.trades.get(runner, ())):
            stakes = round(amount, 2) / 2
            for order, price in waiting:
                reached = traded_at >= price if order.side == "back" else traded_at <= price
                # A trade against an offer that the strategy has already had brings it no new money.
                if reached and order.open and (order.side, traded_at) not in taken:
                    ahead = min(order.queue, stakes)
                    order.queue -= ahead
                    stake = round(min(order.unmatched, stakes - ahead), 2)
                    if stake > 0:
                        self._fill(order, self.book.time, price, stake, "reached by trades")
                    stakes = max(stakes - ahead - stake, 0)
        for order, price in waiting:
            self._take(order, price, arriving=False)
            if order.queue == math.inf:
                order.queue = self._queue_at(order, price)

    def _remove(self, removed: Runner) -> None:
        """Void the bets on a runner, and reduce the prices of those struck on the others before the off."""
        self._removed.add(removed)
        definition, factor = self.book.definition, removed.reduction_factor or 0
        self.positions.clear()
        for order in self.orders:
            if order.runner is removed:
                order.fills = []
                if order.status != "refused":
                    self._end(order, "void")
            elif order.open and order.side == "lay":
                if order.price is None:
                    order.unmatched = settlement.reduced_liability(order, factor, definition)
                elif settlement.lapses_lays(factor, definition):
                    self._end(order, "lapsed")
            for place, fill in enumerate(order.fills):
                price = fill.price if fill.in_play else settlement.reduced_price(fill.price, factor, definition)
                order.fills[place] = fill._replace(price=price)
                self.positions[order.runner].add(order.side, price, fill.stake)

    def _fill(self, order: Order, time: int, price: float, stake: float, how: How) -> None:
        order.fills.append(Fill(time, price, stake, how, self._state[1] and order.price is not None))
        self.positions[order.runner].add(order.side, price, stake)
        order.unmatched = round(order.unmatched - stake, 2) if order.price else 0
        if not order.unmatched:
            self._end(order, "matched")

    def _end(self, order: Order, status: Status) -> None:
        if order.open:
            self.open[order.runner].remove(order)
            if not self.open[order.runner]:
                del self.open[order.runner]
        order.status = status

    def _open_orders(self) -> list[Order]:
        return [order for orders in self.open.values() for order in orders]


def _offers_for(runner: Runner, side: str) -> Ladder:
    return runner.to_back if side == "back" else runner.to_lay
