"""The cases in which temporal paths usually go wrong."""

import math
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from bateia import InputError, network
from bateia.network import arcs, courses, routes
from bateia.network.arcs import CoarseGridWarning
from tests.network.naive import by_node, contacts

ALL_MEASURES = "closeness,latency,betweenness,pooled,pagerank,katz"


def reached(net, source="a"):
    return by_node(network.influence_set(net, source))


def intervals(*rows, **options):
    return network.read(pl.DataFrame(rows, schema=["source", "target", "start", "end"], orient="row"), **options)


def test_contacts_at_one_instant_do_not_chain_in_either_order():
    assert reached(contacts("a>b@5 b>c@5")) == reached(contacts("b>c@5 a>b@5")) == {"b": 5}


def test_travel_chains_onto_a_contact_at_its_arrival():
    assert reached(contacts("a>b@3+2 b>c@5")) == {"b": 5, "c": 5}
    assert reached(contacts("a>b@3+2 b>c@4")) == {"b": 5}


def test_foremost_route_may_use_a_later_arrival():
    net = contacts("s>a@1 a>b@2 s>b@3 b>z@4")
    assert network.paths(net, "s", "z", "foremost")["path"].item().to_list() == ["s", "b", "z"]
    assert by_node(network.betweenness(net, "foremost")) == {"s": 0, "a": 1, "b": 2, "z": 0}


def test_the_textbook_example_takes_two():
    net = contacts("B>D@2 B>D@3 D>E@4 E>F@5 E>F@6")
    assert network.paths(net, "B", "F").row(0) == ("F", 3, 5, 2, 3, ["B", "D", "E", "F"])


def test_loops_and_repeats_are_activity_only():
    plain, noisy = contacts("a>b@1 a>c@1 b>d@2 c>d@2"), contacts("a>b@1 a>b@1 a>c@1 b>d@2 c>d@2 b>b@1")
    assert network.centrality(noisy, ALL_MEASURES).equals(network.centrality(plain, ALL_MEASURES))
    assert by_node(network.degree(noisy), "activity")["b"] == 4
    assert "1 self-loop" in str(noisy.notes)
    assert "1 repeated row" in str(noisy.notes)


def test_windows_are_half_open():
    assert reached(contacts("a>b@1 a>c@2 a>d@3", start=2, end=3)) == {"c": 2}


def test_counts_of_paths_beyond_floats():
    # Two nodes a layer, fully linked to the next: 2 ** 1100 best paths from end to end.
    layers = 1100
    rows = [(f"{k}{u}", f"{k + 1}{v}", k) for k in range(layers) for u in "ab" for v in "ab"]
    net = network.read(pl.DataFrame(rows, schema=["source", "target", "time"], orient="row"))
    table = network.centrality(net, "betweenness,pooled,katz", attenuation=1)
    assert np.isfinite(table.drop("node").to_numpy()).all()
    assert by_node(table, "betweenness")["400a"] == pytest.approx(2 * 400 * 2 * (layers - 400) / 2)
    assert by_node(table, "pooled")["400a"] == pytest.approx(0.5)
    assert by_node(table, "katz")[f"{layers}a"] == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("first", "second", "duration"),
    [
        ("1700000000000000001", "1700000000000000002", 1),
        ("-9000000000", "9000000000", 18_000_000_000),
        ("0.1", "0.3", 0.2),
        ("1289241911.72836", "1289241911.72837", 0.00001),
        ("1289241911.000000001", "1289241911.000000002", Decimal("1e-9")),
        ("1e-3", "2.5E2", 249.999),
    ],
)
def test_times_lose_nothing(first, second, duration):
    _, departure, arrival, measured, *_ = network.paths(contacts(f"a>b@{first} b>c@{second}"), "a", "c").row(0)
    assert (Decimal(str(departure)), Decimal(str(arrival)), measured) == (Decimal(first), Decimal(second), duration)


def test_decimal_travel_adds_up_exactly():
    assert reached(contacts("a>b@0.1+0.2 b>c@0.3")) == {"b": 0.3, "c": 0.3}


def test_floats_of_every_magnitude_keep_their_order():
    times = np.sort(np.random.default_rng(0).random(300) ** 3 * 1000)
    net = network.read(pl.DataFrame({"source": range(300), "target": range(1, 301), "time": times}))
    assert list(reached(net, 0).values()) == pytest.approx(times, abs=1e-14)
    with pytest.raises(InputError, match="more than 18 digits"):
        contacts("a>b@1e-20 b>c@2e-20 c>d@1000")


