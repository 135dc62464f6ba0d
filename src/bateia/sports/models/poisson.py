"""Penalised Poisson regression on attack and defence, with the Dixon-Coles term for low scores.

The parameters are each attack, each weakness in defence, the level and the home advantage. Newton steps are
solved by conjugate gradients, so their cost follows the number of matches and not the cube of that of teams.
"""

import math
from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.core.kernel import kernel
from bateia.sports.matches import Schedule

_USUAL_LEVEL = 0.18
_USUAL_ADVANTAGE = 0.25
_USUAL_RHO = -0.05
# Weak priors, in units of the shrinkage, that keep the first rounds of a file sane.
_LEVEL_PULL = 0.5
_ADVANTAGE_PULL = 10.0
_RHO_PULL = 50.0
# Without shrinkage, the ratings are still fixed only up to a constant.
_LEAST_PULL = 1e-7
_LEAST_TAU = 0.02
_MOST_STEPS = 200
_TOLERANCE = 1e-6


class Settings(NamedTuple):
    decay: float
    window: float
    shrinkage: float
    newcomer: float


class History(NamedTuple):
    """Matches with results. `low` is 0 to 3 for the scores 0-0, 0-1, 1-0 and 1-1, and -1 for any other."""

    schedule: Schedule
    targets: Floats
    low: Ints
    teams: int


def refits(history: History, days: Ints, settings: Settings) -> tuple[Floats, Floats]:
    """The parameters and rho on each of the rising `days`. Each fit starts from the one before."""
    fits, rhos = np.zeros((len(days), 2 * history.teams + 2)), np.empty(len(days))
    fits[0, -2:] = _USUAL_LEVEL, _USUAL_ADVANTAGE
    _refit(history, windows(history, days, settings), settings, fits, rhos)
    return fits, rhos


def windows(history: History, days: Ints, settings: Settings) -> Ints:
    """For each day: the first match used, the first that is too late, and the day from which their ages count."""
    past = history.schedule.days
    end = np.searchsorted(past, days)
    # After a gap of years, the window ends at the last results instead of holding none.
    latest = np.minimum(days, np.append(days[-1], past)[end] + 365)
    return np.column_stack([np.searchsorted(past, latest - int(settings.window)).clip(max=end), end, latest])


@kernel
def _refit(history: History, spans: Ints, settings: Settings, fits: Floats, rhos: Floats) -> None:
    rho = _USUAL_RHO
    for index in range(len(spans)):
        first, parameters = spans[index, 0], fits[index]
        for position in range(len(parameters)):
            parameters[position] = fits[max(index - 1, 0), position]
        weights = weights_of(history.schedule.days, spans[index], settings.decay)
        prior, pull = prior_of(history, first, weights, settings)
        gradient, information = np.zeros(len(parameters)), np.empty((len(weights), 2))
        rho_pull = _RHO_PULL * settings.shrinkage + _LEAST_PULL
        for _ in range(_MOST_STEPS):
            for position in range(len(parameters)):
                gradient[position] = pull[position] * (prior[position] - parameters[position])
            slope, curvature = _add_gradient(history, first, weights, parameters, rho, gradient, information)
            slope, curvature = slope + rho_pull * (_USUAL_RHO - rho), curvature + rho_pull
            step = _newton_step(history, first, information, pull, gradient)
            moved = min(max(rho + min(max(slope / curvature, -0.1), 0.1), -0.5), 0.5)
            gain, rho = slope * (moved - rho), moved
            for position in range(len(parameters)):
                gain += step[position] * gradient[position]
                parameters[position] += min(max(step[position], -1.0), 1.0)
            if gain < _TOLERANCE:
                break
        rhos[index] = rho


@kernel
def weights_of(days: Ints, window: Ints, decay: float) -> Floats:
    """The weight of each match in one row of `windows`."""
    first, end, latest = window[0], window[1], window[2]
    weights, weight = np.zeros(end - first), 1.0
    for row in range(first, end):
        if row == first or days[row] != days[row - 1]:
            weight = math.exp(-decay * (latest - days[row]))
        weights[row - first] = weight
    return weights


@kernel
def prior_of(history: History, first: int, weights: Floats, settings: Settings) -> tuple[Floats, Floats]:
    """Each parameter's prior mean and precision. A team with a short record, as if just promoted, starts weak."""
    teams, record = history.teams, np.zeros(history.teams)
    for index in range(len(weights)):
        record[history.schedule.home[first + index]] += weights[index]
        record[history.schedule.away[first + index]] += weights[index]
    squares = total = 1e-12
    for weight in record:
        squares += weight * weight
        total += weight
    prior, pull = np.zeros(2 * teams + 2), np.zeros(2 * teams + 2)
    for team in range(teams):
        prior[teams + team] = settings.newcomer * max(0.0, 1 - record[team] * total / squares)
        prior[team] = -prior[teams + team]
        pull[team] = pull[teams + team] = settings.shrinkage + _LEAST_PULL
    prior[-2], prior[-1] = _USUAL_LEVEL, _USUAL_ADVANTAGE
    pull[-2] = _LEVEL_PULL * settings.shrinkage + _LEAST_PULL
    pull[-1] = _ADVANTAGE_PULL * settings.shrinkage + _LEAST_PULL
    return prior, pull


