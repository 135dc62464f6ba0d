"""How much likelier an adoption is soon after a friend's than by chance."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import betaincinv, gammaincinv

from bateia.core.arrays import Floats
from bateia.core.chunks import map_chunks
from bateia.core.errors import InputError
from bateia.core.intervals import CONFIDENCE
from bateia.core.lists import items_of
from bateia.core.spans import Span
from bateia.files import Source
from bateia.network.dynamics.adoptions import Adoptions, read_adoptions
from bateia.network.dynamics.coactivity import Activity
from bateia.network.dynamics.coadoption import Pairs, chances, pairs_of
from bateia.network.temporal import TemporalNetwork

MAX_DELAYS = 100
_USUAL_DELAYS = ("1h", "6h", "1d", "3d", "1w", "30d", "90d")
# Those who like an item more also find it a little sooner, which enough data would show as an excess.
# Nor is the control ever an exact match: with no influence, net ratios of 1.05 occur.
_LEAST_RATIO = 1.1
_ENOUGH_ITEMS = 10
_STRATA_PER_OCTAVE, _STRATA = 2, 64
_TAIL = (1 - CONFIDENCE) / 2


class Tally(NamedTuple):
    """The pairs at one delay. Pairs that share an adoption or an item vary together, by the factor `dispersion`."""

    observed: float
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
        low, high = float(gammaincinv(count, tail)) if count else 0.0, float(gammaincinv(count + 1, 1 - tail))
        return low / exposure, high / exposure

    def over(self, other: "Tally", tail: float = _TAIL) -> tuple[float | None, float | None, float | None]:
        """This ratio over another, and its limits, given the sum of the two counts."""
        if not (self.expected and other.expected):
            return None, None, None
        own, theirs = self.observed / self.dispersion, other.observed / other.dispersion
        scale = other.expected / other.dispersion / (self.expected / self.dispersion)
        low = float(betaincinv(own, theirs + 1, tail)) if own else 0.0
        if not theirs:
            return None, scale * low / (1 - low), None
        rest = float(betaincinv(theirs, own + 1, tail))
        return scale * own / theirs, scale * low / (1 - low), scale * (1 - rest) / rest


class Delay(NamedTuple):
    """Delays above `low` and up to `high` ticks. If both are 0, the same instant."""

    low: int
    high: int
    friends: Tally
    controls: Tally
    matched: tuple[Tally, Tally]
    """The same two, weighted so that their pairs have like chances of this delay."""
    activity: float = 1.0
    net_activity: float = 1.0
    """The ratio and the net ratio that users' times of activity would give alone, measured only where they matter."""

    def net(self, tail: float = _TAIL) -> tuple[float | None, float | None, float | None]:
        return self.matched[0].over(self.matched[1], tail)


