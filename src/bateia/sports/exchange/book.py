"""The state of a market at one moment, built from the updates so far."""

from typing import Literal, TypeAlias

from bateia.core.errors import InputError
from bateia.sports.exchange.formats.messages import (
    MOST_RUNNERS,
    Definition,
    LevelChanges,
    MarketChange,
    PriceChanges,
    RunnerChange,
    RunnerDefinition,
    levels_in,
)

# Every price, the best few, the best few with those that other runners imply, or last traded prices only.
Depth: TypeAlias = Literal["full", "best", "displayed", "none"]
# A selection's id and its handicap.
RunnerKey: TypeAlias = tuple[int, float]

# Totals are in pounds, so once an hour most of them move a little with the currencies, though nothing was traded.
_FEWEST_REVALUED = 3
_LARGEST_REVALUATION = 0.005


def key_of(runner: RunnerChange | RunnerDefinition) -> RunnerKey:
    return runner.id, runner.hc or 0


class Ladder:
    """The offers on one side of a runner."""

    __slots__ = ("_levels", "_pick", "best", "sizes")

    def __init__(self, *, highest_first: bool) -> None:
        self.sizes: dict[float, float] = {}
        """The stake on offer at each price."""
        self.best: float | None = None
        self._pick = max if highest_first else min
        self._levels: dict[float, tuple[float, float]] = {}

    def offers(self) -> list[tuple[float, float]]:
        """Each price with its stake, best first."""
        return sorted(self.sizes.items(), reverse=self._pick is max)

    def ends_before(self, price: float) -> bool:
        """Whether there are offers, and all are better than this price."""
        return bool(self.sizes) and (price < min(self.sizes) if self._pick is max else price > max(self.sizes))

    def change_prices(self, changes: PriceChanges) -> None:
        sizes, best = self.sizes, self.best
        for price, size in changes:
            if not size:
                if sizes.pop(price, None) and price == best:
                    best = None
            elif price in sizes:
                sizes[price] = size
            else:
                sizes[price] = size
                if best is not None:
                    best = self._pick(best, price)
        self.best = self._pick(sizes) if best is None and sizes else best

    def change_levels(self, changes: LevelChanges) -> None:
        self._levels.update((level, (price, size)) for level, price, size in changes)
        self.sizes = {price: size for price, size in self._levels.values() if size}
        self.best = self._pick(self.sizes, default=None)


class Runner:
    """One selection, as it stands.

    Attributes
    ----------
    to_back, to_lay
        The offers that a backer, and a layer, could take now.
    traded
        The amount matched so far at each price. Betfair counts both sides, so it is twice the backers' stakes.
    volume
        The sum of those amounts.
    last
        The last traded price.
    """

    __slots__ = (
        "id", "key", "last", "name", "reduction_factor", "starting_price", "status", "to_back", "to_lay", "traded",
        "volume",
    )  # fmt: skip

    def __init__(self, key: RunnerKey) -> None:
        self.key, self.id = key, key[0]
        self.name: str | None = None
        self.status = "HIDDEN"
        self.reduction_factor: float | None = None
        self.starting_price: float | None = None
        self.clear()

    def clear(self) -> None:
        self.to_back, self.to_lay = Ladder(highest_first=True), Ladder(highest_first=False)
        self.traded: dict[float, float] = {}
        self.volume = 0.0
        self.last: float | None = None

    def define(self, definition: RunnerDefinition) -> None:
        self.status, self.name = definition.status, definition.name or self.name
        self.reduction_factor = definition.adjustment_factor
        self.starting_price = definition.bsp if isinstance(definition.bsp, float) and definition.bsp > 1 else None

    def change_totals(self, totals: PriceChanges) -> list[tuple[float, float]]:
        """Returns the amount newly matched at each price."""
        traded, rises, slight, restated = self.traded, [], [], False
        if not totals:
            traded.clear()
            self.volume = 0.0
        for price, total in totals:
            before = traded.get(price, 0.0)
            rise = total - before
            self.volume += rise
            if total:
                traded[price] = total
            elif before:
                del traded[price]
            if rise > 0:
                rises.append((price, rise))
            if abs(rise) <= _LARGEST_REVALUATION * before + 0.011:
                slight.append(price)
            elif rise < 0:
                restated = True
        if restated:  # Old bets were voided or given other prices, so a rise need not be new money.
            return []
        if len(slight) >= _FEWEST_REVALUED and 2 * len(slight) >= len(traded):
            revalued = set(slight)
            return [rise for rise in rises if rise[0] not in revalued]
        return rises

    def __repr__(self) -> str:
        return f"Runner({self.name or self.id!r}, back={self.to_back.best}, lay={self.to_lay.best}, last={self.last})"


class Book:
    """Every runner, and the market's own state, after the latest update.

    Attributes
    ----------
    time
        When that update was published, in milliseconds since 1970.
    changed
        The runners whose prices or amounts it changed, each once and in order.
    trades
        What it matched: by runner, the amount at each price.
    """

    __slots__ = ("changed", "definition", "depth", "id", "runners", "time", "trades")

    def __init__(self, market: str, depth: Depth) -> None:
        self.id, self.depth, self.time = market, depth, 0
        self.definition = Definition("INACTIVE")
        self.runners: dict[RunnerKey, Runner] = {}
        self.changed: dict[Runner, None] = {}
        self.trades: dict[Runner, list[tuple[float, float]]] = {}

    def apply(self, time: int, update: MarketChange) -> None:
        self.time, self.changed, self.trades = time, {}, {}
        if update.img:
            for runner in self.runners.values():
                runner.clear()
                self.changed[runner] = None
        if update.definition:
            self.definition = update.definition
            for definition in update.definition.runners:
                key = key_of(definition)
                (self.runners.get(key) or self._add(key)).define(definition)
        by_level = self.depth in ("best", "displayed")
        for change in update.rc or ():
            key = change.id, change.hc or 0
            runner = self.runners.get(key) or self._add(key)
            self.changed[runner] = None
            if change.atb:
                runner.to_back.change_prices(change.atb)
            if change.atl:
                runner.to_lay.change_prices(change.atl)
            if by_level:
                self._change_levels(runner, change)
            if change.ltp is not None:
                runner.last = change.ltp or None
            if change.trd is not None:
                # An image restates old trades.
                if (trades := runner.change_totals(change.trd)) and not update.img:
                    self.trades.setdefault(runner, []).extend(trades)
            elif change.tv is not None and not runner.traded:
                # Where there are totals by price, they count: in PRO files, `tv` sums only those of its own line.
                runner.volume = change.tv

    def _change_levels(self, runner: Runner, change: RunnerChange) -> None:
        backs, lays = change.batb, change.batl
        if self.depth == "displayed":
            backs, lays = levels_in(change.bdatb, self.id), levels_in(change.bdatl, self.id)
        if backs:
            runner.to_back.change_levels(backs)
        if lays:
            runner.to_lay.change_levels(lays)

    def _add(self, key: RunnerKey) -> Runner:
        if len(self.runners) == MOST_RUNNERS:
            raise InputError(f"Market {self.id} has over {MOST_RUNNERS:,} runners, the limit.")
        self.runners[key] = Runner(key)
        return self.runners[key]
