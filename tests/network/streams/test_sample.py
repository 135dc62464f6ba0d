from collections import Counter

import networkx as nx
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import kstest

from bateia import network
from bateia.core.errors import InputError
from bateia.network.streams import drawing, samplers
from tests.network.streams.twin import random_log

STEADY = pl.DataFrame({"source": "a", "target": "b", "time": np.arange(100_000)})


def test_a_reservoir_is_uniform_and_does_not_depend_on_the_blocks():
    drawn = network.sample(STEADY, 2000)
    assert drawn["time"].n_unique() == 2000
    assert kstest(drawn["time"] / STEADY.height, "uniform").pvalue > 0.01
    assert_frame_equal(network.sample(list(STEADY.iter_slices(3000)), 2000), drawn)
    assert not network.sample(STEADY, 2000, seed=1).equals(drawn)


def test_ages_in_a_forgetting_sample_halve_with_each_half_life():
    shuffled = list(STEADY.sample(fraction=1, shuffle=True, seed=0).iter_slices(7000))
    for parts in (shuffled, list(STEADY.iter_slices(7000))):
        ages = STEADY.height - network.sample(parts, 500, half_life=10_000)["time"]
        assert kstest(ages, "expon", (0, 10_000 / np.log(2))).pvalue > 0.01


@pytest.mark.parametrize("directed", [True, False])
def test_heavy_hitters_keep_their_guarantees(monkeypatch, directed):
    monkeypatch.setattr(samplers, "FEWEST_COUNTERS", 100)
    monkeypatch.setattr(samplers, "_ROWS_AT_ONCE", 500)
    source, target = np.random.default_rng(0).zipf(1.5, (2, 20_000)).astype(str)
    events = pl.DataFrame({"source": source, "target": target, "time": 0})
    truth = Counter(pair if directed else tuple(sorted(pair)) for pair in zip(source, target, strict=True))
    found = network.sample(list(events.iter_slices(900)), 25, method="heavy", directed=directed)
    assert found.height == 25
    for source, target, least, error in found.rows():
        assert least <= truth[source, target] <= least + error <= least + events.height / 100
    assert {pair for pair, _ in truth.most_common(15)} <= {*found.select("source", "target").rows()}


def test_filters_equal_networkx():
    events = random_log(1, labels=True, events=150)

    def among(log, nodes):
        return log.filter(pl.col("source").is_in(nodes), pl.col("target").is_in(nodes)).sort("time", pl.exclude("time"))

    def graph(log):
        return nx.Graph(log.filter(pl.col("source") != pl.col("target")).select("source", "target").rows())

    near = list(nx.ego_graph(graph(events), "é", 2))
    assert_frame_equal(network.sample(events, ego="é", radius=2), among(events, near))
    chain = pl.DataFrame({"source": np.arange(60), "target": np.arange(60) + 1, "time": 0})
    for radius, count in ((8, 16), (9, 18), (25, 45), (10**30, 60)):
        assert network.sample(chain, ego="20", radius=radius).height == count
    chosen = events.filter(pl.col("label").is_in(["x", "y"]), pl.col("time") >= 20)
    middling = [node for node, degree in graph(chosen).degree if 2 <= degree <= 6]
    filtered = network.sample(events, labels="x,y", start=20, min_degree=2, max_degree=6)
    assert_frame_equal(filtered, among(chosen, middling))
    commonest = Counter(events["label"].drop_nulls()).most_common(1)[0]
    assert [*Counter(network.sample(events, top_labels=1)["label"]).items()] == [commonest]


@pytest.mark.parametrize("extent", ["end", "arrival"])
def test_a_whole_sample_reads_back_as_the_same_network(bateia, save, extent):
    events = random_log(2, intervals=True, labels=True).rename({"end": extent})
    net = network.read(events)
    again = network.read(save(bateia("network", "sample", save(events.write_csv())).out, "sample.csv"))
    assert again.kind == net.kind
    assert np.array_equal(again.events, net.events)
    assert again.labels.equals(net.labels)


def test_a_filter_may_pass_only_so_many_events(monkeypatch):
    monkeypatch.setattr(drawing, "MAX_EVENTS", 3)
    with pytest.raises(InputError, match="Over 3 events pass"):
        network.sample(STEADY.head(5), start=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "--size"),
        ({"size": 50_000_001}, "1 to 50,000,000"),
        ({"start": 10**6, "method": "heavy"}, "no event between --start"),
        ({"method": "forgetting"}, "--half-life"),
        ({"ego": "nobody"}, "--ego: no event"),
        ({"labels": "x"}, "--label"),
        ({"min_degree": 5}, "no event between nodes with 5 or more"),
        ({"start": 10**6}, "no event between --start"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        network.sample(STEADY.head(5), **options)
