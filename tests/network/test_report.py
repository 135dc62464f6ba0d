import statistics

import networkx as nx
import numpy as np
import plotly.graph_objects as go
import polars as pl
import pytest
from scipy import stats

from bateia import network
from bateia.demo import office
from bateia.network import pooling, reachability, survey
from bateia.network.arrangement import core_of
from bateia.network.rhythm import cycles, f_tail
from bateia.network.static import core_numbers, static_census
from bateia.report import Chart
from bateia.report.page import figure_of
from tests.network.naive import Case, by_node, contacts

DAY = 86400


def of_columns(source, target, time, **options):
    return network.read(pl.DataFrame({"source": source, "target": target, "time": time}), **options)


@pytest.mark.parametrize("kind", ["contacts", "travel", "intervals"])
@pytest.mark.parametrize("seed", range(15))
def test_side_by_side_equals_networkx_and_enumeration(kind, seed):
    case = Case.random(seed, kind)
    findings = network.findings.report(case.network(), scale=2)
    graph = nx.DiGraph(edge[:2] for edge in case.edges)
    graph.add_nodes_from(case.nodes)
    hops = [length for _, lengths in nx.shortest_path_length(graph) for length in lengths.values() if length]
    pairs, others = len(case.nodes) * (len(case.nodes) - 1), max(1, (len(case.nodes) - 1) * (len(case.nodes) - 2))
    fastest = [case.route(pair, "fastest") for pair in case.paths]
    if not hops:
        assert findings.figures["mean_path_length"] is None
        return
    expected = {
        "static_mean_degree": 2 * graph.to_undirected().number_of_edges() / len(graph),
        "static_connected_share": len(hops) / pairs,
        "connected_share": len(fastest) / pairs,
        "share_lost_to_time": 1 - len(fastest) / len(hops),
        "static_mean_path_length": statistics.mean(hops),
        "mean_path_length": statistics.mean(map(len, fastest)),
        "mean_path_duration": statistics.mean(path.duration for path in fastest),
        "static_mean_closeness": sum(nx.harmonic_centrality(graph).values()) / pairs,
        "mean_closeness": statistics.mean(case.closeness(2).values()),
        "static_mean_betweenness": statistics.mean(nx.betweenness_centrality(graph).values()),
        "mean_betweenness": statistics.mean(case.betweenness("fastest").values()) / others,
    }
    assert {name: findings.figures[name] for name in expected} == pytest.approx(expected)
    static = nx.betweenness_centrality(graph, normalized=False)
    assert by_node(findings.tables["nodes"], "static_betweenness") == pytest.approx(static)


def test_samples_are_unbiased_and_their_errors_honest(monkeypatch):
    rng = np.random.default_rng(0)
    weights = rng.lognormal(0, 1, (2, 700))
    source, target = (rng.choice(700, 4000, p=side / side.sum()) for side in weights)
    net = of_columns(source, target, rng.integers(10**5, size=4000))
    monkeypatch.setattr(survey, "BUDGETS", dict.fromkeys(survey.BUDGETS, 1e6))
    monkeypatch.setattr(pooling, "POOLS", 512)
    monkeypatch.setattr(reachability, "_SOURCES_WORTH_ESTIMATING", 0)
    exact = survey.survey(net, exact=True)
    assert "samples" not in str(exact.notes)
    runs = [survey.survey(net, seed=seed) for seed in range(12)]
    assert "standard errors" in str(runs[0].notes)
    assert survey.survey(net, seed=0).nodes.equals(runs[0].nodes)
    for measure in ("influence", "sources", "closeness", "betweenness", "static_betweenness"):
        top = exact.nodes[measure].arg_sort(descending=True)[:100]
        misses = np.array([(run.nodes[measure] - exact.nodes[measure])[top] for run in runs])
        errors = np.array([run.nodes[f"{measure}_error"][top] for run in runs])
        assert 0.6 < np.sqrt((misses**2).mean() / (errors**2).mean()) < 1.5, measure
        assert abs(misses.mean()) < 0.05 * exact.nodes[measure][top].mean(), measure
    for run in runs:
        for name, sides in run.comparison.items():
            for (value, error), (truth, _) in zip(sides, exact.comparison[name], strict=True):
                assert value == pytest.approx(truth, abs=4 * (error or 0)), name


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a>b@1 b>c@2", "b leads with 1"),
        ("a>b@1 b>c@1 c>a@1", "all 3 nodes tie"),
        ("a>z@1 b>z@1 c>z@1 d>z@1 e>z@1", "5 nodes tie for first place"),
        ("a>z@1 b>z@1", "a and b tie for first place"),
        ("a>b@1 a>c@1 x>z@1 y>z@1 w>z@1", "3 nodes tie behind"),
        ("a>b@2 b>c@1", "33% have no path that runs forward in time"),
        ("a>a@1", "No node reaches another"),
    ],
)
def test_findings_in_words(text, words):
    assert words in " ".join(network.findings.report(contacts(text)).sentences)


