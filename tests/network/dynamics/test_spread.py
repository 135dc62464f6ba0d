import math
import random
from collections import Counter

import numpy as np
import polars as pl
import pytest

from bateia import network
from bateia.core.errors import InputError
from bateia.network.dynamics.contagion import edges_of, recorded_step, shuffled
from tests.network.naive import Case, by_node, contacts

KINDS = ["contacts", "travel", "intervals"]


def dose(case, edge):
    """The contacts that an instant is worth: the steps of its unbroken interval, or one, over its instants."""
    if case.kind != "intervals":
        return 1
    pairs = [edge[:2]] + [edge[1::-1]] * (not case.directed)
    spans = [(time, time + extent) for *pair, time, extent in case.rows if tuple(pair) in pairs]
    low = high = edge.departure
    for _ in spans:
        for start, end in spans:
            low, high = (min(low, start), max(high, end)) if start <= high and end >= low else (low, high)
    instants = sum(other[:2] == edge[:2] and low <= other.departure <= high for other in case.edges)
    return max(1, (high - low) / recorded_step(case.network())) / instants


def naive_chances(case, source, transmission, recovery, runs):
    """A coin for every timed edge, in order of departure."""
    chance, counts = random.Random(0), Counter()
    edges = sorted(case.edges, key=lambda edge: edge.departure)
    start = min(edge.departure for edge in edges if edge.tail == source)
    risks = [1 - (1 - transmission) ** dose(case, edge) for edge in edges]
    for _ in range(runs):
        caught, lasts = {source: (start, False)}, {node: chance.expovariate(1 / recovery) for node in case.nodes}
        for (tail, head, departure, arrival), risk in zip(edges, risks, strict=True):
            infectious = tail in caught and caught[tail] <= (departure, False)
            if infectious and departure <= caught[tail][0] + lasts[tail] and chance.random() < risk:
                caught[head] = min(caught.get(head, (math.inf,)), (arrival, arrival == departure))
        counts.update(list(caught))
    return {node: counts[node] / runs for node in case.nodes}


@pytest.mark.parametrize("kind", KINDS)
def test_certain_transmission_reaches_the_influence_set_at_its_earliest_arrivals(kind):
    for seed in range(40):
        case = Case.random(seed, kind)
        for source in {edge.tail for edge in case.edges}:
            start = min(edge.departure for edge in case.edges if edge.tail == source)
            delays = {b: min(p.arrival for p in paths) - start for (a, b), paths in case.paths.items() if a == source}
            found = network.spread(case.network(), source, transmission=1, runs=2, shuffles=0)
            assert set(found["chance"]) <= {0, 1}
            assert by_node(found.filter(chance=1), "delay") == delays | {source: 0}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("steps_to_recover", [3, 1e9])
def test_chances_are_those_of_a_coin_per_contact(kind, steps_to_recover):
    for case in [case for seed in range(12) if len((case := Case.random(seed, kind)).edges) > 8][:4]:
        times = sorted({edge.departure for edge in case.edges})
        source, recovery = case.edges[0].tail, steps_to_recover * min(np.diff(times).tolist())
        found = network.spread(case.network(), source, transmission=0.4, recovery=recovery, runs=20_000, shuffles=0)
        assert by_node(found) == pytest.approx(naive_chances(case, source, 0.4, recovery, 3000), abs=0.035)


def test_a_chain_has_the_chances_of_the_formula():
    found = network.spread(contacts("a>b@1 a>b@1 b>c@3 b>c@6"), "a", transmission=0.5, recovery=4, runs=100_000)
    onward = 0.5 * math.exp(-2 / 4) + 0.25 * math.exp(-5 / 4)
    assert by_node(found) == pytest.approx({"a": 1, "b": 0.5, "c": 0.5 * onward}, abs=0.005)
    assert by_node(found, "chance_error")["b"] == pytest.approx(0.5 / math.sqrt(100_000), rel=0.01)


def test_a_long_interval_is_not_walked_step_by_step():
    net = network.read(pl.DataFrame({"from": ["a"], "to": ["b"], "time": [0], "end": [10**15]}), step=1)
    found = network.spread(net, "a", transmission=1e-15, runs=20_000)
    assert by_node(found)["b"] == pytest.approx(1 - 1 / math.e, abs=0.015)


def test_every_node_takes_its_turn_as_first_case():
    net = contacts("a>b@1 b>c@2 c>d@2 d>a@5")
    sources = by_node(network.reach(net), "sources")
    assert by_node(network.spread(net, transmission=1, runs=40)) == {n: (1 + s) / 4 for n, s in sources.items()}


def test_start_times():
    net = contacts("a>b@0 a>c@4 a>d@9")
    assert by_node(network.spread(net, "a", transmission=1, at=4), "delay") == {"a": 0, "b": None, "c": 0, "d": 5}
    assert by_node(network.spread(net, "a", transmission=1, at=-3), "delay") == {"a": 0, "b": 3, "c": 7, "d": 12}
    found = network.spread(net, "a", transmission=1, at="random", runs=20_000)
    assert by_node(found) == pytest.approx({"a": 1, "b": 0.1, "c": 0.5, "d": 1}, abs=0.015)


@pytest.mark.parametrize("removal", [{"remove": "b"}, {"remove": "b, d"}, {"remove_top": 1, "by": "betweenness"}])
def test_removing_a_bridge_protects_what_lies_behind_it(removal):
    found = network.spread(contacts("a>b@1 b>c@2 b>d@3 a>e@4"), "a", transmission=1, **removal)
    assert by_node(found, "chance_removed") == {"a": 1, "b": 0, "c": 0, "d": 0, "e": 1}
    assert set(found["chance"]) == {1}


