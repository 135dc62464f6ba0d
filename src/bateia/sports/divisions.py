"""The seasons of a file's leagues, one at a time."""

from typing import NamedTuple

import numpy as np

from bateia import files
from bateia.core.arrays import Ints
from bateia.core.errors import InputError, quoted, suggest
from bateia.core.memo import remembered
from bateia.core.words import listed
from bateia.sports.matches import Matches, codes, first_few, rows_by_code

MOST_TEAMS = 60


class Division(NamedTuple):
    """One season of one league. `home` and `away` number the sides of `rows` within `teams`."""

    league: str
    season: str
    rows: Ints
    teams: Ints
    home: Ints
    away: Ints
    is_regular: bool
    """Whether all could meet all, at home and away."""

    @property
    def pairs(self) -> int:
        return len(self.teams) * (len(self.teams) - 1) // 2


def divisions(matches: Matches, league: str | None = None) -> list[Division]:
    """Each league's regular seasons, in order."""
    return [division for division in all_seasons(matches, league) if division.is_regular]


def all_seasons(matches: Matches, league: str | None = None) -> list[Division]:
    return [division for division in _every_season(matches) if league in (None, division.league)]


def season_codes(matches: Matches) -> Ints:
    """A number for each season of each league."""
    seasons = codes(matches.frame["season"])
    return np.asarray(codes(matches.frame["league"]) * (seasons.max() + 1) + seasons)


@remembered
def _every_season(matches: Matches) -> list[Division]:
    found, leagues, seasons = [], matches.frame["league"], matches.frame["season"]
    for rows in rows_by_code(season_codes(matches)):
        _, home, away, venue = matches.schedule.take(rows)
        teams, numbers = np.unique(np.append(home, away), return_inverse=True)
        is_regular = len(teams) <= MOST_TEAMS and bool(venue.mean() > 0.5) and _is_balanced(np.bincount(numbers))
        first, (hosts, guests) = int(rows[0]), numbers.reshape(2, -1)
        found.append(Division(leagues[first], seasons[first], rows, teams, hosts, guests, is_regular))
    return sorted(found, key=lambda division: (division.league, division.rows[0]))


def is_league(matches: Matches, league: str | None = None) -> bool:
    """Whether most matches are in such seasons. A few years of international matches look like one by chance."""
    total = len(matches) if league is None else int((matches.frame["league"] == league).sum())
    return 2 * sum(len(division.rows) for division in divisions(matches, league)) > total


def require_league(matches: Matches, league: str | None, purpose: str) -> None:
    if not is_league(matches, league):
        raise InputError(
            f"{matches.name} is not a league, in which up to {MOST_TEAMS} teams play as many matches each, at home "
            f"and away, and {purpose} needs one. If it holds several, see --league-column and --season-column."
        )


def league_named(matches: Matches, league: str | None) -> str:
    """The league that a user means, which needs no name where there is only one."""
    known = matches.frame["league"].unique().sort().to_list()
    if league is None and len(known) > 1:
        raise InputError(
            f"{matches.name} holds {len(known)} leagues. Choose with --league: {listed(first_few(known, 30))}."
        )
    for name in known:
        if league is None or files.folded(name) == files.folded(league):
            return str(name)
    raise InputError(
        f"--league cannot be {quoted(league)}. There are: {listed(first_few(known, 30))}.{suggest(str(league), known)}"
    )


def _is_balanced(games: Ints) -> bool:
    """Whether nearly all teams have played about as often, as they have at any point of a league's season."""
    usual = np.median(games)
    return bool((np.abs(games - usual) <= 2 + 0.15 * usual).mean() >= 0.8)
