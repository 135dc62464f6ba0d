"""What every model takes and gives."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError
from bateia.sports.matches import Matches, Schedule, earlier_totals
from bateia.sports.scorelines import LEAST_RATE, MOST_RATE, result_chances


class TooManyTeams(InputError):
    """More teams are rated together than a season can be simulated among."""


class Chances(NamedTuple):
    """Forecasts, a row per match."""

    results: Floats
    """The chances of a home win, a draw and an away win."""
    rates: Floats | None = None
    """Expected home and away goals, if the model forecasts scores."""
    rho: Floats | None = None


class Strengths(NamedTuple):
    """What is known of some teams on one day.

    `mean` holds the home advantage, each attack, then each weakness in defence. A side's log goal rate is its
    attack plus its opponent's weakness, plus the advantage if it is at home.
    """

    mean: Floats
    covariance: Floats
    rho: float


@runtime_checkable
class Model(Protocol):
    """Anything with these two members can be given as `model=`."""

    @property
    def name(self) -> str: ...

    def forecast(self, matches: Matches, rows: Ints) -> Chances:
        """The chances in the matches at `rows`, which rise, each from the matches of earlier days alone."""
        ...


@runtime_checkable
class GoalModel(Model, Protocol):
    def strengths(self, matches: Matches, day: int, teams: Ints) -> Strengths:
        """The state of `teams`, which are of one pool, from the matches before `day`."""
        ...


def from_rates(rates: Floats, rho: Floats) -> Chances:
    rates = np.clip(rates, LEAST_RATE, MOST_RATE)
    return Chances(result_chances(rates, rho), rates, rho)


def base_rates(matches: Matches) -> Floats:
    """The shares of each result on earlier days. At a neutral venue, either side wins as often."""
    at_home = matches.schedule.venue[:, None]
    seen = (matches.outcomes[:, None] == np.arange(3)).astype(np.float64)
    home, neutral = (earlier_totals(matches.schedule.days, seen * ground) for ground in (at_home, 1 - at_home))
    counts = np.where(at_home, home, (neutral + neutral[:, ::-1]) / 2) + np.array([1, not matches.two_way, 1])
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))


def pool_schedule(matches: Matches, pool: Ints) -> tuple[Schedule, Ints]:
    """A pool's schedule with its teams numbered from 0, and their numbers in `matches`."""
    if len(pool) == len(matches):
        return matches.schedule, np.arange(len(matches.teams))
    days, home, away, venue = matches.schedule.take(pool)
    teams, numbers = np.unique(np.append(home, away), return_inverse=True)
    return Schedule(days, numbers[: len(pool)], numbers[len(pool) :], venue), teams


def pool_of(matches: Matches, team: int) -> Ints:
    home, away = matches.schedule.home, matches.schedule.away
    return next(pool for pool in matches.pools if ((home[pool] == team) | (away[pool] == team)).any())
