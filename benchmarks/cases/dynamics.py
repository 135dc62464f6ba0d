"""Motifs and spreading beside Raphtory; communities beside it too; encounters beside pandas, adoption beside Polars.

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
from benchmarks.contest import Contest, command, data_file, python, scratch
from benchmarks.shapes import shaped

FILES = {
    "CollegeMsg": "CollegeMsg.txt.gz",
    "MathOverflow": "sx-mathoverflow.txt.gz",
    "hospital": "hospital_lyon_contacts.dat.gz",
}
# Nodes and events of generated calls, to which nothing was tuned.
GENERATED = {"generated 2M": (200_000, 2_000_000)}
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
RAPHTORY_COMMUNITIES = """
import sys, polars as pl
from raphtory import Graph, algorithms

for _, rows in pl.read_csv(sys.argv[1]).group_by(pl.col("time") // int(sys.argv[2])):
    graph = Graph()
    graph.load_edges(rows, time="time", src="source", dst="target")
    print(len(algorithms.louvain(graph)))
"""
PANDAS_ENCOUNTERS = """
import sys, numpy as np, pandas as pd

def encounters(table):
    ends = np.sort(table[["source", "target"]].to_numpy(), axis=1)
    rows = table.assign(source=ends[:, 0], target=ends[:, 1]).sort_values(["source", "target", "time"])
    opens = ~(rows.groupby(["source", "target"])["time"].diff() <= 20)
    merged = rows.groupby(opens.cumsum()).agg(
        source=("source", "first"), target=("target", "first"), start=("time", "first"), end=("time", "last")
    )
    return merged.assign(time_spent=merged["end"] - merged["start"] + 20).sort_values("start")

if __name__ == "__main__":
    encounters(pd.read_csv(sys.argv[1])).to_csv(sys.stdout, index=False)
"""
# No library has it. This joins the two tables, and takes chance from 20 shuffles.
POLARS_ADOPTION = """
import sys, numpy as np, polars as pl

def adoption(friendships, listens):
    rows = listens.group_by("user", "artist").agg(pl.min("time")).with_row_index()
    pairs = friendships.drop("time").join(rows, left_on="source", right_on="user")
    pairs = pairs.join(rows, left_on=["target", "artist"], right_on=["user", "artist"])
    counts = []
    for shuffle in range(21):
        times = rows.select(pl.col("time").shuffle().over("artist") if shuffle else "time")["time"].dt.epoch("s")
        apart = (times[pairs["index"]] - times[pairs["index_right"]]).abs()
        counts.append(np.diff([(apart <= 86400 * day).sum() for day in (0, 1, 3, 7, 30)]))
    return pl.DataFrame({"observed": counts[0], "expected": np.mean(counts[1:], axis=0)})

if __name__ == "__main__":
    adoption(*(pl.read_csv(path, try_parse_dates=True) for path in sys.argv[1:])).write_csv(sys.stdout)
"""
DELAYS, MONTH = "1d,3d,7d,30d", 30 * 86400


def cases():
    yield "network motifs: CollegeMsg", partial(motifs, "CollegeMsg")
    yield "network motifs: star 1M", partial(on_shape, network.motifs, "star 1M", "1h", shuffles=0)
    yield "network command motifs: CollegeMsg", partial(motifs_command, "CollegeMsg", 0)
    yield "network command motifs: MathOverflow", partial(motifs_command, "MathOverflow", 0)
    yield "network command motifs, with null: CollegeMsg", partial(motifs_command, "CollegeMsg", SHUFFLES)
    for name in ("CollegeMsg", "generated 2M"):
        yield f"network spread: {name}", partial(spread, name)
    yield "network spread: intervals 500k", partial(on_shape, network.spread, "intervals 500k", runs=20, shuffles=0)
    yield "network command spread: CollegeMsg", spread_command
    yield "network command spread: chain 1M", partial(command_on_shape, "spread", "chain 1M")
    for name in ("CollegeMsg", "MathOverflow"):
        yield f"network communities: {name}", partial(communities, name)
        yield f"network command communities: {name}", partial(communities_command, name)
    yield "network communities: instant 500k", partial(on_shape, network.communities, "instant 500k", "1d")
    for name in ("hospital", "generated 2M"):
        yield f"network encounters: {name}", partial(encounters, name)
    for name in ("hospital", "MathOverflow"):
        yield f"network command encounters: {name}", partial(encounters_command, name)
    for name in ("intervals 50k", "intervals 1M"):
        yield f"network exposure: {name}", partial(on_shape, network.dynamics.exposure, name, "node")
        yield f"network exposed: {name}", partial(on_shape, network.dynamics.exposed, name, "1d")
    for users in (2_000, 20_000):
        yield f"network adoption: {users:,} users", partial(adoption, users)
        yield f"network command adoption: {users:,} users", partial(adoption_command, users)


def on_shape(function, name, *arguments, **options):
    net = network.read(shaped(name))
    return Contest(lambda: function(replace(net), *arguments, **options))


def command_on_shape(verb, name):
    return Contest(partial(command, "network", verb, saved(shaped(name))))


def defined_in(script, name):
    exec(script, names := {"__name__": "peer"})
    return names[name]


def rows_of(name):
    """Edges between numbered nodes, from time 0, without loops or repeats."""
    if name in GENERATED:
        nodes, events = GENERATED[name]
        rng = np.random.default_rng(0)
        callers = rng.choice(nodes, events, p=(busy := rng.lognormal(0, 1, nodes)) / busy.sum())
        source, target, time = callers, (callers + rng.zipf(1.5, events)) % nodes, rng.integers(7 * 86400, size=events)
    else:
        source, target, time, _ = network.read(data_file(f"networks/{FILES[name]}")).events
    frame = pl.DataFrame({"source": source, "target": target, "time": time}).cast(pl.Int64)
    return frame.filter(pl.col("source") != pl.col("target")).unique().sort("time", "source", "target")


def untied(name):
    """The rows, with ties spread over thousandths of a second, and an hour in that unit."""
    return rows_of(name).with_columns(pl.col("time") * 1000 + pl.int_range(pl.len()).over("time")), 3_600_000


def saved(frame, name="edges.csv"):
    frame.write_csv(scratch() / name)
    return scratch() / name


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


def spread_command(runs=1000, shuffles=0):
    frame = rows_of("CollegeMsg")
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

    frame, every = rows_of(name), MONTH
    # A graph for each window, since its Louvain fails on a windowed view.
    graphs = [raphtory_graph(rows) for _, rows in frame.group_by(pl.col("time") // every)]
    return Contest(
        partial(network.communities, network.read(frame), every),
        lambda: [algorithms.louvain(graph) for graph in graphs],
        "Raphtory Louvain",
    )


def communities_command(name):
    path = saved(rows_of(name))
    return Contest(
        partial(command, "network", "communities", path, "--every", MONTH),
        partial(python, "-c", RAPHTORY_COMMUNITIES, path, MONTH),
        "Raphtory script",
    )


def same_encounters(ours, theirs):
    return (len(ours), ours["time_spent"].sum()) == (len(theirs), theirs["time_spent"].sum())


def as_csv(agree):
    return lambda *answers: agree(*map(pl.read_csv, answers))


def encounters(name):
    frame = rows_of(name)
    ours = partial(network.encounters, network.read(frame), resolution=20)
    theirs = partial(defined_in(PANDAS_ENCOUNTERS, "encounters"), frame.to_pandas())
    return Contest(ours, theirs, "pandas", same_encounters)


def encounters_command(name):
    path = saved(rows_of(name))
    ours = partial(command, "network", "encounters", path, "--resolution", 20)
    return Contest(ours, partial(python, "-c", PANDAS_ENCOUNTERS, path), "pandas script", as_csv(same_encounters))


def listeners(users):
    friendships, listens = music.sample(0, users=users, artists=200)
    return friendships.with_columns(time=pl.date(2000, 1, 1)), listens


def same_adoption(ours, theirs):
    return ours["observed"].equals(theirs["observed"]) and np.allclose(ours["expected"], theirs["expected"], rtol=0.05)


def adoption(users):
    friendships, listens = listeners(users)
    ours = partial(network.adoption, network.read(friendships, directed=False), listens, delays=DELAYS)
    theirs = partial(defined_in(POLARS_ADOPTION, "adoption"), friendships, listens)
    return Contest(ours, theirs, "Polars", same_adoption)


def adoption_command(users):
    paths = list(map(saved, listeners(users), ("friendships.csv", "listens.csv")))
    ours = partial(command, "network", "adoption", *paths, "--delays", DELAYS)
    return Contest(ours, partial(python, "-c", POLARS_ADOPTION, *paths), "Polars script", as_csv(same_adoption))
