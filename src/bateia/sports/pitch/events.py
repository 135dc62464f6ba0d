"""What happened on the ball in one match."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from bateia.core.errors import InputError
from bateia.core.words import counted, listed
from bateia.sports.pitch.ground import Pitch, in_periods_of_play, is_near, note_far

# What a team does while it has the ball.
ACTIONS = ("pass", "carry", "take_on", "shot")
SCHEMA = pl.Schema(
    {"period": pl.Int64, "time": pl.Float64}
    | dict.fromkeys(("team", "player", "type", "result"), pl.String)
    | dict.fromkeys(("x", "y", "end_x", "end_y"), pl.Float64)
    | {"receiver": pl.String, "xg": pl.Float64}
)
IS_ACTION = pl.col("type").is_in(ACTIONS)
IS_PASS = pl.col("type") == "pass"
IS_SHOT = pl.col("type") == "shot"
# Metres: about how much possessions differ in the ground that they gain.
_GAIN_SPREAD = 30


@dataclass(frozen=True, repr=False)
class Events:
    """Events in order of time. Positions are metres from the centre, and every team attacks to the right.

    `frame` has `period`, `time` (seconds into the period), `team`, `player`, `type`, `result`, `x`, `y`, `end_x`,
    `end_y`, `receiver`, `xg` and, for actions, the number of their `possession`.
    """

    frame: pl.DataFrame
    teams: tuple[str, ...]
    pitch: Pitch
    notes: tuple[str, ...] = ()

    @property
    def actions(self) -> pl.DataFrame:
        """The passes, carries, take-ons and shots."""
        return self.frame.filter(IS_ACTION)

    def __repr__(self) -> str:
        return f"<Events: {counted(self.frame.height, 'event')} of {listed(self.teams)}>"


def events_of(
    rows: pl.DataFrame, teams: Sequence[str], pitch: Pitch, notes: Sequence[str] = (), *, turn: bool = False
) -> Events:
    """Order rows with any of the columns of `SCHEMA`, and fill in what they leave out.

    With `turn`, the way that each team attacks is worked out from its play.
    """
    notes = list(notes)
    rows = rows.match_to_schema(SCHEMA, missing_columns="insert")
    rows = in_periods_of_play(rows, "event", notes).sort("period", "time", maintain_order=True)
    near = {end: is_near(pl.col(f"{end}x"), pl.col(f"{end}y"), pitch) for end in ("", "end_")}
    note_far(sum(rows.filter(~on_pitch).height for on_pitch in near.values()), notes)
    rows = rows.with_columns(pl.when(on_pitch).then(pl.col(f"^{end}[xy]$")) for end, on_pitch in near.items())
    rows = rows.with_row_index("row")
    actions = _completed(rows.filter(IS_ACTION))
    frame = pl.concat([actions, rows.filter(~IS_ACTION)], how="diagonal").sort("row").drop("row")
    if turn and (leftward := attacking_left(actions)):
        frame = turned(frame, pl.any_horizontal((pl.col("team") == t) & (pl.col("period") == p) for t, p in leftward))
        which = listed([f"{team} in period {period}" for team, period in leftward])
        notes.append(f"Turned round, because their play runs to the left: the events of {which}. See --direction.")
    return Events(frame, tuple(teams), pitch, tuple(notes))


def turned(frame: pl.DataFrame, rows: pl.Expr) -> pl.DataFrame:
    """With the positions in some rows as seen from the other side of the pitch."""
    return frame.with_columns(pl.col("^(end_)?[xy]$") * pl.when(rows).then(-1).otherwise(1))


def require_team(team: str, teams: Sequence[str]) -> None:
    if team not in teams:
        raise InputError(f"There is no team {team!r}. The teams are {listed(teams)}.")


def _completed(actions: pl.DataFrame) -> pl.DataFrame:
    """Number the possessions. What a pass does not say of its end, the next action does."""
    team, period = pl.col("team"), pl.col("period")
    begins = (team != team.shift()) | (period != period.shift()) | IS_SHOT.shift()
    possession = pl.col("possession")
    goes_on = (possession == possession.shift(-1)).fill_null(False)
    outcome = pl.when(goes_on).then(pl.lit("complete")).otherwise(pl.lit("incomplete"))
    received = IS_PASS & goes_on & (pl.col("result") == "complete")
    return (
        actions.with_columns(possession=begins.fill_null(True).cum_sum().cast(pl.Int64))
        .with_columns(pl.col("result").fill_null(pl.when(IS_PASS).then(outcome)))
        .with_columns(
            pl.col(end).fill_null(pl.when(received).then(pl.col(start).shift(-1)))
            for start, end in (("player", "receiver"), ("x", "end_x"), ("y", "end_y"))
        )
    )


def attacking_left(actions: pl.DataFrame) -> list[tuple[str, int]]:
    """The teams and periods whose possessions gain ground, and whose shots are taken, to the left."""
    x = pl.col("x")
    gain = pl.coalesce("end_x", x).last() - x.first() + 3 * x.filter(IS_SHOT).sum()
    possessions = actions.drop_nulls("x").group_by("team", "period", "possession").agg(gain=gain)
    score = pl.col("gain").sum() / pl.len().sqrt() / _GAIN_SPREAD
    cells = possessions.group_by("team", "period").agg(score=score).sort("period", "team")
    scores = cells["score"].to_numpy()
    if not (scores < -2).any():
        return []
    if (scores > 2).any():
        # The teams share one pitch, so each is evidence for the other.
        scores = 2 * scores - cells.select(pl.col("score").sum().over("period")).to_series().to_numpy()
    return cells.filter(np.asarray(scores < 0)).select("team", "period").rows()
