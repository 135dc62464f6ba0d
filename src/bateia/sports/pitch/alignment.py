"""Detected events beside recorded ones, after aligning their clocks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from bateia.core.arrays import Floats
from bateia.sports.pitch.events import IS_PASS, IS_SHOT, Events
from bateia.sports.pitch.tracking import Tracking

KINDS = ("pass", "shot", "possession_change")
TOLERANCE_SECONDS = 2.0
_SLOT_SECONDS = 2 * TOLERANCE_SECONDS
_SAME_PLACE = 10.0
_FEWEST_VOTES = 5
_MOST_VOTERS = 1000  # About twice the passes of a half.
_WRONG_CLOCKS = (-47, -31, -19, 19, 31, 47)


@dataclass(frozen=True)
class Agreement:
    """How well detected events match recorded ones.

    Attributes
    ----------
    scores
        Precision, recall and F-measure for each type. `chance_f` is the F-measure with the clocks set wrong.
    pairs
        Every event, on the tracking's clock. One that only one side has lacks the other's time.
    offsets
        The seconds added to the recorded times, for each period that could be aligned.
    by_player
        Whether a match needed the same player. It does where both sides use the same names.
    """

    scores: pl.DataFrame
    pairs: pl.DataFrame
    offsets: dict[int, float]
    by_player: bool


def agreement(detected: Events, recorded: Events, tracking: Tracking) -> Agreement:
    """Match events one to one, of the same type, team and player, and within 2 s, over the time that is tracked.

    A period's offset is the commonest delay between passes from the same place. Where the two sides name the teams
    differently, they are paired in whichever way makes more passes agree.
    """
    ours = _moments(detected.frame.filter(pl.col("type").is_in(KINDS)))
    theirs = pl.concat([_moments(recorded.frame.filter(IS_PASS | IS_SHOT)), _recorded_changes(recorded)])
    orders = [recorded.teams] if {*recorded.teams} <= {*detected.teams} else [detected.teams, detected.teams[::-1]]
    renamed = [theirs.with_columns(pl.col("team").replace(dict(zip(recorded.teams, o, strict=False)))) for o in orders]
    theirs, offsets = max(((side, _offsets(ours, side)) for side in renamed), key=lambda pair: pair[1]["votes"].sum())
    spans = tracking.frames.group_by("period").agg(begin=pl.col("time").min(), finish=pl.col("time").max())
    theirs = theirs.join(offsets.join(spans, on="period"), on="period", maintain_order="left")
    theirs = theirs.with_columns(pl.col("earliest", "time") + pl.col("offset"))
    theirs = theirs.filter(pl.col("time").is_between(pl.col("begin") - 1, pl.col("finish") + 1))
    theirs = theirs.with_columns(pl.col("earliest").clip(pl.col("begin") + min(_WRONG_CLOCKS)))
    ours = ours.filter(pl.col("period").is_in(offsets["period"].implode()))
    named = theirs["player"].drop_nulls()
    by_player = bool(2 * named.is_in(tracking.players["player"].implode()).sum() > len(named))
    pairs = _pairs(ours, theirs, by_player)
    shifted = (theirs.with_columns(pl.col("earliest", "time") + shift) for shift in _WRONG_CLOCKS)
    chance = scores_of(pl.concat(_pairs(ours, side, by_player) for side in shifted))["f"]
    scores = scores_of(pairs).with_columns(chance_f=chance)
    return Agreement(scores, pairs, dict(offsets.select("period", "offset").rows()), by_player)


def scores_of(pairs: pl.DataFrame) -> pl.DataFrame:
    """Precision, recall and F-measure from any rows of `Agreement.pairs`."""
    recorded, detected = pl.col("recorded_time").is_not_null(), pl.col("detected_time").is_not_null()
    counts = pairs.group_by("type").agg(
        recorded=recorded.sum(), detected=detected.sum(), matched=(recorded & detected).sum()
    )
    table = pl.DataFrame({"type": KINDS}).join(counts, on="type", how="left", maintain_order="left").fill_null(0)
    recorded, detected, matched = map(pl.col, ("recorded", "detected", "matched"))
    return table.with_columns(
        precision=matched / detected, recall=matched / recorded, f=2 * matched / (recorded + detected)
    ).fill_nan(None)


def _moments(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.select("period", "type", "team", "player", "x", "y", "time", earliest="time")


def _recorded_changes(recorded: Events) -> pl.DataFrame:
    """A record shows only that the ball changed sides between one team's last action and the other's first."""
    changed = pl.col("team") != pl.col("team").shift().over("period")
    rows = _moments(recorded.actions).with_columns(earliest=pl.col("time").shift()).filter(changed)
    return rows.with_columns(type=pl.lit("possession_change"), player=pl.lit(None, pl.String))


def _offsets(ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame:
    sides = [side.filter(IS_PASS).select("period", "team", "time", "x", "y") for side in (ours, theirs)]
    rows = []
    for (period,), own in sides[0].group_by("period"):
        delays = np.sort(np.concatenate([[], *_delays(own, sides[1].filter(period=period))]))
        if not len(delays):
            continue
        votes = np.searchsorted(delays, delays + TOLERANCE_SECONDS, "right") - np.arange(len(delays))
        best = votes.argmax()
        if votes[best] >= _FEWEST_VOTES:
            rows.append((period, np.median(delays[best : best + votes[best]]), votes[best]))
    return pl.DataFrame(sorted(rows), {"period": pl.Int64, "offset": pl.Float64, "votes": pl.Int64}, orient="row")


def _delays(ours: pl.DataFrame, theirs: pl.DataFrame) -> Iterator[Floats]:
    """From each of our passes to each of the same team's recorded ones from the same place."""
    voters = ours.gather_every(1 + ours.height // _MOST_VOTERS)
    for (team,), own in voters.group_by("team"):
        other = theirs.filter(team=team)
        delay, dx, dy = (np.subtract.outer(own[name].to_numpy(), other[name].to_numpy()) for name in ("time", "x", "y"))
        yield delay[dx * dx + dy * dy <= _SAME_PLACE**2]


def _pairs(ours: pl.DataFrame, theirs: pl.DataFrame, by_player: bool) -> pl.DataFrame:
    """The closest in time are paired first."""
    ours = ours.select("period", "type", "team", "player", detected_time="time").with_row_index("ours")
    theirs = theirs.select("period", "type", "team", "player", "earliest", recorded_time="time").with_row_index(
        "theirs"
    )
    at = pl.col("detected_time")
    apart = pl.max_horizontal(pl.col("earliest") - at, at - pl.col("recorded_time"), 0)
    same_player = (pl.col("player") == pl.col("player_right")).fill_null(True) | (not by_player)
    # Only events in neighbouring slots of time can match.
    first, last = (pl.col(name) // _SLOT_SECONDS for name in ("earliest", "recorded_time"))
    slots = theirs.with_columns(slot=pl.int_ranges(first.cast(pl.Int64) - 1, last.cast(pl.Int64) + 2)).explode("slot")
    candidates = slots.join(
        ours.with_columns(slot=(at // _SLOT_SECONDS).cast(pl.Int64)), on=["period", "type", "team", "slot"]
    )
    candidates = candidates.filter(apart <= TOLERANCE_SECONDS, same_player)
    partner: dict[int, int] = {}
    taken = set()
    for their_row, our_row in candidates.sort(apart, "theirs", "ours").select("theirs", "ours").iter_rows():
        if their_row not in partner and our_row not in taken:
            partner[their_row] = our_row
            taken.add(our_row)
    found = ours["detected_time"].gather(pl.Series([partner.get(row) for row in range(theirs.height)], dtype=pl.UInt32))
    rows = pl.concat([theirs.with_columns(found), ours.filter(~pl.col("ours").is_in(taken))], how="diagonal")
    return rows.drop("ours", "theirs", "earliest").sort("period", pl.coalesce("recorded_time", "detected_time"), "type")
