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

_USUAL_ADVANTAGE = 0.25
_USUAL_RHO = -0.05
# Weak priors, in units of the shrinkage, that keep the first rounds of a file sane.
_LEVEL_PULL = 0.5
_ADVANTAGE_PULL = 10.0
_RHO_PULL = 50.0
# Without shrinkage, the ratings are still fixed only up to a constant.
_LEAST_PULL = 1e-7
_LEAST_TAU = 0.02


class Settings(NamedTuple):
    decay: float
    window: float
    shrinkage: float
    newcomer: float
    usual_rate: float
    tolerance: float


class History(NamedTuple):
    """Matches with results. `low` is 0 to 3 for the scores 0-0, 0-1, 1-0 and 1-1, and -1 for any other."""

    schedule: Schedule
    targets: Floats
    low: Ints
    teams: int


@kernel
def refits(history: History, days: Ints, settings: Settings) -> tuple[Floats, Floats]:
    """The parameters and rho on each of the rising `days`. Each fit starts from the one before."""
    fits, rhos = np.empty((len(days), 2 * history.teams + 2)), np.empty(len(days))
    parameters, rho = np.zeros(2 * history.teams + 2), _USUAL_RHO
    parameters[-2], parameters[-1] = math.log(settings.usual_rate), _USUAL_ADVANTAGE
    for index in range(len(days)):
        first, weights = weights_on(history, days[index], settings)
        prior, pull = prior_of(history, first, weights, settings)
        rho = _fit(history, first, weights, prior, pull, parameters, rho, settings)
        for position in range(len(parameters)):
            fits[index, position] = parameters[position]
        rhos[index] = rho
    return fits, rhos


@kernel
def weights_on(history: History, day: int, settings: Settings) -> tuple[int, Floats]:
    """The first match in the window before `day`, and the weight of each from there."""
    days = history.schedule.days
    end = np.searchsorted(days, day)
    if end == 0:
        return 0, np.empty(0)
    # After a gap of years, the window ends at the last results instead of holding none.
    latest = min(day, days[end - 1] + 365)
    first = np.searchsorted(days, latest - int(settings.window))
    weights, weight = np.empty(end - first), 1.0
    for row in range(first, end):
        if row == first or days[row] != days[row - 1]:
            weight = math.exp(-settings.decay * (latest - days[row]))
        weights[row - first] = weight
    return int(first), weights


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
    prior, pull = np.zeros(2 * teams + 2), np.full(2 * teams + 2, settings.shrinkage + _LEAST_PULL)
    for team in range(teams):
        prior[teams + team] = settings.newcomer * max(0.0, 1 - record[team] * total / squares)
        prior[team] = -prior[teams + team]
    prior[-2], prior[-1] = math.log(settings.usual_rate), _USUAL_ADVANTAGE
    pull[-2] = _LEVEL_PULL * settings.shrinkage + _LEAST_PULL
    pull[-1] = _ADVANTAGE_PULL * settings.shrinkage + _LEAST_PULL
    return prior, pull


@kernel
def _fit(
    history: History,
    first: int,
    weights: Floats,
    prior: Floats,
    pull: Floats,
    parameters: Floats,
    rho: float,
    settings: Settings,
) -> float:
    """Move `parameters` to the maximum, and return rho there."""
    gradient, information = np.empty(len(parameters)), np.empty((len(weights), 2))
    rho_pull = _RHO_PULL * settings.shrinkage + _LEAST_PULL
    for _ in range(200):
        for position in range(len(parameters)):
            gradient[position] = pull[position] * (prior[position] - parameters[position])
        slope, curvature = _add_gradient(history, first, weights, parameters, rho, gradient, information)
        slope, curvature = slope + rho_pull * (_USUAL_RHO - rho), curvature + rho_pull
        step = _newton_step(history, first, information, pull, gradient)
        gain = slope * slope / curvature
        for position in range(len(parameters)):
            gain += step[position] * gradient[position]
            parameters[position] += min(max(step[position], -1.0), 1.0)
        rho = min(max(rho + min(max(slope / curvature, -0.1), 0.1), -0.5), 0.5)
        if gain < settings.tolerance:
            break
    return rho


@kernel
def _add_gradient(
    history: History, first: int, weights: Floats, parameters: Floats, rho: float, gradient: Floats, information: Floats
) -> tuple[float, float]:
    """Also fills `information` with each side's weighted rate, and returns the slope and curvature along rho."""
    _, homes, aways, venues = history.schedule
    teams, factors = history.teams, np.exp(parameters)
    slope = curvature = level = advantage = 0.0
    for index in range(len(weights)):
        row, weight = first + index, weights[index]
        home, away, low = homes[row], aways[row], history.low[row]
        home_rate = factors[home] * factors[teams + away] * factors[-2] * (1 + venues[row] * (factors[-1] - 1))
        away_rate = factors[away] * factors[teams + home] * factors[-2]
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
    add_product(history, first, information, np.empty(0), diagonal)
    step, residual, direction, product = np.zeros(size), gradient.copy(), np.zeros(size), np.empty(size)
    previous = initial = 1.0
    for turn in range(500):
        norm = 0.0
        for position in range(size):
            norm += residual[position] ** 2 / (diagonal[position] + pull[position])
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
    teams, level, advantage = history.teams, 0.0, 0.0
    for index in range(len(information)):
        home, away, venue = homes[first + index], aways[first + index], venues[first + index]
        scored, conceded = information[index, 0], information[index, 1]
        if len(vector):
            scored *= vector[home] + vector[teams + away] + vector[-2] + venue * vector[-1]
            conceded *= vector[away] + vector[teams + home] + vector[-2]
        product[home] += scored
        product[teams + away] += scored
        product[away] += conceded
        product[teams + home] += conceded
        level += scored + conceded
        advantage += venue * scored
    product[-2] += level
    product[-1] += advantage
