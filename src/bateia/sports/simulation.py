"""Kernels that play out a season and rank its table."""

import math
from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.core.kernel import kernel
from bateia.sports.rules import TIE_BREAKS
from bateia.sports.scorelines import feasible_rho

# The rows of a table. The first four are also the codes of their tie-breaks.
WINS, GOAL_DIFFERENCE, GOALS, AWAY_GOALS, HEAD_TO_HEAD = map(
    TIE_BREAKS.index, ("wins", "goal-difference", "goals", "away-goals", "head-to-head")
)
POINTS, DRAWS, PLAYED = 4, 5, 6

_WIDE = 1 << 40  # More than any total, so that a rank times this leaves room for the next criterion.


class Table(NamedTuple):
    totals: Ints
    """A row for each of the measures above, and a column per team."""
    mutual: Ints
    """What each team took from each other: points, times a wide step, plus goal difference."""


def empty_table(teams: int) -> Table:
    return Table(np.zeros((PLAYED + 1, teams), np.int64), np.zeros((teams, teams), np.int64))


@kernel
def record(table: Table, homes: Ints, aways: Ints, goals: Ints, win_points: int) -> None:
    totals, mutual = table
    for row in range(len(homes)):
        margin = goals[row, 0] - goals[row, 1]
        totals[AWAY_GOALS, aways[row]] += goals[row, 1]
        for side in range(2):
            team, other = (aways[row], homes[row]) if side else (homes[row], aways[row])
            lead = margin * (1 - 2 * side)
            points = win_points * (lead > 0) + (lead == 0)
            totals[WINS, team] += lead > 0
            totals[DRAWS, team] += lead == 0
            totals[GOAL_DIFFERENCE, team] += lead
            totals[GOALS, team] += goals[row, side]
            totals[POINTS, team] += points
            totals[PLAYED, team] += 1
            mutual[team, other] += 4096 * points + lead


@kernel
def places(table: Table, tie_breaks: Ints, lots: Ints) -> Ints:
    """Each team's place from 0, by points, then by each tie-break, then by `lots`, which must all differ."""
    teams = len(lots)
    above, keys = np.zeros(teams, np.int64), np.zeros(teams, np.int64)
    for step in range(len(tie_breaks) + 2):
        for team in range(teams):
            if step == 0:
                value = table.totals[POINTS, team]
            elif step > len(tie_breaks):
                value = lots[team]
            elif tie_breaks[step - 1] != HEAD_TO_HEAD:
                value = table.totals[tie_breaks[step - 1], team]
            else:
                value = 0
                for other in range(teams):
                    value += table.mutual[team, other] * (above[other] == above[team])
            keys[team] = value - _WIDE * above[team]
        pairs = 0
        for team in range(teams):
            better = 0
            for other in range(teams):
                better += keys[other] > keys[team]
            above[team] = better
            pairs += better
        if 2 * pairs == teams * (teams - 1):
            break  # No tie is left.
    return above


@kernel
def play_seasons(
    start: Table,
    homes: Ints,
    aways: Ints,
    factors: Floats,
    rho: float,
    tie_breaks: Ints,
    win_points: int,
    rng: np.random.Generator,
) -> tuple[Ints, Ints]:
    """Each team's final place and points, for each row of `factors`: the exponentials of `Strengths`."""
    teams = len(start.mutual)
    final_places, final_points = np.empty((len(factors), teams), np.int64), np.empty((len(factors), teams), np.int64)
    goals, lots = np.empty((len(homes), 2), np.int64), np.zeros(teams, np.int64)
    for season in range(len(factors)):
        factor = factors[season]
        for row in range(len(homes)):
            home_rate = factor[0] * factor[1 + homes[row]] * factor[1 + teams + aways[row]]
            away_rate = factor[1 + aways[row]] * factor[1 + teams + homes[row]]
            goals[row, 0], goals[row, 1] = _score(min(home_rate, 300.0), min(away_rate, 300.0), rho, rng)
        table = Table(start.totals.copy(), start.mutual.copy())
        record(table, homes, aways, goals, win_points)
        for team in range(teams):
            lots[team] = int(rng.random() * (_WIDE // 2 // teams)) * teams + team
        ranks = places(table, tie_breaks, lots)
        for team in range(teams):
            final_places[season, team], final_points[season, team] = ranks[team], table.totals[POINTS, team]
    return final_places, final_points


@kernel
def _score(home_rate: float, away_rate: float, rho: float, rng: np.random.Generator) -> tuple[int, int]:
    home, away = _poisson(home_rate, rng.random()), _poisson(away_rate, rng.random())
    # Dixon and Coles's term moves equal chances between 0-0 and 1-0, and between 1-1 and 0-1.
    if home <= 1 and away <= 1 and (home == away) == (rho > 0):
        moved = abs(feasible_rho(rho, home_rate, away_rate))
        if rng.random() < moved * (1.0 if home else home_rate) * (1.0 if away else away_rate):
            home = 1 - home
    return home, away


@kernel
def _poisson(rate: float, uniform: float) -> int:
    """By inversion. The first steps are taken without branching, which a processor could not predict."""
    term = total = math.exp(-rate)
    count = 0
    for goals in range(1, 6):
        count += uniform > total
        term *= rate * (1 / goals)
        total += term
    while uniform > total and term > 0:
        count += 1
        term *= rate / count
        total += term
    return count
