"""Leagues, for files that name none or that change a league's name."""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import cache
from itertools import combinations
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
    spans = frame.group_by("league").agg(first=pl.col("date").min(), last=pl.col("date").max()).sort("first", "league")

    @cache
    def teams(league: str, first: date) -> set[str]:
        rows = pl.col("date").is_between(first, first + _SEASON) & (pl.col("league") == league)
        return team_names(frame[["date", "league", "home", "away"]].filter(rows))

    renamed: dict[str, str] = {}
    for (earlier, _, stop), (later, start, _) in combinations(spans.iter_rows(), 2):
        if stop < start <= stop + _SEASON:
            before, after = teams(earlier, stop - _SEASON), teams(later, start)
            if len(before & after) >= _SAME_LEAGUE_SHARE * max(len(before), len(after)):
                renamed.setdefault(later, renamed.get(earlier, earlier))
    return renamed
