"""Where on the pitch each player and team was."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.chunks import map_chunks
from bateia.sports.pitch.events import Events
from bateia.sports.pitch.ground import Pitch
from bateia.sports.pitch.tracking import Positions, Tracking

CELLS = (21, 14)


def heat_maps(data: Events | Tracking) -> pl.DataFrame:
    """The `count` and `share` of actions, or of frames in view, in each cell of about 5 m by 5 m.

    Every team attacks to the right, and `x` and `y` are the middle of a cell. The rows of a whole team have no
    `player`. Each map has all its cells, row by row from the bottom left.
    """
    size = CELLS[0] * CELLS[1]
    if isinstance(data, Events):
        actions = data.actions.drop_nulls(["x", "y"])
        people = actions.select("team", "player").unique().sort("team", "player")
        cells = cell_of(actions["x"].to_numpy(), actions["y"].to_numpy(), data.pitch, CELLS)
        places: Iterable[Ints] = [_rows_in(people, actions) * size + cells]
    else:
        # Unnamed tracks may be thousands, so those of a team are counted as one.
        people = data.players.select("team", "player").unique(maintain_order=True)
        firsts, signs = _rows_in(people, data.players) * size, 1.0 - 2 * data.sides

        def places_of(block: Positions) -> Ints:
            sign = signs[block.player]
            return np.asarray(firsts[block.player] + cell_of(block.x * sign, block.y * sign, data.pitch, CELLS))

        places = map_chunks(places_of, data.positions.blocks(), "Heat maps")
    counts = np.zeros((people.height, size), np.int64)
    for some in places:
        np.add.at(counts.ravel(), some, 1)
    by_team = [counts[(people["team"] == team).to_numpy()].sum(axis=0) for team in data.teams]
    named = people["player"].is_not_null()
    owners = pl.concat([pl.DataFrame({"team": data.teams}), people.filter(named)], how="diagonal")
    counts = np.vstack([by_team, counts[named.to_numpy()]])
    kept = np.flatnonzero(counts.any(axis=1))
    middles = {name: np.tile(values, len(kept)) for name, values in cell_middles(data.pitch, CELLS).items()}
    shares = counts[kept] / counts[kept].sum(axis=1, keepdims=True)
    return owners[np.repeat(kept, size)].hstack(
        pl.DataFrame(middles | {"count": counts[kept].ravel(), "share": shares.ravel()})
    )


def _rows_in(people: pl.DataFrame, table: pl.DataFrame) -> Ints:
    numbered = table.join(people.with_row_index(), on=people.columns, nulls_equal=True, maintain_order="left")
    return numbered["index"].to_numpy().astype(np.intp)


def cell_of(x: Floats, y: Floats, pitch: Pitch, cells: tuple[int, int]) -> Ints:
    """The number of each position's cell, row by row from the bottom left. Off the pitch, the nearest."""
    column, row = (
        np.clip(values * (count / size) + count / 2, 0, count - 1).astype(np.intp)
        for values, size, count in zip((x, y), pitch, cells, strict=True)
    )
    return row * cells[0] + column


def cell_middles(pitch: Pitch, cells: tuple[int, int]) -> dict[str, Floats]:
    axes = ((np.arange(count) + 0.5 - count / 2) * size / count for size, count in zip(pitch, cells, strict=True))
    return {name: values.ravel() for name, values in zip("xy", np.meshgrid(*axes), strict=True)}
