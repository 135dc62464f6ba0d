"""Temporal networks beside TGLib.

Both sides start from a loaded, sorted edge list. For the all-pairs measures, Bateia's times include preparing
its sweeps, and for closeness also finding the default scale.
"""

import io
import tempfile
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from bateia import network
from benchmarks.contest import Contest, command, data_file, python, scratch
from benchmarks.shapes import shaped

FILES = {
    "hospital": ["hospital_lyon_contacts.dat.gz"],
    "CollegeMsg": ["CollegeMsg.txt.gz"],
    "email-Eu-core": ["email-Eu-core-temporal.txt.gz"],
    "school": ["primaryschool.csv.gz"],
    "MathOverflow": ["sx-mathoverflow.txt.gz"],
    "Venice": ["4_02_venice.patg", "--duration", "4"],
}
# Nodes and events of generated networks, to which nothing was tuned.
GENERATED = {
    "generated 5k": (5_000, 100_000),
    "generated 20k": (20_000, 600_000),
    "generated 292k": (345_000, 1_400_000),
    "generated 1M": (1_020_000, 10_000_000),
}
SMALL, LARGE = "CollegeMsg", "generated 20k"
SHAPED = ("star 20k", "chain 10k", "instant 200k", "intervals 2k")
RULES = {
    "": None,
    ", waiting": network.Waiting(limit="7d"),
    ", same instant": network.Waiting(same_instant=True),
}

TGLIB_CLOSENESS = """
import sys, pytglib
graph = pytglib.load_ordered_edge_list(sys.argv[1])
print(sum(pytglib.temporal_closeness(graph, pytglib.Distance_Type.Fastest)))
"""


def cases():
    def named(feature, case, *names):
        return [(f"network {feature}: {name}", partial(case, name)) for name in names]

    for case in (read, influence_set, source_set, paths, pagerank, katz, burstiness, degree, to_networkx):
        yield from named(case.__name__, case, SMALL, LARGE)
    for function in (network.default_scale, network.latency, network.legs):
        yield from named(function.__name__, partial(alone, function, None), SMALL, LARGE)
    yield from named("centrality", partial(alone, network.centrality, None), "hospital", "generated 5k")
    for case in (contact_matrix, snapshots, from_networkx):
        yield from named(case.__name__, case, "hospital", "email-Eu-core")
    for feature, case in (("read, GEXF", gexf_read), ("to_gexf", gexf_write)):
        yield from named(feature, case, SMALL)
    yield from named("to_gexf", partial(alone, network.to_gexf, None), LARGE)
    yield from named("reach", reach, SMALL, "MathOverflow")
    yield from named("closeness", closeness, SMALL, "email-Eu-core", "school", "Venice", "MathOverflow")
    yield from named("betweenness", partial(alone, network.betweenness, None), SMALL)
    for function in (network.reach, network.closeness, network.betweenness, network.paths):
        for qualifier, rule in RULES.items():
            if function is not network.betweenness or qualifier != ", same instant":
                names = {"": SHAPED, ", waiting": SHAPED[::3], ", same instant": SHAPED[2:3]}[qualifier]
                yield from named(function.__name__ + qualifier, partial(alone, function, rule), *names)
    yield from named("reach", partial(alone, network.reach, None), LARGE)
    yield from named("command centrality", centrality_command, SMALL)
    yield from named("command centrality", partial(command_alone, "centrality --measure closeness"), LARGE)
    for verb in ("reach", "paths --from 1", "export"):
        yield from named(f"command {verb.split()[0]}", partial(command_alone, verb), SMALL, LARGE)
    report = partial(command_alone, "report")
    yield from named("command report", report, SMALL, *SHAPED, "MathOverflow", "generated 292k")
    yield from named("command report, first run", first_report, SMALL)
    yield from named("command reach, estimated", partial(command_alone, "reach --estimate"), "generated 1M")


def arguments(name):
    """The file and its options."""
    if name in FILES:
        return [data_file(f"networks/{FILES[name][0]}"), *FILES[name][1:]]
    (generated(name) if name in GENERATED else shaped(name)).write_csv(scratch() / "generated.csv")
    return [scratch() / "generated.csv"]


