"""Where the players and the ball were in one match, frame by frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Bools, Floats, Ints
from bateia.core.errors import InputError
from bateia.core.words import counted, listed
from bateia.sports.pitch.ground import MOST_HOURS, Pitch, in_periods_of_play, is_near, note_far

MOST_PLAYERS = 20_000  # Trackers that lose a player give a new name to each track.
_DEEPEST_SHARE = 0.85
_BLOCK_ROWS = 1 << 16


class Positions(NamedTuple):
    """A row for each player in view in each frame. `frame` and `player` are rows of their tables."""

    frame: Ints
    player: Ints
    x: Floats
    y: Floats

    def take(self, rows: Ints | Bools | slice) -> "Positions":
        return Positions(*(column[rows] for column in self))

    def blocks(self) -> list["Positions"]:
        """Runs of rows that fit the processor's cache."""
        return [self.take(slice(start, start + _BLOCK_ROWS)) for start in range(0, len(self.x), _BLOCK_ROWS)]


@dataclass(frozen=True, repr=False)
class Tracking:
    """Positions in metres from the centre. The first team attacks to the right in every period.

    Attributes
    ----------
    frames
        In order: `period`, `time` (seconds into the period), `ball_x`, `ball_y`, `ball_z` and `in_play`.
    players
        `team`, `player` and `goalkeeper`. A track whose team alone is known has no `player`.
    positions
        In order of frame.
    """

    frames: pl.DataFrame
    players: pl.DataFrame
    positions: Positions
    teams: tuple[str, ...]
    pitch: Pitch
    notes: tuple[str, ...] = ()

    @property
    def sides(self) -> Ints:
        """For each player, the place of the team in `teams`."""
        return _sides(self.players, self.teams)

    @property
    def step(self) -> float:
        """The usual seconds from one frame to the next."""
        return usual_step(self.frames["time"].to_numpy())

    def __repr__(self) -> str:
        return f"<Tracking: {counted(self.frames.height, 'frame')} of {listed(self.teams)}>"


def usual_step(times: Floats) -> float:
    steps = np.diff(times[:5000])
    steps = np.sort(steps[steps > 0])
    if not len(steps):
        return 1.0
    median = (steps[(len(steps) - 1) // 2] + steps[len(steps) // 2]) / 2
    # A mean, because rounded times at 30 Hz step by 0.03 and 0.04 in turn.
    return float(steps[steps <= 1.5 * median].mean())


def longest_step(step: float) -> float:
    """The seconds between two sightings past which nothing is known of what lay between."""
    return max(0.35, 1.6 * step)


def check_players(count: int) -> None:
    if count > MOST_PLAYERS:
        raise InputError(f"The tracking data names over {MOST_PLAYERS:,} players, the limit. See --player.")


def tracking_of(
    frames: pl.DataFrame,
    players: pl.DataFrame,
    positions: Positions,
    teams: Sequence[str],
    pitch: Pitch,
    notes: Sequence[str] = (),
    *,
    turn: bool = True,
) -> Tracking:
    """Drop what is far off the pitch, turn each period the same way round, and find the goalkeepers."""
    notes = list(notes)
    check_players(players["player"].count())
    first = int((frames["period"] < 1).sum())
    frames = in_periods_of_play(frames, "frame", notes)
    positions = positions.take(slice(*np.searchsorted(positions.frame, [first, first + frames.height])))
    positions = positions._replace(frame=positions.frame - first) if first else positions
    if (frames["time"].abs() > MOST_HOURS * 3600).any():
        raise InputError(f"The tracking data has frames over {MOST_HOURS} hours into a period, the limit.")
    near = is_near(positions.x, positions.y, pitch)
    if not near.all():
        note_far(int((~near & ~np.isnan(positions.x)).sum()), notes)
        positions = positions.take(near)
    if not len(positions.x):
        raise InputError("The tracking data places no player on the pitch. See --units.")
    frames = frames.with_columns(pl.when(is_near(pl.col("ball_x"), pl.col("ball_y"), pitch)).then(pl.col("^ball_.$")))
    periods = frames["period"].to_numpy()
    sides = _sides(players, teams)
    signs = np.ones(frames.height)
    for period in np.unique(periods) if turn else []:
        first, last = np.searchsorted(periods, [period, period + 1])
        rows = slice(*np.searchsorted(positions.frame, [first, last]))
        if attacks_left(positions.take(rows), sides):
            signs[first:last] = -1
            notes.append(f"Period {period} was turned round, so that {teams[0]} attack to the right. See --direction.")
    frames = frames.with_columns(pl.col("ball_x", "ball_y") * pl.Series(signs))
    signs = signs[positions.frame]
    positions = positions._replace(x=positions.x * signs, y=positions.y * signs)
    lined_up = players["goalkeeper"].to_numpy() if "goalkeeper" in players else False
    players = players.with_columns(goalkeeper=_goalkeepers(positions, sides, pitch) | lined_up)
    return Tracking(frames, players, positions, tuple(teams), pitch, tuple(notes))


def _sides(players: pl.DataFrame, teams: Sequence[str]) -> Ints:
    return (players["team"] != teams[0]).to_numpy().astype(np.int8)


def attacks_left(positions: Positions, sides: Ints) -> bool:
    """Each team stands nearer its own goal than the other does. Of a lone team, the outermost player does."""
    sums, counts = (np.bincount(positions.player, weights, len(sides)) for weights in (positions.x, None))
    by_side = np.bincount(sides, counts, 2)
    if by_side.all():
        first, second = np.bincount(sides, sums) / by_side
        return bool(first > second)
    means = sums / np.maximum(counts, counts.max() / 2 + 1)
    outermost = np.abs(means).argmax()
    return bool(means[outermost] * (1 - 2 * sides[outermost]) > 0)


def _goalkeepers(positions: Positions, sides: Ints, pitch: Pitch) -> Bools:
    """Those who stay deep, and behind all their teammates. Line-ups often do not say it of substitutes."""
    side = sides[positions.player]
    forward, group = positions.x * (1 - 2 * side), positions.frame * 2 + side
    deepest = np.full(group.max() + 1, np.inf)
    np.minimum.at(deepest, group, forward)
    seen, last, depth = (
        np.bincount(positions.player, weights, len(sides)) for weights in (None, forward == deepest[group], forward)
    )
    return np.asarray((last > _DEEPEST_SHARE * seen) & (depth < -pitch.length / 5 * seen))
