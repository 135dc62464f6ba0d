"""The arithmetic of bets. Commission is charged on a market's net winnings, as exchanges charge it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError
from bateia.sports.checks import commission_rate, money, share
from bateia.sports.margins import market_prices
from bateia.sports.notation import to_decimal


class Lay(NamedTuple):
    liability: Floats
    """What the layer loses if the selection wins."""
    profit: Floats
    """What the layer keeps if it loses."""


class Cover(NamedTuple):
    stakes: Floats
    profit: Floats
    """The profit, which is the same whichever of the covered outcomes happens."""


class Arbitrage(NamedTuple):
    books: Ints
    """The row of the best price for each outcome."""
    stakes: Floats
    profit: Floats
    """Positive only where there is an arbitrage."""


def net_odds(odds: ArrayLike, commission: ArrayLike = 0) -> Floats:
    """The bookmaker's price that pays the same as these odds on an exchange.

    >>> round(float(net_odds(1.23, commission=0.07)), 4)
    1.2139
    """
    return 1 + (to_decimal(odds) - 1) * (1 - commission_rate(commission))


def payout(odds: ArrayLike, stake: ArrayLike = 1, commission: ArrayLike = 0) -> Floats:
    """What a winning back bet returns, with its stake."""
    return money(stake, "--stake") * net_odds(odds, commission)


def profit(odds: ArrayLike, stake: ArrayLike = 1, commission: ArrayLike = 0) -> Floats:
    """What a winning back bet returns, without its stake."""
    return money(stake, "--stake") * (net_odds(odds, commission) - 1)


def expected_value(odds: ArrayLike, probability: ArrayLike, stake: ArrayLike = 1, commission: ArrayLike = 0) -> Floats:
    """The mean profit of a back bet that wins with `probability`.

    >>> round(float(expected_value(4.33, 0.30)), 3)
    0.299
    """
    return money(stake, "--stake") * (share(probability, "--probability") * net_odds(odds, commission) - 1)


def lay(odds: ArrayLike, stake: ArrayLike = 1, commission: ArrayLike = 0) -> Lay:
    """Bet against a selection by accepting a backer's `stake`."""
    return Lay(profit(odds, stake), money(stake, "--stake") * (1 - commission_rate(commission)))


def dutch(odds: ArrayLike, stake: ArrayLike = 1, commission: ArrayLike = 0) -> Cover:
    """Split `stake` over selections of one market so that each of them returns the same.

    >>> [part.round(2).tolist() for part in dutch([4, 6], 100)]
    [[60.0, 40.0], 140.0]
    """
    implied, total = 1 / market_prices(odds), money(stake, "--stake")
    book = implied.sum(axis=-1)
    return Cover(implied * (total / book)[..., None], after_commission(total / book - total, commission))


def balanced_book(odds: ArrayLike, taken: ArrayLike = 1) -> Cover:
    """How the money `taken` must fall on the outcomes for the bookmaker to earn the same on each, and how much."""
    stakes, punters_profit = dutch(odds, taken)
    return Cover(stakes, -punters_profit)


def hedge(stake: ArrayLike, odds: ArrayLike, now: ArrayLike, commission: ArrayLike = 0, *, laid: bool = False) -> Cover:
    """Close a bet struck at `odds` with the opposite bet at the price `now`, in the same exchange market.

    The first bet is a back unless `laid` is set.

    >>> [float(part) for part in hedge(100, 3.0, now=2.0)]
    [150.0, 50.0]
    """
    first = money(stake, "--stake")
    second = first * to_decimal(odds) / to_decimal(now)
    return Cover(second, after_commission(first - second if laid else second - first, commission))


def arbitrage(odds: ArrayLike, stake: ArrayLike = 1, commission: ArrayLike = 0) -> Arbitrage:
    """Back every outcome at its best price. `odds` has a row per bookmaker, with NaN where one has no price.

    `commission` is one rate or one for each row. It is taken from each winning bet, so the profit is a lower
    bound where two of the bets fall in one exchange market.

    >>> round(float(arbitrage([[2.1, 1.8], [1.8, 2.1]], 100).profit), 2)
    5.0
    """
    prices = np.atleast_2d(market_prices(odds))
    offered = net_odds(prices, np.asarray(commission, dtype=np.float64)[..., None])
    if np.isnan(offered).all(axis=-2).any():
        raise InputError("An arbitrage needs a price for every outcome.")
    return Arbitrage(np.nanargmax(offered, axis=-2), *dutch(np.nanmax(offered, axis=-2), stake))


def after_commission(winnings: Floats, commission: ArrayLike) -> Floats:
    net: Floats = winnings - np.maximum(winnings, 0) * commission_rate(commission)
    return net