def generated(name):
    nodes, events = GENERATED[name]
    rng = np.random.default_rng(0)
    popularity = rng.lognormal(0, 1.5, nodes)
    source, target = rng.choice(nodes, (2, events), p=popularity / popularity.sum())
    times = rng.integers(1_600_000_000, 1_630_000_000, events)
    return pl.DataFrame({"source": source, "target": target, "time": times})


def load(name, **options):
    path, *given = arguments(name)
    return network.read(path, duration=given[1] if given else None, **options)


def tglib_file(net):
    """TGLib wants directed rows of integers. A contact takes one unit there, which it counts in durations."""
    source, target, start, end = net.events
    rows = pl.DataFrame({"u": source, "v": target, "t": start, "travel": np.maximum(end - start, 1)})
    if not net.directed:
        rows = pl.concat([rows, rows.with_columns(u="v", v="u")]).sort("t")
    rows.write_csv(scratch() / "edges.tg", separator=" ", include_header=False)
    return str(scratch() / "edges.tg")


def both(name):
    import pytglib

    net = load(name)
    return net, pytglib, pytglib.load_ordered_edge_list(tglib_file(net))


def in_tglib_order(net, graph, frame):
    """A per-node result, in the order in which TGLib numbered the nodes."""
    values = net.nodes.select("node").join(frame, on="node", maintain_order="left")[:, 1].to_numpy()
    return values[list(graph.getReverseNodeMap())]


def afresh(measure, net):
    """A copy of the network has none of the sweeps that an earlier call prepared."""
    return lambda: measure(replace(net))


def closeness(name):
    net, tgl, graph = both(name)

    def agree(_, theirs):
        # TGLib sums 1 / duration. That is a scale of 1 on contacts, and the limit of small scales with travel.
        scale = 1 if net.kind == "contacts" else 1e-9
        ours = in_tglib_order(net, graph, network.closeness(net, scale)) * (net.node_count - 1) / scale
        return np.allclose(ours, list(theirs), rtol=1e-6)

    theirs = partial(tgl.temporal_closeness, graph, tgl.Distance_Type.Fastest)
    return Contest(afresh(network.closeness, net), theirs, "TGLib", agree)


def reach(name):
    net, tgl, graph = both(name)
    span = (0, int(net.events.end.max()) + 2)
    return Contest(
        afresh(network.reach, net),
        lambda: [tgl.number_of_reachable_nodes(graph, node, span) for node in range(graph.getNumberOfNodes())],
        "TGLib",
        lambda ours, theirs: np.array_equal(in_tglib_order(net, graph, ours) + 1, theirs),  # It counts the source.
    )


def alone(function, rule, name):
    """For what no Python peer has. A waiting limit crosses intervals a step at a time, so there a step is an hour."""
    net = load(name, step="1h" if rule and rule.limit and name.startswith("intervals") else None)
    if function in (network.paths, network.legs):
        source = net.nodes["node"][int(net.events.source[0])]
        function = partial(function, source=source, target=network.influence_set(net, source, waiting=rule)["node"][-1])
    return Contest(afresh(partial(function, waiting=rule) if rule else function, net))


def influence_set(name):
    """Of the best connected node. TGLib gives those that it does not reach an endless time."""
    net, tgl, graph = both(name)
    node, span = network.degree(net)["node"][0], (0, int(net.events.end.max()) + 2)
    return Contest(
        partial(network.influence_set, net, node),
        partial(tgl.earliest_arrival_times, graph, graph.getNodeMap()[net.index(node)], span),
        "TGLib",
        lambda ours, theirs: ours.height + 1 == sum(time <= span[1] for time in theirs),
    )


def source_set(name):
    net = load(name)
    return Contest(partial(network.source_set, net, network.degree(net)["node"][0]))


def degree(name):
    net = load(name)
    events = pl.LazyFrame({"node": net.events.source, "other": net.events.target})
    pairs = events.filter(pl.col("node") != pl.col("other")).unique()
    either = pl.concat([pairs, pairs.select(node="other", other="node")]).unique()
    sides = (either, "node"), (pairs, "node"), (pairs, "other"), (events, "node"), (events, "other")
    return Contest(
        afresh(network.degree, net),
        partial(pl.collect_all, [frame.group_by(side).len() for frame, side in sides]),
        "Polars",
        lambda ours, theirs: sorted(ours["degree"].filter(ours["degree"] > 0)) == sorted(theirs[0]["len"]),
    )


