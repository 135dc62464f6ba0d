"""Spans of time, as users write and read them."""

import re
from datetime import timedelta
from fractions import Fraction

from bateia.core.errors import InputError, quoted

Span = str | int | float | timedelta

SECONDS_IN = {
    "ns": Fraction(1, 10**9),
    "us": Fraction(1, 10**6),
    "ms": Fraction(1, 10**3),
    "s": Fraction(1),
    "m": Fraction(60),
    "h": Fraction(3600),
    "d": Fraction(86400),
    "w": Fraction(604800),
}
_UNIT_WORDS = {
    "ns": "nanosecond",
    "us": "microsecond",
    "ms": "millisecond",
    "s": "second",
    "m": "minute",
    "h": "hour",
    "d": "day",
    "w": "week",
}
_SPELLINGS = {"sec": "s", "min": "m"} | {
    spelling: unit for unit, word in _UNIT_WORDS.items() for spelling in (unit, word, word + "s")
}
_SPAN = re.compile(r"((?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:e[+-]?\d{1,2})?)\s*([a-z]*)")


def parse_span(span: Span, option: str, unit: Fraction = Fraction(1), *, zero: bool = False) -> Fraction:
    """A positive span such as `30s`, `1.5d` or a plain number, exactly, in units of `unit` seconds.

    With `zero`, it may also be 0.
    """
    if isinstance(span, timedelta):
        span = f"{span // timedelta(microseconds=1)}us"
    match = _SPAN.fullmatch(str(span).strip())
    if not match or (match[2] and match[2] not in _SPELLINGS) or not (zero or Fraction(match[1])):
        raise InputError(
            f"{option} cannot be {quoted(span)}. Give a positive span such as 30s, 15m, 2h, 1d or 1w, "
            "or a plain number."
        )
    return Fraction(match[1]) * (parse_unit(match[2], option) / unit if match[2] else 1)


def parse_unit(unit: str, option: str) -> Fraction:
    """The seconds in a unit such as `ms` or `days`, or in a span such as `20s`."""
    return SECONDS_IN[_SPELLINGS[unit]] if unit in _SPELLINGS else parse_span(unit, option)


def describe_seconds(seconds: float) -> str:
    """A span for reading, such as '3.5 days'."""
    if seconds >= 730 * 86400:
        return f"{seconds / (365.25 * 86400):,.1f} years"
    fitting = [unit for unit in SECONDS_IN if unit != "w" and SECONDS_IN[unit] <= seconds * (1 + 1e-9)]
    unit = fitting[-1] if fitting else "s"
    amount = f"{seconds / float(SECONDS_IN[unit]):.3g}"
    return f"1 {_UNIT_WORDS[unit]}" if amount == "1" else f"{amount} {_UNIT_WORDS[unit]}s"
