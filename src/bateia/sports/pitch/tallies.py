"""Counts of what teams and players did."""

import polars as pl

from bateia.sports.pitch.events import IS_ACTION, IS_PASS, IS_SHOT, Events

_TYPE, _RESULT = pl.col("type"), pl.col("result")
IS_COMPLETE = IS_PASS & (_RESULT == "complete")
_OTHERS = {
    "carry": "carries",
    "take_on": "take_ons",
    "duel": "duels",
    "interception": "interceptions",
    "recovery": "recoveries",
    "clearance": "clearances",
    "pressure": "pressures",
    "foul": "fouls",
    "card": "cards",
}


def team_statistics(events: Events) -> pl.DataFrame:
    """A row for each team. `goals` include the other team's own goals, which are not shots."""
    frame = events.frame
    in_final_third = IS_ACTION & (pl.col("x") > events.pitch.length / 6)
    found = frame.group_by("team").agg(
        *_counts(frame),
        possessions=pl.col("possession").drop_nulls().n_unique(),
        final_third_actions=in_final_third.sum(),
        own_goals=(_TYPE == "own_goal").sum(),
    )
    table = pl.DataFrame({"team": events.teams}).join(found, on="team", how="left", maintain_order="left")
    own, passes = pl.col("own_goals"), pl.col("passes")
    return (
        table.with_columns(pl.selectors.integer().fill_null(0))
        .with_columns(pl.col("goals") + own.sum() - own, pass_share=passes / passes.sum())
        .fill_nan(None)
    )


def player_statistics(events: Events) -> pl.DataFrame:
    """A row for each player, by team and then by passes. Kinds of event that the match lacks have no column."""
    found = events.frame.drop_nulls("player").group_by("team", "player").agg(*_counts(events.frame)).fill_nan(None)
    return found.sort(pl.col("team") != events.teams[0], "passes", "player", descending=[False, True, False])


def shots(events: Events) -> pl.DataFrame:
    """Every shot, with its `distance` in metres from the middle of the goal."""
    distance = ((events.pitch.length / 2 - pl.col("x")) ** 2 + pl.col("y") ** 2).sqrt()
    return events.frame.filter(IS_SHOT).select(
        "team", "player", "period", "time", "x", "y", distance.alias("distance"), "result", "xg"
    )


def _counts(frame: pl.DataFrame) -> list[pl.Expr]:
    counts = {
        "goals": (IS_SHOT & (_RESULT == "goal")).sum(),
        "shots": IS_SHOT.sum(),
        "on_target": (IS_SHOT & _RESULT.is_in(["goal", "saved"])).sum(),
        **({"xg": pl.col("xg").filter(IS_SHOT).sum()} if frame["xg"].count() else {}),
        "passes": IS_PASS.sum(),
        "completed": IS_COMPLETE.sum(),
        "pass_accuracy": IS_COMPLETE.sum() / IS_PASS.sum(),
    }
    kinds = set(frame["type"].unique())
    counts |= {name: (_TYPE.eq(kind)).sum() for kind, name in _OTHERS.items() if kind in kinds}
    return [count.alias(name) for name, count in counts.items()]
