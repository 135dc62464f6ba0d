"""A plain table of tracking: long, with a row for each player in each frame, or wide, with a row for each frame."""

import re

import numpy as np
import polars as pl

from bateia import files
from bateia.core.arrays import Ints
from bateia.core.errors import InputError
from bateia.core.words import counted
from bateia.sports.pitch.formats.columns import Names, Sheet
from bateia.sports.pitch.formats.units import grid_of
from bateia.sports.pitch.ground import MOMENT
from bateia.sports.pitch.tracking import Positions, Tracking, attacks_left, check_players, tracking_of

BALL = ("ball", "bola", "football")
OFFICIALS = ("referee", "ref", "official", "arbitro", "juiz")
_PLAYER_X = re.compile(r"(?i)(.+)[_ .-]([^_ .-]+)[_ .-]x")
_FEWEST_PLACEHOLDERS = 25

_Raw = tuple[pl.DataFrame, pl.DataFrame, Positions]


def wide_columns(sheet: Sheet) -> dict[tuple[str, str], tuple[str, str]]:
    """For each team and player, a pair of columns such as `home_7_x` and `home_7_y`."""
    if "x" in sheet.roles:
        return {}
    named = filter(None, map(_PLAYER_X.fullmatch, sheet.table.frame.columns))
    pairs = {(found[1], found[2]): (found[0], sheet.table.find([found[0][:-1] + "y"])) for found in named}
    return {key: (x, y) for key, (x, y) in pairs.items() if y and files.folded(key[0]) not in BALL + OFFICIALS}


def read_tracking(sheet: Sheet, names: pl.DataFrame | None = None) -> Tracking:
    """`names` maps each `team` and `player` of the table to a `team_name` and a `player_name`."""
    moments = sheet.moments()
    moments = moments.with_columns(in_play=sheet.flags("in_play", "alive live in inplay", "dead out outofplay"))
    frames, players, positions = (_wide if wide_columns(sheet) else _long)(sheet, moments)
    positions = _without_placeholders(positions, sheet.notes)
    teams, pitch = sheet.teams(players["team"]), sheet.pitch
    if names is not None:
        named = players.join(names, on=["team", "player"], how="left", maintain_order="left")
        clubs = dict(names.select("team", "team_name").rows())
        players = named.select(pl.col("team").replace(clubs), player=pl.coalesce("player_name", "player"))
        teams = [clubs.get(team, team) for team in teams]
    grid = grid_of(positions.x, positions.y, sheet.settings.units, pitch, sheet.name, sheet.notes)
    positions = Positions(positions.frame, positions.player, *grid.to_metres(positions.x, positions.y, pitch))
    ball_x, ball_y = grid.to_metres(frames["ball_x"].to_numpy(), frames["ball_y"].to_numpy(), pitch)
    height = pl.col("ball_z") / (100 if grid.right > 1000 else 1)
    frames = frames.with_columns(height, ball_x=ball_x, ball_y=ball_y).fill_nan(None)
    frames = frames.select("period", "time", "ball_x", "ball_y", "ball_z", "in_play")
    tracking = tracking_of(frames, players, positions, teams, pitch, sheet.notes, turn=sheet.settings.turn)
    if sheet.settings.turn:
        seen = tracking.positions
        sheet.reject_change_of_ends(
            tracking.frames["time"], lambda rows: attacks_left(seen.take(rows.to_numpy()[seen.frame]), tracking.sides)
        )
    return tracking


def _without_placeholders(positions: Positions, notes: list[str]) -> Positions:
    """Some tables put a player who is out of view, or on the bench, at 0, 0."""
    zeros = (positions.x == 0) & (positions.y == 0)
    if zeros.all() or zeros.sum() < _FEWEST_PLACEHOLDERS:
        return positions
    notes.append(f"Left out: {counted(int(zeros.sum()), 'position')} of exactly 0, 0, taken to mean out of view.")
    return positions.take(~zeros)