class Study(NamedTuple):
    delays: list[Delay]
    pooled: Delay | None
    """All the delays up to the longest that has an excess, as one."""
    adoptions: Adoptions
    pairs: int
    control_pairs: int

    def verdict(self, delay: Delay) -> str:
        """What the pairs at one delay show, allowing for the number of delays that are looked at."""
        tail = _TAIL / len(self.delays)
        ratio, net = delay.friends.limits(tail)[0] or 0, delay.net(tail)[1] or 0
        if ratio <= _LEAST_RATIO:
            return "chance"
        if net > _LEAST_RATIO:
            if ratio <= _LEAST_RATIO * delay.activity or net <= _LEAST_RATIO * delay.net_activity:
                return "shared timing"
            return "influence" if delay.high else "together"
        return "shared timing" if (delay.controls.limits(tail)[0] or 0) > 1 else "excess"

    def table(self) -> pl.DataFrame:
        names = ["expected", "ratio", "low", "high", "control_ratio", "net_ratio", "net_low", "net_high"]
        rows = [
            (
                int(d.friends.observed),
                d.friends.expected,
                d.friends.ratio,
                *d.friends.limits(),
                d.controls.ratio,
                *d.net(),
            )
            for d in self.delays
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
    apart = adoptions.time[pairs.later] - adoptions.time[pairs.earlier]
    groups = [(Pairs(*(column[side] for column in pairs)), apart[side]) for side in (friend, ~friend)]
    activity = Activity(adoptions)

    def at_delay(ends: tuple[int, int]) -> Delay:
        low, high = ends
        observed, expected = [], []
        for own, gaps in groups:
            # By chance the follower is the later one half the time.
            is_led, share = (own.is_led > 0, 0.5) if follows and high else (True, 1)
            observed.append(((gaps > low) & (gaps <= high) & is_led).astype(float))
            expected.append(chances(adoptions.time, adoptions.offsets, own.low, own.high, low, high) * share)
        plain = [_tally(groups[side][0], observed[side], expected[side]) for side in (0, 1)]
        weights = _matching(expected)
        matched = [
            _tally(groups[side][0], weight * observed[side], weight * expected[side])
            for side, weight in enumerate(weights)
        ]
        delay = Delay(max(0, low), high, plain[0], plain[1], (matched[0], matched[1]))
        if min(delay.friends.limits()[0] or 0, delay.net()[1] or 0) <= _LEAST_RATIO:
            return delay
        alone, friends = activity.ratios(groups[0][0], low, high, expected[0], weights[0] * expected[0])
        (controls,) = activity.ratios(groups[1][0], low, high, weights[1] * expected[1])
        return delay._replace(activity=alone, net_activity=friends / (controls or 1))

    rows = list(map_chunks(at_delay, list(pairwise([-1, *bounds])), "Delays"))
    # Where times are fine, the same instant is too rare to say anything.
    is_common = max(rows[0].friends[:2]) >= 5
    found = Study(rows[0 if is_common else 1 :], None, adoptions, int(friend.sum()), int((~friend).sum()))
    longest = max((row.high for row in found.delays if found.verdict(row) != "chance"), default=0)
    return found._replace(pooled=at_delay((0, longest))) if longest else found


def _bounds(adoptions: Adoptions, delays: Span | Iterable[Span] | None) -> list[int]:
    clock, times = adoptions.clock, adoptions.time
    span, grain = max(1, int(np.ptp(times))), max(1, int(np.gcd.reduce(times - times[0])))
    if delays is None:
        usual = [math.floor(clock.span_ticks(delay, "--delays")) for delay in _USUAL_DELAYS if clock.has_unit]
        usual = [ticks for ticks in usual if grain <= ticks <= span / 2]
        rounded = {grain * digit * 10**power for power in range(19) for digit in (1, 3)}
        return (
            usual if len(usual) > 2 else sorted(t for t in rounded if t <= max(grain, span / 4))[-len(_USUAL_DELAYS) :]
        )
    given = delays if isinstance(delays, Iterable) and not isinstance(delays, str) else [delays]
    listed = [span for each in given for span in (items_of(each) if isinstance(each, str) else [each])]
    bounds = sorted({min(2**62, math.floor(clock.span_ticks(delay, "--delays"))) for delay in listed})
    if not 0 < len(bounds) <= MAX_DELAYS or bounds[0] < grain:
        least = clock.describe_span(grain)
        raise InputError(
            f"--delays takes 1 to {MAX_DELAYS} spans, none under {least}, which is how fine the times are."
        )
    return bounds


def _matching(expected: list[Floats]) -> list[Floats]:
    """Mantel and Haenszel's weights for friends and controls, in strata of like chance.

    Controls adopt in shorter periods, where chance is higher. Unmatched, a fashion that both groups share would
    give them the lower ratio, and pass for influence.
    """
    strata = [np.minimum(-_STRATA_PER_OCTAVE * np.log2(own + 1e-300), _STRATA - 1).astype(np.int64) for own in expected]
    sums = np.array([np.bincount(*both, _STRATA) for both in zip(strata, expected, strict=True)])
    shares = sums[::-1] / np.maximum(sums.sum(axis=0), 1e-300)
    return [shares[side][strata[side]] for side in (0, 1)]


def _tally(pairs: Pairs, observed: Floats, expected: Floats) -> Tally:
    """The variance of the count is the largest of Poisson's and two robust estimates."""
    count, mean = float(observed.sum()), float(expected.sum())
    if not count:
        return Tally(0, mean, 1)
    residuals = observed - expected * (count / mean)
    size = int(pairs.later.max()) + 1
    sums = np.bincount(pairs.earlier, residuals, size) + np.bincount(pairs.later, residuals, size)
    by_adoption = np.square(sums).sum() - np.square(residuals).sum()
    items = 1 + np.count_nonzero(np.diff(pairs.item))
    by_item = np.square(np.bincount(pairs.item, residuals)).sum() * items / (items - 1) if items >= _ENOUGH_ITEMS else 0
    return Tally(count, mean, float(max(np.square(observed).sum(), by_adoption, by_item) / count))
