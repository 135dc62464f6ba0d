import numpy as np
import polars as pl
import pytest

from bateia import network
from bateia.network import Waiting, courses, pooling, reachability


@pytest.fixture(autouse=True)
def few_pools(monkeypatch):
    monkeypatch.setattr(pooling, "POOLS", 512)
    monkeypatch.setattr(reachability, "_SOURCES_WORTH_ESTIMATING", 1000)


def calls(nodes, events):
    rng = np.random.default_rng(0)
    weights = rng.lognormal(0, 1, nodes)
    source, target = rng.choice(nodes, (2, events), p=weights / weights.sum())
    return pl.DataFrame({"source": source, "target": target, "time": rng.integers(10**5, size=events)})


CHAIN = pl.DataFrame({"source": range(6000), "target": range(1, 6001), "time": range(6000)})
STAR = pl.DataFrame({"source": 0, "target": range(1, 6001), "time": range(6000)})


@pytest.mark.parametrize(
    ("edges", "directed", "waiting"),
    [
        (calls(9000, 25_000), True, None),
        (calls(9000, 25_000), False, Waiting(limit=20_000)),
        (CHAIN, True, None),
        (STAR, False, None),
    ],
)
def test_estimates_are_near_and_their_errors_honest(edges, directed, waiting):
    net = network.read(edges, directed=directed).under(waiting)
    exact = network.reach(net).sort("node")
    runs = [network.reach(net, estimate=True, seed=seed).sort("node") for seed in range(8)]
    for measure in ("influence", "sources"):
        truth = exact[measure].to_numpy()
        misses = np.array([run[measure].to_numpy() - truth for run in runs])
        errors = np.array([run[f"{measure}_error"].to_numpy() for run in runs])
        assert not misses[:, truth == 0].any()
        assert np.abs(misses / np.maximum(truth, 1)).mean() < 0.04
        assert 0.5 < np.sqrt(((misses / errors)[:, truth > 100] ** 2).mean()) < 1.5


def test_long_intervals_are_estimated_from_a_sample(monkeypatch):
    monkeypatch.setattr(courses, "_SHORT_INTERVAL_STEPS", 0)
    monkeypatch.setattr(reachability, "_SEARCHED_SAMPLE", 100)
    net = network.read(calls(300, 1500).with_columns(end=pl.col("time") + 5000))
    exact, estimated = (network.reach(net, estimate=estimate).sort("node") for estimate in (False, True))
    misses = (estimated["influence"] - exact["influence"]).abs()
    assert 0 < misses.mean() < 2 * estimated["influence_error"].mean()


def test_the_verb_says_whether_it_estimated(bateia, tmp_path):
    CHAIN.write_csv(tmp_path / "chain.csv")
    assert bateia("network", "reach", "chain.csv").table.columns == ["node", "influence", "sources"]
    estimated = bateia("network", "reach", "chain.csv", "--estimate")
    assert estimated.table.columns[3:] == ["influence_error", "sources_error"]
    assert "standard error" in estimated.err
    small = bateia("network", "reach", "chain.csv", "--estimate", "--end", "10", "--max-wait", "1")
    assert small.table.row(0) == (0, 10, 0, 0, 0)
    assert "are exact" in small.err
    assert "wait at most 1 time unit" in small.err
