"""Forecasts of past matches, walking forward, and of matches to come."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Ints
from bateia.core.errors import InputError, quoted, suggest
from bateia.core.words import listed
from bateia.files import Source
from bateia.sports.formats.fixtures import read_fixtures
from bateia.sports.markets import count_columns, result_columns, score_columns
from bateia.sports.matches import Day, Matches, as_date, day_number, first_few
from bateia.sports.models.base import Chances, Model
from bateia.sports.models.choice import model_for

_WARM_UP_DAYS = 330
_MOST_DAYS_SCORED = 15 * 365


class Fixtures(NamedTuple):
    """Matches to forecast, as `rows` of `matches`, in the user's order."""

    matches: Matches
    rows: Ints
    notes: Sequence[str]


def walk_forward(
    matches: Matches, model: str | Model | None = None, start: Day | None = None, end: Day | None = None
) -> pl.DataFrame:
    """Forecast every played match from `start` to `end`, each from the matches of earlier days alone.

    `model` is `market`, `dixon-coles`, `elo`, `pi`, one of `table.CLASSIFIERS`, or a model with settings of its own;
    by default, the best that the columns allow. By default the first season, or the first third of a short file, is
    only learnt from.
    The columns are those of `forecast`, then `result` and any goals.
    """
    rows = scored_rows(matches, start, end)
    return with_results(matches, rows, model_for(matches, model).forecast(matches, rows))


def forecast(
    matches: Matches,
    fixtures: "Source | tuple[str, str] | None" = None,
    *,
    model: str | Model | None = None,
    at: Day | None = None,
    neutral: bool = False,
    allow_new: bool = False,
    line: float = 2.5,
    handicap: float | None = None,
    counts: Mapping[str, float | None] | None = None,
) -> pl.DataFrame:
    """`date, home, away, p_home, p_draw, p_away`, then expected goals and the other markets.

    Parameters
    ----------
    fixtures
        A table with `home` and `away`, and perhaps `date` and `neutral`; or one pair of names. By default, the
        rows of `matches` that have no score yet.
    at
        The day of fixtures that have none. By default, the day after the last result.
    neutral
        Whether all the fixtures are at a neutral venue.
    allow_new
        Take an unknown name for a newcomer, such as a promoted team, and not for a misspelling.
    line
        The line of total goals.
    handicap
        The home side's Asian handicap. By default, each match's most even quarter line.
    counts
        Statistics to forecast, such as `{"corners": 10.5}`, each with its line or None. By default, corners
        where the file has them.
    """
    found = fixtures_of(matches, fixtures, at=at, neutral=neutral, allow_new=allow_new)
    return forecast_fixtures(found, model_for(matches, model), line, handicap, counts)[0]


def forecast_fixtures(
    fixtures: Fixtures, model: Model, line: float, handicap: float | None, counts: Mapping[str, float | None] | None
) -> tuple[pl.DataFrame, Chances]:
    matches, rows = fixtures.matches, np.sort(fixtures.rows)
    chances = model.forecast(matches, rows)
    if counts is None:
        counts = {"corners": None} if matches.has("corners") else {}
    columns = result_columns(chances) | score_columns(matches, rows, chances, line, handicap)
    for statistic, its_line in counts.items():
        columns |= count_columns(matches, rows, statistic, its_line)
    table = matches.frame.select("date", "home", "away")[rows].with_columns(**columns)
    as_given = np.searchsorted(rows, fixtures.rows)
    return table[as_given], Chances._make(None if part is None else part[as_given] for part in chances)


def with_results(matches: Matches, rows: Ints, chances: Chances) -> pl.DataFrame:
    outcome = ["result", "home_goals", "away_goals"] if matches.has("goals") else ["result"]
    known = matches.frame.select("date", "home", "away", *outcome)[rows]
    columns = result_columns(chances) | score_columns(matches, rows, chances, 2.5, None)
    return known.drop(outcome).with_columns(**columns).hstack(known.select(outcome))


