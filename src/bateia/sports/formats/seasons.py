"""Seasons, for files that do not name them."""

from itertools import pairwise

import numpy as np
import polars as pl

from bateia.core.arrays import Ints
from bateia.sports.matches import as_date

_BREAK_DAYS = 21
_SUMMER_DAYS = 60
_SHORTEST_CYCLE_DAYS = 240
_LONGEST_SEASON_DAYS = 450
_OPENING_MATCHES = 20
_MOST_TEAMS = 60


def with_seasons(frame: pl.DataFrame) -> pl.DataFrame:
    """Fill in `season`, league by league, in a frame that is in order of date.

    A pause alone does not end a season: England's of 2020 was longer than the summer after it. A season ends
    at a pause after which its pairings start again. Where there is no such rhythm, seasons are calendar years.
    """
    if not frame["season"].has_nulls():
        return frame
    brief = frame.select("date", "league", "season", "home", "away").with_row_index("row")
    labelled = pl.concat(map(_labelled, brief.partition_by("league")))
    return frame.with_columns(labelled.sort("row")["season"])


def _labelled(league: pl.DataFrame) -> pl.DataFrame:
    days = league["date"].to_physical().to_numpy()
    home, away = pl.concat([league["home"], league["away"]]).rank("dense").to_numpy().astype(np.int64).reshape(2, -1)
    bounds = list(pairwise([*_season_starts(days, home, away), len(days)]))
    if any(
        days[end - 1] - days[start] > _LONGEST_SEASON_DAYS or len(np.unique(home[start:end])) > _MOST_TEAMS
        for start, end in bounds
    ):
        inferred = league["date"].dt.year().cast(pl.String)
    else:
        openings = [as_date(days[start]) for start, _ in bounds]
        spans_new_year = 2 * sum(day.month >= 7 for day in openings) >= len(openings)
        years = [day.year - (spans_new_year and day.month < 6) for day in openings]
        names = [f"{year}/{(year + 1) % 100:02}" if spans_new_year else str(year) for year in years]
        inferred = pl.Series(np.repeat(names, [end - start for start, end in bounds]))
    # Where another file names this season, its name stands.
    named = pl.col("season").drop_nulls().first().over("inferred")
    return league.with_columns(inferred=inferred).select("row", season=pl.coalesce("season", named, "inferred"))


def _season_starts(days: Ints, home: Ints, away: Ints) -> list[int]:
    pairings = home * (home.max() + away.max() + 1) + away
    starts = [0]
    for row in np.flatnonzero(np.diff(days) >= _BREAK_DAYS) + 1:
        season, opening = slice(starts[-1], row), slice(row, row + _OPENING_MATCHES)
        teams = np.append(home[season], away[season])
        has_newcomer = ~(np.isin(home[opening], teams) & np.isin(away[opening], teams))
        starts_again = (np.isin(pairings[opening], pairings[season]) | has_newcomer).mean() > 0.5
        pause, elapsed = days[row] - days[row - 1], days[row] - days[starts[-1]]
        # The last case is a file that begins late in a season.
        if (
            (elapsed >= _SHORTEST_CYCLE_DAYS and starts_again)
            or pause >= _SHORTEST_CYCLE_DAYS
            or (pause >= _SUMMER_DAYS and has_newcomer.any() and row - starts[-1] >= _OPENING_MATCHES)
        ):
            starts.append(int(row))
    return starts
