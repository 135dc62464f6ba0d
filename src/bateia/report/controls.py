"""The controls of an animated chart."""

from collections.abc import Sequence
from typing import Any


def time_controls(labels: Sequence[str], title: str, milliseconds: int, *, redraw: bool = True) -> dict[str, Any]:
    """Layout for a slider, Play and Pause, over frames that are named "0", "1" and so on.

    Without `redraw`, frames may only move scatter points, which is much quicker.
    """

    def animation(duration: int) -> dict[str, Any]:
        return {"mode": "immediate", "frame": {"duration": duration, "redraw": redraw}, "transition": {"duration": 0}}

    steps = [
        {"label": label, "method": "animate", "args": [[str(number)], animation(0)]}
        for number, label in enumerate(labels)
    ]
    buttons = [
        {"label": "Play", "method": "animate", "args": [None, animation(milliseconds) | {"fromcurrent": True}]},
        {"label": "Pause", "method": "animate", "args": [[None], animation(0)]},
    ]
    readout = {"prefix": f"{title}: ", "xanchor": "right"}
    corner = {"x": 0, "xanchor": "left", "y": 0, "yanchor": "top"}
    return {
        "margin": {"b": 110, "l": 30, "r": 50},
        "sliders": [{"steps": steps, "y": 0, "pad": {"t": 14}, "currentvalue": readout}],
        "updatemenus": [{"type": "buttons", "direction": "left", "buttons": buttons, **corner}],
    }
