"""Every measure equals its definition on small random networks."""

import random
import statistics
from itertools import pairwise

import pytest

from bateia import network
from bateia.network import courses
from tests.network.naive import Case, Edge, by_node

SEEDS = range(60)
KINDS = ["contacts", "travel", "intervals", "long intervals"]
_CASES = {kind: [Case.random(seed, kind) for seed in SEEDS] for kind in KINDS[:3]}


@pytest.fixture(params=KINDS)
def cases(request, monkeypatch):
    if request.param == "long intervals":
        monkeypatch.setattr(courses, "_SHORT_INTERVAL_STEPS", 0)
    return [(case, case.network()) for case in _CASES[request.param.removeprefix("long ")]]


def close(values):
    return pytest.approx(values, rel=1e-9, abs=1e-300)


def test_reach(cases):
    for case, net in cases:
        reach = network.reach(net)
        for side, column in enumerate(["influence", "sources"]):
            assert by_node(reach, column) == {n: sum(pair[side] == n for pair in case.paths) for n in case.nodes}


def test_influence_and_source_sets(cases):
    for case, net in cases:
        for node in case.nodes:
            arrivals = {to: case.route((start, to), "foremost").arrival for start, to in case.paths if start == node}
            leaves = {start: case.route((start, to), "latest").departure for start, to in case.paths if to == node}
            assert by_node(network.influence_set(net, node)) == arrivals
            assert by_node(network.source_set(net, node)) == leaves


@pytest.mark.parametrize("kind", ["fastest", "foremost", "latest", "shortest"])
def test_paths_with_their_routes(cases, kind):
    for case, net in cases:
        for source in case.nodes:
            routes = [case.route(pair, kind) for pair in sorted(case.paths) if pair[0] == source]
            expected = [(p.nodes[-1], p.departure, p.arrival, p.duration, len(p), p.nodes) for p in routes]
            assert sorted(network.paths(net, source, kind=kind).rows()) == expected
            for row in sorted(expected, key=lambda row: row[4])[-1:]:
                assert network.paths(net, source, row[0], kind).rows() == [row]


@pytest.mark.parametrize("kind", ["fastest", "latest"])
def test_legs_are_a_best_path(cases, kind):
    for case, net in cases:
        for pair in sorted(case.paths, key=lambda pair: -len(case.route(pair, kind)))[:2]:
            legs = tuple(Edge(*leg) for leg in network.legs(net, *pair, kind).rows())
            route = case.route(pair, kind)
            assert legs in case.best(pair, kind)
            assert (legs[0].departure, legs[-1].arrival) == (route.departure, route.arrival)
            assert [leg.head for leg in legs] == route.nodes[1:]


def test_closeness(cases):
    for case, net in cases:
        assert network.default_scale(net) == case.scale()
        assert by_node(network.closeness(net)) == close(case.closeness(case.scale()))
        assert by_node(network.closeness(net, scale=2.5)) == close(case.closeness(2.5))


def test_latency(cases):
    for case, net in cases:
        times = sorted({time for row in case.rows for time in (row[2], row[2] + row[3])})
        middle = times[len(times) // 2]
        for at in (times[0], middle, middle + 0.5, times[-1] + 3):
            assert by_node(network.latency(net, at)) == close(case.latency(at))
        assert by_node(network.latency(net)) == close(case.latency(times[-1]))


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("kind", ["fastest", "shortest", "foremost"])
def test_betweenness(cases, kind, pooled):
    for case, net in cases:
        assert by_node(network.betweenness(net, kind, pooled=pooled)) == close(case.betweenness(kind, pooled))


def test_pagerank_and_katz(cases):
    for case, net in cases:
        assert by_node(network.pagerank(net, 0.7)) == close(case.pagerank(0.7))
        assert by_node(network.katz(net, 0.3)) == close(case.katz(0.3))


def test_degree_activity_and_burstiness(cases):
    for case, net in cases:
        table = network.centrality(net, "degree,in_degree,out_degree,activity,burstiness")
        for node, *measured in table.rows():
            out = {edge.head for edge in case.edges if edge.tail == node}
            into = {edge.tail for edge in case.edges if edge.head == node}
            times = [row[2] for row in case.rows if node in row[:2]]
            gaps = [later - earlier for earlier, later in pairwise(sorted(set(times)))]
            mean, spread = (statistics.mean(gaps), statistics.pstdev(gaps)) if len(gaps) > 1 else (None, None)
            bursty = pytest.approx((spread - mean) / (spread + mean)) if mean else None
            assert measured == [len(out | into), len(into), len(out), len(times), bursty]


def test_row_order_and_names_change_nothing(cases):
    measures = "closeness,latency,betweenness,pooled,pagerank,katz,influence,sources,degree,burstiness"
    for seed, (case, net) in enumerate(cases[:20]):
        chance = random.Random(seed)
        names = dict(zip(case.nodes, map(str, chance.sample(range(200), len(case.nodes))), strict=True))
        rows = [(names[u], names[v], *times) for u, v, *times in chance.sample(case.rows, len(case.rows))]
        changed = network.centrality(Case(rows, case.kind, case.directed).network(), measures)
        original = network.centrality(net, measures)
        for column in measures.split(","):
            renamed = {names[node]: value for node, value in by_node(original, column).items()}
            assert by_node(changed, column) == pytest.approx(renamed)


def test_a_window_is_the_network_of_its_rows(cases):
    for case, net in cases:
        if case.kind != "intervals" and len(times := sorted({row[2] for row in case.rows})) > 2:
            inside = Case([row for row in case.rows if times[1] <= row[2] < times[-1]], case.kind, case.directed)
            window = net.window(times[1], times[-1])
            assert by_node(network.closeness(window, 3)) == close(inside.closeness(3))
        elif case.kind == "intervals" and len(times := sorted({edge.departure for edge in case.edges})) > 2:
            kept = [edge for edge in case.edges if times[1] <= edge.departure < times[-1]]
            inside = Case([(*edge[:3], 0) for edge in kept], "contacts", True)
            measured = by_node(network.reach(net.window(times[1], times[-1])))
            expected = {node: sum(pair[0] == node for pair in inside.paths) for node in measured}
            assert measured == expected


@pytest.mark.parametrize("same_instant", [False, True])
def test_the_search_over_intervals_equals_the_sweep_where_paths_are_too_many_to_list(same_instant, monkeypatch):
    waiting = network.Waiting(same_instant=same_instant)
    for seed in range(6):
        chance = random.Random(seed)
        rows = [
            (*chance.choices("abcdefghijklmnop", k=2), chance.randrange(90), chance.randrange(12)) for _ in range(90)
        ]
        answers = []
        for steps in (256, 0):
            monkeypatch.setattr(courses, "_SHORT_INTERVAL_STEPS", steps)
            net = Case(rows, "intervals", seed % 2 == 0).network().under(waiting)
            kinds = ["fastest", "foremost", "latest", "shortest"]
            routes = [sorted(network.paths(net, node, kind=kind).rows()) for node in "abc" for kind in kinds]
            for rows_of_kind, kind in zip(routes, kinds, strict=False):
                assert [network.paths(net, "a", row[0], kind).row(0) for row in rows_of_kind] == rows_of_kind
            answers.append((routes, by_node(network.closeness(net, 3))))
        assert answers[0][0] == answers[1][0]
        assert answers[0][1] == close(answers[1][1])
