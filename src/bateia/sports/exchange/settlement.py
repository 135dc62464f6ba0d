"""Betfair's rules for removed runners and results."""

from collections.abc import Iterable

from bateia.sports.exchange.book import RunnerKey, key_of
from bateia.sports.exchange.formats.messages import Definition
from bateia.sports.exchange.orders import Order

# In percent: the least reduction factor that changes prices in a win market, and that cancels lays in a place market.
_LEAST_WIN_FACTOR = 2.5
_LEAST_PLACE_FACTOR = 4.0


def reduced_price(price: float, factor: float, definition: Definition) -> float:
    """A matched price after a rival's removal. A win market reduces the price, and a place market the winnings."""
    if not factor or (factor < _LEAST_WIN_FACTOR and not _is_for_places(definition)):
        return price
    kept = 1 - factor / 100
    return max(round(1 + (price - 1) * kept if _is_for_places(definition) else price * kept, 2), 1.01)


def lapses_lays(factor: float, definition: Definition) -> bool:
    return factor >= (_LEAST_PLACE_FACTOR if _is_for_places(definition) else _LEAST_WIN_FACTOR)


def reduced_liability(order: Order, factor: float, definition: Definition) -> float:
    """What a lay at the starting price risks after a rival's removal."""
    rivals = 100 if _is_for_places(definition) else 100 - (order.runner.reduction_factor or 0)
    return order.unmatched * (1 - factor / rivals) if factor < rivals else 0.0


def winning_shares(final: Definition) -> dict[RunnerKey, float] | None:
    """The share of each runner's bets that is paid as a winner. None where the file does not settle that.

    Hidden runners have no result, and are left out.
    """
    statuses = {key_of(runner): runner.status for runner in final.runners if runner.status != "HIDDEN"}
    winners = sum(status == "WINNER" for status in statuses.values())
    dead_heat = 0 < final.number_of_winners < winners
    # In a dead heat for a place, the file does not say who shared it.
    if final.status != "CLOSED" or "ACTIVE" in statuses.values() or (dead_heat and final.number_of_winners > 1):
        return None
    return {key: (status == "WINNER") / (winners if dead_heat else 1) for key, status in statuses.items()}


def profit_of(order: Order, share: float) -> float:
    """Before commission, in whole pennies."""
    backers = sum(fill.stake * (share * fill.price - 1) for fill in order.fills)
    return round(backers if order.side == "back" else -backers, 2) + 0.0


def worst_case(profits: Iterable[tuple[float, float]], runners: int, definition: Definition) -> float:
    """The least total of any result, from the profits if it wins and if it loses of some of the `runners`."""
    pairs = list(profits)
    if definition.number_of_winners != 1:
        return sum(map(min, pairs), 0.0)
    gains = [wins - loses for wins, loses in pairs] + [0.0] * (len(pairs) < runners or not pairs)
    return sum(loses for _, loses in pairs) + min(gains)


def _is_for_places(definition: Definition) -> bool:
    return definition.market_type in ("PLACE", "OTHER_PLACE")
