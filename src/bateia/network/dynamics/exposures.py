"""Encounters: consecutive contacts of a pair, merged; and the time that pairs and nodes spend in them."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Ints
from bateia.core.errors import InputError, require_choice
from bateia.core.spans import Span
from bateia.network.clock import MAX_TICKS, Clock
from bateia.network.ordering import stable_order
from bateia.network.temporal import TemporalNetwork

_ENOUGH_GAPS = 100


class Merged(NamedTuple):
    """The encounters that pass the filters, in ticks."""

    frame: pl.DataFrame
    """`source, target, start, end, time_spent, contacts, number`, by pair and time."""
    number: Ints
    """The encounter of each event, or -1 for a self-loop."""
    clock: Clock
    """The network's, with finer ticks where the resolution needs them."""
    resolution: int
    found: int
    """How many there were before the filters."""


def encounters(net: TemporalNetwork, **options: Any) -> pl.DataFrame:
    """The encounters in order of time: `source, target, start, end, time_spent, contacts`.

    A pair's events belong to one encounter, whatever their direction, until it pauses. `start` and `end` are
    its first and last contact, so the table can be read again as a network of intervals.

    Parameters
    ----------
    resolution
        The time that one contact stands for, which is added to `end - start` in `time_spent`. By default, the
        rate at which the contacts were recorded. Edges that have a length of their own take none.
    gap
        The longest pause that does not end an encounter, and counts as time spent. By default none.
    min_duration, min_exposure
        Keep only the encounters that last so long, and then the pairs that spend so long in them in all.

    Examples
    --------
    >>> net = TemporalNetwork.from_frame(pl.DataFrame({"from": "a", "to": "b", "time": [0, 20, 40, 100]}))
    >>> encounters(net).rows()
    [('a', 'b', 0, 40, 60, 3), ('a', 'b', 100, 100, 20, 1)]
    """
    return tabulate(net, merge(net, **options), "encounter")


def exposure(net: TemporalNetwork, per: Literal["pair", "node"] = "pair", **options: Any) -> pl.DataFrame:
    """The `time_spent` in encounters by each pair or node, most first. The options are those of `encounters`.

    A node's time is the sum over its `partners`, so an hour with two at once counts as two.
    """
    require_choice(per, ("pair", "node"), "--per")
    return tabulate(net, merge(net, **options), per)


def exposed(net: TemporalNetwork, min_exposure: Span | None = None, **options: Any) -> TemporalNetwork:
    """The network of the events whose encounters pass the filters of `encounters`."""
    merged = merge(net, min_exposure=min_exposure, **options)
    if merged.frame.is_empty():
        raise InputError(f"No pair of {net.name} has that much exposure. `bateia network encounters` lists them.")
    unit = f", a contact standing for {merged.clock.describe_span(merged.resolution)}" if merged.resolution else ""
    return net.keeping(np.isin(merged.number, merged.frame["number"].to_numpy()), f"with too little exposure{unit}")


