"""How much likelier an adoption is soon after a friend's than by chance."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import betaincinv, gammaincinv

from bateia.core.arrays import Bools, Floats, Ints
from bateia.core.chunks import map_chunks
from bateia.core.errors import InputError
from bateia.core.intervals import CONFIDENCE
from bateia.core.spans import Span
from bateia.files import Source
from bateia.network.dynamics.adoptions import Adoptions, read_adoptions
from bateia.network.dynamics.coadoption import Pairs, chances, pairs_of
from bateia.network.temporal import TemporalNetwork

MAX_DELAYS = 100
_USUAL_DELAYS = ("1h", "6h", "1d", "3d", "1w", "30d", "90d")
_ENOUGH_ITEMS = 10
_TAIL = (1 - CONFIDENCE) / 2


class Tally(NamedTuple):
    """The pairs at one delay. Pairs that share an adoption or an item vary together, by the factor `dispersion`."""

    observed: int
    expected: float
    dispersion: float

    @property
    def ratio(self) -> float | None:
        return self.observed / self.expected if self.expected else None

    def limits(self, tail: float = _TAIL) -> tuple[float | None, float | None]:
        """Of the ratio, as for a Poisson count."""
        if not self.expected:
            return None, None
        count, exposure = self.observed / self.dispersion, self.expected / self.dispersion
        return gammaincinv(count, tail) / exposure if count else 0.0, gammaincinv(count + 1, 1 - tail) / exposure

    def over(self, other: "Tally", tail: float = _TAIL) -> tuple[float | None, float | None, float | None]:
        """This ratio over another, and its limits, given the sum of the two counts."""
        if not (self.expected and other.expected):
            return None, None, None
        own, theirs = self.observed / self.dispersion, other.observed / other.dispersion
        scale = other.expected / other.dispersion / (self.expected / self.dispersion)
        low = betaincinv(own, theirs + 1, tail) if own else 0.0
        if not theirs:
            return None, scale * low / (1 - low), None
        rest = betaincinv(theirs, own + 1, tail)
        return scale * own / theirs, scale * low / (1 - low), scale * (1 - rest) / rest


class Delay(NamedTuple):
    """Delays above `low` and up to `high` ticks. If both are 0, the same instant."""

    low: int
    high: int
    friends: Tally
    controls: Tally


class Study(NamedTuple):
    delays: list[Delay]
    adoptions: Adoptions
    pairs: int
    control_pairs: int

    def verdict(self, delay: Delay) -> str:
        """What the pairs at one delay show, allowing for the number of delays that are looked at."""
        tail = _TAIL / len(self.delays)
        if (delay.friends.limits(tail)[0] or 0) <= 1:
            return "chance"
        if (delay.friends.over(delay.controls, tail)[1] or 0) > 1:
            return "influence" if delay.high else "together"
        return "shared timing" if (delay.controls.limits(tail)[0] or 0) > 1 else "excess"

    def table(self) -> pl.DataFrame:
        names = ["expected", "ratio", "low", "high", "control_ratio", "net_ratio", "net_low", "net_high"]
        rows = [
            (own.observed, own.expected, own.ratio, *own.limits(), control.ratio, *own.over(control))
            for _, _, own, control in self.delays
        ]
        bounds = map(self.adoptions.clock.durations, np.array([delay[:2] for delay in self.delays]).T)
        frame = pl.DataFrame(rows, {"observed": pl.Int64} | dict.fromkeys(names, pl.Float64), orient="row")
        verdicts = pl.Series(map(self.verdict, self.delays), dtype=pl.String)
        return frame.select(delay_from=next(bounds), delay_to=next(bounds)).hstack(frame).with_columns(verdict=verdicts)


def adoption(net: TemporalNetwork, adoptions: Source, **options: Any) -> pl.DataFrame:
    """By delay, how much likelier a first adoption is after a friend's than by chance.

    `net` holds the friendships, each dated by its start, and `adoptions` is a table of user, item and time. The
    question is that of Pálovics and Benczúr (ASONAM 2013). Chance is the exact mean over all ways to deal an
    item's times out to its adopters, which keeps every user's taste and every item's fashion.

    A row is the delays above `delay_from` and up to `delay_to`. It has the `observed` and `expected` pairs of
    friends, their `ratio` with its 95% interval, the `control_ratio` of pairs who became friends only later,
    the `net_ratio` of the two with its interval, and a `verdict`.

    Parameters
    ----------
    delays
        The upper ends of the rows, as in `"1h,1d,1w"`.
    follows
        Read an edge as its source following its target, who alone has influence. By default friendship is
        mutual, whether or not `net` is directed.
    user, item, when
        The columns of `adoptions`. A table of only users and times is about one item.
    start, end
        Count only the first adoptions in this window.
    **layout
        As in `network.read`.
    """
    return study(net, adoptions, **options).table()


def study(
    net: TemporalNetwork,
    source: Source,
    *,
    delays: Span | Iterable[Span] | None = None,
    follows: bool = False,
    **reading: Any,
) -> Study:
    if follows and not net.directed:
        raise InputError(f"{net.name} was read as undirected, so it does not say who follows whom.")
    adoptions = read_adoptions(source, net, **reading)
    bounds = [0, *_bounds(adoptions, delays)]
    pairs = pairs_of(net, adoptions, follows)
    friend = pairs.is_friend > 0
    if not friend.any():
        raise InputError(
            f"No two nodes of {net.name} took up the same item while they were friends, so there is nothing to "
            "compare. Check that both files write their times alike, and --item."
        )
    groups = [Pairs(*(column[side] for column in pairs)) for side in (friend, ~friend)]
    friends, controls = map_chunks(lambda own: _tallies(own, adoptions, bounds, follows), groups, "Delays")
    rows = list(map(Delay, [0, *bounds], bounds, friends, controls))
    # Where times are fine, the same instant is too rare to say anything.
    is_common = max(rows[0].friends[:2]) >= 5
    return Study(rows[0 if is_common else 1 :], adoptions, int(friend.sum()), int((~friend).sum()))


def _bounds(adoptions: Adoptions, delays: Span | Iterable[Span] | None) -> list[int]:
    clock, times = adoptions.clock, adoptions.time
    span, grain = max(1, int(np.ptp(times))), max(1, int(np.gcd.reduce(times - times[0])))
    if delays is None:
        usual = [math.floor(clock.span_ticks(delay, "--delays")) for delay in _USUAL_DELAYS if clock.has_unit]
        usual = [ticks for ticks in usual if grain <= ticks <= span / 2]
        rounded = {grain * digit * 10**power for power in range(19) for digit in (1, 3)}
        return usual if len(usual) > 2 else sorted(t for t in rounded if t <= max(grain, span / 4))[-len(_USUAL_DELAYS) :]
    listed = delays.split(",") if isinstance(delays, str) else delays if isinstance(delays, Iterable) else [delays]
    bounds = sorted({min(2**62, math.floor(clock.span_ticks(delay, "--delays"))) for delay in listed})
    if not 0 < len(bounds) <= MAX_DELAYS or bounds[0] < grain:
        least = clock.describe_span(grain)
        raise InputError(f"--delays takes 1 to {MAX_DELAYS} spans, none under {least}, which is how fine the times are.")
    return bounds


def _tallies(pairs: Pairs, adoptions: Adoptions, bounds: list[int], follows: bool) -> list[Tally]:
    apart = adoptions.time[pairs.later] - adoptions.time[pairs.earlier]
    tallies, below = [], np.zeros(len(apart))
    for low, high in zip([-1, *bounds], bounds, strict=False):
        within = chances(adoptions.time, adoptions.offsets, pairs.low, pairs.high, high)
        observed, expected = (apart > low) & (apart <= high), within - below
        if follows and high:  # By chance the follower is the later one half the time.
            observed, expected = observed & (pairs.is_led > 0), expected / 2
        tallies.append(Tally(int(observed.sum()), float(expected.sum()), _dispersion(pairs, observed, expected)))
        below = within
    return tallies


def _dispersion(pairs: Pairs, observed: Bools, expected: Floats) -> float:
    """The variance of the count over the count: the larger of two robust estimates, and at least 1."""
    count = int(observed.sum())
    if not count:
        return 1.0
    residuals = observed - expected * (count / expected.sum())

    def sums(labels: Ints, size: int = 0) -> Floats:
        return np.asarray(np.bincount(labels, residuals, size), float)

    size = int(pairs.later.max()) + 1
    by_adoption = np.square(sums(pairs.earlier, size) + sums(pairs.later, size)).sum() - np.square(residuals).sum()
    items = 1 + np.count_nonzero(np.diff(pairs.item))
    by_item = np.square(sums(pairs.item)).sum() * items / (items - 1) if items >= _ENOUGH_ITEMS else 0
    return float(max(count, by_adoption, by_item) / count)
