"""Staking plans, played out over days of simultaneous bets."""

from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.core.kernel import kernel

PLANS = ("fixed", "all-in", "martingale", "fibonacci", "kelly", "fractional-kelly")
RUIN = 0.01
"""The share of the first bankroll under which betting stops."""

_HIGHEST_LEVEL = 200
_RICHEST = 1e100
_LEVELS = np.arange(_HIGHEST_LEVEL + 1.0)
_LADDERS = {
    "fixed": np.ones(len(_LEVELS)),
    "martingale": 2**_LEVELS,
    "fibonacci": np.rint(((1 + 5**0.5) / 2) ** (_LEVELS + 1) / 5**0.5),
}


class Plan(NamedTuple):
    """A plan's stakes and profit on each betting day, per unit stake or per unit of bankroll."""

    staked: Floats
    won: Floats
    ladder: Floats
    """The unit stake at each level, which a losing day raises by one. Empty where stakes follow the bankroll."""
    fall: int
    """The levels by which a winning day lowers it."""


def plan_of(name: str, staked: Floats, won: Floats, unit: float) -> Plan:
    """`unit` is the first stake, as a share of the first bankroll."""
    return Plan(staked, won, unit * _LADDERS.get(name, np.zeros(0)), 2 if name == "fibonacci" else _HIGHEST_LEVEL)


@kernel
def play(plan: Plan, days: Ints, bankrolls: Floats, scales: Floats) -> tuple[float, float, float]:
    """Bet on `days` in turn from a bankroll of 1. Returns the last bankroll, the stakes and the deepest drawdown.

    Fills in the bankroll after each day, and what that day's stakes were multiplied by. A day's stakes are all
    set that morning, and are cut in proportion where they would exceed the bankroll.
    """
    bankroll, peak, drawdown, staked, level = 1.0, 1.0, 0.0, 0.0, 0
    for turn in range(len(days)):
        day, scale = days[turn], 0.0
        if bankroll >= RUIN and plan.staked[day] > 0:
            wanted = plan.ladder[level] if len(plan.ladder) else min(bankroll, _RICHEST)
            scale = min(wanted, bankroll / plan.staked[day])
            staked += scale * plan.staked[day]
            bankroll = max(bankroll + scale * plan.won[day], 0.0)
            if plan.won[day] < 0:
                level = min(level + 1, _HIGHEST_LEVEL)
            elif plan.won[day] > 0:
                level = max(level - plan.fall, 0)
            peak = max(peak, bankroll)
            drawdown = max(drawdown, 1 - bankroll / peak)
        bankrolls[turn], scales[turn] = bankroll, scale
    return bankroll, staked, drawdown


@kernel
def replay(plan: Plan, histories: Ints) -> Floats:
    """The outcome of `play` for each row of days."""
    outcomes, scratch = np.empty((len(histories), 3)), np.empty((2, histories.shape[1]))
    for row in range(len(histories)):
        outcomes[row, 0], outcomes[row, 1], outcomes[row, 2] = play(plan, histories[row], scratch[0], scratch[1])
    return outcomes
