"""The pitch, the grids on which files place things, and the periods of a match."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Floats
from bateia.core.errors import InputError
from bateia.core.words import counted

# The match clock at the start of each period, in seconds. A fifth period is a shoot-out.
KICK_OFFS = {1: 0, 2: 45 * 60, 3: 90 * 60, 4: 105 * 60}
MOST_HOURS = 4  # In a period.
# One time for all periods. They are set far apart, so that no step leads from one to the next.
MOMENT = pl.col("time") + 1e5 * pl.col("period")
# Metres beyond the lines past which a position is a placeholder or a bystander.
SURROUND = 10.0


class Pitch(NamedTuple):
    """Its size in metres. Positions are metres from the centre spot: x along the pitch, and y upwards."""

    length: float = 105.0
    width: float = 68.0


def possible_pitch(length: float, width: float, problem: str) -> Pitch:
    if not (80 <= length <= 130 and 45 <= width <= min(length, 100)):
        raise InputError(f"{problem} A pitch is from 80x45 to 130x100 metres.")
    return Pitch(float(length), float(width))


def is_near(x: Any, y: Any, pitch: Pitch) -> Any:
    """Whether positions, as arrays or expressions, are on the pitch or its surround."""
    return (abs(x) <= pitch.length / 2 + SURROUND) & (abs(y) <= pitch.width / 2 + SURROUND)


def note_far(count: int, notes: list[str]) -> None:
    if count:
        notes.append(f"Left out: {counted(count, 'position')} over {SURROUND:g} m off the pitch.")


def in_periods_of_play(rows: pl.DataFrame, noun: str, notes: list[str]) -> pl.DataFrame:
    played = rows.filter(pl.col("period") <= max(KICK_OFFS))
    if late := rows.height - played.height:
        notes.append(f"Left out: {counted(late, noun)} of the shoot-out, or after it.")
    if early := int((played["period"] < 1).sum()):
        notes.append(f"Left out: {counted(early, noun)} before the first period.")
    return played.filter(pl.col("period") >= 1)


def usual_pitch(notes: list[str]) -> Pitch:
    notes.append("The pitch is taken to be {:g} m by {:g} m. See --size.".format(*Pitch()))
    return Pitch()


def seconds_played(frame: pl.DataFrame) -> pl.Expr:
    """The time with the periods of `frame` laid end to end."""
    lengths = frame.group_by("period").agg(pl.col("time").max().clip(0) + 1).sort("period")
    starts = lengths["time"].cum_sum() - lengths["time"]
    return pl.col("time") + pl.col("period").replace_strict(lengths["period"], starts, return_dtype=pl.Float64)


class Markings(NamedTuple):
    six_yard_length: float
    penalty_spot_distance: float
    penalty_area_length: float
    penalty_arc_radius: float
    circle_radius: float
    goal_width: float
    six_yard_width: float
    penalty_area_width: float

    def along(self, half: float) -> list[float]:
        """The distances of the lines from halfway, in order."""
        arc = self.penalty_spot_distance + self.penalty_arc_radius
        depths = arc, self.penalty_area_length, self.penalty_spot_distance, self.six_yard_length
        return [self.circle_radius, *(half - depth for depth in depths)]

    def across(self) -> list[float]:
        return [self.goal_width / 2, self.six_yard_width / 2, self.penalty_area_width / 2]


LAWS = Markings(5.5, 11, 16.5, 9.15, 9.15, 7.32, 18.32, 40.32)


class Grid(NamedTuple):
    """A file's coordinates at the four edges of the pitch.

    A grid with `markings` draws every pitch alike, so it is stretched line by line: its penalty spot lands on ours.
    """

    left: float
    right: float
    bottom: float
    top: float
    markings: Markings | None = None

    @np.errstate(over="ignore")
    def to_metres(self, x: Floats, y: Floats, pitch: Pitch) -> tuple[Floats, Floats]:
        half_x, half_y = (self.right - self.left) / 2, (self.top - self.bottom) / 2
        # From -1 at one edge to 1 at the other.
        x, y = (x - (self.left + half_x)) / half_x, (y - (self.bottom + half_y)) / half_y
        if self.markings:
            length, width = pitch.length / 2, pitch.width / 2
            x = _stretched(x, np.divide(self.markings.along(half_x), half_x), np.divide(LAWS.along(length), length))
            y = _stretched(y, np.divide(self.markings.across(), abs(half_y)), np.divide(LAWS.across(), width))
        return x * (pitch.length / 2), y * (pitch.width / 2)


def _stretched(values: Floats, theirs: Floats, ours: Floats) -> Floats:
    inside = np.sign(values) * np.interp(np.abs(values), [0, *theirs, 1], [0, *ours, 1])
    return np.where(np.abs(values) <= 1, inside, values)
