"""Strategies run over recorded markets."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bateia.core.errors import InputError
from bateia.core.spans import Span, parse_span
from bateia.core.words import counted, listed
from bateia.sports import checks
from bateia.sports.exchange import settlement
from bateia.sports.exchange.book import Book
from bateia.sports.exchange.choice import Choice, Chosen, choose, failure
from bateia.sports.exchange.desk import Desk
from bateia.sports.exchange.formats.reading import Paths, as_markets
from bateia.sports.exchange.judging import judged
from bateia.sports.exchange.market import Market
from bateia.sports.exchange.matching import Matcher
from bateia.sports.exchange.rows import TIME, Rows
from bateia.sports.wagers import after_commission

_WHOSE = {"strategy": pl.String, "market": pl.String}
_ORDER = _WHOSE | {"order": pl.Int64, "runner": pl.String, "side": pl.String}
_RESULTS = _WHOSE | {"event": pl.String, "start": TIME, "orders": pl.Int64}
_RESULTS |= dict.fromkeys(("matched", "worst_case", "best_case", "gross", "commission", "profit"), pl.Float64)
_ORDERS = _ORDER | {"sent": TIME, "status": pl.String}
_ORDERS |= dict.fromkeys(("price", "stake", "matched", "mean_price", "gross"), pl.Float64)
_FILLS = _ORDER | {"time": TIME, "price": pl.Float64, "stake": pl.Float64, "how": pl.String, "in_play": pl.Boolean}


@dataclass(frozen=True)
class Replay:
    """The outcome of `replay`.

    Attributes
    ----------
    results
        A row per strategy and market. `gross` is the profit before commission, and `worst_case` and `best_case`
        are its bounds over all results. Profits are null where the file does not settle the market.
    orders, fills
        Every order, and every part of one that was matched.
    """

    results: pl.DataFrame
    orders: pl.DataFrame
    fills: pl.DataFrame
    notes: Sequence[str]

    @cached_property
    def summary(self) -> pl.DataFrame:
        """A row per strategy, over the settled markets in which it had a bet. See `judged`."""
        return judged(self.results)


def replay(markets: Paths | Market | Iterable[Market], strategy: Choice | Iterable[Choice], **options: Any) -> Replay:
    """Run one strategy or several, each alone, over every market.

    Parameters
    ----------
    markets
        Files, or what `read` gives.
    strategy
        `scalping`, `swing`, `dutching`, `bookmaking`, a file of Python, or anything that can be called with a `Desk`.
    options
        `latency`, the time that an order or a cancellation takes to arrive; `commission`, the share of a market's
        net winnings that is charged, by default its own base rate; `bankroll`, the most that may be at risk in a
        market; and the settings of the strategies that are named, such as `stake`.
    """
    replayer = Replayer(strategy, **options)
    for market in as_markets(markets):
        replayer.add(market)
    return replayer.finish()


class Replayer:
    """`replay`, a market at a time."""

    def __init__(
        self,
        strategy: Choice | Iterable[Choice],
        *,
        latency: Span = "200ms",
        commission: float | None = None,
        bankroll: float = 1000,
        **settings: Any,
    ) -> None:
        self.chosen = choose(strategy, settings)
        self.latency_ms = round(1000 * parse_span(latency, "--latency"))
        self._commission = None if commission is None else float(checks.commission_rate(commission))
        self._bankroll = float(checks.money(bankroll, "--bankroll", least=0.01))
        self._results, self._orders, self._fills = Rows(_RESULTS), Rows(_ORDERS), Rows(_FILLS)
        self._obstacles: defaultdict[tuple[str, str], list[str]] = defaultdict(list)

    def add(self, market: Market) -> None:
        trials = []
        # The built-in strategies share one pass, since they only look at the book. Another might change it.
        shared = market.empty_book()
        for chosen in self.chosen:
            if obstacle := _obstacle(market, chosen):
                self._obstacles[chosen.name, obstacle].append(market.id)
            else:
                matcher = Matcher(shared if chosen.is_built_in else market.empty_book(), self.latency_ms)
                trials.append(_Trial(chosen, matcher, Desk(matcher, self._bankroll)))
        for book in dict.fromkeys(trial.matcher.book for trial in trials):
            _run(market, book, [trial for trial in trials if trial.matcher.book is book])
        for chosen, matcher, desk in trials:
            self._settle(market, chosen.name, matcher, desk)

    def finish(self, *, insist: bool = True) -> Replay:
        """With `insist`, a strategy that could run on no market is an error."""
        results, orders = self._results.frame(), self._orders.frame()
        by_cause: defaultdict[tuple[str, int, str], list[str]] = defaultdict(list)
        for (name, obstacle), ids in self._obstacles.items():
            if insist and name not in results["strategy"]:
                raise InputError(f"The strategy {name} cannot be replayed: market {ids[0]} {obstacle}.")
            by_cause[obstacle, len(ids), ids[0]].append(name)
        notes = [
            f"Not replayed by {listed(names)}: {counted(count, 'market')}. Market {first} {obstacle}."
            for (obstacle, count, first), names in by_cause.items()
        ]
        if unsettled := results.filter(pl.col("profit").is_null())["market"].n_unique():
            notes.append(
                f"Left out of the profits: {counted(unsettled, 'market')} whose file ends before the result, "
                "or had a dead heat for a place."
            )
        if refused := int((orders["status"] == "refused").sum()):
            notes.append(
                f"Refused: {counted(refused, 'order')} that would have put more than --bankroll at risk, "
                "or asked for a starting price where none was to come."
            )
        return Replay(results, orders, self._fills.frame(), notes)

    def _settle(self, market: Market, name: str, matcher: Matcher, desk: Desk) -> None:
        shares = settlement.winning_shares(market.final)
        if shares is not None and any(order.fills and order.runner.key not in shares for order in matcher.orders):
            shares = None
        total = stakes = 0.0
        for number, order in enumerate(matcher.orders, 1):
            whose, matched = (name, market.id, number, market.label(order.runner.key), order.side), order.matched
            gross = None if shares is None else settlement.profit_of(order, shares.get(order.runner.key, 0))
            mean = sum(fill.price * fill.stake for fill in order.fills) / matched if matched else None
            self._orders.extend([(*whose, order.sent, order.status, order.price, order.stake, matched, mean, gross)])
            self._fills.extend((*whose, *fill) for fill in order.fills)
            total, stakes = total + (gross or 0), stakes + matched
        rate = market.final.market_base_rate / 100 if self._commission is None else self._commission
        total = round(total, 2)
        net = round(float(after_commission(np.asarray(total), rate)), 2) if total else 0.0
        money = (None, None, None) if shares is None else (total, round(total - net, 2), net)
        sums = (
            len(matcher.orders),
            round(stakes, 2),
            round(desk.worst_case(), 2) + 0.0,
            round(desk.best_case(), 2) + 0.0,
        )
        self._results.extend([(name, market.id, market.event, market.start, *sums, *money)])


class _Trial(NamedTuple):
    chosen: Chosen
    matcher: Matcher
    desk: Desk


def _run(market: Market, book: Book, trials: Sequence[_Trial]) -> None:
    (chosen, _, desk), is_open = trials[0], False
    try:
        running = [(*trial, trial.chosen.afresh()) for trial in trials]
        for time, change in zip(market.times, market.changes, strict=True):
            for _, matcher, _, _ in running:
                if matcher.travelling:
                    matcher.approach(time, market.step_ms)
            book.apply(time, change)
            for chosen, matcher, desk, strategy in running:  # noqa: B007
                if matcher.open or matcher.taken:
                    matcher.follow_prices()
                if change.definition:
                    matcher.follow_definition()
                    desk.redefine()
                    is_open = change.definition.status == "OPEN"
                if matcher.travelling:
                    matcher.deliver(before=time)
                if is_open:
                    desk.consult(strategy)
    except Exception as error:
        where = f"market {market.id}, {desk.seconds_to_start:,.0f} s before the start"
        raise InputError(f"The strategy {chosen.name} failed in {where}. {failure(error)}") from error


def _obstacle(market: Market, chosen: Chosen) -> str | None:
    if not market.has_plain_odds or market.final.market_type == "EACH_WAY":
        return "is a handicap, line or each-way market, and those are settled by other rules"
    if market.depth == "none" and chosen.needs_ladders:
        return "has last traded prices only, and fills need the ladders of an ADVANCED, PRO or recorded file"
    if market.depth == "none" and not market.final.bsp_market:
        return "has neither ladders nor a starting price at which to match a bet"
    return None
