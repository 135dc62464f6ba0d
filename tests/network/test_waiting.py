"""Under a waiting limit and with chaining at one instant, every measure equals a listing of all walks."""

import random
from dataclasses import replace
from datetime import timedelta
from functools import cache

import polars as pl
import pytest

from bateia import InputError, network
from bateia.network import Waiting, courses
from tests.network.naive import Case, Edge, by_node, contacts

RULES = {"limit": (True, False), "same instant": (False, True), "both": (True, True)}


def small_case(seed, kind, is_limited, same_instant):
    """Walks outnumber paths by far, so these cases have fewer edges to an instant."""
    chance = random.Random(f"{kind} {seed}")
    stretch = chance.choice([1, 1, 5, 2**33])
    extents = {"contacts": [0], "travel": [0, 0, 1, 2], "intervals": [0, 1, 3]}[kind]
    names, count = "abcdef"[: chance.randint(3, 6)], chance.randint(2, 7 if kind == "intervals" else 18)
    instants = max(1, count // chance.choice([1, 2] if is_limited else [1, 3, 9]))
    rows = [
        (*chance.choices(names, k=2), stretch * chance.randrange(instants), stretch * chance.choice(extents))
        for _ in range(count)
    ]
    limit = stretch * chance.choice([0, 1, 1, 2, 3, 5]) if is_limited else None
    return Case(rows, kind, chance.random() < 0.6, limit, same_instant)


KINDS = ("contacts", "travel", "intervals")
_CASES = {
    (kind, rule): [small_case(seed, kind, *RULES[rule]) for seed in range(25)] for kind in KINDS for rule in RULES
}


@pytest.fixture(params=[*_CASES, ("long intervals", "same instant")], ids=", ".join)
def cases(request, monkeypatch):
    kind, rule = request.param
    if kind == "long intervals":
        monkeypatch.setattr(courses, "_SHORT_INTERVAL_STEPS", 0)
    return with_networks(kind, rule)


@cache
def with_networks(kind, rule):
    """Reading costs more than measuring, so the tests share the networks."""
    return [(case, case.network().under(case.waiting)) for case in _CASES[kind.removeprefix("long "), rule]]


def test_reach_and_closeness(cases):
    for case, net in cases:
        reach = network.reach(net)
        for side, column in enumerate(["influence", "sources"]):
            assert by_node(reach, column) == {n: sum(pair[side] == n for pair in case.paths) for n in case.nodes}
        assert by_node(network.closeness(net)) == pytest.approx(case.closeness(case.scale()))
        for node in case.nodes:
            arrivals = {to: case.route((start, to), "foremost").arrival for start, to in case.paths if start == node}
            leaves = {start: case.route((start, to), "latest").departure for start, to in case.paths if to == node}
            assert by_node(network.influence_set(net, node)) == arrivals
            assert by_node(network.source_set(net, node)) == leaves


@pytest.mark.parametrize("kind", ["fastest", "foremost", "latest", "shortest"])
def test_routes_and_their_legs(cases, kind):
    for case, net in cases:
        for source in case.nodes[:3]:
            routes = [case.route(pair, kind) for pair in sorted(case.paths) if pair[0] == source]
            expected = [(p.nodes[-1], p.departure, p.arrival, p.duration, len(p), p.nodes) for p in routes]
            assert sorted(network.paths(net, source, kind=kind).rows()) == expected
        for pair in sorted(case.paths, key=lambda pair: -len(case.route(pair, kind)))[:1]:
            legs = tuple(Edge(*leg) for leg in network.legs(net, *pair, kind).rows())
            assert legs in case.best(pair, kind)
            assert [leg.head for leg in legs] == case.route(pair, kind).nodes[1:]


@pytest.mark.parametrize("edges", KINDS)
def test_betweenness_and_latency_under_a_limit(edges):
    for case in _CASES[edges, "limit"]:
        net = case.network()
        for kind in ("fastest", "shortest", "foremost"):
            for pooled in (False, True):
                measured = network.betweenness(net, kind, pooled=pooled, waiting=case.waiting)
                assert by_node(measured) == pytest.approx(case.betweenness(kind, pooled))
        at = sorted(row[2] for row in case.rows)[-2]
        assert by_node(network.latency(net, at, waiting=case.waiting)) == pytest.approx(case.latency(at))


def test_a_limit_longer_than_the_data_changes_nothing():
    measures = "influence,sources,closeness,latency,betweenness,pooled"
    for seed in range(20):
        net = Case.random(seed, "travel").network()
        usual, limited = (network.centrality(net, measures, waiting=w) for w in (None, Waiting(limit=2**50)))
        for column in measures.split(","):
            assert by_node(limited, column) == pytest.approx(by_node(usual, column))


def test_a_walk_goes_round_to_pass_the_time():
    net, waiting = contacts("s>a@1 a>b@3 b>a@5 a>z@7"), Waiting(limit=2)
    assert network.paths(net, "s", "z", waiting=waiting)["path"].to_list() == [["s", "a", "b", "a", "z"]]
    assert network.paths(net, "s", "z", waiting=replace(waiting, limit=1.9)).is_empty()
    assert by_node(network.betweenness(net, waiting=waiting)) == {"a": 4, "b": 1, "s": 0, "z": 0}


@pytest.mark.parametrize("zero", [0, "0", "0.0", "0m", timedelta(0)])
def test_no_wait_may_be_written_in_any_unit(zero):
    net = Case([("a", "b", 0, 2), ("b", "c", 2, 1), ("b", "d", 3, 1)], "travel", True).network()
    assert network.influence_set(net, "a", waiting=Waiting(limit=zero))["node"].to_list() == ["b", "c"]


def test_a_cycle_at_one_instant_renews_the_wait():
    net = contacts("s>a@1 a>b@3 b>a@3 a>z@5")
    assert "z" not in network.influence_set(net, "s", waiting=Waiting(limit=2))["node"]
    assert by_node(network.reach(net, waiting=Waiting(limit=2, same_instant=True)))["s"] == 3


def test_walks_too_many_for_floats():
    layers = 1100
    rows = [(f"{t}{u}", f"{t + 1}{v}", t) for t in range(layers) for u in "ab" for v in "ab"]
    net = network.read(pl.DataFrame(rows, schema=["source", "target", "time"], orient="row"))
    assert by_node(network.betweenness(net, waiting=Waiting(limit=1)))["500a"] == pytest.approx(2 * 500 * 600)


@pytest.mark.parametrize("waiting", [Waiting(limit=1), Waiting(same_instant=True)])
def test_a_network_without_a_usable_edge(waiting):
    net = contacts("a>a@1 b>b@2")
    assert network.centrality(net, "influence,closeness", waiting=waiting).rows() == [("a", 0, 0), ("b", 0, 0)]
    assert network.paths(net, "a", waiting=waiting).is_empty()
    assert network.legs(net, "a", "b", waiting=waiting).is_empty()


def test_what_a_rule_cannot_do_is_refused():
    net = contacts("a>b@1 b>c@2")
    for measure, waiting in [("betweenness", Waiting(same_instant=True)), ("katz", Waiting(limit=1))]:
        with pytest.raises(InputError, match=f"not for {measure}"):
            network.centrality(net, measure, waiting=waiting)
    with pytest.raises(InputError, match="--max-wait cannot be '-1'"):
        network.reach(net, waiting=Waiting(limit=-1))
    long = Case([("a", "b", 0, 10**9), ("b", "c", 1, 5)], "intervals", True).network()
    with pytest.raises(InputError, match="Raise --step"):
        network.reach(long, waiting=Waiting(limit=3))
    assert by_node(network.reach(long, waiting=Waiting(same_instant=True)))["a"] == 2
