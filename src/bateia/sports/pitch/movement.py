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
# Seconds. Players may each have their own rate, but sightings further apart than this are glimpses, not a rate.
_SLOWEST_STEP = 1.0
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
    slowest = max(tracking.step, _SLOWEST_STEP)
    runs = list(map_chunks(lambda row: _run(tracks[row], positions, clock, slowest, sprint_speed), named, "Running"))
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
    table = (
        names[named].hstack(totals).with_columns(sprints=pl.Series([len(run.sprints) for run in runs], dtype=pl.Int64))
    )
    table = table.insert_column(4, (pl.col("distance_m") / pl.col("minutes")).alias("m_per_minute")).fill_nan(None)
    when = tracking.frames[sprints["frame"]].select("period", "time")
    return Running(table, names[sprints["row"]].hstack(when).hstack(sprints.drop("row", "frame")).fill_nan(None))


class _Run(NamedTuple):
    totals: tuple[float, float, float, float]
    sprints: list[tuple[int, float, float, float]]
    jumps: int


def _run(rows: Ints, positions: Positions, clock: Floats, slowest: float, sprint_speed: float) -> _Run:
    frame = positions.frame[rows]
    track = np.array([positions.x[rows], positions.y[rows], clock[frame]])
    step, (dx, dy, seconds) = min(usual_step(track[2]), slowest), np.diff(track)
    follows = seconds <= longest_step(step)
    joined = follows & (dx * dx + dy * dy <= (_FASTEST * seconds + _JITTER) ** 2)
    reach = round(_SMOOTHING_SECONDS / step)
    smooth, speed = _smoothed(track, joined, reach)
    valid = joined & (speed <= _FASTEST * _KMH)
    seconds, speed = seconds * valid, np.where(valid, speed, 0)
    metres = speed * seconds / _KMH
    # A second counts if its steps are valid, and it is clear of the unsmoothed ends of its stretch.
    span, faults = max(1, round(_SUSTAINED_SECONDS / step)), np.r_[0, np.cumsum(~valid)]
    clear = np.flatnonzero(_changes(faults, span + 2 * reach) == 0) + reach
    sustained = np.full(len(rows), np.nan)
    sustained[clear] = _speeds(_changes(smooth, span))[clear]
    edges = np.flatnonzero(np.diff(np.r_[False, speed >= sprint_speed, False])).reshape(-1, 2)
    sprints = [
        (frame[start], duration, metres[start:end].sum(), _top(sustained[start : max(end - span, start) + 1]))
        for start, end in edges[edges[:, 1] - edges[:, 0] >= span / 2]
        if (duration := round(seconds[start:end].sum(), 4)) >= _SUSTAINED_SECONDS
    ]
    totals = round(seconds.sum(), 4) / 60, metres.sum(), _top(sustained), metres[speed >= FAST_KMH].sum()
    return _Run(totals, sprints, int((follows & ~valid).sum()))


def _smoothed(track: Floats, joined: Bools, reach: int) -> tuple[Floats, Floats]:
    """The rows x, y and time averaged over `reach` frames either side, and the speed from each frame to the next.

    Times are averaged too, so that a missing frame does not bend the track. Windows shrink near a break.
    """
    count, wide = track.shape[1], max(reach, 1)
    breaks = np.r_[-1, np.flatnonzero(~joined), count - 1]
    near = np.unique(np.clip(breaks[:, None] + np.arange(1 - wide, wide + 1), 0, count - 1))
    after = np.searchsorted(breaks, near)
    first, last = breaks[after - 1] + 1, breaks[after]
    sums, smooth, speed = np.zeros((3, count + 1)), np.empty_like(track), np.empty(count)
    np.cumsum(track - track[:, :1], axis=1, out=sums[:, 1:])
    means = _changes(sums, 2 * reach + 1) / (2 * reach + 1)
    smooth[:, reach : reach + means.shape[1]] = means
    half = np.minimum(reach, np.minimum(near - first, last - near))
    smooth[:, near] = (sums[:, near + half + 1] - sums[:, near - half]) / (2 * half + 1)
    inner = _speeds(_changes(smooth, 2 * wide - 1))
    speed[wide - 1 : wide - 1 + len(inner)] = inner
    speed[near] = _speeds(smooth[:, np.minimum(near + wide, last)] - smooth[:, np.maximum(near + 1 - wide, first)])
    return smooth, speed[:-1]


def _changes(values: Floats, lag: int) -> Floats:
    return values[..., lag:] - values[..., :-lag]


def _speeds(changes: Floats) -> Floats:
    """In km/h, from rows of changes in x, y and time."""
    dx, dy, seconds = changes
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.sqrt(dx * dx + dy * dy) * _KMH / seconds)


def _top(speeds: Floats) -> float:
    return float(np.fmax.reduce(speeds))
