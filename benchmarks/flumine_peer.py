"""Orders run through flumine's simulation, and ladders through betfairlightweight. Both work offline.

As a script: `python flumine_peer.py FILE...` prints how many orders `Joiner` sent.
"""

import logging
import sys

from betfairlightweight import StreamListener
from flumine import BaseStrategy, FlumineSimulation, clients, config
from flumine.order.ordertype import LimitOrder, MarketOnCloseOrder
from flumine.order.trade import Trade
from flumine.streams.betfairhistoricalstream import BetfairHistoricalStream

LATENCY = 0.2
EVERY = 60


def books(lines):
    """The market after each line, as plain dictionaries."""
    listener = StreamListener(max_latency=None, lightweight=True, update_clk=False)
    listener.register_stream(0, "marketSubscription")
    for line in lines:
        listener.on_data(line)
        yield listener.snap()[0]


class Peer(BaseStrategy):
    def __init__(self, paths):
        streams = [BetfairHistoricalStream(str(path)) for path in paths]
        super().__init__(streams=streams)
        self.orders = []

    def check_market_book(self, market, market_book):
        return market_book.status == "OPEN"

    def send(self, market, runner, side, price, stake, keep=False):
        kind = LimitOrder(price, stake, "PERSIST" if keep else "LAPSE") if price else MarketOnCloseOrder(stake)
        order = Trade(market.market_id, runner, 0, self).create_order(side.upper(), kind)
        market.place_order(order, force=True)  # Without its checks of exposure, which would only slow it.
        self.orders.append(order)
        return order

    def run(self):
        logging.disable(logging.WARNING)
        config.place_latency = config.cancel_latency = LATENCY
        config.raise_errors = True
        simulation = FlumineSimulation(clients.SimulatedClient(transaction_limit=None))
        simulation.add_strategy(self)
        try:
            simulation.run()
        finally:
            logging.disable(logging.NOTSET)
        return self.orders


class Scripted(Peer):
    """Sends orders that were decided beforehand: by market and update, a list of instructions.

    An instruction is `(runner, side, price, stake, keep)`, or the place of an earlier order to cancel.
    """

    def __init__(self, paths, script):
        super().__init__(paths)
        self.script, self.updates = script, {}

    def process_market_book(self, market, market_book):
        update = self.updates[market.market_id] = self.updates.get(market.market_id, -1) + 1
        for instruction in self.script.get((market.market_id, update), ()):
            if not isinstance(instruction, int):
                self.send(market, *instruction)
            elif self.orders[instruction].status.name == "EXECUTABLE":
                market.cancel_order(self.orders[instruction], force=True)


class Joiner(Peer):
    """Looks at every runner at every update, and once a minute backs the favourite from the queue."""

    def process_market_book(self, market, market_book):
        offers = [
            (r.ex.available_to_lay[0]["price"], r.selection_id) for r in market_book.runners if r.ex.available_to_lay
        ]
        now = market_book.publish_time_epoch / 1000
        if offers and now >= market.context.get("next", 0):
            market.context["next"] = now + EVERY
            if "order" in market.context and market.context["order"].status.name == "EXECUTABLE":
                market.cancel_order(market.context["order"], force=True)
            price, runner = min(offers)
            market.context["order"] = self.send(market, runner, "back", price, 2)


if __name__ == "__main__":
    print(len(Joiner(sys.argv[1:]).run()))
