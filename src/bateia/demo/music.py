"""A year of an invented music service: who became whose friend, and who first listened to which artist when.

Users belong to circles, which share tastes and hold most friendships. Each artist comes into fashion and goes
out of it. For a day after a friend's first listen, a user is `influence` times as likely to try that artist.
"""

import heapq
import math
from collections.abc import Iterator
from datetime import datetime

import numpy as np
import polars as pl

from bateia import files
from bateia.core.arrays import Floats

_CIRCLE = 25
_FRIENDS = 6
_DAYS = 365
_FASHION_DAYS = 25
_NEW_YEAR = datetime(2011, 1, 1)


def sample(
    seed: int, *, users: int = 500, artists: int = 150, influence: float = 4, local_fashions: bool = False
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The friendships and the first listens. With `local_fashions`, each circle finds an artist in its own week."""
    rng = np.random.default_rng(seed)
    circles, one = -(-users // _CIRCLE), rng.integers(users, size=users * _FRIENDS // 2)
    near = (one - one % _CIRCLE + rng.integers(_CIRCLE, size=len(one))) % users
    other = np.where(rng.random(len(one)) < 0.85, near, rng.integers(users, size=len(one)))
    one, other = np.unique(np.sort([one, other], axis=0)[:, one != other], axis=1)
    since = rng.uniform(-_DAYS, _DAYS, len(one)).round()
    friends: list[list[tuple[int, float]]] = [[] for _ in range(users)]
    for a, b, day in zip(one.tolist(), other.tolist(), since.tolist(), strict=True):
        friends[a].append((b, day))
        friends[b].append((a, day))
    circle, width = np.arange(users) // _CIRCLE, 2 if local_fashions else _FASHION_DAYS
    rows = []
    for artist in range(artists):
        taste = rng.gamma(0.5, 0.3, circles)[circle] + 0.005
        peak = rng.uniform(60, _DAYS - 60) + local_fashions * rng.normal(0, _FASHION_DAYS, circles)[circle]
        rows += [(user, artist, day) for user, day in _listens(friends, taste, peak, width, influence, rng)]
    listens = pl.DataFrame(rows, ["user", "artist", "time"], orient="row").filter(pl.col("time").is_between(0, _DAYS))
    friendships = pl.DataFrame({"source": one, "target": other, "time": since})
    time = pl.lit(_NEW_YEAR) + pl.duration(seconds=(pl.col("time") * 86400).cast(pl.Int64))
    names = ("u" + pl.col("^(user|source|target)$").cast(pl.String)).name.keep()
    return (
        friendships.with_columns(names, time=time.dt.date()).sort("time", maintain_order=True),
        listens.with_columns(names, artist="band" + pl.col("artist").cast(pl.String), time=time).sort(
            "time", "user", "artist"
        ),
    )


def sample_files(seed: int) -> dict[str, bytes]:
    return dict(zip(("friendships.csv", "listens.csv"), map(files.csv_bytes, sample(seed)), strict=True))


def _listens(
    friends: list[list[tuple[int, float]]],
    taste: Floats,
    peak: Floats,
    width: float,
    influence: float,
    rng: np.random.Generator,
) -> Iterator[tuple[int, float]]:
    """A user's hazard of a first listen, summed up to a day, is their taste times a logistic curve."""

    def passed(user: int, day: float) -> float:
        return (1 + math.tanh((day - peak[user]) / width / 2)) / 2

    def day_of(user: int, share: float) -> float:
        return float(peak[user] + width * math.log(share / (1 - share)))

    shares = rng.exponential(1 / taste)
    due = sorted((day_of(user, shares[user]), user) for user in np.flatnonzero(shares < 1).tolist())
    done = set()
    while due:
        day, user = heapq.heappop(due)
        if user in done:
            continue
        done.add(user)
        yield user, day
        for friend, since in friends[user] if influence > 1 else ():
            share = passed(friend, day) + rng.exponential(1 / ((influence - 1) * taste[friend]))
            if since <= day and share < passed(friend, day + 1):
                heapq.heappush(due, (day_of(friend, share), friend))
