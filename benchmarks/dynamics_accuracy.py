"""How often `adoption` is right in the worlds of examples/music_influence.py, and in one where users join over time.

The argument is the number of seeds.
"""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from bateia import network
from examples.music_influence import findings

FIRST_SEED = 2000  # Clear of those on which the method was worked out.


def newcomers(seed, users=2000, items=300):
    """No influence and no circles: users adopt in their first weeks, and befriend strangers at any time."""
    rng = np.random.default_rng(seed)
    joined, ends = rng.uniform(-60, 365, users), rng.integers(users, size=(2, 5 * users))
    friendships = pl.DataFrame({"from": ends[0], "to": ends[1], "time": rng.uniform(joined[ends].max(axis=0), 365)})
    user, item = np.nonzero(rng.random((users, items)) < 0.12)
    listens = pl.DataFrame({"user": user, "item": item, "time": joined[user] + rng.exponential(30, len(user))})
    unix = (1.3e9 + 86400 * pl.col("time")).cast(pl.Int64).alias("time")
    listens = listens.filter(pl.col("time").is_between(0, 365)).with_columns(unix)
    found = network.findings.adoption(network.read(friendships.with_columns(unix)), listens, delays="1d,3d,1w,30d")
    return replace(found, title="Users join through the year, and adopt most in their first weeks")


def main(count):
    seeds = range(FIRST_SEED, FIRST_SEED + count)
    worlds = zip(*([*(part.findings for part in findings(s).sections), newcomers(s)] for s in seeds), strict=True)
    print(
        "| World | Mean ratio | Mean net ratio | Interval holds 1 | Net interval holds 1 | Verdicts |\n"
        + "|---" * 6
        + "|"
    )
    for runs in worlds:
        days = pl.concat(run.table.head(1) for run in runs)
        means = (f"{days[name].mean():.2f}" for name in ("ratio", "net_ratio"))
        holds = (str(((days[f"{net}low"] <= 1) & (days[f"{net}high"] >= 1)).sum()) for net in ("", "net_"))
        verdicts = ", ".join(f"{n} {word}" for word, n in Counter(run.figures["verdict"] for run in runs).most_common())
        print("|", " | ".join([runs[0].title, *means, *holds, verdicts]), "|")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 30)
