"""The Dixon-Coles model, with time decay and shrinkage."""

import math
from dataclasses import dataclass
from datetime import timedelta
from typing import ClassVar, NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.chunks import map_chunks
from bateia.core.errors import InputError
from bateia.core.spans import SECONDS_IN, Span, parse_span
from bateia.sports.checks import share, within
from bateia.sports.matches import Day, Matches, Schedule, day_number
from bateia.sports.models import poisson
from bateia.sports.models.base import Chances, Strengths, TooManyTeams, from_rates, pool_of, pool_schedule
from bateia.sports.scorelines import MOST_RATE

# Half-life in days, shrinkage and the handicap of a newcomer. National sides play less, and differ more.
_FOR_LEAGUES = (320.0, 6.0, 0.3)
_FOR_SPARSE_SCHEDULES = (1000.0, 1.0, 1.0)
_SPARSE_MATCHES_A_YEAR = 15
_WINDOW_HALF_LIVES = 5
_REFITS_PER_CHUNK = 48
_FIRST_MONDAY = 4
_MOST_UNCERTAIN_TEAMS = 2000


class Fit(NamedTuple):
    ratings: pl.DataFrame
    """`team, attack, defence`: the log of the factor by which each raises its goals and lowers its opponent's."""
    level: float
    home_advantage: float
    rho: float
    log_likelihood: float
    """Of the goals, weighted by age, without the penalty."""


class _Counts(NamedTuple):
    """A statistic of every match, as `poisson.History` takes it."""

    targets: Floats
    low: Ints
    are_goals: bool


