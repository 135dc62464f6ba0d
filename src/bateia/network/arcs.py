"""The edges that paths may use: each once, without loops, and both ways if the network is undirected."""

import warnings
from typing import NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Ints
from bateia.core.errors import InputError
from bateia.core.memo import remembered
from bateia.network.temporal import Events, TemporalNetwork

# Measures that count paths need a row per instant of an interval. This many take about 150 MB.
INSTANT_BUDGET = 2_000_000
# A coarser grid would change how long paths wait, so under a waiting limit more instants than this are refused.
MAX_WAITING_INSTANTS = 10_000_000


class CoarseGridWarning(UserWarning):
    """Intervals were too long to be crossed at every step, so a measure used fewer instants."""


class Arcs(NamedTuple):
    """Timed edges in order of departure, then of tail."""

    tail: Ints
    head: Ints
    departure: Ints
    arrival: Ints


class Spells(NamedTuple):
    """Intervals in whole steps, merged where they touch, in order of tail, head and time."""

    tail: Ints
    head: Ints
    first: Ints
    last: Ints

    def instants(self) -> float:
        return float(np.sum(self.last - self.first + 1, dtype=float))


@remembered
def arcs_of(net: TemporalNetwork) -> Arcs:
    """The network's timed edges. Intervals become a contact per step, or fewer: see `describe_coarsening`."""
    if net.kind == "intervals":
        return expand(spells_of(net), net.step, _coarsening(net))
    events = net.events
    usable = (events.source != events.target) & ~events.repeats()
    tail, head, departure, arrival = events if usable.all() else events.where(usable)
    if net.directed:
        return Arcs(tail, head, departure, arrival)
    both = np.r_[tail, head], np.r_[head, tail], np.tile(departure, 2), np.tile(arrival, 2)
    return Arcs(*Events.sort(*both, directed=True))


@remembered
def spells_of(net: TemporalNetwork) -> Spells:
    source, target, start, end = net.events
    first, last = pl.col("first"), pl.col("last")
    frame = pl.DataFrame({"tail": source, "head": target, "first": -(-start // net.step), "last": end // net.step})
    frame = frame.filter(pl.col("tail") != pl.col("head"), first <= last)
    if not net.directed:
        frame = pl.concat([frame, frame.with_columns(tail="head", head="tail")])
    covered = last.cum_max().over("tail", "head")
    opens = ((first > pl.col("last").shift() + 1) | (pl.struct("tail", "head").is_first_distinct())).alias("opens")
    frame = frame.sort("tail", "head", "first").with_columns(covered).with_columns(opens)
    merged = frame.filter("opens").with_columns(frame.filter(pl.col("opens").shift(-1, fill_value=True))["last"])
    return Spells(*(merged[name].to_numpy(writable=True) for name in Spells._fields))


def expand(spells: Spells, step: int, every: int = 1) -> Arcs:
    """A contact at the start of each spell, and at each multiple of `every` steps within it."""
    counts = spells.last // every - spells.first // every + 1
    spell = np.repeat(np.arange(len(counts)), counts)
    within = np.arange(len(spell)) - (np.cumsum(counts) - counts)[spell]
    instants = np.maximum((spells.first[spell] // every + within) * every, spells.first[spell])
    tail, head, instants, _ = Events.sort(spells.tail[spell], spells.head[spell], instants, instants, directed=True)
    times = instants * step
    return Arcs(tail, head, times, times)


def describe_coarsening(net: TemporalNetwork) -> str | None:
    """What to tell the user if `arcs_of` leaves instants out."""
    every = _coarsening(net) if net.kind == "intervals" else 1
    if every == 1:
        return None
    return (
        "The intervals hold too many steps to count paths at each, so betweenness, PageRank and Katz cross them "
        f"at their start and every {net.clock.describe_span(every * net.step)}. Other measures use every step."
    )


def warn_of_coarsening(net: TemporalNetwork) -> None:
    if note := describe_coarsening(net):
        warnings.warn(note, CoarseGridWarning, stacklevel=3)


def _coarsening(net: TemporalNetwork) -> int:
    spells = spells_of(net)
    budget = INSTANT_BUDGET if net.waiting.limit is None else MAX_WAITING_INSTANTS
    every = max(1, int(np.ceil(spells.instants() / max(budget, 2 * len(spells.first)))))
    if every > 1 and net.waiting.limit is not None:
        raise InputError(
            f"--max-wait crosses intervals a step at a time, and those of {net.name} hold over {budget:,} steps, "
            f"the limit. Raise --step to about {net.clock.describe_span(every * net.step)}."
        )
    return every
