"""The goal rates that a match's odds imply."""

import math

import numpy as np

from bateia.core.arrays import Floats
from bateia.core.kernel import kernel
from bateia.sports.scorelines import one_all, poisson_results

USUAL_RHO = -0.06


@kernel
def implied_rates(results: Floats, over: Floats) -> Floats:
    """Home rate, away rate and rho for each row of fair chances. NaN where there are none.

    Neither the lead of a home win over an away win nor the chance of over 2.5 goals depends on rho. So those
    two fix the rates, and the draw then fixes rho. Without `over`, the draw fixes the total at the usual rho.
    """
    implied = np.full((len(results), 3), np.nan)
    for row in range(len(results)):
        lead, draw = results[row, 0] - results[row, 2], results[row, 1]
        if not draw > 0:
            continue
        home, away, rho = 1.3 * math.exp(0.9 * lead), 1.3 * math.exp(-0.9 * lead), USUAL_RHO
        for _ in range(30):
            win, level, loss, by_one, lost_by_one = poisson_results(home, away)
            moved = one_all(home, away)
            lead_by_home, lead_by_away = level + lost_by_one, -level - by_one
            if over[row] > 0:
                total = home + away
                by_home = by_away = total * total / 2 * math.exp(-total)
                miss = over[row] - 1 + by_home + (1 + total) * math.exp(-total)
                rho = (level - draw) / (2 * moved)
            else:
                by_home = lost_by_one - level - 2 * rho * moved * (1 / home - 1)
                by_away = by_one - level - 2 * rho * moved * (1 / away - 1)
                miss = draw - level + 2 * rho * moved
            lead_miss = lead - win + loss
            determinant = lead_by_home * by_away - lead_by_away * by_home
            home_step = (lead_miss * by_away - lead_by_away * miss) / determinant
            away_step = (lead_by_home * miss - lead_miss * by_home) / determinant
            home = min(max(home + home_step, home / 2), 2 * home, 20.0)
            away = min(max(away + away_step, away / 2), 2 * away, 20.0)
            if abs(home_step) + abs(away_step) < 1e-6:
                implied[row, 0], implied[row, 1], implied[row, 2] = home, away, min(max(rho, -0.4), 0.4)
                break
    return implied
