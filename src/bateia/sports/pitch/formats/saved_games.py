"""A game as DataBallPy saves it: Parquet tables and `metadata.json`, with the home team attacking to the right."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import polars as pl

from bateia import files
from bateia.core.errors import InputError
from bateia.sports.pitch.events import Events, turned
from bateia.sports.pitch.formats.columns import Settings, Sheet
from bateia.sports.pitch.formats.event_tables import read_events
from bateia.sports.pitch.formats.providers import content_of
from bateia.sports.pitch.formats.tracking_tables import read_tracking
from bateia.sports.pitch.ground import possible_pitch
from bateia.sports.pitch.tracking import Tracking

SIGN = '"tracking_data_provider"'
_TABLES = ("tracking_data", "event_data", "home_players", "away_players")
FILES = (*(f"{name}.parquet" for name in _TABLES), "periods.parquet")


def read_saved_game(metadata: Path, paths: Mapping[str, Path]) -> list[Events | Tracking]:
    """`paths` holds the game's other files by name."""
    for name in _TABLES:
        if f"{name}.parquet" not in paths:
            raise InputError(
                f"{metadata} describes a DataBallPy game, which needs {name}.parquet too. Give its folder."
            )
    content = content_of(metadata)
    try:
        facts = json.loads(content)
        length, width = map(float, facts["pitch_dimensions"])
        clubs = {side: (str(facts[f"{side}_team_id"]), str(facts[f"{side}_team_name"])) for side in ("home", "away")}
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{metadata} is cut short or damaged: {error}.") from None
    pitch = possible_pitch(length, width, f"{metadata} gives the pitch as {length:g}x{width:g}.")
    tables = {name: files.read_table(paths[f"{name}.parquet"]) for name in _TABLES}
    squads = []
    for side, (_, club) in clubs.items():
        squad = tables[f"{side}_players"]
        number, called = (squad.text(squad.column(column, "the players")) for column in ("shirt_num", "full_name"))
        squads.append(pl.DataFrame({"team": side, "player": number, "team_name": club, "player_name": called}))
    settings = Settings(units="metres", pitch=pitch, turn=False)
    tracking = read_tracking(Sheet(tables["tracking_data"], settings), pl.concat(squads))
    events = read_events(Sheet(tables["event_data"], settings), turn=False)
    frame = events.frame.with_columns(pl.col("team").replace(dict(clubs.values())))
    frame = turned(frame, pl.col("team") == clubs["away"][1])
    return [replace(events, frame=frame, teams=tracking.teams), tracking]
