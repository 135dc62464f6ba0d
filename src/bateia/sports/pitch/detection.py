"""Passes, shots and changes of possession, from movement alone."""

import numpy as np
import polars as pl

from bateia.core.arrays import Bools, Floats, Ints
from bateia.sports.pitch.events import SCHEMA, Events, events_of, turned
from bateia.sports.pitch.ground import LAWS
from bateia.sports.pitch.tracking import Tracking, longest_step

# In metres, seconds, and metres a second. docs/sports.md says what they were tuned on.
_REACH = 1.5
_HIGHEST_TOUCH = 2.6
_VELOCITY_SECONDS = 0.3
_DEFLECTION = 3.0
_DEFLECTION_SHARE = 0.4
_CONTROL_SECONDS = 0.6
_SHORTEST_PASS = 3.0
_LOWEST_HEADER = 1.5
_SLOWEST_PASS = 3.0
_LONGEST_FLIGHT = 8.0
_SHOT_RANGE = 35.0
_SLOWEST_SHOT = 9.0
_WIDEST_MISS = 4.0
_HOLD_SECONDS = 1.0
_RESTART_SECONDS = 0.6


def detect(tracking: Tracking) -> Events:
    """Events of the types `pass`, `shot` and `possession_change`. Without a ball there are none.

    A player touches the ball who is the nearest to it, within reach, and either keeps it or changes its velocity.
    A pass is a last touch that sends it away to another player, or out of play, unless it is a contested
    header. A shot sends it fast at the goal from within range, and reaches no teammate.
    Whether a shot scored is not judged.
    """
    touches = _judged(_touches(tracking), tracking)
    kicks = touches.drop_nulls("type").select(pl.selectors.by_name(*SCHEMA, require_all=False))
    rows = pl.concat([_changes(touches), kicks], how="diagonal")
    rows = turned(rows, pl.col("team") != tracking.teams[0])
    return events_of(rows, tracking.teams, tracking.pitch)


def _nearest(tracking: Tracking, ball_x: Floats, ball_y: Floats) -> tuple[Ints, Bools]:
    """For each frame, the nearest player within reach of the ball or -1, and whether both teams are within reach."""
    frame, player, x, y = tracking.positions
    rows = np.flatnonzero(np.abs(x - ball_x[frame]) <= _REACH)
    distance = np.hypot(x[rows] - ball_x[frame[rows]], y[rows] - ball_y[frame[rows]])
    rows = rows[distance <= _REACH][np.argsort(distance[distance <= _REACH], kind="stable")]
    frames, closest = np.unique(frame[rows], return_index=True)
    nearest = np.full(len(ball_x), -1)
    nearest[frames] = player[rows[closest]]
    reaching = np.zeros((2, len(ball_x)), bool)
    reaching[tracking.sides[player[rows]], frame[rows]] = True
    return nearest, reaching[0] & reaching[1]


def _touches(tracking: Tracking) -> pl.DataFrame:
    """Each player's spells on the ball, with its velocity as it left, and where it was next touched or lost."""
    frames = tracking.frames
    period, time, x, y = (frames[name].to_numpy() for name in ("period", "time", "ball_x", "ball_y"))
    live = frames.select(pl.col("in_play").fill_null(True)).to_series().to_numpy()
    # The ball is marked as in play only once it has left the thrower's hands.
    next_live = np.minimum(_stretch_ends(np.diff(live.astype(int)) == 0)[1] + 1, len(live) - 1)
    live = live | (live[next_live] & (np.abs(time[next_live] - time) <= _RESTART_SECONDS))
    seen = ~np.isnan(x)
    same_period = np.diff(period) == 0
    first, last = _stretch_ends(same_period & (np.diff(time) <= longest_step(tracking.step)) & seen[:-1] & seen[1:])
    height, (nearest, contested) = frames["ball_z"].to_numpy(), _nearest(tracking, x, y)
    holder = np.where(live & ~(height > _HIGHEST_TOUCH), nearest, -1)
    start, end = (
        np.unique(ends[holder >= 0]) for ends in _stretch_ends((np.diff(holder) == 0) & (np.diff(first) == 0))
    )
    span = max(1, round(_VELOCITY_SECONDS / tracking.step))

    def velocity(early: Ints, late: Ints) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.asarray([x[late] - x[early], y[late] - y[early]] / (time[late] - time[early]))

    early, late = np.maximum(start - span, first[start]), np.minimum(end + span, last[end])
    leaving = velocity(end, late)
    # A change of velocity within another player's reach is that player's doing.
    before = velocity(np.maximum(early, np.r_[0, end[:-1]][: len(end)]), start)
    after = velocity(end, np.minimum(late, np.r_[start[1:], len(x)][: len(start)]))
    # A ball that comes from out of sight, or from out of play, counts as touched.
    least = np.maximum(_DEFLECTION, _DEFLECTION_SHARE * np.hypot(*before))
    passed_by = (np.hypot(*(after - before)) < least) & (time[end] - time[start] < _CONTROL_SECONDS)
    passed_by &= live[np.maximum(start - 1, 0)]
    phase_end = _stretch_ends(same_period & (np.diff(live.astype(int)) == 0))[1]
    spells = pl.DataFrame(
        {"who": holder[start], "phase": phase_end[start], "start": start, "end": end}
        | {"vx": leaving[0], "vy": leaving[1]}
    ).filter(~passed_by)
    spells = spells.group_by(spell=pl.struct("who", "phase").rle_id(), maintain_order=True).agg(
        pl.col("who", "phase", "start").first(), pl.col("end", "vx", "vy").last()
    )
    start, end, phase = (spells[name].to_numpy() for name in ("start", "end", "phase"))
    follows = (np.diff(phase, append=-1) == 0) & (time[np.roll(start, -1)] - time[end] <= _LONGEST_FLIGHT)
    stop = np.where(follows, np.roll(start, -1), np.minimum(phase, last[end]))
    places = {"period": period[end], "gained": time[start], "time": time[end], "x": x[end], "y": y[end]}
    fates = {"end_x": x[stop], "end_y": y[stop], "follows": follows, "out": ~live[np.minimum(stop + 1, len(x) - 1)]}
    arrivals = {"gained_x": x[start], "gained_y": y[start], "duel": contested[start] & (height[start] > _LOWEST_HEADER)}
    return tracking.players[spells["who"]].hstack(spells).hstack(pl.DataFrame(places | fates | arrivals)).fill_nan(None)