def merge(
    net: TemporalNetwork,
    *,
    resolution: Span | None = None,
    gap: Span | None = None,
    min_duration: Span | None = None,
    min_exposure: Span | None = None,
) -> Merged:
    def ticks(span: Span | None, option: str, rounding: Any) -> int:
        return 0 if span in (None, 0, "0") else min(MAX_TICKS, rounding(clock.span_ticks(span, option)))

    source, target, start, end = net.events
    rows = np.flatnonzero(source != target)
    pair = (np.minimum(source, target).astype(np.int64) * net.node_count + np.maximum(source, target))[rows]
    order = stable_order(pair)
    rows, pair = rows[order], pair[order]
    start, end, opens = start[rows], end[rows], np.diff(pair, prepend=-1) > 0
    length, finer = _resolution(net, resolution, np.diff(start)[~opens[1:]]).as_integer_ratio()
    if int(net.events.end.max()) * finer + length > MAX_TICKS:
        raise InputError("--resolution needs more than 18 digits beside these times. Give a rounder one.")
    clock = replace(net.clock, zero=net.clock.zero * finer, ticks_per_unit=net.clock.ticks_per_unit * finer)
    start, end = start * finer, end * finer
    if net.kind != "contacts":
        end = pl.DataFrame({"pair": pair, "end": end}).select(pl.col("end").cum_max().over("pair"))["end"].to_numpy()
    opens[1:] |= start[1:] - end[:-1] > length + ticks(gap, "--gap", math.floor)
    number = np.full(net.event_count, -1)
    number[rows] = np.cumsum(opens) - 1
    firsts, lasts = np.flatnonzero(opens), np.flatnonzero(np.roll(opens, -1))
    low, high = np.divmod(pair[firsts], net.node_count)
    frame = pl.DataFrame({"source": low, "target": high, "start": start[firsts], "end": end[lasts]}).with_columns(
        time_spent=pl.col("end") - pl.col("start") + length, contacts=lasts - firsts + 1, number=np.arange(len(low))
    )
    frame = frame.filter(pl.col("time_spent") >= ticks(min_duration, "--min-duration", math.ceil))
    if least := ticks(min_exposure, "--min-exposure", math.ceil):
        frame = frame.filter(pl.col("time_spent").sum().over("source", "target") >= least)
    return Merged(frame, number, clock, length, len(firsts))


def tabulate(net: TemporalNetwork, merged: Merged, per: str) -> pl.DataFrame:
    """A table for users, with a row `per` encounter, pair or node."""
    frame, clock, spent = merged.frame.drop("number"), merged.clock, pl.col("time_spent")
    if per == "encounter":
        frame = frame[stable_order(frame["start"].to_numpy())]
    else:
        frame = frame.group_by("source", "target", maintain_order=True).agg(
            spent.sum(),
            encounters=pl.len().cast(pl.Int64),
            longest=spent.max(),
            start=pl.min("start"),
            end=pl.max("end"),
        )
        if per == "node":
            # In units, since a sum over partners may not fit in fine ticks.
            totals = spent.cast(pl.Int128).sum()
            totals = totals / clock.ticks_per_unit if clock.ticks_per_unit > 1 else totals.cast(pl.Int64, strict=False)
            ends = pl.concat(frame.select(spent, "encounters", node=side) for side in ("source", "target"))
            frame = (
                ends.group_by("node").agg(totals, pl.sum("encounters"), partners=pl.len().cast(pl.Int64)).sort("node")
            )
        frame = frame.sort(spent, descending=True, maintain_order=True)
    shown: dict[str, Callable[[Ints], pl.Series]] = dict.fromkeys(
        ("source", "target", "node"), net.nodes["node"].gather
    )
    shown |= dict.fromkeys(("start", "end"), clock.times)
    shown |= dict.fromkeys(("time_spent", "longest") if per != "node" else (), clock.durations)
    return frame.with_columns(shown[c.name](c.to_numpy()).alias(c.name) for c in frame if c.name in shown)


def _resolution(net: TemporalNetwork, given: Span | None, gaps: Ints) -> Fraction | int:
    """The ticks that a contact stands for. `gaps` lie between the successive events of each pair."""
    if net.kind != "contacts":
        if given is not None:
            raise InputError(f"--resolution is for contacts. The edges of {net.name} have a length of their own.")
        return 0
    if given is not None:
        return net.clock.span_ticks(given, "--resolution")
    rate = max(1, int(np.gcd.reduce(net.events.start - net.events.start[0])))
    # A few stray times, or sensors out of step with each other, would hide the rate from a common divisor.
    gaps = gaps[gaps > 0]
    if len(gaps) >= _ENOUGH_GAPS:
        middle = int(np.partition(gaps, len(gaps) // 2)[len(gaps) // 2])
        if 2 * np.count_nonzero(gaps == middle) > len(gaps):
            rate = middle
    if not net.clock.has_unit:
        return rate
    # Two calls five hours apart, or a weekly meeting, are no recording of unbroken contact.
    day, hour = (max(1, math.floor(net.clock.span_ticks(span, "--resolution"))) for span in ("1d", "1h"))
    return day if rate % day == 0 else min(rate, hour)
