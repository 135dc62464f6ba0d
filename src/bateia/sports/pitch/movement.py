"""How far and how fast each player ran."""

from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bateia.core.arrays import Bools, Floats, Ints
from bateia.core.chunks import map_chunks
from bateia.core.errors import InputError
from bateia.core.words import percent
from bateia.sports.pitch.ground import MOMENT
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
_SHORT_TRACK = 20_000  # Frames.
_TOTALS = ("minutes", "distance_m", "top_speed_kmh", "fast_m")
_SPRINTS = {"row": pl.Int64, "frame": pl.Int64} | dict.fromkeys(("seconds", "distance_m", "top_speed_kmh"), pl.Float64)

# With x and y as one complex number, each pass over a track does both.
_Places: TypeAlias = NDArray[np.complex128]
# Frames, and a player's place in each.
_Piece: TypeAlias = tuple[Ints, _Places]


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
    players, tracks = tracking.players, _tracks(tracking)
    named = [row for row, name in enumerate(players["player"]) if name is not None and _length(tracks[row]) > 1]
    clock = tracking.frames.select(MOMENT).to_series().to_numpy()
    slowest = max(tracking.step, _SLOWEST_STEP)
    steps = sum(_length(tracks[row]) for row in named)
    # On short tracks, threads would only wait for each other.
    groups = [[row] for row in named] if steps > _SHORT_TRACK * len(named) else [named]
    done = map_chunks(lambda rows: [_run(tracks[row], clock, slowest, sprint_speed) for row in rows], groups, "Running")
    runs = list(chain.from_iterable(done))
    jumps = sum(run.jumps for run in runs)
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


def _tracks(tracking: Tracking) -> list[list[_Piece]]:
    """Each player's track, in pieces. Sorting a block at a time keeps it in the processor's cache."""
    count = tracking.players.height

    def by_player(block: Positions) -> list[tuple[int, _Piece]]:
        narrow = block.player.astype(np.min_scalar_type(count))  # Narrow integers are sorted by counting.
        order = np.argsort(narrow, kind="stable")
        frame, place = block.frame[order], np.empty(len(order), np.complex128)
        place.real, place.imag = block.x[order], block.y[order]
        ends = np.searchsorted(narrow[order], np.arange(count + 1, dtype=narrow.dtype))
        rows = ((player, slice(*ends[player : player + 2])) for player in np.flatnonzero(np.diff(ends)))
        return [(int(player), (frame[own], place[own])) for player, own in rows]

    tracks: list[list[_Piece]] = [[] for _ in range(count)]
    for player, piece in chain.from_iterable(map_chunks(by_player, tracking.positions.blocks(), "Running")):
        tracks[player].append(piece)
    return tracks


def _length(track: list[_Piece]) -> int:
    return sum(len(frame) for frame, _ in track)


@np.errstate(invalid="ignore", divide="ignore")
def _run(track: list[_Piece], clock: Floats, slowest: float, sprint_speed: float) -> _Run:
    frame, place = map(np.concatenate, zip(*track, strict=True))
    time = clock[frame] - clock[frame[0]]
    step, seconds = min(usual_step(time), slowest), _changes(time, 1)
    follows = seconds <= longest_step(step)
    joined = follows & (np.abs(_changes(place, 1)) <= _FASTEST * seconds + _JITTER)
    reach = round(_SMOOTHING_SECONDS / step)
    place, time, speed = _smoothed(place, time, joined, reach)
    faults = np.flatnonzero(~(joined & (speed <= _FASTEST)))
    seconds[faults] = speed[faults] = 0
    metres = speed * seconds
    # A second counts if its steps are valid, and it is clear of the unsmoothed ends of its stretch.
    span = max(1, round(_SUSTAINED_SECONDS / step))
    sustained = np.concatenate([_speeds(place, time, span), np.full(min(span, len(time)), np.nan)])
    sustained[_near_ends(np.concatenate([[-1], faults, [len(speed)]]), reach, span + reach)] = np.nan
    sprinting = np.concatenate([[False], speed >= sprint_speed / _KMH, [False]])
    edges = np.flatnonzero(sprinting[1:] != sprinting[:-1]).reshape(-1, 2)
    sprints = [
        (frame[start], duration, metres[start:end].sum(), _top(sustained[start : max(end - span, start) + 1]))
        for start, end in edges[edges[:, 1] - edges[:, 0] >= span / 2].tolist()
        if (duration := round(seconds[start:end].sum(), 4)) >= _SUSTAINED_SECONDS
    ]
    totals = round(seconds.sum(), 4) / 60, metres.sum(), _top(sustained), metres[speed >= FAST_KMH / _KMH].sum()
    return _Run(totals, sprints, int(follows[faults].sum()))


def _smoothed(place: _Places, time: Floats, joined: Bools, reach: int) -> tuple[_Places, Floats, Floats]:
    """Places and times summed over `reach` frames either side, and the speed from each frame to the next.

    Times are smoothed too, so that a missing frame does not bend the track. Windows shrink near a break.
    """
    count, wide, width = len(time), max(reach, 1), 2 * reach + 1
    breaks = np.concatenate([[-1], np.flatnonzero(~joined), [count - 1]])
    near = np.flatnonzero(_near_ends(breaks, wide, wide))
    after = np.searchsorted(breaks, near)
    first, last = breaks[after - 1] + 1, breaks[after]
    half = np.minimum(reach, np.minimum(near - first, last - near))
    for values in (place, time):
        sums = np.empty(count + 1, values.dtype)
        sums[0] = 0
        np.cumsum(values, out=sums[1:])
        np.subtract(sums[width:], sums[:-width], out=values[reach : max(reach, count - reach)])
        values[near] = (sums[near + half + 1] - sums[near - half]) * (width / (2 * half + 1))
    speed, inner = np.empty(count), _speeds(place, time, 2 * wide - 1)
    speed[wide - 1 : wide - 1 + len(inner)] = inner
    early, late = np.maximum(near + 1 - wide, first), np.minimum(near + wide, last)
    speed[near] = np.abs(place[late] - place[early]) / (time[late] - time[early])
    return place, time, speed[:-1]


def _near_ends(breaks: Ints, first: int, last: int) -> Bools:
    """Marks so many of the first and last frames of each stretch. `breaks` holds -1, then the frame that ends each."""
    lengths = _changes(breaks, 1)
    opening, middle = np.minimum(lengths, first), np.maximum(lengths - first - last, 0)
    parts = np.transpose([opening, middle, lengths - opening - middle]).ravel()
    return np.repeat(np.arange(len(parts)) % 3 != 1, parts)


def _changes(values: NDArray[Any], lag: int) -> NDArray[Any]:
    return np.asarray(values[lag:] - values[:-lag])


def _speeds(place: _Places, time: Floats, lag: int) -> Floats:
    speeds: Floats = np.abs(_changes(place, lag))
    speeds /= _changes(time, lag)
    return speeds


def _top(speeds: Floats) -> float:
    """In km/h."""
    return float(np.fmax.reduce(speeds)) * _KMH
