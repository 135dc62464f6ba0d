"""Decimal, fractional and American odds."""

import math
import re
from fractions import Fraction
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bateia.core.arrays import Floats
from bateia.core.errors import InputError, quoted, require_choice

OddsFormat: TypeAlias = Literal["decimal", "fractional", "american"]

LONGEST_ODDS = 10**12

_NUMBER = re.compile(r" *[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)? *")
_GROUPING = re.compile(r"(?<=\d)[,' \xa0\u202f](?=\d{3}(?!\d))")
_EVENS = ("evens", "evs", "even", "ev")
# Bookmakers' fractions that two decimals cannot hold, by the price that is shown for them.
_ROUNDED_FRACTIONS = {
    1.11: "1/9", 1.13: "1/8", 1.14: "1/7", 1.17: "1/6", 1.18: "2/11", 1.22: "2/9", 1.29: "2/7",
    1.33: "1/3", 1.36: "4/11", 1.44: "4/9", 1.53: "8/15", 1.57: "4/7", 1.62: "8/13", 1.67: "2/3",
    1.73: "8/11", 1.83: "5/6", 1.91: "10/11", 2.38: "11/8", 2.63: "13/8", 2.88: "15/8", 4.33: "10/3",
}  # fmt: skip


def to_decimal(odds: ArrayLike, format: OddsFormat | None = None) -> Floats:
    """Odds as decimal odds, which are the return on a stake of 1. Missing prices (NaN) stay missing.

    Unless `format` says otherwise, numbers are decimal, text with a slash is fractional, and text with a sign
    is American.

    >>> to_decimal(["1.20", "5/2", "+150", "-200", "evens"]).tolist()
    [1.2, 3.5, 2.5, 1.5, 2.0]
    """
    require_choice(format or "decimal", ("decimal", "fractional", "american"), "--odds-format")
    try:
        given = np.asarray(odds)
    except ValueError:
        raise InputError("Every market needs the same number of prices.") from None
    if given.dtype.kind in "fiu" and format in (None, "decimal"):
        prices = given.astype(np.float64, copy=False)
    else:
        prices = np.array([_one_price(price, format) for price in given.ravel().tolist()]).reshape(given.shape)
    bad = (prices <= 1) | (prices > LONGEST_ODDS)
    if bad.any():
        row = f" (row {np.argwhere(bad)[0][0] + 1})" if prices.ndim == 2 else ""
        if prices[bad].flat[0] > 1:
            raise InputError(f"Odds of {given[bad].flat[0]}{row} are beyond {LONGEST_ODDS:,}, the limit.")
        raise InputError(
            f"Odds of {given[bad].flat[0]}{row} are impossible: decimal odds include the stake, so they are "
            "above 1. For other notations write 1/2 or +150, or give --odds-format."
        )
    return prices


def to_american(odds: ArrayLike) -> Floats:
    """The profit on a stake of 100 or, where negative, the stake that wins 100.

    >>> to_american([2.5, 1.5]).tolist()
    [150.0, -200.0]
    """
    gain = to_decimal(odds) - 1
    return np.where(gain >= 1, 100 * gain, -100 / gain).round(8)


def to_fractional(odds: ArrayLike) -> list[str | None]:
    """Profit to stake, exactly, except where a price is the usual rounding of a bookmaker's fraction.

    >>> to_fractional([1.2, 4.33, 34, 1.91])
    ['1/5', '10/3', '33/1', '10/11']
    """
    return [None if math.isnan(price) else _fraction(price) for price in to_decimal(odds).ravel().tolist()]


def _fraction(price: float) -> str:
    gain = Fraction(_ROUNDED_FRACTIONS.get(price, price - 1)).limit_denominator(10**6)
    return f"{gain.numerator}/{gain.denominator}"


def _one_price(price: object, format: OddsFormat | None) -> float:
    if price is None or (isinstance(price, float) and math.isnan(price)):
        return math.nan
    text = str(price).strip().lower().replace("−", "-")
    if text in _EVENS:
        return 2.0
    if format is None and isinstance(price, str):
        format = "fractional" if "/" in text else "american" if text.startswith(("+", "-")) else None
    if format in ("fractional", "american"):
        text = _GROUPING.sub("", text)  # These have no decimals to speak of, so +1,500 and 1,000/1 are long odds.
    parts = re.split("[/-]", text) if format == "fractional" else [text]
    if len(parts) > 2 or not all(map(_NUMBER.fullmatch, parts)):
        raise InputError(f"{quoted(price)} is not a price such as 2.5, 3/2, +150 or -200.")
    number, stake, *_ = (float(part.replace(",", ".")) for part in (*parts, "1"))
    if format == "fractional":
        if not 0 < stake < math.inf:
            raise InputError(f"{quoted(price)} is not a price: a fraction's stake is above 0.")
        return 1 + number / stake
    if format == "american":
        if abs(number) < 100:
            raise InputError(
                f"Odds of {price} are impossible: decimal odds are above 1, and American odds are "
                "+100 or more, or -100 or less."
            )
        return 1 + (number / 100 if number > 0 else -100 / number)
    return number
