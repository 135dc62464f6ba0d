"""Leagues, for files that name none or that change a league's name."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import permutations
from pathlib import Path

import polars as pl

from bateia.sports.formats.overlap import team_names

_SAME_LEAGUE_SHARE = 0.75
_SEASON = timedelta(days=200)
_MOST_LEAGUES = 100


def with_leagues(frame: pl.DataFrame, parts: Sequence[tuple[str, pl.DataFrame]]) -> pl.DataFrame:
    """Rows without a league join the one in which their file's teams play, or else one named after the file."""
    for position, (file, rows) in enumerate(parts, 1):
        if not frame["league"].has_nulls():
            break
        teams = team_names(rows)
        own = frame["home"].is_in(teams) | frame["away"].is_in(teams)
        known = frame["league"].filter(own).drop_nulls()
        name = str(known.mode().min()) if len(known) else Path(file.removesuffix(".gz")).stem
        if not len(known) and name in frame["league"]:
            name += f" {position}"
        frame = frame.with_columns(frame["league"].set(own & frame["league"].is_null(), name))
    return frame


def renamed_leagues(frame: pl.DataFrame) -> dict[str, str]:
    """Leagues that take over another's teams where it stops, as when a sponsor joins the name."""
    if not 1 < frame["league"].n_unique() <= _MOST_LEAGUES:
        return {}
    ends = {}
    for (name,), rows in (
        frame.select("league", "date", "home", "away").sort("date").group_by("league", maintain_order=True)
    ):
        first, last = rows["date"][0], rows["date"][-1]
        opening, closing = rows.filter(pl.col("date") <= first + _SEASON), rows.filter(pl.col("date") >= last - _SEASON)
        ends[str(name)] = (first, team_names(opening), last, team_names(closing))
    renamed: dict[str, str] = {}
    for earlier, later in permutations(ends, 2):
        (_, _, stop, before), (start, after, _, _) = ends[earlier], ends[later]
        if stop < start <= stop + _SEASON and len(before & after) >= _SAME_LEAGUE_SHARE * max(len(before), len(after)):
            renamed.setdefault(later, renamed.get(earlier, earlier))
    return renamed