@pytest.mark.parametrize("seed", range(3))
def test_the_demo_finds_what_was_planted(seed):
    findings = office.findings(seed)
    nodes = findings.tables["nodes"]
    assert nodes.sort("betweenness")["node"][-1] == "courier"
    assert nodes.sort("static_betweenness")["node"][-1] == "auditor"
    assert "overrates auditor" in str(findings.sentences)
    assert findings.figures["daily_rhythm"]
    assert findings.figures["weekly_rhythm"]
    assert findings.tables["activity"]["events"].sum() == findings.figures["events"]
    for chart in findings.sections:
        if isinstance(chart, Chart):
            assert go.Figure(figure_of(chart)).data  # Plotly refuses any property that it does not know.


def test_a_rhythm_is_placed_on_the_local_clock():
    rng = np.random.default_rng(0)
    monday = 1_704_067_200
    times = monday + DAY * rng.choice([0, 1, 2, 2, 3, 4], 3000) + 7 * DAY * rng.integers(6, size=3000)
    net = of_columns(1, 2, times + rng.normal(12.5 * 3600, 5000, 3000).astype(int), timezone="America/Sao_Paulo")
    text = " ".join(network.findings.report(net).sentences)
    assert "peaks at 09:00 America/Sao_Paulo" in text
    assert "peaks on Wednesday" in text


def test_no_rhythm_is_found_in_chance_trends_or_whole_days():
    alarms = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        hours = 24 * rng.choice([3, 15, 60])
        rate = rng.choice([0.2, 20]) * np.exp(np.cumsum(rng.normal(0, rng.choice([0, 0.05]), hours)))
        times = 3600 * np.repeat(np.arange(hours), rng.poisson(rate.clip(0.2, 100)))
        alarms += sum(cycle.is_clear for cycle in cycles(of_columns(1, 2, times)).values())
    assert alarms <= 1
    assert "daily" not in cycles(of_columns(1, 2, DAY * np.arange(100)))


@pytest.mark.parametrize(("above", "below"), [(4, 0.7), (4, 4), (4, 250), (15.3, 16), (15.3, 1e6)])
def test_the_f_tail_equals_scipy(above, below):
    for chance in (0.5, 0.01, 0.001):
        assert f_tail(above, below, stats.f.isf(chance, above, below)) == pytest.approx(chance, rel=0.002)


def test_frequent_neighbours_sit_together():
    rng = np.random.default_rng(0)
    source = rng.integers(60, size=3000)
    target = np.where(
        rng.random(3000) < 0.85, source % 4 + 4 * rng.integers(15, size=3000), rng.integers(60, size=3000)
    )
    net = of_columns(source, target, np.arange(3000))
    core = core_of(net)
    teams = net.nodes["node"].cast(int).to_numpy()[core.nodes] % 4
    assert np.count_nonzero(np.diff(teams)) == 3
    distances = np.linalg.norm(core.positions[:, None] - core.positions, axis=2)
    together = teams[:, None] == teams
    assert distances[together].mean() < 0.6 * distances[~together].mean()


def test_cores_equal_networkx():
    for seed in range(5):
        graph = nx.gnm_random_graph(60, 40 + 60 * seed, seed)
        net = of_columns(*zip(*graph.edges, strict=True), 0)
        assert core_numbers(net).tolist() == [nx.core_number(graph)[int(node)] for node in net.nodes["node"]]


def test_static_paths_too_many_for_floats():
    rows = [(f"{t}{u}", f"{t + 1}{v}") for t in range(1100) for u in "ab" for v in "ab"]
    net = of_columns(*zip(*rows, strict=True), 0)
    assert static_census(net).betweenness.value[net.index("500a")] == pytest.approx(2 * 500 * 600)


def test_the_core_of_a_star_that_talks_both_ways():
    hub, leaves = np.zeros(50_000, int), np.arange(1, 50_001)
    net = of_columns(np.r_[hub, leaves], np.r_[leaves, hub], 0)
    assert set(core_numbers(net)) == {1}
    assert net.index(0) in core_of(net).nodes


def test_coarse_times_are_not_called_regular_or_daily():
    rng = np.random.default_rng(0)
    days = np.datetime64("2024-01-01") + rng.integers(100, size=3000)
    net = of_columns(*rng.integers(30, size=(2, 3000)), days, timezone="America/New_York")
    text = " ".join(network.findings.report(net).sentences)
    assert "regular" not in text
    assert "Daily" not in text
