"""Daily and weekly cycles in when events happen."""

from typing import NamedTuple

import numpy as np

from bateia.core.arrays import Floats, Ints
from bateia.network.clock import DAY, HOUR
from bateia.network.temporal import TemporalNetwork

_THURSDAY = 3  # Of day 0, the first of January 1970, counting from Monday.
_LONGEST_SPAN = 200 * 365 * DAY
_SIGNIFICANCE = 1e-3
SMALLEST_SWING = 1.25


class Cycle(NamedTuple):
    mean_events: Floats
    """For each hour from midnight, or each day from Monday. Off the calendar, from time zero."""
    is_clear: bool
    """Whether the pattern repeats more than chance would make it, and swings by at least a quarter."""


def cycles(net: TemporalNetwork) -> dict[str, Cycle]:
    """The `daily` and `weekly` cycles, where the data is long and fine enough to show them.

    Times without a unit are taken as seconds.
    """
    seconds = net.clock.wall_seconds(net.events.start)
    grain = np.gcd.reduce(np.rint((seconds - seconds[0]).clip(max=_LONGEST_SPAN)).astype(np.int64))
    found = {}
    shift = 0 if net.clock.epoch is None else _THURSDAY
    for name, slot, period, first in (("daily", HOUR, 24, 0), ("weekly", DAY, 7, shift)):
        if grain <= slot and 2 * period * slot <= np.ptp(seconds) + slot <= _LONGEST_SPAN:
            slots = np.floor(seconds / slot)
            counts = np.bincount((slots - slots.min()).astype(np.int64)).astype(float)
            phases = (int(slots.min() % period) + first + np.arange(len(counts))) % period
            means = _phase_means(counts, phases)
            swings = means.max() >= SMALLEST_SWING * means.min()
            found[name] = Cycle(means, bool(swings and repeats(counts, phases, period)))
    return found


def _phase_means(values: Floats, phases: Ints) -> Floats:
    return np.bincount(phases, values) / np.bincount(phases)


def repeats(counts: Floats, phases: Ints, period: int) -> bool:
    """An F-test of the phase's effect on the changes in log counts. Changes, unlike levels, carry no trend."""
    changes, phases = np.diff(np.log1p(counts)), phases[1:]
    fitted = _phase_means(changes, phases)[phases]
    explained, residual = np.sum((fitted - changes.mean()) ** 2), np.sum((changes - fitted) ** 2)
    freedom = len(changes) - period
    if not residual:
        return bool(explained)
    # Neighbouring changes share a count, so they are worth about two thirds as many independent ones.
    ratio = explained / (period - 1) / (residual / freedom)
    return f_tail((period - 1) / 1.5, freedom / 1.5, ratio) < _SIGNIFICANCE


def f_tail(above: float, below: float, ratio: float) -> float:
    """The F distribution's tail, by summing its density over log F. Loading SciPy would add a tenth to a report."""
    logs = np.linspace(-40, 40, 16_001)
    density = above / 2 * logs - (above + below) / 2 * np.log1p(above / below * np.exp(logs))
    mass = np.exp(density - density.max())
    return float(np.interp(ratio, np.exp(logs), mass[::-1].cumsum()[::-1] - mass / 2) / mass.sum())
