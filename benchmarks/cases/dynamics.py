"""Motifs and spreading beside Raphtory; communities beside it too; encounters beside pandas.

Raphtory orders events that share a time by their rows, which Bateia does not, so for motifs the real files
get a time of their own for every row. Library cases start from a loaded network on both sides, and Bateia's
times include its indexes. A case "with null" adds 20 time-shuffled networks on both sides.
"""

import io
import json
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import polars as pl

from bateia import network
from bateia.demo import music
from benchmarks.cases.network import load
from benchmarks.contest import Contest, command, python, scratch

# Nodes and events of generated calls, to which nothing was tuned.
GENERATED = {"generated 2M": (200_000, 2_000_000)}
SIZES = ("CollegeMsg", "MathOverflow", "generated 2M")
TRANSMISSION, SHUFFLES = 0.3, 20

RAPHTORY_SCRIPT = """
import json, sys
from collections import Counter
from raphtory import Graph, algorithms

def load(source):
    graph = Graph()
    graph.load_edges(source, time="time", src="source", dst="target")
    return graph

def graphs(path, shuffles):
    yield load(path)
    if shuffles:
        import polars as pl
        frame = pl.read_csv(path)
        yield from (load(frame.with_columns(pl.col("time").shuffle(seed))) for seed in range(shuffles))

verb, path, shuffles, *rest = sys.argv[1:]
results = []
for number, graph in enumerate(graphs(path, int(shuffles))):
    if verb == "motifs":
        results.append(algorithms.global_temporal_three_node_motif(graph, int(rest[0])))
    else:
        cases = Counter()
        for run in range(int(rest[2]) // (int(shuffles) if number else 1)):
            infected = algorithms.temporal_SEIR(graph, [int(rest[0])], float(rest[1]), 0, rng_seed=run)
            cases.update(infected.nodes().id.collect())
        results.append(cases.total())
print(json.dumps(results[0]))
"""


def cases():
    for name in (*SIZES, "email-Eu-core"):
        yield f"dynamics motifs {name}", partial(motifs, name)
    for name in SIZES:
        yield f"dynamics spread {name}", partial(spread, name)
        yield f"dynamics command motifs {name}", partial(motifs_command, name, 0)
    for name in ("CollegeMsg", "MathOverflow"):
        yield f"dynamics command spread {name}", partial(spread_command, name, 0)
        yield f"dynamics communities {name}", partial(communities, name)
    yield "dynamics command motifs with null CollegeMsg", partial(motifs_command, "CollegeMsg", SHUFFLES)
    yield "dynamics command spread with null CollegeMsg", partial(spread_command, "CollegeMsg", SHUFFLES)
    for name in ("hospital", "generated 2M"):
        yield f"dynamics encounters {name}", partial(encounters, name)
    for users in (2_000, 71_000):
        yield f"dynamics adoption {users} users", partial(adoption, users)


def rows_of(name):
    """Edges between numbered nodes, from time 0, without loops or repeats."""
    if name in GENERATED:
        nodes, events = GENERATED[name]
        rng = np.random.default_rng(0)
        callers = rng.choice(nodes, events, p=(busy := rng.lognormal(0, 1, nodes)) / busy.sum())
        source, target, time = callers, (callers + rng.zipf(1.5, events)) % nodes, rng.integers(7 * 86400, size=events)
    else:
        source, target, time, _ = load(name).events
    frame = pl.DataFrame({"source": source, "target": target, "time": time}).cast(pl.Int64)
    return frame.filter(pl.col("source") != pl.col("target")).unique().sort("time", "source", "target")


def untied(name):
    """The rows, with ties spread over thousandths of a second, and an hour in that unit."""
    return rows_of(name).with_columns(pl.col("time") * 1000 + pl.int_range(pl.len()).over("time")), 3_600_000


def saved(frame):
    frame.write_csv(scratch() / "edges.csv")
    return scratch() / "edges.csv"


def raphtory_graph(frame):
    from raphtory import Graph

    graph = Graph()
    graph.load_edges(frame.filter(pl.col("source") != pl.col("target")), time="time", src="source", dst="target")
    return graph


def raphtory_motifs(graph, within):
    from raphtory import algorithms

    return by_name(algorithms.global_temporal_three_node_motif(graph, within))


def by_name(counts):
    """Raphtory's 40 counts under Bateia's names. It lists each motif on two nodes from both ends."""
    stars = [
        [f"i{leaf}" if out else f"{leaf}i" for leaf, out in zip(leaves, outs, strict=True)]
        for leaves in ("jjk", "jkj", "jkk", "jjj")
        for outs in product((0, 1), repeat=3)
    ]
    triangles = ["ij kj ik", "ij kj ki", "ij jk ik", "ij jk ki", "ij ki jk", "ij ki kj", "ij ik jk", "ij ik kj"]
    named = {}
    for edges, count in zip([*stars, *map(str.split, triangles)], counts, strict=True):
        letters = dict(zip(dict.fromkeys("".join(edges)), "abc", strict=False))
        named[" ".join(f"{letters[u]}→{letters[v]}" for u, v in edges)] = count
    return named


