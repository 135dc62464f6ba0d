"""The `market` model: the ratings that the odds of earlier matches imply."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError
from bateia.core.memo import remembered
from bateia.sports import bookmakers
from bateia.sports.margins import fair_probabilities
from bateia.sports.matches import Matches, Schedule, earlier_totals
from bateia.sports.models.base import Chances, Strengths, from_rates, pool_of, pool_schedule
from bateia.sports.models.implied import implied_rates
from bateia.sports.models.kalman import Evidence, Noise, run_filter

MOST_TEAMS = 600

# Tuned to foresee the next closing odds in England's and Brazil's top leagues, from 2013 to July 2020.
_STRENGTH = Noise(
    odds=0.0078,
    daily=7.7e-5,
    summer=0.0035,
    newcomer=0.014,
    shared_daily=2e-6,
    newcomer_mean=-0.33,
    reversion=0.01,
    goal_gain=0.0124,
    shot_gain=0.0088,
)
_OPENNESS = Noise(
    odds=0.0043,
    daily=3.4e-5,
    summer=0.0016,
    newcomer=0.008,
    shared_daily=2.7e-5,
    newcomer_mean=-0.01,
    reversion=0.16,
    goal_gain=0.0053,
    shot_gain=0.0042,
)
# The filter knows the market's ratings well, but the market does not know the teams' so well.
_MARKET_ERROR = 0.115


@dataclass(frozen=True, kw_only=True)
class Market:
    """Ratings that follow the goal rates implied by earlier matches' odds, nudged by what then happened.

    A match's own odds are never used. Closing odds are preferred, match by match, and a match without odds
    teaches through its goals alone. The nudge comes from goals, and from expected goals or shots on target.
    """

    name: ClassVar[str] = "market"

    def forecast(self, matches: Matches, rows: Ints) -> Chances:
        evidence, forecasts = _evidence(matches), np.empty((len(matches), 3))
        for pool in matches.pools:
            schedule, teams = _schedule(matches, pool)
            shown = Evidence(*(values[pool] for values in evidence))
            forecasts[pool] = run_filter(schedule, shown, len(teams), (_STRENGTH, _OPENNESS))[0]
        return from_rates(forecasts[rows, :2], forecasts[rows, 2])

    def strengths(self, matches: Matches, day: int, teams: Ints) -> Strengths:
        pool = pool_of(matches, teams[0])
        schedule, known = _schedule(matches, pool)
        numbers, count, past = np.searchsorted(known, teams), len(teams), schedule.days < day
        # A fixture for each team on the day itself brings its rating up to date.
        today = Schedule(np.full(count, day), numbers, np.roll(numbers, 1), np.ones(count))
        schedule = Schedule(*map(np.append, schedule.take(past), today))
        unknown = ((0, count), (0, 0))
        shown = Evidence(*(np.pad(v[pool][past], unknown, constant_values=np.nan) for v in _evidence(matches)))
        forecasts, state = run_filter(schedule, shown, len(known), (_STRENGTH, _OPENNESS))
        own, shared = np.eye(len(known) + 1)[numbers], np.eye(len(known) + 1)[-1:]
        by_strength = np.vstack([shared, (own - shared) / 2, -own / 2])
        by_openness = np.vstack([0 * shared, (own + shared) / 2, own / 2])
        mean = by_strength @ state.mean[0] + by_openness @ state.mean[1]
        covariance = sum(m @ part @ m.T for m, part in zip((by_strength, by_openness), state.covariance, strict=True))
        covariance += np.diag(np.append(0, np.full(2 * count, _MARKET_ERROR**2)))
        return Strengths(mean, np.asarray(covariance), float(forecasts[-1, 2]))


def has_evidence(matches: Matches) -> bool:
    """Whether the file has what the model needs: scores, and odds on a home win, a draw and an away win."""
    return matches.has("goals") and bool(bookmakers.sources(matches, outcome="draw"))


def _schedule(matches: Matches, pool: Ints) -> tuple[Schedule, Ints]:
    schedule, teams = pool_schedule(matches, pool)
    if len(teams) > MOST_TEAMS:
        raise InputError(
            f"The model market rates {MOST_TEAMS} teams at most, not {len(teams):,}. Use --model dixon-coles."
        )
    return schedule, teams


@remembered
def _evidence(matches: Matches) -> Evidence:
    if not has_evidence(matches):
        raise InputError(
            f"The model market needs scores, and odds on home, draw and away, which {matches.name} lacks. "
            "Name the columns with --odds H,D,A, or choose another --model."
        )
    results = bookmakers.quotes(matches, bookmakers.sources(matches)).fair()
    totals = bookmakers.quotes(matches, bookmakers.sources(matches, outcome="over"), ("over", "under"))
    implied = implied_rates(results, fair_probabilities(totals.odds, "power")[:, 0].copy())
    return Evidence(implied, matches.pair("goals"), _chances_made(matches))


def _chances_made(matches: Matches) -> Floats:
    """Expected goals or, without them, shots on target at the rate at which they have lately become goals."""
    shots, days = matches.pair("shots_on_target"), matches.schedule.days
    counts = np.column_stack([(matches.pair("goals") + 0 * shots).sum(axis=1), shots.sum(axis=1)])
    totals = earlier_totals(days, counts)
    # Sources have changed what counts as on target, so only the last few months are used.
    recent = totals - totals[np.searchsorted(days, days - 120)]
    from_shots = shots * ((recent[:, :1] + 15) / (recent[:, 1:] + 50))
    expected = matches.pair("xg")
    return np.where(np.isnan(expected), from_shots, expected)