def _judged(touches: pl.DataFrame, tracking: Tracking) -> pl.DataFrame:
    """With the type, result and receiver of the spells that end in a pass or a shot."""
    x, y, vx, vy, team = map(pl.col, ("x", "y", "vx", "vy", "team"))
    speed = (vx**2 + vy**2).sqrt()
    # The ball leaves one player's reach, and stops on entering another's.
    travel = ((pl.col("end_x") - x) ** 2 + (pl.col("end_y") - y) ** 2).sqrt() + _REACH
    received = pl.col("follows") & (team.shift(-1) == team)
    to_goal = pl.when(team == tracking.teams[0]).then(0.5).otherwise(-0.5) * tracking.pitch.length - x
    at_goal = (to_goal / vx > 0) & ((y + vy * to_goal / vx).abs() <= LAWS.goal_width / 2 + _WIDEST_MISS)
    # From the wing, a ball towards the goal is a cross.
    in_range = (to_goal**2 + y**2 <= _SHOT_RANGE**2) & (y.abs() <= LAWS.penalty_area_width / 2)
    is_shot = at_goal & in_range & (speed >= _SLOWEST_SHOT) & ~received
    is_pass = (travel >= _SHORTEST_PASS) & (speed >= _SLOWEST_PASS) & (pl.col("follows") | pl.col("out"))
    is_pass &= ~pl.col("duel")
    fate = pl.when(received).then(pl.lit("complete")).when("follows").then(pl.lit("incomplete"))
    return touches.with_columns(
        type=pl.when(is_shot).then(pl.lit("shot")).when(is_pass).then(pl.lit("pass")),
        result=pl.when(is_shot).then(None).otherwise(fate.otherwise(pl.lit("out"))),
        receiver=pl.when(received).then(pl.col("player").shift(-1)),
    )


def _changes(touches: pl.DataFrame) -> pl.DataFrame:
    """A team has the ball once it passes it, shoots, or holds it for a moment."""
    turns = touches.group_by(turn=pl.struct("period", "team").rle_id(), maintain_order=True).agg(
        pl.col("period", "team", "player").first(),
        time=pl.col("gained").first(),
        x=pl.col("gained_x").first(),
        y=pl.col("gained_y").first(),
        held=pl.col("type").is_not_null().any() | (pl.col("time").last() - pl.col("gained").first() >= _HOLD_SECONDS),
    )
    changes = turns.filter("held").filter(pl.col("team") != pl.col("team").shift().over("period"))
    return changes.drop("turn", "held").with_columns(type=pl.lit("possession_change"))


def _stretch_ends(joined: Bools) -> tuple[Ints, Ints]:
    """For each point, the first and the last of its unbroken stretch, given which points join the next."""
    firsts = np.flatnonzero(np.r_[True, ~joined])
    sizes = np.diff(np.r_[firsts, len(joined) + 1])
    return np.repeat(firsts, sizes), np.repeat(firsts + sizes - 1, sizes)
