"""From kloppy's datasets to ours. Nothing here imports kloppy."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
import polars as pl

from bateia.core.errors import InputError
from bateia.core.words import counted
from bateia.sports.pitch.events import IS_PASS, SCHEMA, Events, events_of, turned
from bateia.sports.pitch.ground import Grid, Markings, Pitch, possible_pitch, usual_pitch
from bateia.sports.pitch.tracking import Positions, Tracking, tracking_of

_TYPES = {"foul_committed": "foul"}
_ABSURD_PERIOD = 100
_DATAFACTORY_OWN_GOAL = 10
_WYSCOUT_OWN_GOAL = 102


def converted(dataset: Any, pitch: Pitch | None, turn: bool) -> Events | Tracking:
    """`pitch` serves where the dataset does not give the size."""
    if not dataset.records:
        raise InputError("The provider's files hold no events and no frames.")
    metadata = dataset.metadata
    sizes = metadata.pitch_dimensions
    notes: list[str] = []
    if sizes.pitch_length and sizes.pitch_width and not sizes.standardized:
        size = f"The provider's files give the pitch as {sizes.pitch_length}x{sizes.pitch_width}."
        pitch = possible_pitch(sizes.pitch_length, sizes.pitch_width, size)
    pitch = pitch or usual_pitch(notes)
    low, high = sizes.y_dim.min, sizes.y_dim.max
    if not sizes.x_dim.max or not high:
        raise InputError("The provider's files do not give the size of the pitch.")
    if metadata.coordinate_system.vertical_orientation.name == "TOP_TO_BOTTOM":
        low, high = high, low
    markings = Markings(*attrgetter(*Markings._fields)(sizes)) if sizes.standardized else None
    grid = Grid(sizes.x_dim.min, sizes.x_dim.max, low, high, markings)
    teams = [str(team.name or team.ground) for team in metadata.teams]
    if teams[0] == teams[1]:
        teams = [f"{team.name} ({team.ground})" for team in metadata.teams]
    names = _Names(metadata.teams, teams)
    if dataset.dataset_type.name == "EVENT":
        return _events(dataset, names, grid, pitch, notes, turn)
    return _tracking(dataset, names, grid, pitch, notes, turn)


class _Names:
    """What teams and players are called. Two teammates of one name are told apart by their numbers."""

    def __init__(self, teams: list[Any], names: list[str]) -> None:
        self.teams = dict(zip((team.team_id for team in teams), names, strict=True))
        self.players = {}
        for team in teams:
            uses = Counter(player.full_name for player in team.players)
            for player in team.players:
                number = f" {player.jersey_no or player.player_id}" if uses[player.full_name] > 1 else ""
                self.players[team.team_id, player.player_id] = player.full_name.strip() + number

    def of(self, player: Any) -> str | None:
        if player is None or "_anon_" in str(player.player_id):
            return None
        return str(self.players.get((player.team.team_id, player.player_id), player.full_name))


def _moment(record: Any) -> tuple[int, float]:
    return min(max(record.period.id, -_ABSURD_PERIOD), _ABSURD_PERIOD), record.timestamp.total_seconds()


def _xy(point: Any) -> tuple[Any, Any]:
    return (None, None) if point is None else (point.x, point.y)


def _is_own_goal(event: Any, provider: str) -> bool:
    """kloppy takes DataFactory's for a goal of the player's team, and passes over the tag in Wyscout's version 2."""
    raw = event.raw_event or {}
    if provider == "DATAFACTORY":
        return bool(event.event_type.name == "SHOT" and raw.get("type") == _DATAFACTORY_OWN_GOAL)
    if provider == "WYSCOUT" and any(tag["id"] == _WYSCOUT_OWN_GOAL for tag in raw.get("tags", [])):
        return bool(event.event_type.name != "BALL_OUT")
    return bool(event.result and event.result.name == "OWN_GOAL")


