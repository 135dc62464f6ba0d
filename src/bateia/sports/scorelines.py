"""From two goal rates to the chance of every score, and of the markets that are settled by the score."""

import math

import numpy as np

from bateia.core.arrays import Floats
from bateia.core.kernel import kernel
from bateia.sports.checks import within

LEAST_RATE = 0.02
MOST_RATE = 300.0


def score_grid(home_rate: float, away_rate: float, rho: float = 0) -> Floats:
    """The chance of each score, with home goals down and away goals across. It sums to 1.

    Goals are Poisson, except that a negative `rho` makes 0-0 and 1-1 likelier at the cost of 1-0 and 0-1
    (Dixon and Coles, 1997).

    >>> float(score_grid(1.5, 1.0)[0, 0].round(4))
    0.0821
    """
    rates = within([home_rate, away_rate], LEAST_RATE, MOST_RATE, "A goal rate")
    return grid_of(rates[0], rates[1], float(within(rho, -1, 1, "rho")))


@kernel
def _goals_that_matter(rate: float) -> int:
    """A count that has under one chance in a trillion of being reached."""
    return int(rate + 8 * math.sqrt(rate)) + 8


@kernel
def poisson_chances(rate: float) -> Floats:
    """The chances of 0, 1, 2... goals."""
    chances = np.zeros(_goals_that_matter(rate))
    chances[0] = math.exp(-rate)
    for goals in range(1, len(chances)):
        chances[goals] = chances[goals - 1] * rate / goals
    return chances


@kernel
def feasible_rho(rho: float, home_rate: float, away_rate: float) -> float:
    """`rho`, held within the range that leaves each of the four low scores a positive chance."""
    return min(max(rho, -0.95 / max(home_rate, away_rate)), 0.95 / max(home_rate * away_rate, 1.0))


@kernel
def grid_of(home_rate: float, away_rate: float, rho: float) -> Floats:
    home, away = poisson_chances(home_rate), poisson_chances(away_rate)
    grid = np.empty((len(home), len(away)))
    for scored in range(len(home)):
        for conceded in range(len(away)):
            grid[scored, conceded] = home[scored] * away[conceded]
    moved = feasible_rho(rho, home_rate, away_rate) * grid[1, 1]
    grid[0, 0] -= moved
    grid[1, 1] -= moved
    grid[0, 1] += moved
    grid[1, 0] += moved
    return grid


@kernel
def result_chances(rates: Floats, rho: Floats) -> Floats:
    """The chances of a home win, a draw and an away win, for each row of home and away rates."""
    chances = np.empty((len(rates), 3))
    for row in range(len(rates)):
        home_rate, away_rate = rates[row, 0], rates[row, 1]
        win, draw, loss, _, _ = poisson_results(home_rate, away_rate)
        moved = feasible_rho(rho[row], home_rate, away_rate) * one_all(home_rate, away_rate)
        chances[row, 0], chances[row, 1], chances[row, 2] = win + moved, draw - 2 * moved, loss + moved
    return chances


@kernel
def one_all(home_rate: float, away_rate: float) -> float:
    """The Poisson chance of 1-1. Each low score gains or loses `rho` times this."""
    return home_rate * away_rate * math.exp(-home_rate - away_rate)


@kernel
def poisson_results(home_rate: float, away_rate: float) -> tuple[float, float, float, float, float]:
    """The chances of a home win, a draw and an away win, then of a home and of an away win by one goal."""
    home, away = math.exp(-home_rate), math.exp(-away_rate)
    home_fewer = away_fewer = win = loss = by_one = lost_by_one = 0.0
    draw = home * away
    for goals in range(1, _goals_that_matter(max(home_rate, away_rate))):
        home_fewer += home
        away_fewer += away
        next_home, next_away = home * (home_rate / goals), away * (away_rate / goals)
        by_one += next_home * away
        lost_by_one += next_away * home
        home, away = next_home, next_away
        win += home * away_fewer
        loss += away * home_fewer
        draw += home * away
    total = win + draw + loss
    return win / total, draw / total, loss / total, by_one, lost_by_one


@kernel
def score_markets(rates: Floats, rho: Floats, line: float, handicaps: Floats) -> Floats:
    """For each row: the likeliest home and away goals and their chance, over `line`, both to score, the handicap.

    On a whole or quarter line, part of the stake may be returned. The chance given is then the one that makes
    `1 / chance` the fair price: the stake won, over the stake won or lost.
    """
    markets = np.empty((len(rates), 6))
    for row in range(len(rates)):
        grid = grid_of(rates[row, 0], rates[row, 1], rho[row])
        # The chance of each total, and of each lead counted from the widest away win.
        widest = grid.shape[1] - 1
        totals, leads = np.zeros(len(grid) + widest), np.zeros(len(grid) + widest)
        over = under = covered = missed = likeliest = both = 0.0
        for home in range(grid.shape[0]):
            for away in range(grid.shape[1]):
                chance = grid[home, away]
                if chance > likeliest:
                    markets[row, 0], markets[row, 1], likeliest = home, away, chance
                totals[home + away] += chance
                leads[home + widest - away] += chance
                both += chance * (home > 0 and away > 0)
        for count in range(len(totals)):
            over += totals[count] * _share_won(count - line)
            under += totals[count] * _share_won(line - count)
            covered += leads[count] * _share_won(count - widest + handicaps[row])
            missed += leads[count] * _share_won(widest - count - handicaps[row])
        markets[row, 2], markets[row, 4] = likeliest, both
        markets[row, 3], markets[row, 5] = over / (over + under), covered / (covered + missed)
    return markets


@kernel
def _share_won(margin: float) -> float:
    """A quarter line is two half stakes, so beating it by a quarter wins one of them."""
    return min(max(2 * margin, 0.0), 1.0)