def scored_rows(matches: Matches, start: Day | None, end: Day | None) -> Ints:
    """The played matches from `start` to `end`, both included."""
    days = matches.schedule.days
    played = days[matches.played]
    last = played[-1] if end is None else day_number(end, "--end")
    if start is not None:
        first = day_number(start, "--start")
    else:
        played = played[played <= max(last, played[0])]
        first = max(min(played[0] + _WARM_UP_DAYS, played[len(played) // 3]), played[-1] - _MOST_DAYS_SCORED)
    rows = np.flatnonzero(matches.played & (days >= first) & (days <= last))
    if not len(rows):
        span = days[matches.played][[0, -1]]
        raise InputError(
            f"{matches.name} has no result from {as_date(first)} to {as_date(last)}: its results run from "
            f"{as_date(span[0])} to {as_date(span[1])}. See --start and --end."
        )
    return rows


def rows_to_play(matches: Matches) -> Ints:
    """The fixtures of leagues that have results to go by."""
    is_fixture = (matches.frame["status"] == "fixture").to_numpy()
    return np.sort(np.concatenate([pool[is_fixture[pool] & matches.played[pool].any()] for pool in matches.pools]))


def fixtures_of(
    matches: Matches, fixtures: "Source | tuple[str, str] | None", *, at: Day | None, neutral: bool, allow_new: bool
) -> Fixtures:
    notes: list[str] = []
    if fixtures is None:
        rows = rows_to_play(matches)
        if unknown := int((matches.frame["status"] == "fixture").sum()) - len(rows):
            notes.append(f"Fixtures left out, as their leagues have no results here: {unknown:,}.")
        if not len(rows):
            raise InputError(f"{matches.name} has no match still to play. Give --match HOME AWAY or --fixtures FILE.")
        if not allow_new:
            _refuse_misspellings(matches, rows)
        if at is None and not neutral:
            return Fixtures(matches, rows, notes)
        wanted = matches.frame.select("date", "home", "away", "neutral")[rows]
        wanted = wanted.with_columns(date=pl.lit(None, pl.Date)) if at else wanted
    elif isinstance(fixtures, tuple | list):
        if len(fixtures) != 2 or not all(isinstance(name, str) for name in fixtures):
            raise InputError("Give one match as two names, or several as a table with the columns home and away.")
        home, away = (matches.team(name, "--match", allow_new=allow_new) for name in fixtures)
        if home == away:
            raise InputError(f"--match: {home} cannot play itself.")
        wanted = pl.select(date=pl.lit(None, pl.Date), home=pl.lit(home), away=pl.lit(away), neutral=matches.two_way)
    else:
        wanted, notes = read_fixtures(matches, fixtures, allow_new=allow_new)
    first, last = matches.schedule.days[matches.played][[0, -1]]
    day = as_date(last + 1 if at is None else day_number(at, "--at"))
    if wanted["date"].has_nulls():
        notes.append(f"Matches without a date are forecast for {day}. See --at.")
    wanted = wanted.with_columns(pl.col("date").fill_null(day), neutral=pl.col("neutral") | neutral)
    if (wanted["date"] <= as_date(first)).any():
        raise InputError(f"Nothing is known before {as_date(first + 1)}, so a match must be on that day or later.")
    return Fixtures(*matches.with_fixtures(_with_league(matches, wanted, notes)), notes)


def _refuse_misspellings(matches: Matches, rows: Ints) -> None:
    """A side with fixtures and no result may be new, but not if its name is nearly that of one with results."""
    played, ahead = matches.frame.filter(status="played"), matches.frame.select("home", "away")[rows]
    known = sorted({*played["home"].unique(), *played["away"].unique()})
    for team in sorted({*ahead["home"], *ahead["away"]}.difference(known)):
        if near := suggest(team, known):
            raise InputError(
                f"{matches.name}: {quoted(team)} has a fixture but no result.{near} "
                "Give --rename if so, or --allow-new if it is another team."
            )


def _with_league(matches: Matches, wanted: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Each fixture joins the league in which one of its sides last played."""
    frame = matches.frame
    latest = dict(matches.last_seen().select("team", "league").iter_rows())
    pool_of = {league: i for i, pool in enumerate(matches.pools) for league in frame["league"].gather(pool).unique()}
    leagues = []
    for home, away in wanted.select("home", "away").iter_rows():
        known = [latest[team] for team in (home, away) if team in latest]
        if len({pool_of[league] for league in known}) > 1:
            raise InputError(
                f"{home} and {away} play in leagues that share no team in {matches.name}, so their ratings "
                "cannot be compared. Add results that link them."
            )
        leagues.append(known[0] if known else frame["league"][-1])
    if new := sorted({*wanted["home"], *wanted["away"]} - latest.keys()):
        notes.append(f"Rated as newcomers, with no record: {listed(first_few(new, 10))}.")
    return wanted.with_columns(league=pl.Series(leagues, dtype=pl.String))
