"""SI and SIR outbreaks along the real contacts, along shuffled ones, and with some nodes removed."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bateia.core.arrays import Bools, Floats, Ints
from bateia.core.chunks import map_chunks
from bateia.core.errors import InputError, quoted, require_choice
from bateia.core.lists import items_of
from bateia.core.spans import Span
from bateia.network.clock import MAX_TICKS, Moment
from bateia.network.dynamics.contagion import Disease, Ways, edges_of, shuffled, simulate, ways_of
from bateia.network.dynamics.shuffling import require_shuffles
from bateia.network.temporal import Node, TemporalNetwork, ranked

MAX_RUNS = 100_000
_POINTS = 200
_MOST_RUNS_PER_CHUNK = 50
_CONTACTS_PER_CHUNK = 20_000_000


class Runs(NamedTuple):
    """The outbreaks of one scenario."""

    first: Ints
    start: Ints
    totals: Floats
    """Two rows: in how many runs each node was infected, and the sum of the delays."""
    curves: Ints
    """The new infections, and then the recoveries, of each run at each point of the grid."""

    @property
    def sizes(self) -> Ints:
        return np.asarray(self.curves[0].sum(axis=1))


@dataclass(frozen=True)
class Outbreaks:
    scenarios: dict[str, Runs]
    """`real` and, where they were asked for, `shuffled` and `removed`."""
    grid: Ints
    """Delays from the start, in ticks."""
    disease: Disease
    removed: Bools
    shuffle: Ints
    """The shuffle that each shuffled run took."""

    def per_node(self, net: TemporalNetwork) -> pl.DataFrame:
        runs, (cases, delays) = len(self.scenarios["real"].first), self.scenarios["real"].totals
        chance = cases / runs
        delay = pl.Series(delays / net.clock.ticks_per_unit) / pl.Series(cases).replace(0, None)
        others = {f"chance_{name}": own.totals[0] / runs for name, own in self.scenarios.items() if name != "real"}
        error = np.sqrt(chance * (1 - chance) / runs)
        return ranked(net.per_node(chance=chance, chance_error=error, delay=delay, **others))


def spread(net: TemporalNetwork, source: Node | None = None, **options: Any) -> pl.DataFrame:
    """Each node's `chance` of infection, with its standard error and the mean `delay` from the start.

    An infection passes along the edges that a path could take, so with `transmission=1` and no recovery it
    reaches the influence set. The simulation is event-driven (Holme, PLoS ONE 16(2), 2021).

    Parameters
    ----------
    source
        The first case, which counts as infected. By default every node takes its turn, in random order.
    transmission
        The chance that one contact, or one step of an interval's length, passes it on. By default 0.1.
    recovery
        The mean of an exponential infectious time (SIR). By default nobody recovers (SI).
    at
        When the first case becomes infectious: a time, or `"random"`. By default, at its first contact.
    remove, remove_top, by
        Nodes to remove, and how many more to remove from the top by a measure of `network.centrality`,
        by default `degree`. Either adds the column `chance_removed`.
    runs, shuffles, seed
        The outbreaks of each scenario (1,000), and the time-shuffled networks (20) over which those of
        `chance_shuffled` are spread. With `shuffles=0` that column is left out.

    Examples
    --------
    >>> net = TemporalNetwork.from_frame(pl.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "time": [1, 3]}))
    >>> spread(net, "b", transmission=1).select("node", "chance").rows()
    [('b', 1.0), ('c', 1.0), ('a', 0.0)]
    """
    return outbreaks(net, source, **options).per_node(net)


def outbreaks(
    net: TemporalNetwork,
    source: Node | None = None,
    *,
    transmission: float = 0.1,
    recovery: Span | None = None,
    at: Moment | None = None,
    remove: Node | Iterable[Node] = (),
    remove_top: int = 0,
    by: str = "degree",
    runs: int = 1000,
    shuffles: int = 20,
    seed: int = 0,
) -> Outbreaks:
    """Every run of `spread`."""
    require_shuffles(shuffles, seed)
    if not 1 <= runs <= MAX_RUNS:
        raise InputError(f"--runs cannot be {runs}. Give a whole number from 1 to {MAX_RUNS:,}.")
    disease, edges = _disease(net, transmission, recovery), edges_of(net)
    if not len(edges.tail):
        raise InputError(f"{net.name} has no edge between two nodes along which anything could spread.")
    rng, first = np.random.default_rng(seed), None if source is None else net.index(source, "--from")
    firsts = _in_turn(np.arange(net.node_count), runs, rng) if first is None else np.full(runs, first)
    starts, nobody = _starts(net, at, runs, rng), np.zeros(net.node_count, bool)
    removed = _removed(net, remove, remove_top, by, first)
    observed = int(net.events.start[0]), int(net.events.end.max())
    # Shuffled edges may arrive later than any real one. The points are closest early on, when most happens.
    longest = observed[1] - (observed[0] if starts is None else int(starts.min()))
    longest += int((edges.arrival - edges.departure).max()) * (net.kind == "travel")
    grid = np.unique(np.r_[(longest * np.linspace(0, 1, _POINTS)[:-1] ** 2).astype(np.int64), longest])

    def run_all(ways: Ways, firsts: Ints, immune: Bools, chosen: Ints) -> Runs:
        firsts = firsts[chosen]
        begins = _first_contacts(ways, firsts, observed[0]) if starts is None else starts[chosen]
        curves = np.zeros((2, len(chosen), len(grid) + 1), np.int32)
        size = max(1, min(_MOST_RUNS_PER_CHUNK, _CONTACTS_PER_CHUNK // len(ways.head)))

        def run_some(low: int) -> Floats:
            part, totals = slice(low, low + size), np.zeros((2, net.node_count))
            own = np.zeros_like(curves[:, part], order="C")
            chance = np.random.default_rng([seed, 0, 1 + chosen[low]])
            simulate(ways, disease, firsts[part], begins[part], immune, grid, chance, totals, own)
            curves[:, part] = own
            return totals

        totals = sum(map_chunks(run_some, range(0, len(chosen), size), "Outbreaks"), np.zeros((2, net.node_count)))
        return Runs(firsts, begins, totals, curves[:, :, :-1])

    def run_shuffled(number: int) -> Runs:
        # From the first contact of the shuffled network. From the real one, the first case would lose contacts,
        # and even random times would seem to help an outbreak.
        return run_all(ways_of(shuffled(edges, net, seed, number + 1), net), firsts, nobody, shares[number])

    every, ways = np.arange(runs), ways_of(edges, net)
    shares = np.array_split(every, max(1, min(shuffles, runs)))
    scenarios = {"real": run_all(ways, firsts, nobody, every)}
    if shuffles:
        scenarios["shuffled"] = _joined(map_chunks(run_shuffled, range(len(shares)), "Shuffled outbreaks"))
    if removed.any():
        others = np.where(removed[firsts], _in_turn(np.flatnonzero(~removed), runs, rng), firsts)
        scenarios["removed"] = run_all(ways, others, removed, every)
    return Outbreaks(scenarios, grid, disease, removed, np.repeat(np.arange(len(shares)), list(map(len, shares))))


def _disease(net: TemporalNetwork, transmission: float, recovery: Span | None) -> Disease:
    if not 0 < transmission <= 1:
        raise InputError(f"--transmission cannot be {transmission}. Give a chance above 0 and up to 1.")
    hazard = math.inf if transmission == 1 else -math.log1p(-transmission)
    lasts = math.inf if recovery is None else float(net.clock.span_ticks(recovery, "--recovery"))
    return Disease(hazard, lasts)


def _in_turn(nodes: Ints, runs: int, rng: np.random.Generator) -> Ints:
    return np.resize(rng.permutation(nodes), runs)


def _starts(net: TemporalNetwork, at: Moment | None, runs: int, rng: np.random.Generator) -> Ints | None:
    if at is None:
        return None
    first, last = int(net.events.start[0]), int((net.events.end if net.kind == "intervals" else net.events.start).max())
    if at == "random":
        return rng.integers(first, last, runs, endpoint=True)
    tick = math.ceil(net.clock.moment_ticks(at, "--at"))
    if not last - MAX_TICKS <= tick <= last:
        span = " to ".join(map(net.clock.describe_moment, (first, last)))
        raise InputError(f"--at cannot be {quoted(at)}: the contacts of {net.name} run from {span}.")
    return np.full(runs, tick)


def _first_contacts(ways: Ways, nodes: Ints, otherwise: int) -> Ints:
    """When an edge first leaves each node, if any does."""
    way = ways.offsets[nodes]
    return np.where(way < ways.offsets[nodes + 1], ways.leaves.take(way, mode="clip") // 2, otherwise)


def _removed(net: TemporalNetwork, named: Node | Iterable[Node], top: int, by: str, first: int | None) -> Bools:
    removed = np.zeros(net.node_count, bool)
    whole = pl.concat(net.nodes.select(pl.col("^(node|name)$").cast(pl.String)).get_columns())
    removed[[net.index(node, "--remove") for node in items_of(named, whole)]] = True
    if first is not None and removed[first]:
        raise InputError("--from and --remove name the same node.")
    if top < 0 or top + removed.sum() >= net.node_count:
        raise InputError(f"--remove and --remove-top can take from 0 to {net.node_count - 1:,} nodes in all.")
    if top:
        from bateia.network.measures import MEASURES, centrality

        require_choice(by, MEASURES, "--by")
        order = net.nodes["node"].search_sorted(centrality(net, [by])["node"]).to_numpy()
        removed[order[(order != first) & ~removed[order]][:top]] = True
    return removed


def _joined(parts: Iterable[Runs]) -> Runs:
    totals, rest = np.zeros(1), []
    for part in parts:
        totals = totals + part.totals
        rest.append((part.first, part.start, part.curves))
    firsts, starts, curves = zip(*rest, strict=True)
    return Runs(np.concatenate(firsts), np.concatenate(starts), totals, np.concatenate(curves, axis=1))
