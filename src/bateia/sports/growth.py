"""Kelly stakes: the shares of a bankroll that make it grow fastest."""

import numpy as np
from numpy.typing import ArrayLike

from bateia.core.arrays import Floats
from bateia.core.errors import InputError
from bateia.sports.checks import share
from bateia.sports.wagers import net_odds

# log W is the integral of (exp(-t) - exp(-tW)) / t, and over independent bets the mean of exp(-tW) is a product.
# So n bets cost n factors at each of these nodes, where listing their outcomes would cost 2**n.
_LOG_STEP = 0.5
_NODES = np.exp(np.arange(-22, 24, _LOG_STEP))
_LEAST_CASH = 1e-8
_MOST_BETS = 2000


def kelly(
    odds: ArrayLike, probability: ArrayLike, *, fraction: float = 1, commission: ArrayLike = 0, exclusive: bool = False
) -> Floats:
    """The share of the bankroll to stake on each of some simultaneous bets, to maximise expected log wealth.

    The bets are on independent events, or on outcomes of one event if `exclusive` is set. `fraction` scales
    the stakes, as in half Kelly. They never sum to more than 1. Commission is taken from each winning bet.

    >>> kelly([2.0], [0.6]).round(4).tolist()
    [0.2]
    >>> kelly([2.0, 2.0], [0.6, 0.6]).round(4).tolist()
    [0.1923, 0.1923]
    """
    prices, chances = net_odds(odds, commission), share(probability, "--probability")
    if prices.shape != chances.shape or prices.ndim > 1:
        raise InputError(f"Give one probability for each price: there are {chances.size} for {prices.size}.")
    if exclusive and chances.sum() > 1 + 1e-9:
        raise InputError(f"--probability sums to {chances.sum():.4g}. The outcomes of one event cannot exceed 1.")
    solve = _exclusive_shares if exclusive else independent_shares
    return share(fraction, "--kelly-fraction") * solve(prices.ravel(), chances.ravel()).reshape(prices.shape)


def _exclusive_shares(odds: Floats, chances: Floats) -> Floats:
    """Take outcomes by falling expected return, while that beats what a unit of cash is worth (Kelly, 1956)."""
    cash, chance_left, book_left = 1.0, 1.0, 1.0
    for outcome in np.argsort(-chances * odds):
        if not chances[outcome] * odds[outcome] > cash * (1 + 1e-12):
            break
        chance_left -= chances[outcome]
        book_left -= 1 / odds[outcome]
        cash = max(chance_left, 0) / book_left
    return np.fmax(chances - cash / odds, 0)


def independent_shares(odds: Floats, chances: Floats) -> Floats:
    shares = np.fmax((chances * odds - 1) / (odds - 1), 0)
    worthwhile = np.flatnonzero(shares)
    if len(worthwhile) > _MOST_BETS:
        raise InputError(f"Kelly stakes are limited to {_MOST_BETS:,} simultaneous bets, not {len(worthwhile):,}.")
    if len(worthwhile) > 1:
        shares[worthwhile] = _joint_shares(odds[worthwhile], chances[worthwhile], shares[worthwhile])
    return shares


def _joint_shares(odds: Floats, chances: Floats, alone: Floats) -> Floats:
    """Projected Newton steps on E[log W] - sum(holdings), whose maximum has holdings that sum to 1 unasked."""
    # Cash is the first holding: a bet at odds of 1 that always wins.
    odds, chances = np.append(1.0, odds)[:, None], np.append(1.0, chances)[:, None]
    floor = np.append(_LEAST_CASH, np.zeros(len(alone)))
    stakes = alone * min(1, 0.8 / alone.sum())
    holdings = np.append(1 - stakes.sum(), stakes)
    value, slope, curvature = _growth(holdings, odds, chances)
    for _ in range(100):
        free = (holdings > floor + 1e-9) | (slope > 0)
        step = np.zeros(len(holdings))
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)] + 1e-12 * np.eye(free.sum()), slope[free])
        if step @ slope < 1e-12:
            break
        for _ in range(40):
            trial = np.maximum(holdings + step, floor)
            outcome = _growth(trial, odds, chances)
            if outcome[0] > value:
                break
            step /= 2
        else:
            break
        holdings, (value, slope, curvature) = trial, outcome
    return np.asarray(holdings[1:] / holdings.sum())


def _growth(holdings: Floats, odds: Floats, chances: Floats) -> tuple[float, Floats, Floats]:
    """The objective, its gradient and its negated Hessian."""
    if_won = chances * np.exp(-np.minimum(holdings[:, None] * odds * _NODES, 300))
    factors = if_won + (1 - chances)
    transform = factors.prod(axis=0)
    weights = transform * _NODES * _LOG_STEP
    returns = odds * if_won / factors
    curvature = (returns * (weights * _NODES)) @ returns.T
    np.fill_diagonal(curvature, (odds * returns) @ (weights * _NODES))
    value = _LOG_STEP * float((np.exp(-_NODES) - transform).sum()) - float(holdings.sum())
    return value, returns @ weights - 1, curvature
