"""Seasons, for files that do not name them."""

from itertools import pairwise

import numpy as np
import polars as pl

from bateia.core.arrays import Ints
from bateia.sports.divisions import MOST_TEAMS
from bateia.sports.matches import as_date, codes, rows_by_code

_BREAK_DAYS = 21
_SUMMER_DAYS = 60
_SHORTEST_CYCLE_DAYS = 240
_LONGEST_SEASON_DAYS = 450
_OPENING_MATCHES = 20


def with_seasons(frame: pl.DataFrame) -> pl.DataFrame:
    """Fill in `season`, league by league, in a frame that is in order of date.

    A pause alone does not end a season: England's of 2020 was longer than the summer after it. A season ends
    at a pause after which its pairings start again. Where there is no such rhythm, seasons are calendar years.
    """
    if not frame["season"].has_nulls():
        return frame
    days = frame["date"].cast(pl.Int32).to_numpy()
    home, away = codes(pl.concat([frame["home"], frame["away"]])).reshape(2, -1)
    names: list[str] = []
    positions = np.empty(len(days), np.int64)
    for rows in rows_by_code(codes(frame["league"])):
        own, starts = _seasons(days[rows], home[rows], away[rows])
        positions[rows] = len(names) - 1 + np.searchsorted(starts, np.arange(len(rows)), side="right")
        names += own
    inferred = pl.Series(names).gather(positions)
    if not frame["season"].count():
        return frame.with_columns(season=inferred)
    # Where another file names this season, its name stands.
    named = pl.col("season").drop_nulls().first().over("league", pl.lit(inferred))
    return frame.with_columns(pl.coalesce("season", named, inferred))


def _seasons(days: Ints, home: Ints, away: Ints) -> tuple[list[str], Ints]:
    """The name and the first row of each season of one league."""
    starts = _season_starts(days, home, away)
    if any(
        days[end - 1] - days[start] > _LONGEST_SEASON_DAYS
        or np.count_nonzero(np.bincount(home[start:end])) > MOST_TEAMS
        for start, end in pairwise([*starts, len(days)])
    ):
        years, firsts = np.unique(days.astype("M8[D]").astype("M8[Y]"), return_index=True)
        return list(map(str, years)), firsts
    openings = [as_date(days[start]) for start in starts]
    spans_new_year = 2 * sum(day.month >= 7 for day in openings) >= len(openings)
    begun = [day.year - (spans_new_year and day.month < 6) for day in openings]
    return [f"{year}/{(year + 1) % 100:02}" if spans_new_year else str(year) for year in begun], np.array(starts)


def _season_starts(days: Ints, home: Ints, away: Ints) -> list[int]:
    size, starts = int(max(home.max(), away.max())) + 1, [0]
    pairs, is_seen = home * size + away, np.zeros(size, bool)
    pairings: set[int] = set()
    for resumed, row in pairwise([0, *(np.flatnonzero(np.diff(days) >= _BREAK_DAYS) + 1).tolist()]):
        pairings.update(pairs[resumed:row].tolist())
        is_seen[home[resumed:row]] = is_seen[away[resumed:row]] = True
        opening = slice(row, row + _OPENING_MATCHES)
        has_newcomer = ~(is_seen[home[opening]] & is_seen[away[opening]])
        is_fresh = has_newcomer | [pair in pairings for pair in pairs[opening].tolist()]
        starts_again = 2 * np.count_nonzero(is_fresh) > len(is_fresh)
        pause, elapsed = days[row] - days[row - 1], days[row] - days[starts[-1]]
        # The last case is a file that begins late in a season.
        if (
            (elapsed >= _SHORTEST_CYCLE_DAYS and starts_again)
            or pause >= _SHORTEST_CYCLE_DAYS
            or (pause >= _SUMMER_DAYS and has_newcomer.any() and row - starts[-1] >= _OPENING_MATCHES)
        ):
            starts.append(row)
            pairings, is_seen = set(), np.zeros(size, bool)
    return starts
