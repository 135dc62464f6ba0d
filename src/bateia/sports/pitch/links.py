"""Who passed to whom, as a temporal network."""

import polars as pl

from bateia import network
from bateia.core.errors import InputError
from bateia.sports.pitch.events import Events, require_team
from bateia.sports.pitch.ground import seconds_played
from bateia.sports.pitch.tallies import IS_COMPLETE

_MEASURES = ("pagerank", "betweenness", "out_degree", "in_degree")


def completed_passes(events: Events) -> pl.DataFrame:
    """Those between two known players. `elapsed` is the seconds of play before each."""
    passes = events.frame.filter(IS_COMPLETE & (pl.col("player") != pl.col("receiver")))
    return passes.with_columns(elapsed=seconds_played(events.frame))


def passing_network(events: Events, team: str) -> "network.TemporalNetwork":
    """A directed contact for each completed pass of `team`, at its second of play."""
    require_team(team, events.teams)
    passes = completed_passes(events).filter(pl.col("team") == team)
    if passes.is_empty():
        raise InputError(f"{team} completed no pass between known players.")
    edges = passes.select(source="player", target="receiver", time=pl.col("elapsed").round(3))
    return network.read(edges, source="source", target="target", time="time", directed=True, time_unit="s")


def passing(events: Events) -> pl.DataFrame:
    """Each player's place in the team's passing network, by `network.centrality`, and on the pitch.

    `x` and `y` are the mean position of the passes that the player made and received.
    """
    passes = completed_passes(events)
    ends = pl.concat(
        [
            passes.select("team", "player", "x", "y", made=True),
            passes.select("team", player="receiver", x="end_x", y="end_y", made=False),
        ]
    )
    places = ends.group_by("team", "player").agg(
        pl.col("made").sum(), (~pl.col("made")).sum().alias("received"), pl.col("x", "y").mean()
    )
    ranks = [
        network.centrality(passing_network(events, team), _MEASURES).select(pl.lit(team).alias("team"), pl.all())
        for team in events.teams
        if team in places["team"]
    ]
    if not ranks:
        return places
    return pl.concat(ranks).rename({"node": "player"}).join(places, on=["team", "player"], maintain_order="left")