def _wide(sheet: Sheet, moments: pl.DataFrame) -> _Raw:
    table, columns = sheet.table, wide_columns(sheet)
    _reject_repeats(sheet, ~moments.select(pl.struct("period", "time").is_first_distinct()).to_series(), "a frame")
    for axis in "xyz":
        column = table.find(f"{name}_{axis}" for name in BALL)
        moments = moments.with_columns(
            (files.numbers(table, column) if column else pl.lit(None, pl.Float64)).alias(f"ball_{axis}")
        )
    frames = moments.with_row_index().sort("period", "time")
    pairs = [sheet.pair(*pair) for pair in columns.values()]
    x, y = (np.array([pair[axis].to_numpy() for pair in pairs]).T[frames["index"].to_numpy()] for axis in (0, 1))
    seen = ~np.isnan(x)
    players = pl.DataFrame(list(columns), ["team", "player"], orient="row")
    frame, player = np.nonzero(seen)
    return frames, players, Positions(frame, player, x[seen], y[seen])


def _long(sheet: Sheet, moments: pl.DataFrame) -> _Raw:
    x, y = sheet.pair(sheet.need("x"), sheet.need("y"))
    sheet.need("player")
    people, who = _people(sheet)
    ball, plays = (people[kind].to_numpy()[who] for kind in ("ball", "plays"))
    for role in ("team", "player"):
        if role in sheet.roles and (nameless := people["plays"] & people[role].is_null()).any():
            sheet.table.reject(nameless.gather(who), sheet.roles[role], f"is not the name of a {role}.")
    if officials := int((~ball & ~plays).sum()):
        sheet.notes.append(f"Left out: {counted(officials, 'row')} of referees.")
    players = people.filter("plays").select("team", "player").unique(maintain_order=True)
    numbered = people.join(players.with_row_index(), on=players.columns, how="left", maintain_order="left")
    player = np.where(people["ball"], players.height, numbered["index"].fill_null(0).cast(pl.Int64))[who]
    frame = moments.select(MOMENT.rank("dense").cast(pl.Int64) - 1).to_series().to_numpy()
    key = np.where(ball | plays, frame * (players.height + 1) + player, -1 - np.arange(len(who)))
    if not np.diff(np.sort(key)).all():
        _reject_repeats(sheet, ~pl.Series(key).is_first_distinct(), "a position")
    frames = moments.with_columns(frame=frame).group_by("frame").agg(pl.first("period", "time"), pl.min("in_play"))
    balls = pl.DataFrame({"frame": frame, "ball_x": x, "ball_y": y, "ball_z": sheet.numbers("z")}).filter(ball)
    placed = np.flatnonzero(plays & x.is_not_null().to_numpy())
    if not len(placed):
        raise InputError(f"{sheet.name} places no player.")
    positions = Positions(frame, player, x.to_numpy(), y.to_numpy()).take(placed[frame[placed].argsort(kind="stable")])
    return frames.join(balls, on="frame", how="left").sort("frame"), players, positions


def _people(sheet: Sheet) -> tuple[pl.DataFrame, Ints]:
    """Each `team` and `player` of the table, and whether that `plays` or is the `ball`; and which each row is of."""
    labels = {role: sheet.names(role) for role in ("team", "player", "type")}
    key = pl.zeros(sheet.table.frame.height, pl.UInt64, eager=True)
    for distinct, rows in labels.values():
        key = key * len(distinct) + rows
    firsts = key.arg_unique()
    check_players(len(firsts))
    found = {role: Names(distinct, rows.gather(firsts)) for role, (distinct, rows) in labels.items()}
    words = [names.mapped(files.folded, pl.String) for names in found.values()]
    is_ball, is_official = (
        pl.any_horizontal(w.is_in(names) for w in words).fill_null(False) for names in (BALL, OFFICIALS)
    )
    team, player = (found[role].mapped(str, pl.String) for role in ("team", "player"))
    people = pl.DataFrame({"team": team if "team" in sheet.roles else team.fill_null("Team"), "player": player})
    who = key.replace_strict(key.gather(firsts), pl.int_range(len(firsts), eager=True)).to_numpy()
    return people.with_columns(ball=is_ball, plays=~is_ball & ~is_official), who


def _reject_repeats(sheet: Sheet, repeated: pl.Series, what: str) -> None:
    column = next(sheet.roles[role] for role in ("time", "second", "minute", "frame") if role in sheet.roles)
    sheet.table.reject(repeated, column, f"gives {what} twice for one moment. See --period, --time and --rate.")
