"""Pairs of friends who took up the same item, and how far apart two of its adoptions fall by chance."""

from typing import NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import InputError
from bateia.core.kernel import kernel
from bateia.network.clock import MAX_TICKS
from bateia.network.dynamics.adoptions import Adoptions, on_clock
from bateia.network.dynamics.exposures import merge
from bateia.network.dynamics.searching import first_from
from bateia.network.ordering import stable_order
from bateia.network.temporal import TemporalNetwork

MAX_PAIRS = 50_000_000


class Ties(NamedTuple):
    """Periods `[since, until)` in which a node is a friend of `other`, or is yet to be. By node, from `first`."""

    first: Ints
    other: Ints
    since: Ints
    until: Ints
    leader: Ints
    """1 if the other is followed, -1 if it follows, and 0 for mutual friends."""


class Pairs(NamedTuple):
    """Two adoptions of one item within one period of a tie. The item's adoptions in it are `low` to `high`."""

    earlier: Ints
    later: Ints
    low: Ints
    high: Ints
    item: Ints
    is_friend: Ints
    is_led: Ints
    """Whether the later one follows the earlier."""


def pairs_of(net: TemporalNetwork, adoptions: Adoptions, follows: bool) -> Pairs:
    ties = _ties(net, adoptions, follows)
    places = np.full(max(net.node_count, adoptions.user.max() + 1), -1)
    room = len(adoptions.user)
    while True:
        table = np.empty((len(Pairs._fields), room), np.int32)
        count = _find(ties, adoptions.user, adoptions.time, adoptions.offsets, places.copy(), table)
        if count <= room:
            return Pairs(*table[:, :count])
        if count > MAX_PAIRS:
            raise InputError(f"Friends share items {count:,} times, and the limit is {MAX_PAIRS:,}. Take fewer items.")
        room = count


def _ties(net: TemporalNetwork, adoptions: Adoptions, follows: bool) -> Ties:
    source, target, start, end = net.events.where(net.events.source != net.events.target)
    rows = pl.DataFrame({"source": source, "target": target, "start": start, "end": end})
    ends = "source", "target"
    first = rows.group_by(source=pl.min_horizontal(ends), target=pl.max_horizontal(ends)).agg(pl.min("start"))
    if net.kind == "intervals":
        spells = rows.unique() if follows else merge(net).frame
    else:
        spells = rows.group_by("source", "target").agg(pl.min("start")) if follows else first
    first, spells = (frame.sort(pl.all()) for frame in (first, spells))
    since, met = (on_clock(frame["start"].to_numpy(), net.clock, adoptions.clock) for frame in (spells, first))
    until = np.full(len(since), MAX_TICKS)
    if net.kind == "intervals":
        until = on_clock(spells["end"].to_numpy() + 1, net.clock, adoptions.clock)
    one, other = (np.r_[spells[side], first[side]].astype(np.int64) for side in ("source", "target"))
    if follows:  # Before they met, each is the other's control.
        one, other, met = np.r_[one, first["target"]], np.r_[other, first["source"]], np.r_[met, met]
    since, until = np.r_[since, np.full(len(met), -2 * MAX_TICKS)], np.r_[until, met]
    # Each tie is looked for from its less connected end.
    degrees = np.bincount(np.r_[one, other], minlength=net.node_count)
    turned = degrees[one] > degrees[other]
    one, other = np.where(turned, other, one), np.where(turned, one, other)
    order = np.flatnonzero((until > 0) & (since <= adoptions.time.max()))
    order = order[stable_order(one[order])]
    offsets = np.searchsorted(one[order], np.arange(max(net.node_count, adoptions.user.max() + 1) + 1))
    return Ties(offsets, other[order], since[order], until[order], np.where(turned, -1, 1)[order] * follows)


@kernel
def _find(ties: Ties, user: Ints, time: Ints, offsets: Ints, place: Ints, table: Ints) -> int:
    """Fill as much of `table` as fits, and return the number of pairs."""
    count = 0
    for item in range(len(offsets) - 1):
        start, stop = offsets[item], offsets[item + 1]
        for one in range(start, stop):
            place[user[one]] = one
        for one in range(start, stop):
            for tie in range(ties.first[user[one]], ties.first[user[one] + 1]):
                other = place[ties.other[tie]]
                earlier, later = min(one, other), max(one, other)
                if other < start or time[earlier] < ties.since[tie] or time[later] >= ties.until[tie]:
                    continue
                if count < table.shape[1]:
                    table[0, count], table[1, count], table[4, count] = earlier, later, item
                    table[2, count] = first_from(time, start, stop, ties.since[tie])
                    table[3, count] = first_from(time, start, stop, ties.until[tie])
                    table[5, count] = ties.since[tie] >= -MAX_TICKS
                    table[6, count] = ties.leader[tie] * (one - other) >= 0
                count += 1
    return count


@kernel
def chances(time: Ints, offsets: Ints, lows: Ints, highs: Ints, above: int, up_to: int) -> Floats:
    """For each range of an item's adoptions, the share of its pairs whose delay is `above` one and `up_to` another."""
    shares, reach, sums = np.zeros(len(lows)), np.empty(len(time), np.int64), np.zeros(len(time) + 1, np.int64)
    for delay, sign in ((up_to, 1), (above, -1)):
        if delay < 0 or not len(lows):
            break
        # The first adoption that is too late for each, and the running sum of those that are not.
        beyond, share = 0, 0.0
        for item in range(len(offsets) - 1):
            for one in range(offsets[item], offsets[item + 1]):
                while beyond < offsets[item + 1] and time[beyond] - time[one] <= delay:
                    beyond += 1
                reach[one], sums[one + 1] = beyond, sums[one] + beyond - one - 1
        for pair in range(len(lows)):
            low, high = lows[pair] + 0, highs[pair] + 0  # Widened, since their products need 64 bits.
            if not pair or low != lows[pair - 1] or high != highs[pair - 1]:
                cut = first_from(reach, low, high, high)  # From here on, all the rest are near enough.
                near = sums[cut] - sums[low] + (high - cut) * (high - cut - 1) // 2
                share = near / ((high - low) * (high - low - 1) // 2)
            shares[pair] += sign * share
    return shares
