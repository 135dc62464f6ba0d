"""The 350 prices at which an exchange accepts orders."""

from bisect import bisect_left

# In hundredths: where each band of prices starts and ends, and its step.
_BANDS = (
    (101, 200, 1), (200, 300, 2), (300, 400, 5), (400, 600, 10), (600, 1000, 20), (1000, 2000, 50),
    (2000, 3000, 100), (3000, 5000, 200), (5000, 10_000, 500), (10_000, 100_001, 1000),
)  # fmt: skip

PRICES = tuple(hundredths / 100 for band in _BANDS for hundredths in range(*band))
PLACES = {price: place for place, price in enumerate(PRICES)}


def ticks_between(first: float, second: float) -> int:
    """How many steps of the ladder `second` lies above `first`.

    >>> ticks_between(1.98, 2.04)
    4
    """
    return _place(second) - _place(first)


def shifted(price: float, ticks: int = 0) -> float:
    """The price so many steps above the ladder's nearest to `price`, from 1.01 to 1000.

    >>> shifted(3.0, 1), shifted(3.0, -1), shifted(3.333)
    (3.05, 2.98, 3.35)
    """
    return PRICES[min(max(_place(price) + ticks, 0), len(PRICES) - 1)]


def _place(price: float) -> int:
    if price in PLACES:
        return PLACES[price]
    above = bisect_left(PRICES, price, 1, len(PRICES) - 1)
    return above - (price - PRICES[above - 1] < PRICES[above] - price)