@dataclass(frozen=True, kw_only=True)
class DixonColes:
    """Goals as Poisson counts with an attack and a defence for each team (Dixon and Coles, 1997).

    Settings left as None suit the schedule: one set for leagues, another for sides that seldom play.

    Parameters
    ----------
    half_life
        The days, or a span such as `26w`, in which a match loses half its weight. `math.inf` weighs all alike.
    shrinkage
        The precision of the normal prior on each rating. 0 gives the maximum-likelihood fit.
    newcomer
        How much weaker than the rest, in log goals, the prior takes a team with no record to be.
    window
        The days of results that are used. By default, five half-lives.
    refit
        The days between fits. 7 fits each Monday.
    xg_weight
        The weight of expected goals against goals, in matches that have them.
    """

    name: ClassVar[str] = "dixon-coles"

    half_life: Span | None = None
    shrinkage: float | None = None
    newcomer: float | None = None
    window: float | None = None
    refit: int = 1
    xg_weight: float = 0.5

    def __post_init__(self) -> None:
        for value, low, high, option in (
            (self._half_life_days(), 1, math.inf, "--half-life"),
            (self.shrinkage, 0, 1e6, "--shrinkage"),
            (self.newcomer, -3, 3, "newcomer"),
            (self.window, 1, math.inf, "window"),
            (self.refit, 1, 3650, "refit"),
        ):
            within(low if value is None else value, low, high, option)
        share(self.xg_weight, "--xg-weight")

    def forecast(self, matches: Matches, rows: Ints) -> Chances:
        return from_rates(*self.expected(matches, rows, "goals"))

    def expected(self, matches: Matches, rows: Ints, statistic: str) -> tuple[Floats, Floats]:
        """The expected home and away counts of a statistic such as `corners` at `rows`, and rho."""
        rates, rho = np.empty((len(rows), 2)), np.empty(len(rows))
        places, counts = np.full(len(matches), -1), self._counts(matches, statistic)
        places[rows] = np.arange(len(rows))
        for pool in matches.pools:
            own = np.flatnonzero(places[pool] >= 0)
            if len(own):
                schedule, history, settings = self._prepared(matches, pool, counts)
                wanted = places[pool[own]]
                rates[wanted], rho[wanted] = self._walk(history, settings, schedule.take(own))
        return rates, rho

    def fit(self, matches: Matches, at: Day | None = None) -> Fit:
        """Fit once, to the matches before `at` or to all of them."""
        day = matches.schedule.days[matches.played][-1] + 1 if at is None else day_number(at, "at")
        _, history, settings = self._prepared(matches, np.arange(len(matches)), self._counts(matches, "goals"))
        (parameters,), (rho,) = poisson.refits(history, np.array([day]), settings)
        first, weights, rates = _fitted(history, day, settings, parameters)
        used = slice(first, first + len(weights))
        goals = matches.pair("goals")
        goals = goals[~np.isnan(goals[:, 0])][used]
        attack, weakness = parameters[:-2].reshape(2, -1)
        ratings = pl.DataFrame({"team": matches.teams, "attack": attack, "defence": -weakness})
        likelihood = float(weights @ _log_chances(goals, rates, history.low[used], rho))
        return Fit(ratings, float(parameters[-2]), float(parameters[-1]), float(rho), likelihood)

    def strengths(self, matches: Matches, day: int, teams: Ints) -> Strengths:
        pool = pool_of(matches, teams[0])
        _, history, settings = self._prepared(matches, pool, self._counts(matches, "goals"))
        if history.teams > _MOST_UNCERTAIN_TEAMS:
            raise TooManyTeams(f"A season can be simulated among {_MOST_UNCERTAIN_TEAMS:,} rated teams at most.")
        (parameters,), (rho,) = poisson.refits(history, np.array([day]), settings)
        numbers = np.searchsorted(pool_schedule(matches, pool)[1], teams)
        picked = np.zeros((1 + 2 * len(teams), len(parameters)))
        picked[np.arange(len(picked)), np.concatenate([[-1], numbers, history.teams + numbers])] = 1
        picked[1 : 1 + len(teams), -2] = 1  # The level joins the attacks.
        covariance = picked @ np.linalg.solve(_information(history, day, settings, parameters), picked.T)
        return Strengths(picked @ parameters, covariance, float(rho))

    def _half_life_days(self) -> float | None:
        span = self.half_life
        if not isinstance(span, str | timedelta):
            return span
        days = math.inf if span == "inf" else parse_span(span, "--half-life", SECONDS_IN["d"])
        return float(days) if days < 1e300 else math.inf

    def _counts(self, matches: Matches, statistic: str) -> _Counts:
        if not matches.has(statistic):
            raise InputError(f"{matches.name} has no scores, which the model {self.name} needs. Use --model elo.")
        counts, is_goals = matches.pair(statistic), statistic == "goals"
        if (counts > MOST_RATE).any():
            advice = " Use --model elo." if is_goals else ""
            raise InputError(
                f"{matches.name} has over {MOST_RATE:.0f} {statistic} for one side in a match, the limit.{advice}"
            )
        if not is_goals:
            return _Counts(counts, np.full(len(counts), -1), are_goals=False)
        low = np.where((counts[:, 0] <= 1) & (counts[:, 1] <= 1), 2 * counts[:, 0] + counts[:, 1], -1)
        if matches.has("xg"):
            counts += self.xg_weight * np.nan_to_num(matches.pair("xg") - counts)
        return _Counts(counts, low.astype(np.int64), are_goals=True)

    def _prepared(
        self, matches: Matches, pool: Ints, counts: _Counts
    ) -> tuple[Schedule, poisson.History, poisson.Settings]:
        schedule, teams = pool_schedule(matches, pool)
        known = ~np.isnan(counts.targets[pool, 0])
        history = poisson.History(
            schedule.take(known), counts.targets[pool[known]], counts.low[pool[known]], len(teams)
        )
        usual = _FOR_SPARSE_SCHEDULES if _is_sparse(schedule) else _FOR_LEAGUES
        given = (self._half_life_days(), self.shrinkage, self.newcomer)
        half_life, shrinkage, newcomer = (float(b if a is None else a) for a, b in zip(given, usual, strict=True))
        window = float(min(self.window or _WINDOW_HALF_LIVES * half_life, 1e6))
        settings = poisson.Settings(math.log(2) / half_life, window, shrinkage, newcomer)
        if not counts.are_goals:
            settings = settings._replace(newcomer=0.0, shrinkage=4 * shrinkage)
        return schedule, history, settings

    def _walk(self, history: poisson.History, settings: poisson.Settings, ahead: Schedule) -> tuple[Floats, Floats]:
        days, fit_of_row = np.unique(ahead.days - (ahead.days - _FIRST_MONDAY) % self.refit, return_inverse=True)

        def chunk(first: int) -> tuple[Floats, Floats]:
            fits, rhos = poisson.refits(history, days[first : first + _REFITS_PER_CHUNK], settings)
            rows = np.arange(*np.searchsorted(fit_of_row, [first, first + _REFITS_PER_CHUNK]))
            return _rates(fits, fit_of_row[rows] - first, ahead.take(rows)), rhos[fit_of_row[rows] - first]

        parts = list(map_chunks(chunk, range(0, len(days), _REFITS_PER_CHUNK), "Fitting Dixon-Coles"))
        return np.concatenate([rates for rates, _ in parts]), np.concatenate([rhos for _, rhos in parts])


