"""Do friends shape what people listen to? The question of Pálovics and Benczúr's Last.fm study, on invented data.

    python examples/music_influence.py [FOLDER]

In three worlds friends share tastes and artists come into fashion. Only in the first do friends influence each
other. It prints what `adoption` finds in each, and writes a report.
"""

import sys
from dataclasses import replace

import polars as pl

from bateia import network
from bateia.demo import music
from bateia.report import Findings, Part, print_findings

WORLDS = {
    "A friend's listen makes one 4 times as likely, for a day": {"influence": 4},
    "Friends merely share tastes, and everyone the same fashions": {"influence": 1},
    "Each circle of friends has fashions of its own": {"influence": 1, "local_fashions": True},
}


def findings(seed=0, users=2000, artists=300):
    parts = []
    for title, world in WORLDS.items():
        friendships, listens = music.sample(seed, users=users, artists=artists, **world)
        net = network.read(friendships, directed=False)
        parts.append(replace(network.findings.adoption(net, listens, delays="1d,3d,1w,30d"), title=title))
    first_day = pl.concat(part.table.head(1) for part in parts).drop("delay_from", "delay_to")
    return Findings(
        title="Influence on an invented music service",
        sentences=[f"{part.title}. {part.sentences[0]}" for part in parts],
        tables={"first_day": first_day.insert_column(0, pl.Series("world", list(WORLDS)))},
        sections=[Part(part) for part in parts],
    )


if __name__ == "__main__":
    found = findings()
    print_findings(found)
    print(f"\nReport: {found.save(sys.argv[1] if len(sys.argv) > 1 else 'music-influence')}", file=sys.stderr)
