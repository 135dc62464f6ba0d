"""Kernels that play out a season and rank its table."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bateia.core.arrays import Floats, Ints
from bateia.core.kernel import kernel
from bateia.sports.rules import TIE_BREAKS
from bateia.sports.scorelines import feasible_rho

Singles: TypeAlias = NDArray[np.float32]

# The rows of a table. The first four are also the codes of their tie-breaks.
WINS, GOAL_DIFFERENCE, GOALS, AWAY_GOALS, HEAD_TO_HEAD = map(
    TIE_BREAKS.index, ("wins", "goal-difference", "goals", "away-goals", "head-to-head")
)
POINTS, DRAWS, PLAYED = 4, 5, 6

MOST_RATE = 80  # Whose exponential still fits a single-precision float.
_UNROLLED = 7
_POINT_STEP = 1 << 16
_WIDE = 1 << 40  # More than any total, so that a rank times this leaves room for the next criterion.


class Table(NamedTuple):
    totals: Ints
    """A row for each of the measures above, and a column per team."""
    mutual: Ints
    """What each team took from each other: points, times `_POINT_STEP`, plus goal difference."""


def table_of(teams: int, homes: Ints, aways: Ints, goals: Ints, win_points: int) -> Table:
    """The table after matches whose `goals` have a home and an away column."""
    table = Table(np.zeros((PLAYED + 1, teams), np.int64), np.zeros((teams, teams), np.int64))
    _record(table, homes, aways, np.ascontiguousarray(goals.T[..., None], dtype=np.int32), 0, win_points)
    return table


@kernel
def _record(table: Table, homes: Ints, aways: Ints, goals: Ints, season: int, win_points: int) -> None:
    """Add one season of `goals`, which go by side, match and season."""
    totals, mutual = table
    for row in range(len(homes)):
        # Unsigned indices need no check for counting from the end.
        team, other = np.uint64(homes[row]), np.uint64(aways[row])
        scored, conceded = goals[0, row, season], goals[1, row, season]
        totals[AWAY_GOALS, other] += conceded
        for _ in range(2):
            points = win_points * (scored > conceded) + (scored == conceded)
            totals[WINS, team] += scored > conceded
            totals[DRAWS, team] += scored == conceded
            totals[GOAL_DIFFERENCE, team] += scored - conceded
            totals[GOALS, team] += scored
            totals[POINTS, team] += points
            totals[PLAYED, team] += 1
            mutual[team, other] += _POINT_STEP * points + scored - conceded
            team, other, scored, conceded = other, team, conceded, scored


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


class Remaining(NamedTuple):
    """The matches to play, and the rules."""

    homes: Ints
    aways: Ints
    rho: float
    tie_breaks: Ints
    win_points: int


def play_seasons(start: Table, remaining: Remaining, factors: Floats, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Each team's final place and points, for each row of `factors`: the exponentials of `Strengths`."""
    seasons, teams, matches = len(factors), len(start.mutual), len(remaining.homes)
    by_parameter = np.ascontiguousarray(factors.T, dtype=np.float32)
    attack, weakness = by_parameter[1 : 1 + teams], by_parameter[1 + teams :]
    rates = np.empty((2, matches, seasons), np.float32)
    np.multiply((attack * by_parameter[0])[remaining.homes], weakness[remaining.aways], out=rates[0])
    np.multiply(attack[remaining.aways], weakness[remaining.homes], out=rates[1])
    np.minimum(rates, MOST_RATE, out=rates)
    # Dividing the uniforms by the chance of no goal, here, spares the kernel an exponential that it cannot vectorise.
    levels = rng.random(rates.shape, np.float32) * np.exp(rates)
    goals = np.empty(rates.shape, np.int32)
    _poisson(rates.ravel(), levels.ravel(), goals.ravel())
    _shift_low_scores(
        rates.reshape(2, -1), remaining.rho, rng.random(matches * seasons, np.float32), goals.reshape(2, -1)
    )
    final_places, final_points = np.empty((2, seasons, teams), np.int64)
    lots = rng.permuted(np.tile(np.arange(teams), (seasons, 1)), axis=1)
    _rank_seasons(start, remaining, goals, lots, final_places, final_points)
    return final_places, final_points


@kernel
def _poisson(rates: Singles, levels: Singles, goals: Ints) -> None:
    """By inversion. The first steps have no branch, so that the processor takes many matches at once."""
    for row in range(len(rates)):
        term = total = np.float32(1)
        count = 0
        for step in range(1, _UNROLLED + 1):
            count += levels[row] > total
            term *= rates[row] * np.float32(1 / step)
            total += term
        goals[row] = count
    for row in range(len(rates)):
        if goals[row] == _UNROLLED:
            count, last, reached = 0, 1.0, 1.0
            while levels[row] > reached and last > 1e-9 * reached:
                count += 1
                last *= rates[row] / count
                reached += last
            goals[row] = count


@kernel
def _shift_low_scores(rates: Singles, rho: float, uniforms: Singles, goals: Ints) -> None:
    """Dixon and Coles's term moves equal chances between 0-0 and 1-0, and between 1-1 and 0-1."""
    for row in range(len(uniforms)):
        home, away, home_rate, away_rate = goals[0, row], goals[1, row], rates[0, row], rates[1, row]
        moved = abs(feasible_rho(rho, home_rate, away_rate)) * (1 if home else home_rate) * (1 if away else away_rate)
        is_moved = (home <= 1) & (away <= 1) & ((home == away) == (rho > 0)) & (uniforms[row] < moved)
        goals[0, row] = home ^ is_moved


@kernel
def _rank_seasons(
    start: Table, remaining: Remaining, goals: Ints, lots: Ints, final_places: Ints, final_points: Ints
) -> None:
    for season in range(len(lots)):
        table = Table(start.totals.copy(), start.mutual.copy())
        _record(table, remaining.homes, remaining.aways, goals, season, remaining.win_points)
        ranks = places(table, remaining.tie_breaks, lots[season])
        for team in range(len(ranks)):
            final_places[season, team], final_points[season, team] = ranks[team], table.totals[POINTS, team]