def _is_sparse(schedule: Schedule) -> bool:
    """Whether teams play a few matches a year, as national sides do. A file of under two years cannot tell."""
    years = (schedule.days - schedule.days[0]) // 365
    teams = max(schedule.home.max(), schedule.away.max()) + 1
    active = len(np.union1d(years * teams + schedule.home, years * teams + schedule.away))
    return bool((years[-1] >= 2 or teams > 100) and 2 * len(years) < _SPARSE_MATCHES_A_YEAR * active)


def _rates(fits: Floats, fit: Ints, schedule: Schedule) -> Floats:
    _, home, away, venue = schedule
    teams = fits.shape[1] // 2 - 1
    scored = fits[fit, home] + fits[fit, teams + away] + venue * fits[fit, -1]
    conceded = fits[fit, away] + fits[fit, teams + home]
    return np.asarray(np.exp(np.column_stack([scored, conceded]) + fits[fit, -2, None]))


def _fitted(
    history: poisson.History, day: int, settings: poisson.Settings, parameters: Floats
) -> tuple[int, Floats, Floats]:
    """The first match that a fit on `day` used, and from there each one's weight and fitted rates."""
    (window,) = poisson.windows(history, np.array([day]), settings)
    used = history.schedule.take(np.arange(window[0], window[1]))
    weights = poisson.weights_of(history.schedule.days, window, settings.decay)
    return int(window[0]), weights, _rates(parameters[None], np.zeros(len(weights), np.int64), used)


def _log_chances(goals: Floats, rates: Floats, low: Ints, rho: float) -> Floats:
    log_factorials = np.log(np.arange(goals.max(initial=0) + 1).clip(1)).cumsum()
    independent = (goals * np.log(rates) - rates - log_factorials[goals.astype(np.int64)]).sum(axis=1)
    home, away = rates.T
    term = np.select([low == 0, low == 1, low == 2, low == 3], [-home * away, home, away, -1], 0)
    return np.asarray(independent + np.log(np.maximum(1 + rho * term, 1e-12)))


def _information(history: poisson.History, day: int, settings: poisson.Settings, parameters: Floats) -> Floats:
    """The curvature of the penalised likelihood, whose inverse is the ratings' covariance."""
    first, weights, rates = _fitted(history, day, settings, parameters)
    rates *= weights[:, None]
    # A team with no matches and no shrinkage is taken to be known to within a factor of e.
    matrix = np.diag(poisson.prior_of(history, first, weights, settings)[1].clip(1))
    for unit, row in zip(np.eye(len(parameters)), matrix, strict=True):
        poisson.add_product(history, first, rates, unit, row)
    return matrix
