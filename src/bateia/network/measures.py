"""Any set of per-node measures, by name."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.errors import require_choice
from bateia.core.lists import items_of
from bateia.core.spans import Span
from bateia.core.words import rounded
from bateia.network import activity, bridging, proximity, walks
from bateia.network.arcs import describe_coarsening, warn_of_coarsening
from bateia.network.bridging import BestPaths
from bateia.network.clock import Moment
from bateia.network.courses import course_of
from bateia.network.reachability import reach_counts
from bateia.network.temporal import TemporalNetwork, ranked
from bateia.network.waiting import Waiting

DEFAULT_MEASURES = ("closeness", "betweenness")
_COUNT_PATHS = {"betweenness", "pooled", "pagerank", "katz"}


def centrality(
    net: TemporalNetwork, measures: str | Iterable[str] | None = None, *, waiting: Waiting | None = None, **options: Any
) -> pl.DataFrame:
    """A column for each of `measures`, ranked by the first. By default, closeness and betweenness.

    The measures are `closeness`, `latency`, `betweenness`, `pooled`, `pagerank`, `katz`, `influence`,
    `sources`, `degree`, `in_degree`, `out_degree`, `activity` and `burstiness`. The options are those of their
    own functions: `scale`, `at`, `kind`, `normalized`, `damping` and `attenuation`.
    """
    net = net.under(waiting)
    table = Measurer(net, **options).table(measures)
    if _COUNT_PATHS & {*table.columns}:
        warn_of_coarsening(net)
    return ranked(table)


@dataclass
class Measurer:
    """Computes measures exactly, and notes the settings that it used."""

    net: TemporalNetwork
    scale: Span | None = None
    at: Moment | None = None
    kind: BestPaths = "fastest"
    normalized: bool = False
    damping: float = 0.85
    attenuation: float | None = None
    notes: list[str] = field(default_factory=list, init=False)
    settings: dict[str, float] = field(default_factory=dict, init=False)

    def table(self, measures: str | Iterable[str] | None = None) -> pl.DataFrame:
        """The measures, in the order of the network's nodes. A string lists them with commas."""
        net = self.net
        if measures is None:
            measures = DEFAULT_MEASURES[:1] if net.waiting.same_instant else DEFAULT_MEASURES
        names = [name.lower().replace("-", "_") for name in items_of(measures) or [""]]
        for name in names:
            require_choice(name, MEASURES, "--measure")
            net.waiting.refuse_for(name)
        if _COUNT_PATHS & {*names} and (note := describe_coarsening(net)):
            self.notes.append(note)
        return net.per_node(**{name: MEASURES[name](self) for name in dict.fromkeys(names)})

    def note_scale(self, ticks: float) -> None:
        clock = self.net.clock
        self.settings["scale"] = ticks / clock.ticks_per_unit
        origin = "" if self.scale is not None else ", by default the median duration of fastest paths that take time"
        self.notes.append(
            f"Closeness counts a node half when it takes {clock.describe_span(ticks)} to reach "
            f"(--scale {self.settings['scale']:.15g}{origin})."
        )

    @cached_property
    def _reach(self) -> tuple[Ints, Ints]:
        return reach_counts(course_of(self.net))

    @cached_property
    def _degrees(self) -> dict[str, Ints]:
        return activity.degrees(self.net)

    def _closeness(self) -> Floats:
        values, ticks = proximity.closeness_and_scale(self.net, self.scale)
        self.note_scale(ticks)
        return values

    def _latency(self) -> Floats:
        moment = proximity.latency_moment(self.net, self.at)
        when = self.at if self.at is not None else self.net.clock.describe_moment(int(moment))
        self.notes.append(f"Latency closeness is taken at {when} (--at).")
        return proximity.latency_at(self.net, moment)

    def _betweenness(self, *, pooled: bool) -> Floats:
        fewest = "" if self.kind == "shortest" else " with the fewest hops"
        counts = f"paths{fewest}" if self.net.waiting.limit is None else f"walks{fewest}, and a node at each passage"
        self.notes.append(f"{'Pooled betweenness' if pooled else 'Betweenness'} counts {self.kind} {counts} (--kind).")
        return bridging.betweenness_values(self.net, self.kind, pooled=pooled, normalized=self.normalized)

    def _katz(self) -> Floats:
        values, attenuation = walks.katz_and_attenuation(self.net, self.attenuation)
        self.settings["attenuation"] = attenuation
        self.notes.append(f"Katz weighs each hop by {rounded(attenuation)} (--attenuation).")
        return values


MEASURES: dict[str, Callable[[Measurer], Any]] = {
    "closeness": Measurer._closeness,
    "latency": Measurer._latency,
    "betweenness": lambda measurer: measurer._betweenness(pooled=False),
    "pooled": lambda measurer: measurer._betweenness(pooled=True),
    "pagerank": lambda measurer: walks.pagerank_values(measurer.net, measurer.damping),
    "katz": Measurer._katz,
    "influence": lambda measurer: measurer._reach[0],
    "sources": lambda measurer: measurer._reach[1],
    "degree": lambda measurer: measurer._degrees["degree"],
    "in_degree": lambda measurer: measurer._degrees["in_degree"],
    "out_degree": lambda measurer: measurer._degrees["out_degree"],
    "activity": lambda measurer: activity.activity(measurer.net),
    "burstiness": lambda measurer: activity.burstiness_values(measurer.net),
}
