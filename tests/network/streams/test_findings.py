import io
import json
import sys
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from bateia import network
from bateia.core import cluster
from bateia.network.streams.periods import periods
from bateia.network.streams.unusual import departures
from examples import telephone_calls, twitter_topics
from tests.network.streams.twin import random_log


def test_the_telephone_study_finds_quiet_sundays_the_outage_and_the_telemarketer():
    found = telephone_calls.study(numbers=3000, per_day=4000)
    assert "Weekly rhythm: events are fewest on Sunday" in found.sentences[1]
    unusual = found.tables["unusual"]
    assert set(unusual["start"]) == {telephone_calls.OUTAGE, telephone_calls.CAMPAIGN}
    assert unusual.filter(measure="events")["score"].item() < 0
    assert unusual.filter(measure="max_degree", start=telephone_calls.CAMPAIGN)["node"].item() == "0800123456"


def test_the_twitter_study_recovers_roles_favourites_and_headlines():
    log, planted, headlines = twitter_topics.retweets(users=500, count=30_000)
    found = twitter_topics.study(log)
    users = found.tables["users"].join(planted, on="node")
    assert (users["role"] == users["role_right"]).mean() > 0.99
    assert (users["favourite"] == users["favourite_right"]).mean() > 0.99
    assert found.tables["topics"].filter(rank=1)["label"].to_list() == headlines.to_list()
    assert "consumer 0.00" in found.sentences[-1]


def flagged(values):
    runs = departures(values.astype(float), None, np.zeros(len(values), bool), is_count=True, series=1)
    return [(run.first, run.last) for run in runs]


def test_noise_and_trends_are_seldom_unusual_but_spikes_and_steps_are():
    rng = np.random.default_rng(0)
    noise = [rng.poisson(mean * rng.lognormal(0, 0.15, 40)) for mean in (2, 30, 5000) for _ in range(40)]
    assert sum(bool(flagged(values)) for values in noise) <= 6
    assert not any(periods(values.astype(float), None, 1) for values in noise)
    steady = rng.poisson(1000 * 1.02 ** np.arange(60))
    assert flagged(steady) == []
    assert flagged(steady * np.where(np.arange(60) == 20, 2, 1)) == [(20, 20)]
    assert flagged(steady * np.where(np.arange(60) >= 30, 0.5, 1)) == [(30, 33)]


def test_periods_on_the_calendar_and_off_it():
    rng, hours = np.random.default_rng(0), np.arange(24 * 28)
    daily = 100 + 80 * np.sin(hours / 24 * 2 * np.pi)

    def found(means, seconds):
        return [(period.name, period.windows) for period in periods(rng.poisson(means).astype(float), seconds, 3600)]

    assert found(daily, hours * 3600.0) == [("daily", 24)]
    assert found(daily * np.where(hours // 24 % 7 == 3, 0.5, 1), hours * 3600.0) == [("daily", 24), ("weekly", 168)]
    assert found(100 + 60 * (hours % 11 == 0), None) == [("other", 11)]


@pytest.mark.parametrize("options", [{"watch": "quiet"}, {"measures": "betweenness"}], ids=str)
def test_a_node_that_turns_into_a_bridge_is_unusual(options):
    rng = np.random.default_rng(0)
    source, target = rng.integers(30, size=(2, 3000)) + 30 * rng.integers(2, size=3000)
    source, target, time = source.astype(str), target.astype(str), rng.random(3000) * 20
    rows = [("quiet", "0", day + 0.5) for day in range(20)]
    rows += [row for n in range(25) for row in ((str(n), "quiet", 12 + n / 99), ("quiet", str(30 + n), 12.3 + n / 99))]
    events = pl.DataFrame([*zip(source, target, time, strict=True), *rows], ["from", "to", "time"], orient="row")
    unusual = network.findings.windows(events, 1, **options).tables["unusual"]
    assert unusual.filter(pl.col("measure") != "max_degree", node="quiet")["start"].to_list() == [12]


@pytest.mark.parametrize("shape", [[], ["--width", "3d"], ["--landmark"]], ids=str)
def test_the_command_writes_every_table(bateia, save, tmp_path, shape):
    events = random_log(0, labels=True).with_columns(
        time=pl.lit(datetime(2024, 1, 1)) + pl.col("time") * timedelta(hours=1)
    )
    path = save(events.write_csv())
    done = bateia("network", "windows", path, "--every", "1d", *shape, "--measure", "katz,clustering", "--out", "out")
    assert done.table.columns[:5] == ["start", "end", "nodes", "edges", "events"]
    assert done.table.columns[-3:] == ["katz", "top_katz", "clustering"]
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["tables"] == [f"{name}.csv" for name in ("windows", "unusual", "centrality", "topics", "users")]
    assert summary["events"] == events.height


def test_live_output_counts_late_events(bateia, monkeypatch):
    class Trickle(io.RawIOBase):
        lines = iter([b"from,to,time\n", b"a,b,1\n", b"b,c,12\n", b"c,d,3\n", b"c,e,25"])

        def readable(self):
            return True

        def readinto(self, buffer):
            return io.BytesIO(next(self.lines, b"")).readinto(buffer)

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Trickle())))
    done = bateia("network", "windows", "-", "--every", "10", "--live")
    assert done.table.select("start", "events", "late").rows() == [(0, 1, 0), (10, 1, 1), (20, 1, 0)]
    assert "1 of the 4 events came late" in done.err


@pytest.mark.parametrize("name", ["ht2009_20sec.gexf.gz", "ht2009_contact_intervals.json.gz"])
def test_documents_give_the_windows_of_their_network(data, name):
    net, table = network.read(data / "networks" / name), network.windows(data / "networks" / name, "6h")
    for start, end, nodes, events in (
        table.filter(pl.col("events") > 0).select("start", "end", "nodes", "events").rows()
    ):
        assert (nodes, events) == (net.window(start, end).node_count, net.window(start, end).event_count)


def test_a_cluster_gives_the_same_windows_though_a_worker_is_killed(bateia, save, monkeypatch):
    distributed = pytest.importorskip("distributed")
    events = pl.DataFrame(np.random.default_rng(0).integers(120, size=(30_000, 3)), ["source", "target", "time"])
    line = ["network", "windows", save(events.write_csv()), "--every", "6", "--width", "9", "--measure", "influence"]
    alone, submit, tasks = bateia(*line).out, cluster.Cluster._submit, []

    def watched(self, function, shared, worker=None):
        tasks.extend([function.args[0].__name__] if worker else [])
        if worker and len(tasks) == 3:
            local.workers[0].process.process._process.kill()
        return submit(self, function, shared, worker)

    monkeypatch.setattr(cluster.Cluster, "_submit", watched)
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **settings) as local:
        assert bateia(*line, "--cluster", local.scheduler_address).out == alone
    assert {*tasks} == {"_count", "_measure"}
