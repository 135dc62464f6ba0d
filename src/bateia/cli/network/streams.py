"""The verbs on streams."""

from dataclasses import dataclass

from cyclopts import Parameter


@Parameter(name="*", group="Windows")
@dataclass(frozen=True, kw_only=True)
class Windowing:
    every: str | None = None
    """The time from one window to the next, such as 1h or 1d. On the calendar, windows count from midnight."""
    width: str | None = None
    """The length of sliding windows, such as 7d. By default each ends where the next begins."""
    landmark: bool = False
    """Let every window reach back to the start."""
