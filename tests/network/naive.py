"""The definitions, followed literally: every path of a small network is listed."""

import random
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from math import gcd
from typing import NamedTuple

import polars as pl

from bateia import network


class Edge(NamedTuple):
    tail: str
    head: str
    departure: int
    arrival: int

    def leads_to(self, other, limit=None, same_instant=False):
        is_later = same_instant or self.departure < other.departure
        is_soon = limit is None or other.departure - self.arrival <= limit
        return self.head == other.tail and other.departure >= self.arrival and is_later and is_soon


class Path(tuple):
    departure = property(lambda path: path[0].departure)
    arrival = property(lambda path: path[-1].arrival)
    duration = property(lambda path: path.arrival - path.departure)
    nodes = property(lambda path: [path[0].tail, *(edge.head for edge in path)])

    def cost(self, kind):
        first = {"fastest": self.duration, "foremost": self.arrival, "latest": -self.departure, "shortest": 0}
        return first[kind], len(self)


@dataclass
class Case:
    """Rows `(source, target, time, extent)`, the extent being a travel time or an interval's length."""

    rows: list
    kind: str
    directed: bool
    limit: int | None = None
    same_instant: bool = False

    @classmethod
    def random(cls, seed, kind):
        """Few nodes and few instants, so that ties, repeats and self-loops are common."""
        chance = random.Random(f"{kind} {seed}")
        names = chance.sample("abcdefgh", chance.randint(2, 7))
        stretch, shift = chance.choice([(1, 0), (1, -4), (5, 3), (2**33, 2**40)])
        extents = {"contacts": [0], "travel": [0, 0, 1, 1, 2, 4], "intervals": [0, 0, 1, 2, 4]}[kind]
        instants = chance.choice([2, 5, 9])
        rows = [
            (
                *chance.choices(names, k=2),
                shift + stretch * chance.randrange(instants),
                stretch * chance.choice(extents),
            )
            for _ in range(chance.randint(1, 12 if kind == "intervals" else 24))
        ]
        return cls(rows + chance.choices(rows, k=2), kind, chance.random() < 0.5)

    def network(self, **options):
        frame = pl.DataFrame(self.rows, schema=["source", "target", "time", "extent"], orient="row")
        if self.kind == "intervals":
            frame = frame.with_columns(end=pl.col("time") + pl.col("extent"))
        elif self.kind == "travel":
            frame = frame.rename({"extent": "duration"})
        return network.read(frame, directed=self.directed, **options)

    @property
    def waiting(self):
        return network.Waiting(limit=self.limit, same_instant=self.same_instant)

    @cached_property
    def nodes(self):
        return sorted({node for row in self.rows for node in row[:2]})

    @cached_property
    def edges(self):
        first = min(row[2] for row in self.rows)
        step = gcd(*(time - first + end for *_, time, extent in self.rows for end in (0, extent))) or 1
        edges = set()
        for source, target, time, extent in self.rows:
            spans = [(time, time + extent)]
            if self.kind == "intervals":
                spans = [(instant, instant) for instant in range(time, time + extent + 1, step)]
            ends = [(source, target)] + [(target, source)] * (not self.directed)
            edges |= {Edge(*pair, *span) for pair in ends for span in spans if source != target}
        return sorted(edges)

    @cached_property
    def paths(self):
        """With a waiting limit, walks. Those that return to a node without time having passed are never best."""
        found = defaultdict(list)
        frontier = [Path([edge]) for edge in self.edges]
        while frontier:
            path = frontier.pop()
            found[path[0].tail, path[-1].head].append(path)
            for edge in self.edges:
                if path[-1].leads_to(edge, self.limit, self.same_instant) and edge.head != path[0].tail:
                    visits = [e.arrival for e in path if e.head == edge.head]
                    if not visits or (self.limit is not None and edge.arrival not in visits):
                        frontier.append(Path([*path, edge]))
        return dict(found)

    def best(self, pair, kind):
        least = min(path.cost(kind) for path in self.paths[pair])
        return [path for path in self.paths[pair] if path.cost(kind) == least]

    def route(self, pair, kind):
        return min(self.best(pair, kind), key=lambda path: (path.arrival, -path.departure, path.nodes))

    @cached_property
    def durations(self):
        return {pair: min(path.duration for path in paths) for pair, paths in self.paths.items()}

    def scale(self):
        return statistics.median([duration for duration in self.durations.values() if duration] or [1])

    def closeness(self, scale):
        worth = dict.fromkeys(self.nodes, 0.0)
        for (source, _), duration in self.durations.items():
            worth[source] += scale / (scale + duration) / (len(self.nodes) - 1)
        return worth

    def latency(self, at):
        ages = defaultdict(list)
        for (_, target), paths in self.paths.items():
            if departures := [path.departure for path in paths if path.departure < at >= path.arrival]:
                ages[target].append(at - max(departures))
        scores = {node: len(own) ** 2 / (len(self.nodes) - 1) / sum(own) for node, own in ages.items()}
        return dict.fromkeys(self.nodes, 0.0) | scores

    def betweenness(self, kind, pooled=False):
        shares, through, between_others = Counter(), Counter(), Counter()
        for pair in self.paths:
            best = self.best(pair, kind)
            for node in set(self.nodes) - set(pair):
                passing = sum(path.nodes.count(node) for path in best)
                shares[node] += passing / len(best)
                through[node] += passing
                between_others[node] += len(best)
        return {n: through[n] / (between_others[n] or 1) if pooled else shares[n] for n in self.nodes}

    def katz(self, attenuation):
        ending_in = {}
        for edge in sorted(self.edges, key=lambda edge: edge.departure):
            earlier = sum(weight for before, weight in ending_in.items() if before.leads_to(edge))
            ending_in[edge] = attenuation * (1 + earlier)
        return self._shares((edge.head, weight) for edge, weight in ending_in.items())

    def pagerank(self, damping):
        def visits(edge, weight):
            yield edge.head, weight * damping
            onward = [other for other in self.edges if edge.leads_to(other)]
            soonest = [other for other in onward if other.departure == min(e.departure for e in onward)]
            for other in soonest:
                yield from visits(other, weight * damping / len(soonest))

        return self._shares(visit for edge in self.edges for visit in [(edge.tail, 1), *visits(edge, 1)])

    def _shares(self, weights):
        totals = dict.fromkeys(self.nodes, 0.0)
        for node, weight in weights:
            totals[node] += weight
        return {node: total / (sum(totals.values()) or 1) for node, total in totals.items()}


def contacts(text, **options):
    """A network from words such as `a>b@1`, or `a>b@1+4` for a travel time."""
    rows = []
    for word in text.split():
        ends, _, times = word.partition("@")
        time, _, travel = times.partition("+")
        rows.append((*ends.split(">"), time, travel or "0"))
    return network.read(pl.DataFrame(rows, schema=["source", "target", "time", "duration"], orient="row"), **options)


def by_node(frame, column=None):
    return dict(frame.select("node", column or frame.columns[1]).iter_rows())
