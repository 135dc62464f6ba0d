"""The `odds` verb. It stays clear of Numba and SciPy, so that it answers at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from bateia.core.arrays import Floats
from bateia.core.errors import InputError, require_choice
from bateia.core.words import counted, listed, rounded
from bateia.report import Findings, Listing
from bateia.sports import checks, wagers
from bateia.sports.growth import kelly
from bateia.sports.margins import METHODS, Method, fair_probabilities, overround
from bateia.sports.notation import OddsFormat, to_american, to_decimal, to_fractional


def odds(
    prices: ArrayLike,
    *,
    method: Method = "proportional",
    odds_format: OddsFormat | None = None,
    stake: float = 100,
    commission: float = 0,
    probability: ArrayLike | None = None,
    exchange: ArrayLike | None = None,
    hedge: ArrayLike | None = None,
    lay: bool = False,
) -> Findings:
    """What one market's prices mean, a row per outcome.

    `probability`, `exchange` and `hedge` each take a value per outcome: your own chances, an exchange's prices
    to compare with, and the prices at which to close a bet of `stake`. `commission` applies to `exchange` if
    that is given, and else to `prices`. `lay` treats the bets as lays.
    """
    require_choice(method, METHODS, "--method")
    decimal = to_decimal(prices, odds_format).ravel()
    if not len(decimal) or np.isnan(decimal).any():
        raise InputError("Give the odds of each outcome, such as 1.20 4.33 34.")
    checks.money(stake, "--stake", least=0.01)
    own_rate = float(checks.commission_rate(commission)) * (exchange is None)
    columns: dict[str, Any] = {"odds": decimal, "implied": 1 / decimal}
    words, figures = [], {}
    if len(decimal) > 1:
        fair, figures["overround"] = fair_probabilities(decimal, method), float(overround(decimal))
        columns |= {"fair": fair, "fair_odds": 1 / fair}
        words += _book_sentences(decimal, stake, own_rate)
    columns |= {"fractional": to_fractional(decimal), "american": to_american(decimal)}
    if lay:
        liability, kept = wagers.lay(decimal, stake, own_rate)
        columns |= {"liability": liability, "profit": np.full(len(decimal), kept)}
    else:
        columns |= {
            "return": wagers.payout(decimal, stake, own_rate),
            "profit": wagers.profit(decimal, stake, own_rate),
        }
    if len(decimal) > 1:
        columns["dutch_stake"] = wagers.dutch(decimal, stake).stakes
    else:
        words.append(f"Odds of {decimal[0]:g} imply a chance of {1 / decimal[0]:.2%}, with the margin still in it.")
    if probability is not None:
        chances = _one_each(checks.share(probability, "--probability"), decimal, "--probability")
        words.append(_add_value(columns, chances, stake, own_rate, lay))
    if exchange is not None:
        offered = _one_each(to_decimal(exchange, odds_format), decimal, "--exchange")
        words += _add_exchange(columns, offered, stake, commission)
    if hedge is not None:
        now = _one_each(to_decimal(hedge, odds_format), decimal, "--hedge")
        columns["hedge_stake"], columns["hedged_profit"] = wagers.hedge(stake, decimal, now, own_rate, laid=lay)
        words.append(
            f"{'Backing' if lay else 'Laying'} {rounded(columns['hedge_stake'][0])} at {now[0]:g} closes the bet at "
            f"{decimal[0]:g}, with a profit of {columns['hedged_profit'][0]:,.2f} whatever happens."
        )
    table = pl.DataFrame(columns)
    notes = [f"The stake is {stake:g}."]
    if len(decimal) > 1:
        notes.append(f"The prices cover every outcome, and the margin is removed by the {method} method.")
    if commission:
        notes.append(f"Commission is {commission:.1%} of net winnings.")
    listing = Listing("Prices", "A row for each outcome.", table)
    return Findings(f"Odds: {counted(len(decimal), 'outcome')}", words, {"odds": table}, figures, {}, [listing], notes)


def _book_sentences(prices: Floats, stake: float, commission: float) -> list[str]:
    margin, dutched = float(overround(prices)), float(wagers.dutch(prices, stake, commission).profit)
    words = [f"The implied probabilities sum to {1 + margin:.2%}, an overround of {margin:.2%}."]
    if margin < -1e-12:
        words.append(
            f"Split as in dutch_stake, a stake of {stake:g} makes {dutched:,.2f} on any of these outcomes. "
            "If no other outcome is possible, that is an arbitrage."
        )
    else:
        words.append(
            f"A book that takes {stake:g}, split as in dutch_stake, is balanced: it keeps "
            f"{float(wagers.balanced_book(prices, stake).profit):,.2f} whatever happens."
        )
    return words


def _add_value(columns: dict[str, Any], chances: Floats, stake: float, commission: float, lay: bool) -> str:
    prices, columns["probability"] = columns["odds"], chances
    if lay:
        columns["expected_value"] = (1 - chances) * columns["profit"] - chances * columns["liability"]
    else:
        columns["expected_value"] = wagers.expected_value(prices, chances, stake, commission)
        columns["kelly"] = kelly(prices, chances, commission=commission, exclusive=True)
    good = _named(prices[columns["expected_value"] > 1e-12])
    return f"On your probabilities, the expected value is positive at {good or 'none of these prices'}."


def _add_exchange(columns: dict[str, Any], offered: Floats, stake: float, commission: float) -> list[str]:
    prices, net = columns["odds"], wagers.net_odds(offered, commission)
    better = np.select([np.isclose(net, prices), net > prices], ["either", "exchange"], "bookmaker")
    columns |= {"exchange": offered, "exchange_profit": wagers.profit(offered, stake, commission), "better": better}
    words = [f"After commission, the exchange pays more at {_named(offered[better == 'exchange']) or 'no price'}."]
    if len(prices) > 1 and (best := wagers.arbitrage([prices, offered], stake, [0, commission])).profit > 0:
        columns["arbitrage_stake"] = best.stakes
        words.append(
            f"Backing each outcome at its better price, as in arbitrage_stake, is sure to make {best.profit:,.2f}."
        )
    return words


def _one_each(values: Floats, prices: Floats, option: str) -> Floats:
    if values.size != len(prices):
        raise InputError(f"{option} needs one value for each price: there are {values.size} for {len(prices)}.")
    return values.ravel()


def _named(prices: Sequence[float] | Floats) -> str:
    return listed([f"{price:g}" for price in prices])
