"""Each window from scratch, with NetworkX, and random logs to try it on."""

import networkx as nx
import numpy as np
import polars as pl

COUNTS = ["nodes", "edges", "events", "new_nodes", "lost_nodes", "mean_degree", "components", "max_degree", "top_nodes"]


def random_log(seed, *, intervals=False, events=300, labels=False):
    rng = np.random.default_rng(seed)
    names = np.array(["7", "007", "é", "a name of more than 16 bytes", *(f"n{i}" for i in range(rng.integers(2, 90)))])
    source, target = names[(rng.random((2, events)) ** 2 * len(names)).astype(int)]
    time = rng.integers(0, 150, events) + 60 * (rng.random(events) < 0.1) * 4 + rng.integers(-50, 50)
    log = pl.DataFrame({"source": source, "target": target, "time": time})
    if intervals:
        log = log.with_columns(end=time + rng.choice([0, 1, 3, 12, 70], events))
    if labels:
        log = log.with_columns(label=pl.Series(rng.choice(["x", "y", "z", "w", ""], events)).replace("", None))
    return log


def inside(log, start, end):
    return log.filter(pl.col("end" if "end" in log.columns else "time") >= start, pl.col("time") < end)


def from_scratch(log, bounds, *, directed=True, top=3):
    rows, before = [], set()
    for start, end in bounds:
        pairs = inside(log, start, end).select("source", "target").rows()
        graph = (nx.DiGraph if directed else nx.Graph)(pairs)
        simple = nx.Graph(graph)
        simple.remove_edges_from(list(nx.selfloop_edges(simple)))
        nodes, ranked = set(graph), sorted(simple.degree, key=lambda item: (-item[1], item[0]))
        rows.append(
            (
                *(len(nodes), graph.number_of_edges(), len(pairs), len(nodes - before), len(before - nodes)),
                2 * simple.number_of_edges() / max(1, len(nodes)),
                nx.number_connected_components(simple),
                ranked[0][1] if ranked else 0,
                [node for node, degree in ranked[:top] if degree],
            )
        )
        before = nodes
    return rows


def counts(table):
    return table.select(COUNTS).rows()


def bounds(table):
    return table.select("start", "end").rows()