def test_long_intervals_cost_no_row_per_instant():
    far = 10**15
    net = intervals(("a", "b", 0, far), ("b", "c", 1, far), ("c", "d", far + 7, 2 * far))
    assert by_node(network.reach(net)) == {"a": 3, "b": 2, "c": 1, "d": 0}
    assert network.paths(net, "a", "d").row(0)[1:5] == (far - 1, far + 7, 8, 3)
    assert by_node(network.closeness(net, 1))["a"] == pytest.approx((1 + 1 / 2 + 1 / 9) / 3)


def test_betweenness_coarsens_the_grid_and_says_so(monkeypatch):
    monkeypatch.setattr(arcs, "INSTANT_BUDGET", 1000)
    net = intervals(("a", "b", 0, 10**9), ("b", "c", 1, 10**9), ("c", "d", 10**9 + 1, 10**9 + 1))
    with pytest.warns(CoarseGridWarning, match="too many steps"):
        assert by_node(network.betweenness(net)) == {"a": 0, "b": 2, "c": 2, "d": 0}
    for findings in (network.findings.centrality(net), network.findings.report(net)):
        assert str(findings.assumptions).count("too many steps") == 1


def test_the_step_is_the_common_divisor_unless_given():
    rows = ("a", "b", 10, 70), ("b", "c", 30, 50), ("c", "d", 50, 50)
    assert "grid of 20 time units" in str(intervals(*rows).notes)
    assert network.paths(intervals(*rows), "a", "d")["duration"].item() == 40
    assert network.paths(intervals(*rows, step=0.5), "a", "d")["duration"].item() == 1
    assert "cannot use 2 intervals" in str(intervals(*rows, step=60).notes)


@pytest.mark.parametrize("seed", range(3))
def test_search_and_sweep_agree_on_larger_interval_graphs(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    start = rng.integers(0, 300, 900)
    rows = list(zip(*rng.integers(0, 90, (2, 900)), start, start + rng.geometric(0.05, 900), strict=True))

    def results():
        net = intervals(*rows, directed=seed > 0)
        routes = [network.paths(net, "1", kind=kind) for kind in ("fastest", "foremost", "latest", "shortest")]
        return pl.concat(routes), network.centrality(net, "influence,sources,closeness,latency", at=150)

    swept = results()
    monkeypatch.setattr(courses, "_SHORT_INTERVAL_STEPS", 0)
    searched = results()
    assert searched[0].equals(swept[0])
    assert searched[1].drop("node").to_numpy() == pytest.approx(swept[1].drop("node").to_numpy())


@pytest.mark.parametrize("threads", ["1", "3"])
def test_more_sources_than_one_pass_holds(monkeypatch, threads):
    monkeypatch.setenv("BATEIA_THREADS", threads)
    size = 3200
    net = contacts(" ".join(f"{i}>{i + 1}@{i}" for i in range(size - 1)))
    table = network.centrality(net, "influence,sources,closeness,betweenness", scale=1)
    for node, influence, sources, closeness, betweenness in table.gather_every(97).rows():
        before, after = int(node), size - 1 - int(node)
        assert (influence, sources, betweenness) == (after, before, before * after)
        assert closeness == pytest.approx(sum(1 / hops for hops in range(1, after + 1)) / (size - 1))
    assert network.default_scale(net) == pytest.approx(size * (1 - math.sqrt(0.5)), rel=0.02)
    assert network.closeness(net).equals(network.closeness(net, network.default_scale(net)))


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("limit", [None, 5])
def test_at_one_instant_a_sweep_runs_through_its_own_edges_only(directed, limit):
    source, target = np.random.default_rng(0).integers(1500, size=(2, 4000))
    net = network.read(pl.DataFrame({"source": source, "target": target, "time": 0}), directed=directed)
    net = net.under(network.Waiting(limit=limit))
    table = network.centrality(net, "out_degree,influence,in_degree,sources,closeness,betweenness").sort("node")
    assert courses.spans(courses.course_of(net)).tolist() == table["out_degree"].to_list()
    assert table["influence"].to_list() == table["out_degree"].to_list()
    assert table["sources"].to_list() == table["in_degree"].to_list()
    assert (table["closeness"] * (net.node_count - 1)).to_list() == pytest.approx(table["out_degree"].to_list())
    assert table["betweenness"].sum() == 0


def test_routes_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(routes, "MAX_LISTED_NODES", 5)
    net = contacts("a>b@1 b>c@2 c>d@3")
    assert network.paths(net, "a", "d").height == 1
    with pytest.raises(InputError, match="--to"):
        network.paths(net, "a")
