from itertools import combinations

import networkx as nx
import numpy as np
import polars as pl
import pytest

from bateia import network
from bateia.core.errors import InputError

A, B, C, D, E = (set(range(start, start + size)) for start, size in [(0, 20), (20, 30), (50, 20), (70, 15), (90, 20)])
GROWN, B1, B2 = A | set(range(110, 120)), set(range(20, 37)), set(range(37, 50))
STORY = [
    {"present": [A, B, C, D]},
    {"continued": [B, C, D], "grown": [GROWN], "born": [E]},
    {"continued": [GROWN, C, D, E], "split": [B1, B2]},
    {},
    {"continued": [GROWN, B1, B2], "merged": [C | D]},
    {"continued": [B1, B2, C | D], "shrunk": [A], "returned": [E]},
]


def planted(seed):
    rng, rows = np.random.default_rng(seed), []
    for window, events in enumerate(STORY):
        groups = [group for own in events.values() for group in own]
        for u, v in combinations(sorted(set().union(*groups)), 2):
            if rng.random() < (0.7 if any({u, v} <= group for group in groups) else 0.01):
                rows.append((u, v, 100 * window + int(rng.integers(100))))
    return pl.DataFrame(rows, ["source", "target", "time"], orient="row")


@pytest.mark.parametrize("method", ["leiden", "louvain"])
@pytest.mark.parametrize("seed", range(3))
def test_planted_communities_and_their_changes_are_recovered(method, seed):
    tables = network.findings.communities(network.read(planted(seed)), 100, method=method).tables
    members = tables["members"].group_by("start", "community").agg(pl.col("node").cast(int))
    rows = tables["communities"].join(members, on=["start", "community"]).select("start", "event", "node", "community")
    found = {(start // 100, frozenset(nodes)): (event, number) for start, event, nodes, number in rows.rows()}
    assert {key: event for key, (event, _) in found.items()} == {
        (window, frozenset(group)): event for window, own in enumerate(STORY) for event in own for group in own[event]
    }

    def number(window, group):
        return found[window, frozenset(group)][1]

    assert number(0, A) == number(1, GROWN) == number(5, A)
    assert number(0, B) == number(2, B1) != number(2, B2)
    assert number(0, C) == number(4, C | D)
    assert tables["communities"].filter(event="gone").select("start", "community").rows() == [(400, number(5, E))]
    assert tables["communities"].filter(event="merged")["related"].item() == f"{number(0, C)} + {number(0, D)}"


@pytest.mark.parametrize("method", ["leiden", "louvain"])
def test_the_same_input_gives_the_same_output_where_structure_is_weak(method, monkeypatch):
    frame = pl.DataFrame(np.random.default_rng(0).integers(1500, size=(9000, 3)), ["source", "target", "time"])
    first = network.communities(network.read(frame), 375, method=method)
    assert not first.equals(network.communities(network.read(frame), 375, method=method, seed=1))
    monkeypatch.setenv("BATEIA_THREADS", "1")
    assert first.equals(network.communities(network.read(frame.reverse()), 375, method=method))


@pytest.mark.parametrize("method", ["leiden", "louvain"])
def test_modularity_is_networkxs_and_as_high_as_its_own_search_gets(method):
    graph = nx.les_miserables_graph()
    rows = [(u, v, 0) for u, v, weight in graph.edges(data="weight") for _ in range(weight)]
    net = network.read(pl.DataFrame(rows, ["source", "target", "time"], orient="row"))
    tables = network.findings.communities(net, 1, method=method, min_size=1).tables
    parts = tables["members"].group_by("community").agg("node")["node"].to_list()
    modularity = tables["windows"]["modularity"].item()
    assert modularity == pytest.approx(nx.community.modularity(graph, parts))
    assert modularity > nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=0)) - 0.01


def test_an_interval_counts_in_each_window_that_it_touches():
    frame = pl.DataFrame({"from": list("abcx"), "to": list("bcay"), "time": [0, 0, 0, 11], "end": [25, 25, 25, 12]})
    found = network.communities(network.read(frame), 10)
    assert found["community"].to_list() == [1] * 6 + [None] * 2 + [1] * 3


def test_a_sliding_window_equals_the_same_window_alone():
    net = network.read(planted(0))
    sliding = network.communities(net, 100, width=200).filter(start=100)
    alone = network.communities(net.window(100, 300), 1000)
    parts = [sorted(own.group_by("community").agg("node")["node"].to_list()) for own in (sliding, alone)]
    assert parts[0] == parts[1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "--every"),
        ({"every": 0.01}, "20,000 at most"),
        ({"every": 100, "resolution": 0}, "--resolution"),
        ({"every": 100, "overlap": 1}, "--overlap"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        network.communities(network.read(planted(0)), **options)
