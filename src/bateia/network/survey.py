"""All that a report measures, within a budget of work: exactly where it can, from samples where it must."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from bateia.core.arrays import Floats, Ints
from bateia.core.spans import Span
from bateia.network import bridging, proximity, reachability, static
from bateia.network.arcs import describe_coarsening
from bateia.network.courses import counting_schedule, course_of, spans
from bateia.network.intervals import IntervalIndex
from bateia.network.measures import Measurer
from bateia.network.prefetching import CACHED_NODES
from bateia.network.sampling import Estimate, estimate_ratio, sample_nodes
from bateia.network.temporal import TemporalNetwork

# Sources times edges that each measure may take: some seconds on a laptop. Work, unlike time, is repeatable.
BUDGETS = {
    "reach": 1e12,
    "closeness": 3e10,
    "betweenness": 2e9,
    "static paths": 5e8,
    "reach over long intervals": 1e8,
    "closeness over long intervals": 3e7,
}
_SMALLEST_SAMPLE = 64
_CACHE_MISS_COST = 6
_EDGES_PER_NODE = 4  # What a node costs, for sparse networks.
_MOST_PER_SWEPT_EDGE = 64

Mean = tuple[float | None, float | None]
"""A value and, if it comes from a sample, its standard error."""


@dataclass(frozen=True)
class Survey:
    nodes: pl.DataFrame
    """A row per node, in the network's order. A sampled measure `x` has its standard error in `x_error`."""
    comparison: dict[str, tuple[Mean, Mean]]
    """Static and temporal values side by side."""
    settings: dict[str, float]
    notes: list[str]


def survey(net: TemporalNetwork, scale: Span | None = None, *, exact: bool = False, seed: int = 0) -> Survey:
    return _Surveyor(net, scale, exact, seed).run()