def same_counts(ours, theirs):
    return dict(ours.select("motif", "count").rows()) == theirs


def motifs(name):
    frame, within = untied(name)
    net, graph = network.read(frame, time_unit="ms"), raphtory_graph(frame)
    ours = partial(network.motifs, net, within, shuffles=0)
    return Contest(ours, partial(raphtory_motifs, graph, within), "Raphtory", same_counts)


def motifs_command(name, shuffles):
    frame, within = untied(name)
    path = saved(frame)
    return Contest(
        partial(command, "network", "motifs", path, "--within", within, "--shuffles", shuffles),
        partial(python, "-c", RAPHTORY_SCRIPT, "motifs", path, shuffles, within),
        "Raphtory script",
        lambda ours, theirs: same_counts(pl.read_csv(io.BytesIO(ours)), by_name(json.loads(theirs))),
    )


def first_case(frame):
    """The busiest sender of the first tenth, whose outbreaks are large and vary little."""
    return frame.head(frame.height // 10)["source"].mode().min()


def spread(name, runs=100):
    from raphtory import algorithms

    frame = rows_of(name)
    net, graph, first = network.read(frame), raphtory_graph(frame), first_case(frame)
    return Contest(
        lambda: network.spread(replace(net), first, transmission=TRANSMISSION, runs=runs, shuffles=0),
        lambda: [len(algorithms.temporal_SEIR(graph, [first], TRANSMISSION, 0, rng_seed=run)) for run in range(runs)],
        "Raphtory",
        lambda ours, theirs: abs(ours["chance"].sum() - np.mean(theirs)) < 5 * np.std(theirs) / np.sqrt(runs),
    )


def spread_command(name, shuffles):
    frame, runs = rows_of(name), 1000 if name == "CollegeMsg" else 100
    path, first = saved(frame), first_case(frame)
    options = ["--from", first, "--transmission", TRANSMISSION, "--runs", runs, "--shuffles", shuffles]
    return Contest(
        partial(command, "network", "spread", path, *options),
        partial(python, "-c", RAPHTORY_SCRIPT, "spread", path, shuffles, first, TRANSMISSION, runs),
        "Raphtory script",
        lambda ours, theirs: np.isclose(pl.read_csv(io.BytesIO(ours))["chance"].sum(), int(theirs) / runs, rtol=0.02),
    )


def communities(name):
    """Raphtory's Louvain in each window of 30 days, which matches nothing from one to the next."""
    from raphtory import algorithms

    frame, every = rows_of(name), 30 * 86400
    # A graph for each window, since its Louvain fails on a windowed view.
    graphs = [raphtory_graph(rows) for _, rows in frame.group_by(pl.col("time") // every)]
    return Contest(
        partial(network.communities, network.read(frame), every),
        lambda: [algorithms.louvain(graph) for graph in graphs],
        "Raphtory Louvain",
    )


def encounters(name):
    frame = rows_of(name)
    net, table = network.read(frame), frame.to_pandas()

    def by_pandas():
        ends = np.sort(table[["source", "target"]].to_numpy(), axis=1)
        rows = table.assign(source=ends[:, 0], target=ends[:, 1]).sort_values(["source", "target", "time"])
        opens = ~(rows.groupby(["source", "target"])["time"].diff() <= 20)
        merged = rows.groupby(opens.cumsum()).agg(
            source=("source", "first"), target=("target", "first"), start=("time", "first"), end=("time", "last")
        )
        return merged.assign(time_spent=merged["end"] - merged["start"] + 20).sort_values("start")

    def agree(ours, theirs):
        return (ours.height, ours["time_spent"].sum()) == (len(theirs), theirs["time_spent"].sum())

    return Contest(partial(network.encounters, net, resolution=20), by_pandas, "pandas", agree)


def adoption(users):
    """No library has it. The peer joins the two tables in Polars, and takes chance from 20 shuffles."""
    friendships, listens = music.sample(0, users=users, artists=200)
    friendships = friendships.with_columns(time=pl.date(2000, 1, 1))
    net, days = network.read(friendships, directed=False), [1, 3, 7, 30]

    def by_polars():
        rows = listens.group_by("user", "artist").agg(pl.min("time")).with_row_index()
        pairs = friendships.drop("time").join(rows, left_on="source", right_on="user")
        pairs = pairs.join(rows, left_on=["target", "artist"], right_on=["user", "artist"])
        counts = []
        for shuffle in range(1 + SHUFFLES):
            times = rows.select(pl.col("time").shuffle().over("artist") if shuffle else "time")["time"].dt.epoch("s")
            apart = (times[pairs["index"]] - times[pairs["index_right"]]).abs()
            counts.append(np.diff([(apart <= 86400 * day).sum() for day in (0, *days)]))
        return counts[0], np.mean(counts[1:], axis=0)

    def agree(ours, theirs):
        return np.array_equal(ours["observed"], theirs[0]) and np.allclose(ours["expected"], theirs[1], rtol=0.05)

    return Contest(partial(network.adoption, net, listens, delays=[f"{d}d" for d in days]), by_polars, "Polars", agree)
