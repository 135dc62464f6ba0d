"""The units and the origin of a plain table's coordinates."""

import numpy as np

from bateia.core.arrays import Floats
from bateia.core.errors import InputError
from bateia.sports.pitch.ground import Grid, Markings, Pitch, is_near

_SAMPLE = 200_000
UNITS = {
    "metres": "metres from the centre spot",
    "centimetres": "centimetres from the centre spot",
    "metres-from-corner": "metres from the bottom left corner",
    "fraction": "fractions of the pitch from the top left corner",
    "statsbomb": "on StatsBomb's grid of 120 by 80",
    "opta": "on Opta's grid of 100 by 100",
    "wyscout": "on Wyscout's grid of 100 by 100",
}


def _grids(pitch: Pitch) -> dict[str, Grid]:
    length, width = pitch
    return {
        "metres": Grid(-length / 2, length / 2, -width / 2, width / 2),
        "centimetres": Grid(-length * 50, length * 50, -width * 50, width * 50),
        "metres-from-corner": Grid(0, length, 0, width),
        "fraction": Grid(0, 1, 1, 0),
        "statsbomb": Grid(0, 120, 80, 0, Markings(6, 12, 18, 10, 10, 8, 20, 44)),
        "opta": Grid(0, 100, 0, 100, Markings(5.8, 11.5, 17, 8.9, 9, 9.6, 26.4, 57.8)),
        "wyscout": Grid(0, 100, 100, 0, Markings(6, 10, 16, 7.74, 8.84, 12, 26, 62)),
    }


@np.errstate(over="ignore", invalid="ignore")
def grid_of(x: Floats, y: Floats, units: str | None, pitch: Pitch, name: str, notes: list[str]) -> Grid:
    """The grid that is named, or else the only one that the positions lie in and spread across."""
    placed = np.flatnonzero(~np.isnan(x))
    if not len(placed):
        raise InputError(f"{name} has no row with a position.")
    placed = placed[:: 1 + len(placed) // _SAMPLE]
    ranges = [np.quantile(values[placed], [0.005, 0.995]) for values in (x, y)]
    found = f"In {name}, x runs from {ranges[0][0]:.4g} to {ranges[0][1]:.4g} and y from {ranges[1][0]:.4g} to "
    found += f"{ranges[1][1]:.4g}"
    grids = _grids(pitch)
    if units is None:
        fitting = [key for key, grid in grids.items() if _fits(grid, ranges[0], ranges[1], pitch)]
        if len(fitting) != 1:
            choices = " or ".join(fitting) or f"with one of: {', '.join(grids)}"
            raise InputError(f"{found}, which leaves the units open. Give --units {choices}.")
        units = fitting[0]
        notes.append(f"Positions are taken as {UNITS[units]}. See --units.")
    x, y = grids[units].to_metres(x[placed], y[placed], pitch)
    if (~is_near(x, y, pitch)).mean() > 0.1:
        raise InputError(f"{found}, which is off the pitch for --units {units}.")
    return grids[units]


def _fits(grid: Grid, x_range: Floats, y_range: Floats, pitch: Pitch) -> bool:
    along, across = grid.to_metres(x_range, y_range, pitch)
    inside = np.abs(along).max() <= pitch.length / 2 + 5 and np.abs(across).max() <= pitch.width / 2 + 4
    if grid.left < 0:  # Positions well below zero can only be measured from the centre.
        return bool(inside and min(along.min(), across.min()) < -5)
    # Grids from a corner overlap, and only play from one touchline to the other tells them apart.
    return bool(inside and (grid.right == 1 or (across.min() < -0.4 * pitch.width < 0.4 * pitch.width < across.max())))