class _Surveyor:
    def __init__(self, net: TemporalNetwork, scale: Span | None, exact: bool, seed: int) -> None:
        self.net, self.exact, self.seed = net, exact, seed
        self.measurer = Measurer(net, scale=scale)
        self.course = course_of(net)
        self.sampled: dict[str, int] = {}
        self.is_reach_estimated = False

    def run(self) -> Survey:
        net = self.net
        closeness = self._closeness()
        influence, sources = self._reach()
        schedule = counting_schedule(net)
        census = bridging.census(
            schedule, "fastest", self._sample("betweenness", len(schedule.tail), spans(schedule).mean())
        )
        drawn = self._sample("static paths", len(net.pairs[0]))
        paths = static.static_census(net, drawn)
        estimates = {
            "influence": influence,
            "sources": sources,
            "closeness": closeness,
            "betweenness": census.betweenness,
            "static_betweenness": paths.betweenness,
        }
        values = {name: estimate.value for name, estimate in estimates.items()}
        errors = {f"{name}_error": e.error for name, e in estimates.items() if e.error is not None}
        cheap = self.measurer.table("pagerank,katz,degree,activity,burstiness").drop("node")
        nodes = net.per_node(**values, **cheap.to_dict(), **errors)
        comparison = self._compare(nodes, census, paths, drawn)
        return Survey(nodes, comparison, self.measurer.settings, self._notes())

    @cached_property
    def _shuffled(self) -> Ints:
        return sample_nodes(self.net, self.net.node_count, self.seed, shuffled=True)

    def _sample(self, measure: str, edges: int, span: float = np.inf, budget: str | None = None) -> Ints | None:
        """As many random nodes as the measure's budget allows, or None if it allows them all.

        `span` is how many of the edges a sweep from one node runs through, on average.
        """
        nodes = self.net.node_count
        work = min(edges + _EDGES_PER_NODE * nodes, _MOST_PER_SWEPT_EDGE * (1 + span))
        cost = work * np.clip(nodes / CACHED_NODES, 1, _CACHE_MISS_COST)
        affordable = int(BUDGETS[budget or measure] / cost)
        count = max(1, affordable // _SMALLEST_SAMPLE) * _SMALLEST_SAMPLE
        if self.exact or 1.25 * count >= nodes:
            return None
        self.sampled[measure] = count
        return self._shuffled[:count]

    def _course_sample(self, measure: str) -> Ints | None:
        if isinstance(self.course, IntervalIndex):
            return self._sample(measure, len(self.course.first), budget=f"{measure} over long intervals")
        return self._sample(measure, len(self.course.tail))

    def _closeness(self) -> Estimate:
        targets = self._course_sample("closeness")
        if targets is None:
            values, ticks = proximity.closeness_and_scale(self.net, self.measurer.scale)
            estimate = Estimate(values)
        else:
            estimate, ticks = proximity.estimate_closeness(self.net, targets, self.measurer.scale)
        self.measurer.note_scale(ticks)
        return estimate

    def _reach(self) -> tuple[Estimate, Estimate]:
        sample = self._course_sample("reach")
        is_searched = isinstance(self.course, IntervalIndex)
        if not is_searched:
            self.sampled.pop("reach", None)  # Sweeps estimate it from pools of all the nodes.
        if sample is None or not (is_searched or reachability.is_worth_estimating(self.course)):
            influence, sources = reachability.reach_counts(self.course)
            return Estimate(influence), Estimate(sources)
        self.is_reach_estimated = True
        return reachability.estimate_reach(self.net, self._shuffled, len(sample), self.seed)

    def _compare(
        self, nodes: pl.DataFrame, census: bridging.Census, paths: static.StaticCensus, sample: Ints | None
    ) -> dict[str, tuple[Mean, Mean]]:
        net, count = self.net, self.net.node_count
        sources = np.arange(count) if sample is None else sample
        in_time = (
            nodes["influence"].to_numpy()
            if not self.is_reach_estimated
            else reachability.reach_counts(self.course, sources)[0]
        )
        others, between, absent = max(count - 1, 1), bridging.other_pairs(net), (None, None)

        def mean(values: Floats) -> Mean:
            return estimate_ratio(values, np.ones(len(values)), count)

        def of_nodes(column: str, per: float = 1) -> Mean:
            # Nodes share one sample, so their errors may add up in full.
            error = nodes.get_column(f"{column}_error", default=None)
            return nodes[column].to_numpy().mean() / per, None if error is None else error.to_numpy().mean() / per

        durations = census.ticks / net.clock.ticks_per_unit
        return {
            "nodes": ((count, None), (count, None)),
            "edges": ((len(net.pairs[0]) // (1 if net.directed else 2), None), (net.event_count, None)),
            "mean_degree": (of_nodes("degree"), of_nodes("activity")),
            "connected_share": (mean(paths.targets / others), of_nodes("influence", others)),
            "mean_path_length": (
                estimate_ratio(paths.hops, paths.targets, count),
                estimate_ratio(census.hops, census.targets, count),
            ),
            "mean_path_duration": (absent, estimate_ratio(durations, census.targets, count)),
            "mean_closeness": (mean(paths.nearness / others), of_nodes("closeness")),
            # Each pair adds to betweenness the number of nodes inside its best paths.
            "mean_betweenness": (
                mean((paths.hops - paths.targets) / between),
                mean((census.hops - census.targets) / between),
            ),
            "share_lost_to_time": (absent, estimate_ratio(paths.targets - in_time[sources], paths.targets, count)),
        }

    def _notes(self) -> list[str]:
        notes = list(self.measurer.notes)
        if describe_coarsening(self.net):
            notes.append("Mean temporal path length and duration use the same coarser grid as betweenness.")
        if self.is_reach_estimated and "reach" not in self.sampled:
            notes.append("To save time, influence and sources are estimated from random pools of nodes.")
        if self.sampled:
            sizes = ", ".join(f"{measure} {count:,}" for measure, count in self.sampled.items())
            notes.append(
                f"To save time, some measures are estimated from random samples of the {self.net.node_count:,} "
                f"nodes ({sizes}). Their errors are standard errors; --exact computes everything in full."
            )
        return notes
