"""Retweets of the news, after Pereira, de Amo and Gama, "Evolving centralities in temporal graphs" (MDM 2016).

    python examples/twitter_topics.py [FOLDER]

The retweets are generated. An edge leads from an author to the user who retweets them. Planted in them: users
who only write, who only retweet and who do both; a favourite topic for each; and a headline that changes daily.
docs/networks.md discusses it.
"""

import sys
from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl

from bateia import network
from bateia.report import print_findings

FIRST_DAY, DAYS = datetime(2016, 8, 8), 21
TOPICS = pl.Series(["politics", "sport", "corruption", "security", "economy"])
ROLES = pl.Series(["producer", "both", "consumer"])


def retweets(users=2000, count=80_000, seed=0):
    """The retweets, each user's planted role and favourite, and each day's headline."""
    rng = np.random.default_rng(seed)
    role, favourite = rng.choice(3, users, p=[0.05, 0.15, 0.8]), rng.integers(len(TOPICS), size=users)
    headlines = rng.integers(len(TOPICS), size=DAYS)
    zeal = rng.lognormal(0, 0.4, users)
    writing, reading = zeal * np.array([2, 3, 0])[role], zeal * np.array([0, 6, 1])[role]
    seconds = np.sort(rng.integers(DAYS * 86400, size=count))
    topic = np.where(rng.random(count) < 0.3, headlines[seconds // 86400], rng.integers(len(TOPICS), size=count))
    author, reader = np.empty((2, count), int)
    for each in range(len(TOPICS)):
        for side, habit in ((author, writing), (reader, reading)):
            chances = habit * np.where(favourite == each, 8, 1)
            side[topic == each] = rng.choice(users, np.sum(topic == each), p=chances / chances.sum())
    names = pl.Series([f"@user{number}" for number in range(users)])
    log = pl.DataFrame({"source": names[author], "target": names[reader], "topic": TOPICS[topic]})
    log = log.with_columns(time=pl.lit(FIRST_DAY) + pl.duration(seconds=pl.Series(seconds)))
    planted = pl.DataFrame({"node": names, "role": ROLES[role], "favourite": TOPICS[favourite]})
    return log.filter(pl.col("source") != pl.col("target")), planted, TOPICS[headlines]


def study(log):
    """The daily windows, and how closeness over the three weeks differs between the roles."""
    findings = network.findings.windows(log, "1d", top=4)
    users = findings.tables["users"].join(network.closeness(network.read(log), scale="1d"), on="node")
    by_role = users.group_by("role").agg(pl.col("closeness").mean()).sort("role")
    means = ", ".join(f"{role} {closeness:.2f}" for role, closeness in by_role.rows())
    return replace(findings, sentences=[*findings.sentences, f"Mean closeness by role: {means}."])


if __name__ == "__main__":
    findings = study(retweets()[0])
    print_findings(findings)
    print("Report:", findings.save(sys.argv[1] if len(sys.argv) > 1 else "twitter-report"), file=sys.stderr)