@kernel
def _add_gradient(
    history: History, first: int, weights: Floats, parameters: Floats, rho: float, gradient: Floats, information: Floats
) -> tuple[float, float]:
    """Also fills `information` with each side's weighted rate, and returns the slope and curvature along rho."""
    _, homes, aways, venues = history.schedule
    teams, factors = np.uint64(history.teams), np.zeros(len(parameters))
    for position in range(len(parameters)):
        factors[position] = math.exp(parameters[position])
    slope = curvature = level = advantage = 0.0
    usual, at_home = factors[-2], factors[-1] - 1
    for index in range(len(weights)):
        # Unsigned indices need no check for counting from the end.
        row, weight = np.uint64(first + index), weights[index]
        home, away, low = np.uint64(homes[row]), np.uint64(aways[row]), history.low[row]
        home_rate = factors[home] * factors[teams + away] * usual * (1 + venues[row] * at_home)
        away_rate = factors[away] * factors[teams + home] * usual
        home_slope, away_slope = history.targets[row, 0] - home_rate, history.targets[row, 1] - away_rate
        if low >= 0:
            # tau is 1 + rho * term, where the term holds the rate of each side that did not score.
            term = (home_rate if low < 2 else 1.0) * (away_rate if low % 2 == 0 else 1.0)
            term = term if low == 1 or low == 2 else -term
            along_rho = term / max(1 + rho * term, _LEAST_TAU)
            slope += weight * along_rho
            curvature += weight * along_rho * along_rho
            home_slope += rho * along_rho * (low < 2)
            away_slope += rho * along_rho * (low % 2 == 0)
        gradient[home] += weight * home_slope
        gradient[teams + away] += weight * home_slope
        gradient[away] += weight * away_slope
        gradient[teams + home] += weight * away_slope
        level += weight * (home_slope + away_slope)
        advantage += weight * home_slope * venues[row]
        information[index, 0], information[index, 1] = weight * home_rate, weight * away_rate
    gradient[-2] += level
    gradient[-1] += advantage
    return slope, curvature


@kernel
def _newton_step(history: History, first: int, information: Floats, pull: Floats, gradient: Floats) -> Floats:
    """Solve information @ step = gradient by conjugate gradients, scaled by the diagonal."""
    size = len(gradient)
    diagonal = np.zeros(size)
    add_product(history, first, information, np.zeros(0), diagonal)
    step, residual, direction, product = np.zeros(size), gradient.copy(), np.zeros(size), np.zeros(size)
    previous = initial = 1.0
    for turn in range(500):
        norm = 0.0
        for position in range(size):
            norm += residual[position] * residual[position] / (diagonal[position] + pull[position])
        initial = norm if turn == 0 else initial
        if norm <= 1e-3 * initial or norm < 1e-24:
            break
        for position in range(size):
            scaled = residual[position] / (diagonal[position] + pull[position])
            direction[position] = scaled + norm / previous * direction[position]
            product[position] = pull[position] * direction[position]
        add_product(history, first, information, direction, product)
        along, previous = 0.0, norm
        for position in range(size):
            along += direction[position] * product[position]
        for position in range(size):
            step[position] += norm / along * direction[position]
            residual[position] -= norm / along * product[position]
    return step


@kernel
def add_product(history: History, first: int, information: Floats, vector: Floats, product: Floats) -> None:
    """Add the information matrix times `vector` to `product`. An empty vector stands for taking the diagonal."""
    _, homes, aways, venues = history.schedule
    teams, level, advantage = np.uint64(history.teams), 0.0, 0.0
    is_diagonal = len(vector) == 0
    usual, at_home = (0.0, 0.0) if is_diagonal else (vector[-2], vector[-1])
    for index in range(len(information)):
        row = np.uint64(first + index)
        home, away, venue = np.uint64(homes[row]), np.uint64(aways[row]), venues[row]
        scored, conceded = information[index, 0], information[index, 1]
        if not is_diagonal:
            scored *= vector[home] + vector[teams + away] + usual + venue * at_home
            conceded *= vector[away] + vector[teams + home] + usual
        product[home] += scored
        product[teams + away] += scored
        product[away] += conceded
        product[teams + home] += conceded
        level += scored + conceded
        advantage += venue * scored
    product[-2] += level
    product[-1] += advantage