def _events(dataset: Any, names: _Names, grid: Grid, pitch: Pitch, notes: list[str], turn: bool) -> Events:
    rows, leftward, own_goals = [], [], set()
    for event in dataset.records:
        is_own_goal = _is_own_goal(event, dataset.metadata.provider.name)
        if event.team is None or event.period is None or (event.event_type.name == "GENERIC" and not is_own_goal):
            continue
        kind, result = event.event_type.name.lower(), event.result and event.result.name.lower()
        if is_own_goal:
            # kloppy may make two events of one, such as an interception and a clearance.
            if (event.period.id, event.timestamp) in own_goals:
                continue
            own_goals.add((event.period.id, event.timestamp))
            kind = result = "own_goal"
        ends = (getattr(event, f"{name}_coordinates", None) for name in ("receiver", "end", "result"))
        rows.append(
            (
                *(*_moment(event), names.teams[event.team.team_id]),
                *(names.of(event.player), _TYPES.get(kind, kind), result),
                *(*_xy(event.coordinates), *_xy(next(filter(None, ends), None))),
                names.of(getattr(event, "receiver_player", None)),
                next((figure.value for figure in event.statistics or [] if figure.name == "xG"), None),
            )
        )
        # kloppy's directions are those of the home team, unless each event has its own.
        leftward.append((event.attacking_direction.name == "RTL") != (event.team.ground.name == "AWAY"))
    frame = pl.DataFrame(rows, SCHEMA, orient="row")
    for x, y in (("x", "y"), ("end_x", "end_y")):
        placed = grid.to_metres(frame[x].to_numpy(), frame[y].to_numpy(), pitch)
        frame = frame.with_columns(**dict(zip((x, y), placed, strict=True)))
    frame = frame.with_columns(pl.col("result").fill_null(pl.when(IS_PASS).then(pl.lit("unknown"))))
    frame = turned(frame.fill_nan(None), pl.lit(pl.Series(leftward, dtype=pl.Boolean)))
    if others := len(dataset.records) - len(rows):
        notes.append(f"Left out: {counted(others, 'event')} of no standard type, such as the receipt of a pass.")
    # Where the teams share one pitch, kloppy has guessed their ends, so the play has the last word.
    turn = turn and dataset.metadata.orientation.name != "ACTION_EXECUTING_TEAM"
    return events_of(frame, list(names.teams.values()), pitch, notes, turn=turn)


def _floats(values: Iterable[Any]) -> Any:
    return np.array(list(values), float)


def _tracking(dataset: Any, names: _Names, grid: Grid, pitch: Pitch, notes: list[str], turn: bool) -> Tracking:
    by_moment = {_moment(frame): frame for frame in dataset.records}
    if repeats := len(dataset.records) - len(by_moment):
        notes.append(f"Left out: {counted(repeats, 'frame')} with the same time as a later one.")
    moments = sorted(by_moment)
    records = [by_moment[moment] for moment in moments]
    people = list(chain.from_iterable(frame.players_data for frame in records))
    points = [data.coordinates for frame in records for data in frame.players_data.values()]
    # By identity, which is many times quicker than kloppy's hash of a player.
    _, firsts, who = np.unique(np.fromiter(map(id, people), np.int64), return_index=True, return_inverse=True)
    keys = [(names.teams[people[row].team.team_id], names.of(people[row]), people[row].player_id) for row in firsts]
    distinct = sorted(set(keys), key=lambda key: (key[0] != next(iter(names.teams.values())), key[1] or "", key[2]))
    rows = {key: row for row, key in enumerate(distinct)}
    players = pl.DataFrame([key[:2] for key in distinct], {"team": pl.String, "player": pl.String}, orient="row")
    roles = {key: getattr(people[row].starting_position, "name", "") for key, row in zip(keys, firsts, strict=True)}
    players = players.with_columns(
        goalkeeper=pl.Series([roles[key] == "Goalkeeper" for key in distinct], dtype=pl.Boolean)
    )
    x, y = (_floats(getattr(point, axis, None) for point in points) for axis in "xy")
    x, y = grid.to_metres(x, y, pitch)
    frame = np.repeat(np.arange(len(records)), [len(frame.players_data) for frame in records])
    positions = Positions(frame, np.array([rows[key] for key in keys], np.intp)[who], x, y)
    ball_x, ball_y, height = (_floats(getattr(f.ball_coordinates, axis, None) for f in records) for axis in "xyz")
    ball_x, ball_y = grid.to_metres(ball_x, ball_y, pitch)
    # SkillCorner has no state of play: kloppy calls the ball dead whenever no team is known to have it.
    has_state = dataset.metadata.provider.name != "SKILLCORNER"
    in_play = [f.ball_state.name == "ALIVE" if has_state and f.ball_state else None for f in records]
    frames = pl.DataFrame(moments, {"period": pl.Int64, "time": pl.Float64}, orient="row").with_columns(
        ball_x=ball_x,
        ball_y=ball_y,
        ball_z=height / (100 if dataset.metadata.pitch_dimensions.unit.name == "CENTIMETERS" else 1),
        in_play=pl.Series(in_play, dtype=pl.Boolean),
    )
    return tracking_of(frames.fill_nan(None), players, positions, list(names.teams.values()), pitch, notes, turn=turn)
