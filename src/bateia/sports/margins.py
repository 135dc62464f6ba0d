"""Implied probabilities, the overround, and four ways to remove it."""

import math
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from bateia.core.arrays import Floats
from bateia.core.errors import InputError, require_choice
from bateia.sports.notation import LONGEST_ODDS, to_decimal

Method: TypeAlias = Literal["proportional", "power", "shin", "odds-ratio"]
# Takes implied probabilities, their markets' parameters, and the module that suits them: NumPy, or `math` for plain
# floats. Returns probabilities that fall as the parameter grows, and how fast each falls.
Curve: TypeAlias = Callable[[Any, Any, ModuleType], tuple[Any, Any]]

METHODS = get_args(Method)

_PRICES_PER_BLOCK = 12_000  # What fits the processor's cache.
_FEW_PRICES = 30
_NEWTON_STEPS = 8
_TOLERANCE = 1e-12


def implied_probabilities(odds: ArrayLike) -> Floats:
    """`1 / odds`, which still holds the bookmaker's margin."""
    return 1 / to_decimal(odds)


def overround(odds: ArrayLike) -> Floats:
    """The sum of each market's implied probabilities, minus 1. It is negative where there is an arbitrage.

    >>> round(float(overround([1.20, 4.33, 34])), 4)
    0.0937
    """
    book: Floats = (1 / market_prices(odds)).sum(axis=-1)
    return book - 1


def fair_probabilities(odds: ArrayLike, method: Method = "proportional") -> Floats:
    """Probabilities without the margin, for one market or an array with a row per market.

    `proportional` divides by the sum. `power` raises to one exponent, `odds-ratio` divides the odds in favour by
    one factor, and `shin` solves for the share of insider money (Shin, 1993); these three take more from
    longshots. Rows sum to 1 even where the book is under 100%. A row with a missing price is all NaN.

    >>> fair_probabilities([2.6, 2.4, 4.3], method="shin").round(4).tolist()
    [0.373, 0.4048, 0.2222]
    """
    require_choice(method, METHODS, "--method")
    few = odds.tolist() if isinstance(odds, np.ndarray) and odds.ndim == 1 else odds
    if isinstance(few, list | tuple) and (chances := _one_market(few, method)):
        return np.array(chances)
    prices = market_prices(odds)
    markets = prices.reshape(-1, prices.shape[-1])
    fair = np.empty(markets.shape)
    size = max(1, _PRICES_PER_BLOCK // markets.shape[1])
    for start in range(0, len(markets), size):
        block = np.divide(1, markets[start : start + size].T, order="C")
        if method == "shin":
            block = block * block / block.sum(axis=0)
        if method != "proportional":
            block = _summing_to_one(block, *_CURVES[method])
        fair[start : start + size] = (block / block.sum(axis=0)).T
    return fair.reshape(prices.shape)


def market_prices(odds: ArrayLike) -> Floats:
    """Decimal odds whose last axis holds every outcome of a market."""
    prices = to_decimal(odds)
    if prices.ndim == 0 or prices.shape[-1] < 2:
        raise InputError("A market needs the odds of all its outcomes, so at least two.")
    return prices


def _one_market(odds: Sequence[Any], method: str) -> list[float] | None:
    """The same steps on a few plain prices, which NumPy would take ten times as long over. None for all else."""
    terms = [1 / price for price in odds[:_FEW_PRICES] if type(price) in (float, int) and 1 < price <= LONGEST_ODDS]
    if not 1 < len(terms) == len(odds):
        return None
    book = sum(terms)
    if method == "proportional":
        return [term / book for term in terms]
    if method == "shin":
        terms = [term * term / book for term in terms]
    (curve, low, high), parameter = _CURVES[method], 0.0
    for _ in range(_NEWTON_STEPS):
        chances, total, steepness = [], 0.0, 0.0
        for term in terms:
            chance, slope = curve(term, parameter, math)
            chances.append(chance)
            total, steepness = total + chance, steepness + slope
        if abs(total - 1) <= _TOLERANCE:
            return [chance / total for chance in chances]
        if not steepness or not low < (parameter := parameter + (total - 1) / steepness) < high:
            break
    return None


def _summing_to_one(terms: Floats, curve: Curve, low: float, high: float) -> Floats:
    parameter = np.zeros(terms.shape[1])
    with np.errstate(all="ignore"):
        for _ in range(_NEWTON_STEPS):
            chances, slopes = curve(terms, parameter, np)
            excess = chances.sum(axis=0) - 1
            if not (np.abs(excess) > _TOLERANCE).any():
                break
            parameter = np.clip(parameter + excess / slopes.sum(axis=0), low, high)
        # Newton's steps can stray on a book that is far from 100%.
        strayed = ~(np.abs(excess) <= _TOLERANCE) & ~np.isnan(terms.sum(axis=0))
        if strayed.any():
            chances[:, strayed] = _bisected(terms[:, strayed], curve, low, high)
    return np.asarray(chances)


def _bisected(terms: Floats, curve: Curve, low: float, high: float) -> Floats:
    parameter, step = np.full(terms.shape[1], (low + high) / 2), (high - low) / 2
    for _ in range(70):
        chances, _ = curve(terms, parameter, np)
        step /= 2
        parameter += np.where(chances.sum(axis=0) > 1, step, -step)
    return np.asarray(chances)


def _power(implied: Any, log_exponent: Any, maths: ModuleType) -> tuple[Any, Any]:
    logs = maths.log(implied) * maths.exp(log_exponent)
    chances = maths.exp(logs)
    return chances, -logs * chances


def _shin(squares: Any, insiders: Any, maths: ModuleType) -> tuple[Any, Any]:
    """`squares` are the squared implied probabilities over the book's sum."""
    root = maths.sqrt(insiders * insiders + 4 * (1 - insiders) * squares)
    chances = (root - insiders) * (0.5 / (1 - insiders))
    return chances, chances * (1 - chances) / root


def _odds_ratio(implied: Any, log_ratio: Any, maths: ModuleType) -> tuple[Any, Any]:
    chances = implied / (implied + maths.exp(log_ratio) * (1 - implied))
    return chances, chances * (1 - chances)


_CURVES: dict[str, tuple[Curve, float, float]] = {
    "power": (_power, -40.0, 40.0),
    "shin": (_shin, -1000.0, 1 - 1e-9),
    "odds-ratio": (_odds_ratio, -60.0, 60.0),
}
