"""The shape of each team's outfield players, frame by frame."""

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.chunks import map_chunks
from bateia.core.errors import InputError
from bateia.sports.pitch.tracking import Tracking

MEASURES = ("centroid_x", "centroid_y", "length", "width", "stretch", "spread", "area")
OUTFIELD = 10
_STEADY_SHARE = 0.95
_SENT_OFF_SECONDS = 60
_MOST_SENT_OFF = 2
_CHUNK_FRAMES = 8192


def team_shape(tracking: Tracking, min_in_view: int | None = None) -> pl.DataFrame:
    """A row for each team and frame, in metres, with each team attacking to the right.

    `stretch` is the mean distance from the centroid, `spread` the root of the summed squared distances between
    all pairs, and `area` that of the convex hull. Goalkeepers do not count. A frame is `complete` where the
    players `in_view` are the `expected` number. In other frames the measures are empty, since a team that is
    partly out of view is not a small team.

    `min_in_view` also measures the frames that show that many. They stay marked, and describe only those in view,
    with `spread` scaled up to the pairs of the whole team.
    """
    if min_in_view is not None and not 3 <= min_in_view <= OUTFIELD:
        raise InputError(f"--min-in-view cannot be {min_in_view}. Give a number of players from 3 to {OUTFIELD}.")
    positions, count = tracking.positions, tracking.frames.height
    squad = np.where(tracking.players["goalkeeper"], -1, tracking.sides).astype(np.int8)[positions.player]
    tables = []
    for side, team in enumerate(tracking.teams):
        own = np.flatnonzero(squad == side)
        seen = np.bincount(positions.frame[own], minlength=count)
        expected = _expected(seen, tracking.step)
        enough = (seen >= np.minimum(min_in_view or OUTFIELD, expected)) & (seen <= expected)
        values = _measures(positions.x[own], positions.y[own], seen, seen * enough)
        values[MEASURES.index("spread")] *= np.sqrt(expected * (expected - 1) / np.maximum(seen * (seen - 1), 1))
        values[:2] *= 1 - 2 * side
        marks = {"in_view": seen, "expected": expected, "complete": seen == expected}
        columns = [pl.Series(name, column, nan_to_null=True) for name, column in zip(MEASURES, values, strict=True)]
        tables.append(tracking.frames.select(pl.lit(team).alias("team"), "period", "time", **marks).hstack(columns))
    return pl.concat(tables)


def _expected(seen: Ints, step: float) -> Ints:
    """How many outfield players are on the pitch. A camera's count keeps changing, and a smaller team's does not."""
    usual = int(np.bincount(seen).argmax())
    is_small_side = 0 < usual < OUTFIELD and (seen <= usual).all() and (seen == usual).mean() >= _STEADY_SHARE
    full = usual if is_small_side else OUTFIELD
    expected = np.full(len(seen), full)
    most_to_come = np.maximum.accumulate(seen[::-1])[::-1]
    for size in range(full - 1, max(full - 1 - _MOST_SENT_OFF, 0), -1):
        stretch = most_to_come == size
        if stretch.sum() * step >= _SENT_OFF_SECONDS and (seen[stretch] == size).mean() >= _STEADY_SHARE:
            expected[most_to_come <= size] = size
    return expected


def _measures(x: Floats, y: Floats, seen: Ints, sizes: Ints) -> Floats:
    """The measures of the frames whose size is not 0. Frames of one size are worked on together."""
    firsts, values = np.cumsum(seen) - seen, np.full((len(MEASURES), len(seen)), np.nan)

    def measure(frames: Ints) -> None:
        rows = firsts[frames] + np.arange(sizes[frames[0]])[:, None]
        values[:, frames] = _of_points(x[rows], y[rows])

    groups = [np.flatnonzero(sizes == size) for size in np.flatnonzero(np.bincount(sizes)) if size]
    chunks = [group[at : at + _CHUNK_FRAMES] for group in groups for at in range(0, len(group), _CHUNK_FRAMES)]
    for _ in map_chunks(measure, chunks, "Team shape"):
        pass
    return values


def _of_points(x: Floats, y: Floats) -> list[Floats]:
    """From arrays with a row for each player and a column for each frame."""
    centre_x, centre_y = x.mean(axis=0), y.mean(axis=0)
    squares = (x - centre_x) ** 2 + (y - centre_y) ** 2
    # The squared distances between all pairs sum to n times those from the centroid.
    stretch, spread = np.sqrt(squares).mean(axis=0), np.sqrt(len(x) * squares.sum(axis=0))
    return [centre_x, centre_y, np.ptp(x, axis=0), np.ptp(y, axis=0), stretch, spread, _hull_areas(x, y)]


def _hull_areas(x: Floats, y: Floats) -> Floats:
    """The area between the upper and the lower hull, each wrapped from the left, in all frames at once."""
    frames, area = np.arange(x.shape[1]), np.zeros(x.shape[1])
    for height in (y, -y):
        at_x = x.min(axis=0)
        at_y = np.where(x == at_x, height, -np.inf).max(axis=0)
        while (ahead := x > at_x).any():
            with np.errstate(divide="ignore", invalid="ignore"):
                steepest = np.where(ahead, (height - at_y) / (x - at_x), -np.inf).argmax(axis=0)
            next_x, next_y = np.where(ahead.any(axis=0), x[steepest, frames], at_x), height[steepest, frames]
            area += (next_x - at_x) * (next_y + at_y) / 2
            at_x, at_y = next_x, next_y
    return np.maximum(area, 0)
