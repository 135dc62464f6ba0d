"""How far and how fast each player ran."""

from typing import NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Bools, Floats, Ints
from bateia.core.chunks import map_chunks
from bateia.core.errors import InputError
from bateia.core.words import percent
from bateia.sports.pitch.tracking import Positions, Tracking, longest_step, usual_step

SPRINT_KMH = 25.2
FAST_KMH = 19.8
_KMH = 3.6
_SMOOTHING_SECONDS = 0.2
_SUSTAINED_SECONDS = 1.0
_FASTEST = 11.5  # Metres a second. A track that moves faster has jumped to someone else.
_JITTER = 1.0
_TOTALS = ("minutes", "distance_m", "top_speed_kmh", "fast_m")
_SPRINTS = {"row": pl.Int64, "frame": pl.Int64} | dict.fromkeys(("seconds", "distance_m", "top_speed_kmh"), pl.Float64)


class Running(NamedTuple):
    """A table with a row for each player, and one with a row for each sprint."""

    players: pl.DataFrame
    sprints: pl.DataFrame


def running(tracking: Tracking, sprint_speed: float = SPRINT_KMH) -> Running:
    """Distance, speed and sprints, over the `minutes` in which each player is in view.

    Positions are averaged over 0.2 s either side, and speed is their change over the same span. Gaps and jumps
    add no distance. The top speed is the best mean over a second. `fast_m` is run at 19.8 km/h or more, and a
    sprint is a second or more at `sprint_speed`, in km/h.
    """
    if not 10 <= sprint_speed <= 40:
        raise InputError(f"--sprint-speed cannot be {sprint_speed:g}. Give km/h, from 10 to 40.")
    positions, players = tracking.positions, tracking.players
    # Narrow integers are sorted by counting.
    order = np.argsort(positions.player.astype(np.min_scalar_type(players.height)), kind="stable")
    tracks = np.split(order, np.cumsum(np.bincount(positions.player, minlength=players.height))[:-1])
    named = [row for row, name in enumerate(players["player"]) if name is not None and len(tracks[row]) > 1]
    # Periods are set far apart, so that no step leads from one to the next.
    clock = tracking.frames.select(pl.col("time") + 1e5 * pl.col("period")).to_series().to_numpy()
    runs = list(map_chunks(lambda row: _run(positions.take(tracks[row]), clock, sprint_speed), named, "Running"))
    jumps, steps = sum(run.jumps for run in runs), sum(len(tracks[row]) for row in named)
    if jumps > 0.3 * steps:
        raise InputError(
            f"Players move faster than anyone can run in {percent(jumps / steps)} of frames. "
            "See --units, --time and --rate."
        )
    found = [(row, *sprint) for row, run in zip(named, runs, strict=True) for sprint in run.sprints]
    sprints = pl.DataFrame(found, _SPRINTS, orient="row").sort("frame", "row")
    names = players.select("team", "player")
    totals = pl.DataFrame([run.totals for run in runs], dict.fromkeys(_TOTALS, pl.Float64), orient="row")
    table = names[named].hstack(totals).with_columns(sprints=pl.Series([len(run.sprints) for run in runs], dtype=int))
    table = table.insert_column(4, (pl.col("distance_m") / pl.col("minutes")).alias("m_per_minute")).fill_nan(None)
    when = tracking.frames[sprints["frame"]].select("period", "time")
    return Running(table, names[sprints["row"]].hstack(when).hstack(sprints.drop("row", "frame")).fill_nan(None))


class _Run(NamedTuple):
    totals: tuple[float, float, float, float]
    sprints: list[tuple[int, float, float, float]]
    jumps: int


def _run(track: Positions, clock: Floats, sprint_speed: float) -> _Run:
    time = clock[track.frame]
    step, seconds = usual_step(time), np.diff(time)
    follows = seconds <= longest_step(step)
    jumped = follows & (np.diff(track.x) ** 2 + np.diff(track.y) ** 2 > (_FASTEST * seconds + _JITTER) ** 2)
    joined = follows & ~jumped
    first, last = stretch_ends(joined)
    here, reach = np.arange(len(time)), round(_SMOOTHING_SECONDS / step)
    half = np.minimum(reach, np.minimum(here - first, last - here))
    # Times are averaged with the positions, so that a missing frame does not bend the track.
    sums = [np.r_[0, np.cumsum(values)] for values in (track.x, track.y, time - time[first])]
    x, y, time = ((total[here + half + 1] - total[here - half]) / (2 * half + 1) for total in sums)

    def mean_speed(start: Ints, end: Ints) -> Floats:
        with np.errstate(invalid="ignore", divide="ignore"):
            speed = np.sqrt((x[end] - x[start]) ** 2 + (y[end] - y[start]) ** 2) / (time[end] - time[start])
        return np.where(speed <= _FASTEST, speed, np.nan)

    # The speed of the step from each frame to the next.
    speed = mean_speed(np.maximum(here + 1 - max(reach, 1), first), np.minimum(here + max(reach, 1), last))[:-1]
    seconds = np.where(joined & ~np.isnan(speed), seconds, 0)
    speed = np.where(seconds > 0, speed, 0)
    metres = speed * seconds
    span = max(1, round(_SUSTAINED_SECONDS / step))
    # A second that is all valid steps, and clear of the unsmoothed ends of its stretch.
    valid = np.r_[0, np.cumsum(seconds > 0)]
    starts = np.flatnonzero((here - reach >= first) & (here + span + reach <= last))
    starts = starts[valid[starts + span] - valid[starts] == span]
    sustained = np.full(len(here), np.nan)
    sustained[starts] = mean_speed(starts, starts + span) * _KMH
    edges = np.flatnonzero(np.diff(np.r_[False, speed * _KMH >= sprint_speed, False])).reshape(-1, 2)
    sprints = [
        (track.frame[start], duration, metres[start:end].sum(), _top(sustained[start : max(end - span, start) + 1]))
        for start, end in edges[edges[:, 1] - edges[:, 0] >= span / 2]
        if (duration := round(seconds[start:end].sum(), 4)) >= _SUSTAINED_SECONDS
    ]
    totals = round(seconds.sum(), 4) / 60, metres.sum(), _top(sustained), metres[speed * _KMH >= FAST_KMH].sum()
    return _Run(totals, sprints, int(jumped.sum() + (joined & (seconds == 0)).sum()))


def _top(speeds: Floats) -> float:
    return float(np.fmax.reduce(speeds))


def stretch_ends(joined: Bools) -> tuple[Ints, Ints]:
    """For each point, the first and the last of its unbroken stretch, given which points join the next."""
    firsts = np.flatnonzero(np.r_[True, ~joined])
    sizes = np.diff(np.r_[firsts, len(joined) + 1])
    return np.repeat(firsts, sizes), np.repeat(firsts + sizes - 1, sizes)
