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
    "generated 250k": (250_000, 5_000_000),
    "generated 292k": (345_000, 1_400_000),
    "generated 1M": (1_020_000, 10_000_000),
}

TGLIB_CLOSENESS = """
import sys, pytglib
graph = pytglib.load_ordered_edge_list(sys.argv[1])
print(sum(pytglib.temporal_closeness(graph, pytglib.Distance_Type.Fastest)))
"""


def cases():
    for name in [*FILES, "generated 5k"]:
        yield f"network closeness {name}", partial(closeness, name)
    for name in ("CollegeMsg", "MathOverflow", "Venice", "generated 5k"):
        yield f"network reach {name}", partial(reach, name)
    for name in ("CollegeMsg", "generated 5k"):
        yield f"network betweenness {name}", partial(beside_closeness, network.betweenness, name)
    for case in (read, latency, paths, pagerank, katz, burstiness):
        for name in ("CollegeMsg", "MathOverflow"):
            yield f"network {case.__name__} {name}", partial(case, name)
    for name in ("CollegeMsg", "email-Eu-core"):
        yield f"network command centrality {name}", partial(centrality_command, name)
    for name in ("CollegeMsg", "MathOverflow"):
        yield f"network command reach {name}", partial(command_alone, "reach", name)
        yield f"network command paths {name}", partial(command_alone, "paths", name, "--from", "1")
    yield "network command report CollegeMsg", report_command
    yield "network command report CollegeMsg, first run", first_report
    for name in ("CollegeMsg", "generated 5k"):
        for measure in (network.reach, network.closeness, network.betweenness):
            yield f"network waiting {measure.__name__} {name}", partial(under_a_limit, measure, name)
        yield f"network waiting paths {name}", partial(paths_under_a_limit, name)
        yield f"network same instant closeness {name}", partial(same_instant, name)
        for case in (gexf_read, gexf_write, to_networkx):
            yield f"network {case.__name__.replace('_', ' ')} {name}", partial(case, name)
    for name in ("generated 292k", "generated 1M"):
        yield f"network command estimated reach {name}", partial(command_alone, "reach", name, "--estimate")
    for name in ("MathOverflow", "generated 250k", "generated 292k", "generated 1M"):
        yield f"network command report {name}", partial(command_alone, "report", name)


def arguments(name):
    """The file and its options."""
    if name in FILES:
        return [data_file(f"networks/{FILES[name][0]}"), *FILES[name][1:]]
    nodes, events = GENERATED[name]
    rng = np.random.default_rng(0)
    popularity = rng.lognormal(0, 1.5, nodes)
    source, target = rng.choice(nodes, (2, events), p=popularity / popularity.sum())
    times = rng.integers(1_600_000_000, 1_630_000_000, events)
    pl.DataFrame({"source": source, "target": target, "time": times}).write_csv(scratch() / "generated.csv")
    return [scratch() / "generated.csv"]


def load(name):
    path, *options = arguments(name)
    return network.read(path, duration=options[1] if options else None)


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


def beside_closeness(measure, name):
    """For measures that no Python peer has."""
    net, tgl, graph = both(name)
    theirs = partial(tgl.temporal_closeness, graph, tgl.Distance_Type.Fastest)
    return Contest(afresh(measure, net), theirs, "TGLib closeness")


def under_a_limit(measure, name):
    """No Python peer has all-pairs measures under a waiting limit."""
    return beside_closeness(partial(measure, waiting=network.Waiting(limit="7d")), name)


def paths_under_a_limit(name):
    net = load(name)
    return Contest(partial(network.paths, net, network.degree(net)["node"][0], waiting=network.Waiting(limit="7d")))


def same_instant(name):
    """On times cut to whole days."""
    net, yardstick = load(name), beside_closeness(network.closeness, name)
    source, target, start, _ = net.events
    daily = network.read(pl.DataFrame({"source": source, "target": target, "time": start // 86400}))
    ours = afresh(partial(network.closeness, waiting=network.Waiting(same_instant=True)), daily)
    return Contest(ours, yardstick.peer, yardstick.peer_name)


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


def latency(name):
    return Contest(afresh(network.latency, load(name)))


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


def command_alone(verb, name, *options):
    return Contest(partial(command, "network", verb, *arguments(name), *options))


def report_command():
    yardstick = beside_closeness(network.closeness, "CollegeMsg")
    return Contest(command_alone("report", "CollegeMsg").ours, yardstick.peer, yardstick.peer_name)


def first_report():
    line = ["network", "report", *arguments("CollegeMsg")]
    return Contest(lambda: command(*line, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=scratch())))
