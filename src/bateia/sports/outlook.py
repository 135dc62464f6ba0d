"""The chances of the title, the top places and relegation, from any day of a season."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from bateia import files
from bateia.core.arrays import Floats, Ints
from bateia.core.chunks import map_chunks
from bateia.core.errors import InputError, quoted, require_seed, suggest
from bateia.core.words import listed
from bateia.sports import checks, simulation
from bateia.sports.divisions import Division, all_seasons, league_named, require_league
from bateia.sports.matches import Day, Matches, as_date, day_number, first_few
from bateia.sports.models.base import GoalModel, Model, Strengths
from bateia.sports.models.choice import model_for
from bateia.sports.rules import TIE_BREAKS, Rules, rules_for

MOST_SIMULATIONS = 10_000_000

_MATCHES_PER_CHUNK = 100_000
# The spread of a rating's mean drift over a whole season that is still to play.
_SEASON_DRIFT = 0.06


class UnknownTeams(InputError):
    """The file does not settle which teams make up the season."""


@dataclass(frozen=True)
class Outlook:
    """The outcome of `season`.

    Attributes
    ----------
    table
        The standings, with `p_title`, `p_top`, `p_relegated`, and `expected_points` between its 5% and 95% quantiles.
    places
        `team, place, probability`.
    at
        The first day whose matches were not counted.
    remaining
        The matches that were simulated. 0 means that the season is over.
    """

    league: str
    season: str
    model: str
    rules: Rules
    at: date
    remaining: int
    table: pl.DataFrame
    places: pl.DataFrame
    notes: Sequence[str]


def season(
    matches: Matches,
    at: Day | None = None,
    *,
    season: str | None = None,
    league: str | None = None,
    model: str | Model | None = None,
    rules: str | None = None,
    tie_breaks: str | Sequence[str] | None = None,
    top: int | None = None,
    relegated: int | None = None,
    deductions: Mapping[str, int] | None = None,
    win_points: int = 3,
    meetings: int | None = None,
    simulations: int = 10_000,
    seed: int = 0,
) -> Outlook:
    """Play out the rest of a season many times, from the results before `at` (by default, all of them).

    Each run draws the teams' ratings from what the model knows of them, so their uncertainty is carried through.

    Parameters
    ----------
    season
        The season's name. By default, the one under way or next to begin at `at`, or else the last.
    rules
        `england`, `brazil` or `spain`: the tie-breaks and places. By default, what the league or its clubs suggest.
    tie_breaks
        In order, any of `wins`, `goal-difference`, `goals`, `away-goals` and `head-to-head` (points, then goal
        difference, among the teams still level). Lots decide what is left.
    deductions
        Points taken from teams.
    meetings
        How often each pair meets. By default twice, or more where this season or the one before shows it.
    """
    checks.within(simulations, 1, MOST_SIMULATIONS, "--simulations")
    require_seed(seed)
    league = league_named(matches, league)
    require_league(matches, league, "a season's simulation")
    if not matches.has("goals"):
        raise InputError(f"{matches.name} has no scores, which a season's table needs.")
    days, seasons = matches.schedule.days, all_seasons(matches, league)
    day = int(days[matches.played][-1]) + 1 if at is None else day_number(at, "--at")
    division = seasons[_chosen(matches, seasons, day, season)]
    known = [other for other in seasons if other.is_regular or other is division]
    position = [other.season for other in known].index(division.season)
    names = [matches.teams[team] for team in division.teams]
    _check_teams(division, names, len(known[position - 1].teams) if position else 0)
    law = rules_for(league, names, rules, tie_breaks, top, relegated, win_points)
    played = matches.played[division.rows] & (days[division.rows] < day)
    start = _standing(matches, division, played, law, deductions or {})
    homes, aways = _unplayed(division, played, _meetings(known[max(position - 1, 0) : position + 1], meetings))
    notes = []
    if len(homes) and day <= days[matches.played][0]:
        notes.append(f"No result is known before {as_date(day)}, so all teams are rated alike. See --at.")
    if len(homes) and not position:
        first = as_date(int(days[division.rows[0]]))
        notes.append(f"{division.season} is taken to begin on {first}. Pairings played earlier would be played again.")
    if len(homes) and position + 1 < len(known) and day >= days[known[position + 1].rows[0]]:
        notes.append(
            f"Pairings of {division.season} that have no result, and are taken as never played: {len(homes):,}."
        )
        homes, aways = homes[:0], aways[:0]
    codes = np.array([TIE_BREAKS.index(name) for name in law.tie_breaks], np.int64)
    now = simulation.places(start, codes, -np.arange(len(names)))
    chosen = model_for(matches, model)
    if len(homes):
        if not isinstance(chosen, GoalModel):
            raise InputError(f"The model {chosen.name} forecasts no scores. Give --model dixon-coles or market.")
        if np.nanmean(matches.pair("goals")) > simulation.MOST_RATE / 2:
            raise InputError(f"{matches.name} has scores too high for a season of Poisson goals to describe.")
        strengths = chosen.strengths(matches, day, division.teams)
        chances, points = _simulated(start, homes, aways, strengths, codes, law, simulations, seed)
    else:
        chances, points = np.eye(len(names))[now], np.tile(start.totals[simulation.POINTS], (3, 1))
    places = pl.DataFrame(
        {
            "team": pl.Series(names).gather(np.repeat(np.argsort(now), len(names))),
            "place": np.tile(np.arange(1, len(names) + 1), len(names)),
            "probability": chances[np.argsort(now)].ravel(),
        }
    )
    table = _table(names, now, start, chances, points, law)
    return Outlook(league, division.season, chosen.name, law, as_date(day), len(homes), table, places, notes)


def _chosen(matches: Matches, known: Sequence[Division], day: int, name: str | None) -> int:
    if name is None:
        ends = [matches.schedule.days[division.rows[-1]] for division in known]
        return min(int(np.searchsorted(ends, day)), len(known) - 1)
    wanted, names = files.folded(str(name)), [files.folded(division.season) for division in known]
    if wanted in names:
        return names.index(wanted)
    # 2023, 2023/24 and 2023-2024 all name the season that began in 2023.
    if wanted.isdecimal() and len(alike := [other for other in names if other[:4] == wanted[:4]]) == 1:
        return names.index(alike[0])
    raise InputError(
        f"--season cannot be {quoted(name)}. There are: {listed(first_few([d.season for d in known], 40))}."
    )


def _check_teams(division: Division, names: Sequence[str], teams_before: int) -> None:
    """A team too few or too many would change every pairing that is left."""
    if len(division.rows) < len(names) < teams_before:
        raise UnknownTeams(
            f"Only {len(names)} teams of {division.season} have appeared so far, where the season before had "
            f"{teams_before}. Add a file with its fixtures, or choose another --season."
        )
    if len(division.rows) < len(names) and not teams_before:
        raise UnknownTeams(
            f"The {len(division.rows)} matches of {division.season} are too few to show which teams take part. "
            "Add a file with its fixtures, or with the season before."
        )
    games = np.bincount(np.append(division.home, division.away))
    if games.min() <= 2 and np.median(games) >= 8:
        stray = names[int(games.argmin())]
        raise UnknownTeams(
            f"{quoted(stray)} has {games.min()} of the matches of {division.season}, where most teams have "
            f"{np.median(games):.0f}.{suggest(stray, (name for name in names if name != stray))} "
            "Give --rename, or take its rows out."
        )
    fewest = np.argsort(games, kind="stable")[:2]
    # A club that changes its name in mid-season looks like two that share one club's matches.
    if not division.is_regular or (games[fewest].sum() <= games.max() and np.median(games) >= 8):
        counts = listed([f"{quoted(names[team])} has {games[team]}" for team in fewest])
        raise UnknownTeams(
            f"The {len(names)} teams of {division.season} do not play as many matches each, at home and away: "
            f"{counts}, and others up to {games.max()}. Give --rename if a club has two names, or another --season."
        )


def _standing(
    matches: Matches, division: Division, played: Ints, rules: Rules, deductions: Mapping[str, int]
) -> simulation.Table:
    goals = matches.pair("goals")[division.rows[played]]
    if np.isnan(goals).any():
        raise InputError(f"Some results of {division.season} have no score, which a season's table needs.")
    table = simulation.table_of(
        len(division.teams), division.home[played], division.away[played], goals, rules.win_points
    )
    for name, points in deductions.items():
        is_team = division.teams == matches.teams.index(matches.team(name, "--deduct"))
        if not is_team.any():
            raise InputError(f"--deduct: {name} did not play in {division.league} in {division.season}.")
        table.totals[simulation.POINTS, is_team] -= int(checks.within(points, -1000, 1000, "--deduct"))
    return table


def _meetings(recent: Sequence[Division], given: int | None) -> int:
    if given is not None:
        return int(checks.within(given, 1, 30, "--meetings"))
    # A few play-offs do not make another round.
    return max(2, *(math.ceil(len(division.rows) / division.pairs - 0.2) for division in recent))


def _unplayed(division: Division, played: Ints, meetings: int) -> tuple[Ints, Ints]:
    """The home and away sides of the matches left. Whoever has hosted the other less is next at home."""
    hosted = np.zeros((len(division.teams),) * 2, np.int64)
    np.add.at(hosted, (division.home[played], division.away[played]), 1)
    left = []
    for one, other in zip(*np.triu_indices(len(hosted), 1), strict=True):
        while hosted[one, other] + hosted[other, one] < meetings:
            lead = hosted[one, other] - hosted[other, one]
            left.append((other, one) if lead > 0 or (lead == 0 and (one + other) % 2) else (one, other))
            hosted[left[-1]] += 1
    homes, aways = np.array(left, np.int64).reshape(-1, 2).T.copy()
    return homes, aways


def _simulated(
    start: simulation.Table,
    homes: Ints,
    aways: Ints,
    strengths: Strengths,
    tie_breaks: Ints,
    rules: Rules,
    simulations: int,
    seed: int,
) -> tuple[Floats, Floats]:
    """The chance of each place for each team, and the mean and the 5% and 95% quantiles of its points."""
    teams, points = len(start.mutual), start.totals[simulation.POINTS]
    share_left = len(homes) / (len(homes) + start.totals[simulation.PLAYED].sum() / 2)
    drift = np.append(0, np.full(2 * teams, share_left * _SEASON_DRIFT**2))
    root = np.linalg.cholesky(strengths.covariance + np.diag(drift + 1e-9))
    width = rules.win_points * np.bincount(np.append(homes, aways)).max() + 1

    remaining = simulation.Remaining(homes, aways, strengths.rho, tie_breaks, rules.win_points)
    size = _MATCHES_PER_CHUNK // max(len(homes), 100) + 1

    def chunk(first: int) -> tuple[Ints, Ints]:
        rng = np.random.default_rng([seed, first])
        noise = rng.standard_normal((min(size, simulations - first), len(root)))
        # einsum stays on this thread, where a matrix product would start threads of its own.
        factors = np.exp(strengths.mean + np.einsum("sj,ij->si", noise, root))
        place, final = simulation.play_seasons(start, remaining, factors, rng)
        return _tally(place, teams), _tally(final - points, width)

    place_counts, gain_counts = np.zeros((teams, teams)), np.zeros((teams, width))
    for place, gain in map_chunks(chunk, range(0, simulations, size), "Simulating seasons"):
        place_counts += place
        gain_counts += gain
    low, high = ((gain_counts.cumsum(axis=1) < level * simulations).sum(axis=1) for level in (0.05, 0.95))
    return place_counts / simulations, points + np.array([gain_counts @ np.arange(width) / simulations, low, high])


def _tally(values: Ints, width: int) -> Ints:
    """For each column, how often it holds each value under `width`."""
    teams = values.shape[1]
    return np.bincount((values + width * np.arange(teams)).ravel(), minlength=teams * width).reshape(teams, width)


def _table(
    names: Sequence[str], now: Ints, start: simulation.Table, chances: Floats, points: Floats, rules: Rules
) -> pl.DataFrame:
    totals = start.totals
    columns = {
        "place": now + 1,
        "team": names,
        "played": totals[simulation.PLAYED],
        "points": totals[simulation.POINTS],
        "p_title": chances[:, 0],
        "p_top": chances[:, : rules.top].sum(axis=1).round(12),
        "p_relegated": chances[:, len(names) - rules.relegated :].sum(axis=1).round(12),
        "expected_points": points[0].astype(np.float64),
        "points_low": points[1].astype(np.int64),
        "points_high": points[2].astype(np.int64),
        "wins": totals[simulation.WINS],
        "draws": totals[simulation.DRAWS],
        "losses": totals[simulation.PLAYED] - totals[simulation.WINS] - totals[simulation.DRAWS],
        "goals": totals[simulation.GOALS],
        "goal_difference": totals[simulation.GOAL_DIFFERENCE],
    }
    return pl.DataFrame(columns).sort("place")
