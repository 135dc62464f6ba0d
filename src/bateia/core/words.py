"""Numbers and lists as they stand in sentences."""

from collections.abc import Sequence


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """'1 row', '1,200 rows'."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[str]) -> str:
    """'a, b and c'."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def rounded(number: float) -> str:
    """A number for reading: four significant digits, but never fewer than its whole part has."""
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number or 0:.4g}"


def percent(share: float) -> str:
    """A share that reads 0% or 100% only when it is."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"
