"""Axes for the charts of dynamics."""

from typing import Any

from bateia.network.clock import Clock

_UNITS = {"days": 86400, "hours": 3600, "minutes": 60}


def axes(x: str, y: str, **of_y: Any) -> dict[str, Any]:
    return {"xaxis": {"title": {"text": x}}, "yaxis": {"title": {"text": y}, **of_y}}


def span_unit(clock: Clock, longest: float) -> tuple[float, str]:
    """A unit in which to draw durations of up to `longest`: its size in the file's own unit, and its name."""
    if not clock.has_unit:
        return 1.0, "time units"
    name = next((name for name, seconds in _UNITS.items() if longest * clock.unit >= 3 * seconds), "seconds")
    return float(_UNITS.get(name, 1) / clock.unit), name
