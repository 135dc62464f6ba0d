"""Staking plans, played out over days of simultaneous bets."""

from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.core.kernel import kernel

PLANS = ("fixed", "all-in", "martingale", "fibonacci", "kelly", "fractional-kelly")
RUIN = 0.01
"""The share of the first bankroll under which betting stops."""

_FIXED, _MARTINGALE, _FIBONACCI = (PLANS.index(plan) for plan in ("fixed", "martingale", "fibonacci"))
_GOLDEN = (1 + 5**0.5) / 2
_HIGHEST_LEVEL = 200
_RICHEST = 1e100


class Plan(NamedTuple):
    """A plan's stakes and profit on each betting day, per unit stake or per unit of bankroll."""

    kind: int
    staked: Floats
    won: Floats
    unit: float
    """The unit stake, as a share of the first bankroll."""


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
            scale = min(_wanted(plan, min(bankroll, _RICHEST), level), bankroll / plan.staked[day])
            staked += scale * plan.staked[day]
            bankroll = max(bankroll + scale * plan.won[day], 0.0)
            if plan.won[day] < 0:
                level = min(level + 1, _HIGHEST_LEVEL)
            elif plan.won[day] > 0:
                level = max(level - 2, 0) if plan.kind == _FIBONACCI else 0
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


@kernel
def _wanted(plan: Plan, bankroll: float, level: int) -> float:
    if plan.kind == _FIXED:
        return plan.unit
    if plan.kind == _MARTINGALE:
        return plan.unit * 2.0**level
    if plan.kind == _FIBONACCI:
        return float(plan.unit * np.rint(_GOLDEN ** (level + 1) / 5**0.5))
    return bankroll