def test_shuffling_opens_a_chain_half_the_time():
    found = network.spread(contacts("b>c@1 a>b@2"), "a", transmission=1, at=0, runs=400, shuffles=400)
    assert found.filter(node="c").select("chance", "chance_shuffled").row(0) == pytest.approx((0, 0.5), abs=0.08)


def test_shuffling_takes_no_contact_from_the_first_case():
    found = network.spread(contacts("b>c@1 b>c@2 b>c@3 a>b@4"), "a", transmission=1, runs=400, shuffles=400)
    assert by_node(found, "chance_shuffled") == pytest.approx({"a": 1, "b": 1, "c": 0.75}, abs=0.06)


@pytest.mark.parametrize("source", [None, "0"])
def test_random_times_are_not_said_to_matter(source):
    claims = 0
    for rng in map(np.random.default_rng, range(8)):
        rows = {"from": np.arange(120) % 40, "to": rng.integers(40, size=120), "time": rng.integers(10**6, size=120)}
        found = network.findings.spread(network.read(pl.DataFrame(rows), directed=False), source, transmission=0.6)
        claims += "chance could explain" not in found.sentences[1]
    assert claims <= 1


def test_a_relay_is_said_to_depend_on_its_timing():
    relay = contacts(" ".join(f"n{hop}>n{hop + 1}@{hop}" for hop in range(20)))
    assert "% fewer" in network.findings.spread(relay, "n0", transmission=1).sentences[1]


@pytest.mark.parametrize("kind", KINDS)
def test_shuffling_keeps_the_edges_with_their_lengths(kind):
    for net in (case.network() for seed in range(10) if (case := Case.random(seed, kind)).edges):
        real, null = edges_of(net), shuffled(edges_of(net), net, 0, 1)
        assert (
            len({tuple(sorted(zip(e.tail, e.head, e.arrival - e.departure, strict=True))) for e in (real, null)}) == 1
        )
        assert (np.diff(null.departure) >= 0).all()
        assert (
            null.arrival.max() <= real.arrival.max()
            if kind == "intervals"
            else (null.departure == real.departure).all()
        )


def test_neither_threads_nor_row_order_change_the_result(monkeypatch):
    case, results = Case.random(3, "travel"), []
    for threads in "12":
        monkeypatch.setenv("BATEIA_THREADS", threads)
        case.rows.reverse()
        results.append(network.spread(case.network(), transmission=0.5, at="random", recovery=9))
    assert results[0].equals(results[1])


def test_curves_count_cases_and_recoveries():
    found = network.findings.spread(contacts("a>b@0 a>c@100"), "a", transmission=1, recovery=100, runs=20_000)
    curve = found.tables["curves"].filter(scenario="real")
    assert curve.select("delay", "infected", "infectious").row(0) == pytest.approx((0, 2, 2), abs=0.01)
    assert curve.select("delay", "infected", "infectious").row(-1) == pytest.approx(
        (100, 2 + 1 / math.e, 3 / math.e), abs=0.03
    )
    assert curve.select("infected_low", "infected_median", "infected_high").row(-1) == (2, 2, 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"transmission": 0}, "--transmission"),
        ({"transmission": math.nan}, "--transmission"),
        ({"runs": 10**9}, "--runs"),
        ({"shuffles": -1}, "--shuffles"),
        ({"shuffles": 10**9}, "0 to 10,000"),
        ({"at": 3}, "run from time 1 to time 2"),
        ({"remove": "a"}, "same node"),
        ({"remove": "z"}, "--remove"),
        ({"remove_top": 3}, "from 0 to 2"),
        ({"remove_top": 1, "by": "fame"}, "--by"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        network.spread(contacts("a>b@1 b>c@2"), "a", **options)


@pytest.mark.parametrize("stray", [0, 7])
def test_an_interval_of_one_step_is_one_contact_and_a_stray_time_changes_nothing(stray):
    starts = np.r_[np.arange(1, 41) * 1000, 50_000 + stray]
    rows = pl.DataFrame({"from": "a", "to": np.arange(41) // 2, "start": starts, "end": starts + 200})
    net = network.read(rows)
    assert net.step == (1 if stray else 200)
    chances = by_node(network.spread(net, "a", transmission=0.3, runs=4000, shuffles=0))
    assert np.mean([chances[str(node)] for node in range(20)]) == pytest.approx(1 - 0.7**2, abs=0.01)


def test_a_pause_of_one_step_between_intervals_is_no_contact():
    net = network.read(pl.DataFrame({"from": "a", "to": "b", "start": [0, 40], "end": [20, 60]}))
    chances = by_node(network.spread(net, "a", transmission=0.3, runs=20_000, shuffles=0))
    assert chances["b"] == pytest.approx(1 - 0.7**2, abs=0.015)


@pytest.mark.parametrize(("count", "chances"), [(1, 1), (2, 1), (4, 3)])
def test_an_encounter_has_a_chance_for_each_step_from_its_first_contact_to_its_last(count, chances):
    met = network.read(pl.DataFrame({"from": "a", "to": "b", "time": range(0, 20 * count, 20)}))
    net = network.read(network.encounters(met, resolution=20), step=20)
    found = by_node(network.spread(net, "a", transmission=0.3, runs=4000, shuffles=0), "chance")
    assert found["b"] == pytest.approx(1 - 0.7**chances, abs=0.03)
