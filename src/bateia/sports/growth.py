"""Kelly stakes: the shares of a bankroll that make it grow fastest."""

import numpy as np
from numpy.typing import ArrayLike

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError
from bateia.sports.checks import share
from bateia.sports.wagers import net_odds

MOST_BETS = 2000

# log W is the integral of (exp(-t) - exp(-tW)) / t, and over independent bets the mean of exp(-tW) is a product.
# So n bets cost n factors at each of these nodes, where listing their outcomes would cost 2**n.
_LOG_STEP = 0.5
_NODES = np.exp(np.arange(-22, 24, _LOG_STEP))
_LEAST_CASH = 1e-8
_MOST_STEPS = 500
_BETS_PER_BLOCK = 400  # What fits the processor's cache.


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


def independent_shares(odds: Floats, chances: Floats, runs: Ints | None = None) -> Floats:
    """`runs` gives each bet a rising number, such as its day's. Each run has the whole bankroll."""
    shares = np.fmax((chances * odds - 1) / (odds - 1), 0)
    worthwhile = np.flatnonzero(shares)
    counts = np.array([len(worthwhile)]) if runs is None else np.bincount(runs[worthwhile])
    if counts.max(initial=0) > MOST_BETS:
        raise InputError(f"Kelly stakes are limited to {MOST_BETS:,} simultaneous bets, not {counts.max():,}.")
    # Runs of one size are solved side by side.
    firsts = np.cumsum(counts) - counts
    for count in np.unique(counts[counts > 1]):
        alike = worthwhile[firsts[counts == count, None] + np.arange(count)]
        for bets in np.array_split(alike, min(alike.size // _BETS_PER_BLOCK + 1, len(alike))):
            shares[bets] = _joint_shares(odds[bets], chances[bets], shares[bets])
    return shares


def _joint_shares(odds: Floats, chances: Floats, alone: Floats) -> Floats:
    """Projected Newton steps on E[log W] - sum(holdings), whose maximum has holdings that sum to 1 unasked.

    Each row is a problem of its own.
    """
    # Cash is the first holding: a bet at odds of 1 that always wins.
    odds, chances = (np.column_stack([np.ones(len(alone)), values])[..., None] for values in (odds, chances))
    floor, unit = np.append(_LEAST_CASH, np.zeros(alone.shape[1])), np.eye(alone.shape[1] + 1)
    stakes = alone * np.minimum(1, 0.8 / alone.sum(axis=1, keepdims=True))
    holdings = np.column_stack([1 - stakes.sum(axis=1), stakes])
    value, slope, curvature = _growth(holdings, odds, chances)
    rows, stride = np.arange(len(alone)), np.ones(len(alone))
    for _ in range(_MOST_STEPS):
        free = (holdings[rows] > floor + 1e-9) | (slope[rows] > 0)
        system = np.where(free[:, None] & free[..., None], curvature[rows] + 1e-12 * unit, unit)
        step = np.linalg.solve(system, (slope[rows] * free)[..., None])[..., 0]
        is_going = ((step * slope[rows]).sum(axis=1) >= 1e-12) & (stride[rows] > 1e-12)
        rows = rows[is_going]
        if not len(rows):
            break
        trial = np.maximum(holdings[rows] + stride[rows, None] * step[is_going], floor)
        outcome = _growth(trial, odds[rows], chances[rows])
        is_better = outcome[0] > value[rows]
        stride[rows] = np.where(is_better, 1, stride[rows] / 2)
        for kept, tried in zip((holdings, value, slope, curvature), (trial, *outcome), strict=True):
            kept[rows[is_better]] = tried[is_better]
    return np.asarray(holdings[:, 1:] / holdings.sum(axis=1, keepdims=True))


def _growth(holdings: Floats, odds: Floats, chances: Floats) -> tuple[Floats, Floats, Floats]:
    """For each row: the objective, its gradient and its negated Hessian."""
    # The floor keeps products of these clear of subnormal numbers, which are slow.
    if_won = chances * np.exp(np.maximum(-holdings[..., None] * odds * _NODES, -100))
    factors = if_won + (1 - chances)
    transform = factors.prod(axis=1)
    weights = (np.where(transform > 1e-100, transform, 0) * _NODES * _LOG_STEP)[:, None]
    returns = odds * if_won / factors
    weighted = returns * (weights * _NODES)
    curvature, diagonal = weighted @ returns.swapaxes(1, 2), np.arange(holdings.shape[1])
    curvature[:, diagonal, diagonal] = odds[..., 0] * weighted.sum(axis=2)
    value = _LOG_STEP * (np.exp(-_NODES) - transform).sum(axis=1) - holdings.sum(axis=1)
    return value, (returns @ weights.swapaxes(1, 2))[..., 0] - 1, curvature
