"""A short friendly between two invented teams, as a table of tracking and a table of events.

Planted in it: each team opens and closes every 40 seconds, the teams change ends, and the events were timed by a
clock that runs 3 seconds ahead of the tracking's.
"""

from typing import Any

import numpy as np
import polars as pl

from bateia import files
from bateia.core.arrays import Floats

TEAMS = ("Jade", "Opal")
RATE = 10
CYCLE_SECONDS = 40
CLOCK_AHEAD = 3
_FORMATION = np.array(
    [(-48, 0), (-26, 21), (-29, 7), (-29, -7), (-26, -21), (-4, 15), (-9, 0), (-4, -15), (20, 19), (27, 0), (20, -19)]
)
_PASS_SPEED, _SHOT_SPEED = 13, 22


def sample_files(seed: int) -> dict[str, bytes]:
    tracking, events = sample(seed)
    return {"tracking.csv": files.csv_bytes(tracking), "events.csv": files.csv_bytes(events)}


def sample(seed: int, minutes: float = 4, rate: int = RATE) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The tracking and the events of two periods of so many minutes, in metres from the centre."""
    rng = np.random.default_rng(seed)
    time = np.arange(round(minutes * 60 * rate)) / rate
    names = [f"{team}_{number}" for team in TEAMS for number in range(1, 12)] + ["ball"]
    frames, events = [], []
    for period, sign in ((1, 1), (2, -1)):
        players = _players(rng, time)
        ball, rows = _play(rng, players, rate)
        places = (sign * np.concatenate([players, ball[:, None]], axis=1)).round(2).reshape(len(time), -1)
        table = pl.DataFrame(places, [f"{name}_{axis}" for name in names for axis in "xy"], orient="row")
        frames.append(table.select(pl.lit(period).alias("period"), pl.Series("time", time), pl.all()))
        seen = (pl.col("^(end_)?[xy]$") * sign).round(1)
        events.append(pl.DataFrame(rows).with_columns(seen).select(pl.lit(period).alias("period"), pl.all()))
    return pl.concat(frames), pl.concat(events)


def _players(rng: np.random.Generator, time: Floats) -> Floats:
    """Positions by frame, player and axis: a formation that sways and breathes, and each player's own wandering."""
    breath = 1 + 0.13 * np.sin(2 * np.pi * time / CYCLE_SECONDS)[:, None, None]
    sway = np.array([7, 3]) * np.sin(2 * np.pi * time[:, None, None] / np.array([75, 55]))
    wander = sum(
        2.2 * np.sin(2 * np.pi * time[:, None, None] / rng.uniform(9, 30, (22, 2)) + rng.uniform(0, 7, (22, 2)))
        for _ in range(2)
    )
    homes = np.r_[_FORMATION, -_FORMATION] + np.repeat([[0, 2], [0, -2]], 11, axis=0)
    roams = np.tile(np.r_[0.15, np.ones(10)], 2)[:, None]
    return np.asarray(homes + roams * (homes * (breath - 1) + sway + wander))


def _play(rng: np.random.Generator, players: Floats, rate: int) -> tuple[Floats, list[dict[str, Any]]]:
    """The ball is held, then kicked to a teammate, an opponent or the goalkeeper, until time runs out."""
    ball, rows, holder, now = np.empty((len(players), 2)), [], 6, 0
    while (kick := now + round(rng.uniform(0.8, 2) * rate)) < len(players) - 6 * rate:
        ball[now : kick + 1] = players[now : kick + 1, holder]
        side, offsets = holder // 11, players[kick] - ball[kick]
        forward, mates = 1 - 2 * side, np.arange(22) // 11 == side
        shoots = np.hypot(52.5 - forward * ball[kick, 0], ball[kick, 1]) < 26 and abs(ball[kick, 1]) < 15
        kept = rng.random() < 0.8
        distance = np.hypot(*offsets.T)
        appeal = np.exp((forward * offsets[:, 0] - 2 * distance) / 14) * (distance > 9) * (mates == kept)
        appeal[[0, 11]] = 0
        target = 11 * (1 - side) if shoots else int(rng.choice(22, p=appeal / appeal.sum()))
        now = kick + max(1, round(min(distance[target] / (_SHOT_SPEED if shoots else _PASS_SPEED), 5) * rate))
        ball[kick : now + 1] = np.linspace(ball[kick], players[now, target], now + 1 - kick)
        result = ("goal" if rng.random() < 0.25 else "saved") if shoots else "complete" if kept else "incomplete"
        rows.append(
            {"time": round(kick / rate + CLOCK_AHEAD, 2), "team": TEAMS[side], "player": holder % 11 + 1}
            | {"type": "shot" if shoots else "pass", "result": result}
            | dict(zip(("x", "y", "end_x", "end_y"), [*ball[kick], *ball[now]], strict=True))
        )
        holder = target
    ball[now:] = players[now:, holder]
    return ball, rows
