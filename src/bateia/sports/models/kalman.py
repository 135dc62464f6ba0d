"""A Kalman filter for each team's strength and openness, observed through the odds and the goals.

The difference of the two log goal rates is a home advantage plus the difference of the sides' strengths. Their
sum is a level plus the sum of the sides' openness. The two have separate filters: `mean[0]` and `mean[1]`, with
the advantage or the level in the last place.
"""

import math
from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.core.kernel import kernel
from bateia.sports.matches import Schedule, day_bounds
from bateia.sports.models.implied import USUAL_RHO

_PAUSE_DAYS = 20
_SUMMER_DAYS = 60
_LONGEST_PAUSE_DAYS = 120
_ABSENCE_DAYS = 300
_NEVER = -(10**9)
_RHO_MEMORY = 300
_USUAL_ADVANTAGE = 0.28
_USUAL_LEVEL = 0.52
_UNKNOWN_VARIANCE = 0.2


class Noise(NamedTuple):
    """The settings of one of the two filters. The first five are variances."""

    odds: float
    daily: float
    summer: float
    newcomer: float
    shared_daily: float
    newcomer_mean: float
    reversion: float
    goal_gain: float
    shot_gain: float


class Evidence(NamedTuple):
    """What each match showed: home and away values, NaN where unknown. `implied` also has rho."""

    implied: Floats
    goals: Floats
    shots: Floats


class State(NamedTuple):
    mean: Floats
    covariance: Floats
    last_day: Ints
    typical: Floats
    """The running mean of the teams that play, from which a newcomer starts."""
    scratch: Floats


def run_filter(schedule: Schedule, evidence: Evidence, teams: int, noises: tuple[Noise, Noise]) -> tuple[Floats, State]:
    """Each match's home rate, away rate and rho, from earlier days alone, and the state after the last."""
    size = teams + 1
    state = State(np.zeros((2, size)), np.zeros((2, size, size)), np.full(teams, _NEVER), np.zeros(2), np.empty(size))
    state.mean[:, -1], state.covariance[:, -1, -1] = (_USUAL_ADVANTAGE, _USUAL_LEVEL), 0.01
    forecasts = np.empty((len(schedule.days), 3))
    _run(state, schedule, day_bounds(schedule.days), evidence, noises, forecasts)
    return forecasts, state


@kernel
def _run(
    state: State, schedule: Schedule, bounds: Ints, evidence: Evidence, noises: tuple[Noise, Noise], forecasts: Floats
) -> None:
    # The clock skips most of a pause of the whole league, so that only a team that missed matches counts as absent.
    rho, day, clock = USUAL_RHO, schedule.days[0], 0
    for turn in range(len(bounds) - 1):
        pause = schedule.days[bounds[turn]] - day
        day, clock = day + pause, clock + min(pause, _LONGEST_PAUSE_DAYS)
        for part in range(2):
            state.covariance[part, -1, -1] += noises[part].shared_daily * pause
            for team in range(len(state.last_day) if pause > _LONGEST_PAUSE_DAYS else 0):
                state.covariance[part, team, team] += noises[part].daily * (pause - _LONGEST_PAUSE_DAYS)
        for row in range(bounds[turn], bounds[turn + 1]):
            for team in (schedule.home[row], schedule.away[row]):
                _advance(state, team, clock, noises)
            forecasts[row, 0], forecasts[row, 1] = _rates(state.mean, schedule, row)
            forecasts[row, 2] = rho
        for row in range(bounds[turn], bounds[turn + 1]):
            if evidence.goals[row, 0] >= 0:
                _learn(state, schedule, row, evidence, noises)
                if evidence.implied[row, 0] > 0:
                    rho += (evidence.implied[row, 2] - rho) / _RHO_MEMORY


@kernel
def _advance(state: State, team: int, day: int, noises: tuple[Noise, Noise]) -> None:
    """Let time pass for one team."""
    idle, is_underway = day - state.last_day[team], day > _SUMMER_DAYS
    state.last_day[team] = day
    summer = min(max(idle - _PAUSE_DAYS, 0) / _SUMMER_DAYS, 1.0)
    for part in range(2):
        noise, typical = noises[part], state.typical[part]
        if idle > _ABSENCE_DAYS:
            for other in range(state.mean.shape[1]):
                state.covariance[part, team, other] = state.covariance[part, other, team] = 0
            state.mean[part, team] = typical + noise.newcomer_mean * is_underway
            state.covariance[part, team, team] = noise.newcomer if is_underway else _UNKNOWN_VARIANCE
        else:
            state.mean[part, team] += noise.reversion * summer * (typical - state.mean[part, team])
            state.covariance[part, team, team] += noise.daily * idle + noise.summer * summer


@kernel
def _rates(mean: Floats, schedule: Schedule, row: int) -> tuple[float, float]:
    home, away = schedule.home[row], schedule.away[row]
    difference = mean[0, home] - mean[0, away] + schedule.venue[row] * mean[0, -1]
    total = mean[1, home] + mean[1, away] + mean[1, -1]
    return math.exp((total + difference) / 2), math.exp((total - difference) / 2)


@kernel
def _learn(state: State, schedule: Schedule, row: int, evidence: Evidence, noises: tuple[Noise, Noise]) -> None:
    home_goals, away_goals = evidence.goals[row, 0], evidence.goals[row, 1]
    home, away = schedule.home[row], schedule.away[row]
    home_rate, away_rate = _rates(state.mean, schedule, row)
    home_price, away_price = evidence.implied[row, 0], evidence.implied[row, 1]
    for part in range(2):
        sign, shared, noise = 2.0 * part - 1, 1.0 if part else schedule.venue[row], noises[part]
        if home_price > 0:
            surprise, variance = math.log(home_price / home_rate) + sign * math.log(away_price / away_rate), noise.odds
            # The odds were set before the match. The market will have seen it by the next.
            nudge = noise.goal_gain * _capped(home_goals - home_price + sign * (away_goals - away_price))
            if evidence.shots[row, 0] >= 0:
                shots = evidence.shots[row, 0] - home_price + sign * (evidence.shots[row, 1] - away_price)
                nudge += noise.shot_gain * _capped(shots)
        else:
            surprise = _capped(home_goals / home_rate - 1) + sign * _capped(away_goals / away_rate - 1)
            variance, nudge = 1 / home_rate + 1 / away_rate, 0.0
        _observe(state, part, home, away, sign, shared, surprise, variance)
        state.mean[part, home] += nudge
        state.mean[part, away] += sign * nudge
        state.typical[part] += ((state.mean[part, home] + state.mean[part, away]) / 2 - state.typical[part]) / 100


@kernel
def _capped(surprise: float) -> float:
    return min(max(surprise, -4.0), 4.0)


@kernel
def _observe(
    state: State, part: int, home: int, away: int, sign: float, shared: float, surprise: float, noise: float
) -> None:
    """The Kalman update for a reading of `mean[home] + sign * mean[away] + shared * mean[-1]`."""
    mean, covariance, gain = state.mean[part], state.covariance[part], state.scratch
    for other in range(len(mean)):
        gain[other] = covariance[home, other] + sign * covariance[away, other] + shared * covariance[-1, other]
    variance = noise + gain[home] + sign * gain[away] + shared * gain[-1]
    for one in range(len(mean)):
        weight = gain[one] / variance
        mean[one] += weight * surprise
        for other in range(len(mean)):
            covariance[one, other] -= weight * gain[other]