def contact_matrix(name):
    ids = load(name).nodes["node"]
    return Contest(
        partial(network.contact_matrix, load(name, nodes=pl.DataFrame({"id": ids, "team": ids.str.tail(1)})))
    )


def snapshots(name):
    net = load(name)
    return Contest(lambda: list(network.snapshots(net, "30d")))


def from_networkx(name):
    return Contest(partial(network.from_networkx, dict(network.snapshots(load(name), "30d"))))


def gexf_read(name):
    import networkx

    path = scratch() / "network.gexf"
    path.write_bytes(network.to_gexf(load(name)))
    return Contest(
        partial(network.read, path),
        partial(networkx.read_gexf, path),
        "NetworkX",
        lambda ours, theirs: ours.event_count == theirs.size("weight"),
    )


def gexf_write(name):
    import networkx

    net, path = load(name), scratch() / "network.gexf"
    graph = networkx.read_gexf(io.BytesIO(network.to_gexf(net)))
    return Contest(
        lambda: path.write_bytes(network.to_gexf(net)),
        partial(networkx.write_gexf, graph, scratch() / "theirs.gexf"),
        "NetworkX",
        lambda *_: path.read_bytes().count(b"<spell ") == (scratch() / "theirs.gexf").read_bytes().count(b"<spell "),
    )


def to_networkx(name):
    import networkx

    net = load(name)
    ids = net.nodes["node"].to_numpy()
    rows = pl.DataFrame(
        {"source": ids[net.events.source], "target": ids[net.events.target]},
        dict.fromkeys(("source", "target"), pl.String),
    )

    def theirs():
        graph = networkx.DiGraph()
        graph.add_weighted_edges_from(rows.group_by("source", "target").len().iter_rows())
        return graph

    return Contest(partial(network.to_networkx, net), theirs, "Polars and NetworkX", networkx.utils.graphs_equal)


def read(name):
    net, tgl, _ = both(name)
    path = tglib_file(net)
    return Contest(
        partial(network.read, path),
        partial(tgl.load_ordered_edge_list, path),
        "TGLib",
        lambda ours, theirs: ours.node_count == theirs.getNumberOfNodes(),
    )


def paths(name):
    """One fastest route, to the node that is most hops away."""
    net, tgl, graph = both(name)
    target = network.paths(net, "1").sort("hops", "target")["target"][-1]
    ends = [graph.getNodeMap()[net.index(node)] for node in ("1", target)]
    span = (0, int(net.events.end.max()) + 2)
    return Contest(
        partial(network.paths, net, "1", target),
        partial(tgl.minimum_duration_path, tgl.to_incident_lists(graph), *ends, span),
        "TGLib",
        lambda ours, theirs: ours["duration"].item() == theirs[len(theirs) - 1].t - theirs[0].t,
    )


def pagerank(name):
    net, tgl, graph = both(name)
    return Contest(partial(network.pagerank, net), partial(tgl.temporal_pagerank, graph, 0.85, 1, 1), "TGLib")


def katz(name):
    net, tgl, graph = both(name)
    return Contest(partial(network.katz, net, 0.001), partial(tgl.temporal_katz_centrality, graph, 0.001), "TGLib")


def burstiness(name):
    net, tgl, graph = both(name)
    span = (0, int(net.events.end.max()) + 2)
    return Contest(partial(network.burstiness, net), partial(tgl.node_burstiness, graph, span), "TGLib")


def centrality_command(name):
    net = load(name)

    def agree(ours, theirs):
        return np.isclose(pl.read_csv(io.BytesIO(ours))["closeness"].sum() * (net.node_count - 1), float(theirs))

    return Contest(
        partial(command, "network", "centrality", *arguments(name), "--measure", "closeness", "--scale", "1"),
        partial(python, "-c", TGLIB_CLOSENESS, tglib_file(net)),
        "TGLib script",
        agree,
    )


def command_alone(verb, name):
    return Contest(partial(command, "network", *verb.split(), *arguments(name)))


def first_report(name):
    line = ["network", "report", *arguments(name)]
    return Contest(lambda: command(*line, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=scratch())))
